//! A scoped task, with its type and its lifetime erased.

use crate::task::cell::Runnable;
use crate::task::inline::Job;
use std::mem::{ManuallyDrop, MaybeUninit, transmute_copy};

type Words = [MaybeUninit<usize>; 2];

/// Smaller than a [`Task`](crate::task::inline::Task), because a scope may hold thousands, and each
/// crosses from one cache to another. It has no destructor: a scope runs every one.
pub(super) struct ScopedJob {
    runnable: Words,
    vtable: &'static VTable,
}

struct VTable {
    run: unsafe fn(Words),
    is_spent: unsafe fn(&Words) -> bool,
}

impl VTable {
    const fn of<F: FnOnce() -> T + Send, T: Send>() -> Self {
        Self {
            // SAFETY: the caller gives up words that hold a runnable of this type.
            run: |words| unsafe { transmute_copy::<_, Runnable<F, T>>(&words) }.run_scoped(),
            // SAFETY: the caller lends such words, and they are aligned for it.
            is_spent: |words| unsafe { &*words.as_ptr().cast::<Runnable<F, T>>() }.is_spent(),
        }
    }
}

impl ScopedJob {
    /// # Safety
    ///
    /// The job is not used after the borrows of `F` and `T` have ended.
    #[inline]
    pub(super) unsafe fn new<F: FnOnce() -> T + Send, T: Send>(runnable: Runnable<F, T>) -> Self {
        const {
            assert!(size_of::<Runnable<F, T>>() == size_of::<Words>());
            assert!(align_of::<Runnable<F, T>>() <= align_of::<Words>());
        }
        Self {
            // SAFETY: the sizes match, words keep every byte and its provenance, and this is a move.
            runnable: unsafe { transmute_copy(&ManuallyDrop::new(runnable)) },
            vtable: &const { VTable::of::<F, T>() },
        }
    }

    /// Unwinds only if the destructor of a result that nobody wants does.
    #[inline]
    pub(super) fn run(self) {
        // SAFETY: the vtable was made for this runnable, which is `Send`, and the job is consumed.
        unsafe { (self.vtable.run)(self.runnable) }
    }

    /// Whether its handle has run or cancelled the task.
    pub(super) fn is_spent(&self) -> bool {
        // SAFETY: the vtable was made for this runnable.
        unsafe { (self.vtable.is_spent)(&self.runnable) }
    }
}
