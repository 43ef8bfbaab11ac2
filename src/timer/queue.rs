//! Values by deadline, where most are removed before they are due.
//!
//! The values are in a hash map, and a heap has their keys in order. A removal leaves its key in the
//! heap, which is rebuilt when most of it is stale. So adding and removing take constant time on
//! average, and memory follows the values that are left.

use crate::sys::Instant;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::hash::{BuildHasherDefault, Hasher};

/// A queue is never rebuilt for fewer stale keys than this, and keeps room for as many values.
const SLACK: usize = 64;

/// Names a timer. Those with one deadline come in the order of their numbers, which are unique.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) deadline: Instant,
    pub(super) number: u64,
}

/// The numbers are the pool's own, so one multiplication is enough.
#[derive(Default)]
struct NumberHasher(u64);

impl Hasher for NumberHasher {
    fn write(&mut self, _bytes: &[u8]) {
        unreachable!("only numbers are hashed")
    }

    fn write_u64(&mut self, number: u64) {
        let product = number.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        self.0 = product ^ (product >> 32);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub(super) struct DeadlineQueue<T> {
    values: HashMap<u64, T, BuildHasherDefault<NumberHasher>>,
    /// Its top is never stale.
    keys: BinaryHeap<Reverse<Key>>,
}

impl<T> DeadlineQueue<T> {
    pub(super) fn new() -> Self {
        Self {
            values: HashMap::default(),
            keys: BinaryHeap::new(),
        }
    }

    pub(super) fn first(&self) -> Option<Key> {
        self.keys.peek().map(|&Reverse(key)| key)
    }

    pub(super) fn insert(&mut self, key: Key, value: T) {
        self.values.insert(key.number, value);
        self.keys.push(Reverse(key));
    }

    pub(super) fn get_mut(&mut self, key: Key) -> Option<&mut T> {
        self.values.get_mut(&key.number)
    }

    pub(super) fn remove(&mut self, key: Key) -> Option<T> {
        let value = self.values.remove(&key.number)?;
        let (values, keys) = (&mut self.values, &mut self.keys);
        let is_live = |Reverse(key): &Reverse<Key>| values.contains_key(&key.number);
        if keys.len() > 4 * values.len() + SLACK {
            keys.retain(is_live);
        } else if keys.peek() == Some(&Reverse(key)) {
            keys.pop();
            while keys.peek().is_some_and(|top| !is_live(top)) {
                keys.pop();
            }
        }
        let ample = 4 * (values.len() + SLACK);
        if values.capacity() > 8 * ample {
            values.shrink_to(ample);
            keys.shrink_to(ample);
        }
        Some(value)
    }

    /// Removes the values that are `unwanted`, and returns them in order.
    pub(super) fn remove_all(&mut self, unwanted: impl Fn(&T) -> bool) -> Vec<T> {
        let is_unwanted = |key: &Key| self.values.get(&key.number).is_some_and(&unwanted);
        let mut keys = Vec::from_iter(
            self.keys
                .iter()
                .map(|&Reverse(key)| key)
                .filter(is_unwanted),
        );
        keys.sort_unstable();
        let mut removed = Vec::with_capacity(keys.len());
        for key in keys {
            removed.extend(self.remove(key));
        }
        removed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn it_agrees_with_an_ordered_set_and_gives_memory_back() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut queue, mut expected) = (DeadlineQueue::new(), BTreeSet::new());
        let count = if cfg!(miri) { 200 } else { 20_000 };
        let mut keys = Vec::new();
        for number in 0..2 * count {
            // It grows, and then shrinks.
            if random.u8(..4) < if number < count { 3 } else { 1 } {
                let deadline = Instant(random.u64(..500));
                keys.push(Key { deadline, number });
                queue.insert(Key { deadline, number }, number);
                expected.insert(Key { deadline, number });
            } else if !keys.is_empty() {
                let key = keys.swap_remove(random.usize(..keys.len()));
                assert_eq!(
                    (queue.remove(key), queue.remove(key)),
                    (Some(key.number), None)
                );
                expected.remove(&key);
            }
            assert_eq!(queue.first(), expected.first().copied());
        }
        let left = Vec::from_iter(expected.iter().map(|key| key.number));
        assert_eq!(queue.remove_all(|_| true), left);
        assert!(queue.values.capacity() + queue.keys.capacity() < 100 * SLACK);
    }
}
