//! Keeps a thread from spinning on one that it has pre-empted.
//!
//! `ArrayQueue::pop` spins, without yielding, on a push that has claimed its slot and not yet filled it,
//! and `push` does the same on a pop. A worker that is woken on its submitter's CPU often pre-empts just
//! such a push, and would then spin for the rest of its time slice, or at a real-time priority for ever.
//!
//! So each operation leaves a mark for the CPU that it runs on. Only that CPU reads the mark, which makes
//! it cheap, and whoever finds one there has pre-empted its thread. Marks are only hints.

use crate::sys::unmodelled::AtomicUsize;
use crate::sys::{Backoff, CachePadded, MODELLED, Relaxed, current_cpu, per_process};

/// Higher CPUs go without.
const CPUS: usize = 128;

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Push = 0,
    Pop = 1,
}

/// This CPU's mark, as one ring sees it.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    word: Option<&'static AtomicUsize>,
    ring: usize,
}

per_process! {
    fn marks() -> &[CachePadded<AtomicUsize>; CPUS] = std::array::from_fn(|_| CachePadded::default());
}

impl Mark {
    #[inline(always)]
    pub(super) fn here<T>(ring: &T) -> Self {
        // Elsewhere, asking for the CPU may be a system call.
        let cpu = if cfg!(target_arch = "x86_64") && !MODELLED {
            current_cpu()
        } else {
            None
        };
        let word = cpu.and_then(|cpu| marks().get(cpu)).map(|word| &**word);
        Self {
            word,
            ring: std::ptr::from_ref(ring).addr(),
        }
    }

    /// Whether this thread has pre-empted another in the middle of `operation` on the ring.
    #[inline(always)]
    pub(super) fn has_preempted(self, operation: Operation) -> bool {
        self.word
            .is_some_and(|word| word.load(Relaxed) == self.ring | operation as usize)
    }

    /// Gives up the CPU until the push that this thread has pre-empted is over.
    #[cold]
    pub(super) fn wait_for_push(self) {
        let mut backoff = Backoff::default();
        while self.has_preempted(Operation::Push) {
            backoff.snooze();
        }
    }

    /// Sets the mark, unless a pre-empted thread has it. The operation's CAS keeps this store ahead.
    #[inline(always)]
    pub(super) fn set(self, operation: Operation) -> Option<SetMark> {
        let word = self.word.filter(|word| word.load(Relaxed) == 0)?;
        word.store(self.ring | operation as usize, Relaxed);
        Some(SetMark(word))
    }
}

/// Cleared on drop.
pub(super) struct SetMark(&'static AtomicUsize);

impl Drop for SetMark {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}
