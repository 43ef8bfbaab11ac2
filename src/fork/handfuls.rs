//! A queue that can part with a handful of its oldest items without reading them.
//!
//! Another thread wrote the items, so copying them would hold a lock through a run of cache misses.

use std::collections::VecDeque;
use std::mem;

const HANDFUL: usize = if crate::sys::MODELLED { 4 } else { 64 };

pub(super) struct Handfuls<T> {
    /// Oldest first, and none is empty.
    sealed: VecDeque<VecDeque<T>>,
    newest: VecDeque<T>,
    len: usize,
}

impl<T> Default for Handfuls<T> {
    fn default() -> Self {
        let (sealed, newest, len) = Default::default();
        Self {
            sealed,
            newest,
            len,
        }
    }
}

impl<T> Handfuls<T> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn push(&mut self, item: T) {
        if self.newest.len() >= HANDFUL {
            self.append(VecDeque::with_capacity(HANDFUL));
        }
        self.newest.push_back(item);
        self.len += 1;
    }

    /// Adds `handful` behind the other items.
    pub(super) fn append(&mut self, handful: VecDeque<T>) {
        self.len += handful.len();
        let older = mem::replace(&mut self.newest, handful);
        if !older.is_empty() {
            self.sealed.push_back(older);
        }
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        match self.sealed.front_mut() {
            None => self.newest.pop_front(),
            Some(oldest) if oldest.len() > 1 => oldest.pop_front(),
            Some(_) => self.sealed.pop_front()?.pop_front(),
        }
    }

    /// Takes the oldest handful, or half of the only one.
    pub(super) fn split_off(&mut self) -> VecDeque<T> {
        let half = self.newest.len().div_ceil(2);
        let handful =
            (self.sealed.pop_front()).unwrap_or_else(|| self.newest.drain(..half).collect());
        self.len -= handful.len();
        handful
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_one_queue() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut queue, mut expected, mut items) = (Handfuls::default(), VecDeque::new(), 0..);
        for _ in 0..5000 {
            let count = rng.usize(..2 * HANDFUL);
            match rng.u8(..5) {
                0 => items.by_ref().take(count).for_each(|item| {
                    queue.push(item);
                    expected.push_back(item);
                }),
                1 => {
                    let handful = VecDeque::from_iter(items.by_ref().take(count / 2));
                    expected.extend(&handful);
                    queue.append(handful);
                }
                2 => (0..count).for_each(|_| assert_eq!(queue.pop(), expected.pop_front())),
                _ => {
                    let handful = queue.split_off();
                    assert!(handful.len() <= HANDFUL && handful.is_empty() == expected.is_empty());
                    assert!(expected.drain(..handful.len()).eq(handful));
                }
            }
            assert_eq!(queue.len(), expected.len());
        }
    }
}
