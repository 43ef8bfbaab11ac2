//! A scoped task, with its type and its lifetime erased.

use crate::task::cell::Runnable;
use std::mem::{ManuallyDrop, MaybeUninit, transmute_copy};

type Word = MaybeUninit<usize>;

/// Smaller than a [`Task`](crate::task::inline::Task), because a scope may hold thousands, and each crosses
/// from one cache to another. It has no destructor: a scope runs every one.
pub(crate) struct ScopedJob {
    ticket: (Word, Word),
    run: unsafe fn(Word, Word),
}

impl ScopedJob {
    /// # Safety
    ///
    /// The job is run before the borrows of `F` and `T` end, or never.
    #[inline]
    pub(crate) unsafe fn new<F: FnOnce() -> T + Send, T: Send>(ticket: Runnable<F, T>) -> Self {
        const { assert!(size_of::<Runnable<F, T>>() == size_of::<[Word; 2]>()) };
        // SAFETY: the sizes match, words keep every byte and its provenance, and this is a move.
        let [first, second]: [Word; 2] = unsafe { transmute_copy(&ManuallyDrop::new(ticket)) };
        Self {
            ticket: (first, second),
            run: |first, second| {
                // SAFETY: the caller passes those two words, once.
                let ticket: Runnable<F, T> = unsafe { transmute_copy(&[first, second]) };
                ticket.run_scoped();
            },
        }
    }

    #[inline]
    pub(super) fn run(self) {
        // SAFETY: `run` was made for this ticket, which is `Send`, and the job is consumed.
        unsafe { (self.run)(self.ticket.0, self.ticket.1) }
    }
}
