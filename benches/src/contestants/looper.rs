//! Ways to run a loop over the chunks of a slice.

use rayon::prelude::*;

use super::barrier::SpinBarrier;
use super::{Handoff, Rayon};

pub enum Looper {
    Serial,
    Handoff(Handoff),
    Rayon(Rayon),
    Barrier(SpinBarrier),
}

impl Looper {
    /// Calls `step` with each chunk's index and contents.
    #[inline]
    pub fn for_each<T: Send>(
        &mut self,
        items: &mut [T],
        chunk: usize,
        step: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let numbered = |(index, part): (usize, &mut [T])| step(index, part);
        match self {
            Self::Serial => items.chunks_mut(chunk).enumerate().for_each(numbered),
            Self::Handoff(pool) => pool
                .0
                .for_each(items.chunks_mut(chunk).enumerate(), numbered),
            Self::Rayon(pool) => pool.0.install(|| {
                items.par_chunks_mut(chunk).enumerate().for_each(numbered);
            }),
            Self::Barrier(barrier) => barrier.for_each(items, chunk, step),
        }
    }

    /// Adds up what `value` makes of each chunk.
    #[inline]
    pub fn sum<T: Sync>(
        &mut self,
        items: &[T],
        chunk: usize,
        value: impl Fn(&[T]) -> u64 + Sync,
    ) -> u64 {
        let add = |sum: u64, part: &[T]| sum.wrapping_add(value(part));
        match self {
            Self::Serial => items.chunks(chunk).fold(0, add),
            Self::Handoff(pool) => pool
                .0
                .fold(items.chunks(chunk), || 0, add, u64::wrapping_add),
            Self::Rayon(pool) => pool.0.install(|| {
                let sums = items.par_chunks(chunk).fold(|| 0, add);
                sums.reduce(|| 0, u64::wrapping_add)
            }),
            Self::Barrier(barrier) => {
                let share_length = items.len().div_ceil(chunk).div_ceil(barrier.threads()) * chunk;
                barrier.run(move |share| {
                    let own = items.chunks(share_length).nth(share).unwrap_or_default();
                    own.chunks(chunk).fold(0, add)
                })
            }
        }
    }
}
