//! Values by a key that is reused, in memory that follows the values that are left.

use std::collections::BTreeMap;
use std::mem;
use std::num::NonZero;

/// A slab always has room for this many values.
const KEPT: usize = 64;
/// A larger one starts afresh when it has this many places for each value.
const SPARSE: usize = 16;

pub(super) type Key = NonZero<u64>;

pub(super) struct Slab<T> {
    /// The key of the first of `values`.
    first: Key,
    values: Vec<Option<T>>,
    vacant: Vec<u32>,
    /// Values with lower keys, which have outlived most of their neighbours.
    older: BTreeMap<Key, T>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self {
            first: Key::MIN,
            values: Vec::with_capacity(KEPT),
            vacant: Vec::with_capacity(KEPT),
            older: BTreeMap::new(),
        }
    }
}

impl<T> Slab<T> {
    pub(super) fn insert(&mut self, value: T) -> Key {
        if let Some(index) = self.vacant.pop() {
            self.values[index as usize] = Some(value);
            return self.first.saturating_add(index.into());
        }
        self.values.push(Some(value));
        self.first.saturating_add(self.values.len() as u64 - 1)
    }

    pub(super) fn remove(&mut self, key: Key) -> Option<T> {
        let Some(index) = key.get().checked_sub(self.first.get()) else {
            return self.older.remove(&key);
        };
        let value = self.values[index as usize].take();
        self.vacant.push(index as u32);
        let places = self.values.len();
        if places > KEPT && places - self.vacant.len() <= places / SPARSE {
            self.start_afresh();
        }
        value
    }

    #[cold]
    fn start_afresh(&mut self) {
        self.vacant = Vec::with_capacity(KEPT);
        for value in mem::replace(&mut self.values, Vec::with_capacity(KEPT)) {
            self.older.extend(value.map(|value| (self.first, value)));
            self.first = self.first.saturating_add(1);
        }
    }

    pub(super) fn into_values(self) -> impl Iterator<Item = T> {
        let newer = self.values.into_iter().flatten();
        self.older.into_values().chain(newer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_given_back_though_some_values_remain() {
        let count = if cfg!(miri) { 300 } else { 20_000 };
        let (mut slab, mut kept) = (Slab::default(), Vec::new());
        for _ in 0..3 {
            for (value, key) in Vec::from_iter((0..count).map(|value| (value, slab.insert(value))))
            {
                if value % 100 == 0 {
                    kept.push((value, key));
                } else {
                    assert_eq!(slab.remove(key), Some(value));
                }
            }
            assert_eq!(slab.values.capacity(), KEPT);
        }
        for (value, key) in kept.split_off(2) {
            assert_eq!(slab.remove(key), Some(value));
        }
        assert_eq!(Vec::from_iter(slab.into_values()), [0, 100]);
    }
}
