//! A table that grows without moving or freeing its entries, so that readers need no lock.

use crate::sys::{Acquire, AtomicUsize, Release};
use std::sync::OnceLock;

/// Enough for every index that the idle stack can hold.
const SEGMENTS: usize = 16;

/// Segment `s` holds 2^`s` entries.
pub(crate) struct Segments<T> {
    segments: [OnceLock<Box<[T]>>; SEGMENTS],
    len: AtomicUsize,
}

/// The segment that holds `index`, and the first index in that segment.
#[inline]
fn locate(index: usize) -> (usize, usize) {
    let segment = (index + 1).ilog2() as usize;
    (segment, (1 << segment) - 1)
}

impl<T> Segments<T> {
    pub(crate) fn new() -> Self {
        Self {
            segments: Default::default(),
            len: AtomicUsize::new(0),
        }
    }

    pub(crate) fn len(&self) -> usize {
        // Acquire, from `grow`: the entries are initialised.
        self.len.load(Acquire)
    }

    /// Adds an entry and returns its index. Callers take turns.
    pub(crate) fn grow(&self, entry: impl Fn(usize) -> T) -> usize {
        let index = self.len();
        let (segment, first) = locate(index);
        self.segments[segment].get_or_init(|| (first..=2 * first).map(entry).collect());
        // Release, to `len`.
        self.len.store(index + 1, Release);
        index
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &T {
        let (segment, first) = locate(index);
        &self.segments[segment]
            .get()
            .expect("indices come from `grow`")[index - first]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        (0..self.len()).map(|index| self.get(index))
    }
}
