//! `join`: a fork costs a few stores, unless it is one of the few that are offered to other threads.
//!
//! A thread's pending forks form a list through its stack, which no other thread sees. It moves the
//! oldest of them, which tend to be the largest, to a [`Deque`] that thieves take from.

mod context;
mod deque;
mod fork;

use super::panics::{AbortOnUnwind, resume_first};
use super::team::Lease;
use crate::sched::Executor;
use crate::sys::{Payload, catch_panic};
use context::Context;
use deque::Deque;
use fork::{Fork, Threads};

/// Runs `a` here, and `b` here or on a helper.
///
/// Inlined so that the closures are built in place: copying one would stall on the stores that have
/// just made it. Without optimisation that would only make each level's frame larger.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn join<A, B, RA, RB>(executor: &Executor, a: A, b: B) -> (RA, RB)
where
    A: FnOnce() -> RA,
    B: FnOnce() -> RB + Send,
    RB: Send,
{
    if !Context::is_for(executor) {
        return outermost_join(executor, a, b);
    }
    let fork = Fork::new(b);
    let guard = AbortOnUnwind;
    // SAFETY: there is a context. `fork` stays where it is, and nothing unwinds, until it has been
    // popped and run. It is the newest at the `pop`, since the joins inside `a` pop their own.
    unsafe {
        let older = Context::push(fork.as_ref(), executor);
        let result_a = catch_panic(a);
        if Context::pop(fork.as_ref(), older, executor) {
            Context::complete(fork.as_ref(), executor);
        } else {
            Fork::<B, RB>::run(fork.as_ref());
        }
        guard.disarm();
        both(result_a, fork.take_result(), executor)
    }
}

#[inline]
fn both<RA, RB>(a: Result<RA, Payload>, b: Result<RB, Payload>, executor: &Executor) -> (RA, RB) {
    match (a, b) {
        (Ok(a), Ok(b)) => (a, b),
        (a, b) => resume(a, b, executor),
    }
}

#[cold]
#[inline(never)]
fn outermost_join<A, B, RA, RB>(executor: &Executor, a: A, b: B) -> (RA, RB)
where
    A: FnOnce() -> RA,
    B: FnOnce() -> RB + Send,
    RB: Send,
{
    let (deque, threads) = (Lease::<Deque>::new(executor), Threads::new(1));
    Context::enter(executor, &deque, &threads, None, || join(executor, a, b))
}

/// Resumes `a`'s panic, or else `b`'s.
#[cold]
#[inline(never)]
fn resume<RA, RB>(a: Result<RA, Payload>, b: Result<RB, Payload>, executor: &Executor) -> ! {
    match b {
        Err(payload) => resume_first(a, [payload], executor.panics()),
        Ok(_) => resume_first(b, a.err(), executor.panics()),
    }
}
