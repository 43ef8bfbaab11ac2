//! Panics that wait until borrowed work has ended.

#![forbid(unsafe_code)]

use crate::sys::{MODELLED, Mutex, Payload, lock};
use crate::task::hooks::PanicSink;
use std::collections::BTreeMap;
use std::mem;
use std::panic::resume_unwind;

/// The panics of one scope or loop.
#[derive(Default)]
pub(super) struct Panics(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    by_age: BTreeMap<u64, Payload>,
    next: u64,
}

/// Names one of the [`Panics`].
pub(super) struct PanicKey(u64);

impl Panics {
    #[cold]
    pub(super) fn keep(&self, payload: Payload) -> PanicKey {
        let mut kept = lock(&self.0);
        let key = kept.next;
        kept.next += 1;
        kept.by_age.insert(key, payload);
        PanicKey(key)
    }

    pub(super) fn claim(&self, key: PanicKey) -> Payload {
        let payload = lock(&self.0).by_age.remove(&key.0);
        payload.expect("a key is used once")
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        lock(&self.0).by_age.is_empty()
    }

    /// Resumes the owner's panic, or else the oldest of these. The others go to `sink`.
    #[cold]
    #[inline(never)]
    pub(super) fn resume<R>(&self, own: Result<R, Payload>, sink: &PanicSink) -> ! {
        let kept = mem::take(&mut lock(&self.0).by_age);
        resume_first(own, kept.into_values(), sink)
    }
}

/// Resumes one panic, once everything else is dropped: a destructor that panicked during the
/// unwinding would abort the process.
#[cold]
#[inline(never)]
pub(super) fn resume_first<R>(
    own: Result<R, Payload>,
    others: impl IntoIterator<Item = Payload>,
    sink: &PanicSink,
) -> ! {
    let mut others = others.into_iter();
    let first = match own {
        Ok(result) => {
            sink.contain(|| drop(result));
            others.next().expect("something has panicked")
        }
        Err(payload) => payload,
    };
    others.for_each(|payload| sink.report(payload));
    resume_unwind(first)
}

/// Covers a stretch in which other threads borrow from this one's stack. Nothing there unwinds, and
/// this makes sure that memory safety does not rest on it.
pub(super) struct AbortOnUnwind;

impl AbortOnUnwind {
    #[inline(always)]
    pub(super) fn disarm(self) {
        mem::forget(self);
    }
}

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        // A model fails by unwinding, and its other threads never run again.
        if !MODELLED {
            std::process::abort();
        }
    }
}
