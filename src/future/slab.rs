//! Values by a key that is reused.

/// An empty slab keeps no more room than this.
const KEPT: usize = 64;

pub(super) struct Slab<T> {
    values: Vec<Option<T>>,
    vacant: Vec<u32>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self {
            values: Vec::with_capacity(KEPT),
            vacant: Vec::with_capacity(KEPT),
        }
    }
}

impl<T> Slab<T> {
    pub(super) fn insert(&mut self, value: T) -> u32 {
        if let Some(key) = self.vacant.pop() {
            self.values[key as usize] = Some(value);
            return key;
        }
        self.values.push(Some(value));
        (self.values.len() - 1) as u32
    }

    pub(super) fn remove(&mut self, key: u32) -> Option<T> {
        let value = self.values[key as usize].take();
        self.vacant.push(key);
        if self.vacant.len() == self.values.len() && self.values.len() > KEPT {
            *self = Self::default();
        }
        value
    }

    pub(super) fn into_values(self) -> impl Iterator<Item = T> {
        self.values.into_iter().flatten()
    }
}
