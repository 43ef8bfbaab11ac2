//! Wrong programs, to show that loom is in control and that the harness can fail.

use crate::support::{Data, Search, Signal, one_worker, race};
use crate::sys::{AcqRel, Acquire, AtomicUsize};
use loom::thread;
use std::sync::Arc;

#[test]
#[should_panic(expected = "Causality violation")]
fn reading_before_the_join_is_caught() {
    Search::preempting(1).check(|| {
        let (pool, data) = (one_worker(1).build().unwrap(), Data::default());
        race(|| {
            pool.execute(data.task()).unwrap();
            data.get();
            pool.wait_idle();
        });
    });
}

#[test]
#[should_panic(expected = "deadlock")]
fn a_wait_that_never_ends_is_caught() {
    Search::preempting(1).check(|| {
        let _pool = one_worker(1).build().unwrap();
        race(|| Signal::default().wait());
    });
}

#[test]
#[should_panic(expected = "an outcome was never reached")]
fn a_missing_outcome_is_caught() {
    Search::EXHAUSTIVE.expect([false, true], || true);
}

/// This thread loads a word, and another loads and then writes it. Returns what this one saw.
macro_rules! load_against_update {
    ($atomic:ty) => {
        || {
            let word = Arc::new(<$atomic>::new(0));
            let shared = Arc::clone(&word);
            race(|| {
                let increment = move || shared.try_update(AcqRel, Acquire, |n| Some(n + 1));
                let (writer, seen) = (thread::spawn(increment), word.load(Acquire));
                writer.join().unwrap().unwrap();
                seen
            })
        }
    };
}

/// If this fails, loom has mended its blind spot and the footprints can go.
#[test]
fn loom_alone_never_puts_an_update_before_a_load() {
    Search::EXHAUSTIVE.expect([0], load_against_update!(loom::sync::atomic::AtomicUsize));
}

#[test]
fn footprints_put_an_update_before_a_load() {
    Search::EXHAUSTIVE.expect([0, 1], load_against_update!(AtomicUsize));
}
