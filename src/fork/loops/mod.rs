//! Parallel loops, all of which are one kind of fold.
//!
//! The owner deals the first items out, one [`Batch`](batch::Batch) to a thread, so that a loop that
//! is run again and again gives each thread the same data. A thread that has used up its batch pulls
//! another from the iterator, or takes half of somebody else's. Any item that has not started can be
//! taken, so slow ones are shared out wherever they sit.

mod batch;
mod ordered;
mod shared;
mod source;
mod try_lock;

use super::panics::resume_first;
use crate::sched::Executor;
use crate::sys::catch_panic;
use ordered::Results;
use std::ops::ControlFlow::{Break, Continue};
use std::panic::resume_unwind;

pub(crate) fn fold<I, T>(
    executor: &Executor,
    items: I,
    init: impl Fn() -> T + Sync,
    add: impl Fn(T, I::Item) -> T + Sync,
    merge: impl Fn(T, T) -> T,
) -> T
where
    I: Iterator<Item: Send> + Send,
    T: Send,
{
    // What a panic leaves unused is dropped before it unwinds, when a second panic would abort.
    let panics = executor.panics();
    let step = |total: Option<T>, _, item| match total.map_or_else(|| catch_panic(&init), Ok) {
        Ok(total) => Continue(add(total, item)),
        Err(payload) => resume_first(Ok(item), [payload], panics),
    };
    let mut totals = shared::run(executor, items, step);
    match catch_panic(|| totals.by_ref().reduce(merge)) {
        Ok(total) => total.unwrap_or_else(&init),
        Err(payload) => {
            panics.drop_each(totals.collect());
            resume_unwind(payload)
        }
    }
}

pub(crate) fn try_map<I, T, E>(
    executor: &Executor,
    items: I,
    f: impl Fn(I::Item) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E>
where
    I: Iterator<Item: Send> + Send,
    T: Send,
    E: Send,
{
    let step = |results: Option<_>, position, item| {
        let outcome = f(item);
        let mut results = results.unwrap_or_else(|| Results::new(executor.panics()));
        match outcome {
            Ok(result) => results.push(position, result),
            Err(error) => return Break(results.failed(position, error)),
        }
        Continue(results)
    };
    Results::merge(shared::run(executor, items, step).collect())
}
