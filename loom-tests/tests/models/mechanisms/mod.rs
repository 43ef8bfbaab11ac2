//! Each lock-free mechanism alone, searched exhaustively.

mod alarm;
mod control;
mod features;
mod gate;
mod holds;
mod idle_stack;
mod keeper;
mod lane_state;
mod mailbox;
mod owners;
mod quiescence;
mod searchers;
mod signals;
mod task_queue;

use crate::support::{Data, Search, race};
use loom::thread;
use std::sync::Arc;

/// Runs two threads against each other, and returns what they do.
fn duel<S: 'static, A, B: 'static>(
    shared: &Arc<S>,
    here: impl FnOnce(&S) -> A,
    there: impl FnOnce(&S) -> B + 'static,
) -> (A, B) {
    let theirs = Arc::clone(shared);
    race(|| {
        let other = thread::spawn(move || there(&theirs));
        (here(shared), other.join().unwrap())
    })
}

/// Checks that a thread for which `sees` is true also sees what came before `publish`.
fn publishes<S: 'static>(new: fn() -> S, publish: fn(&S), sees: fn(&S) -> bool) {
    Search::EXHAUSTIVE.expect([false, true], move || {
        let (written, shared) = (Data::default(), Arc::new(new()));
        let read = written.clone();
        let write = |shared: &S| {
            written.bump();
            publish(shared);
        };
        let look = move |shared: &S| sees(shared) && read.get() == 1;
        duel(&shared, write, look).1
    });
}
