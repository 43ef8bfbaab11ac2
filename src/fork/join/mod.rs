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
    let fork = Fork::new(b);
    // SAFETY: the fork is new, and there is a context unless the call makes one.
    unsafe {
        if Context::is_for(executor) {
            run_both(executor, a, &fork)
        } else {
            run_outermost(executor, a, &fork)
        }
    }
}

/// # Safety
///
/// The fork is new, and this thread's context is for `executor`.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn run_both<A, B, RA, RB>(executor: &Executor, a: A, fork: &Fork<B, RB>) -> (RA, RB)
where
    A: FnOnce() -> RA,
    B: FnOnce() -> RB + Send,
    RB: Send,
{
    let guard = AbortOnUnwind;
    // SAFETY: the caller's promise. Nothing unwinds until the fork has been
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

/// # Safety
///
/// The fork is new.
#[cold]
#[inline(never)]
unsafe fn run_outermost<A, B, RA, RB>(executor: &Executor, a: A, fork: &Fork<B, RB>) -> (RA, RB)
where
    A: FnOnce() -> RA,
    B: FnOnce() -> RB + Send,
    RB: Send,
{
    let (deque, threads) = (Lease::<Deque>::new(executor), Threads::new(1));
    // SAFETY: the caller's promise, and `enter` makes the context.
    let run = || unsafe { run_both(executor, a, fork) };
    // SAFETY: a join takes its forks with it, so a deque that is newly leased is empty.
    unsafe { Context::enter(executor, &deque, &threads, None, run) }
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
