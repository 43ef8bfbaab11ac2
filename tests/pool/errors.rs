//! The errors read well and convert as `?` needs.

use std::cell::Cell;
use std::collections::HashSet;
use std::error::Error;
use std::io;

use handoff_pool::{Pool, RejectReason, Rejected};

use crate::support::*;

type BoxError = Box<dyn Error + Send + Sync>;

/// The rejection of a closure that is `Send`, but neither `Sync` nor `Debug`.
fn rejection(tally: &Tally) -> Rejected<impl FnOnce() + Send + use<>> {
    let pool = Pool::new(1).unwrap();
    pool.shutdown();
    pool.execute(holding((Cell::new(0), tally.token())))
        .unwrap_err()
}

#[test]
fn a_rejection_converts_into_the_usual_error_types() {
    watched(|| {
        let tally = Tally::new();
        let boxed = BoxError::from(rejection(&tally));
        assert_eq!(
            boxed.source().unwrap().downcast_ref(),
            Some(&RejectReason::ShutDown)
        );
        let report = anyhow::Error::from(rejection(&tally));
        assert_eq!(
            report.root_cause().downcast_ref(),
            Some(&RejectReason::ShutDown)
        );
        assert_eq!(tally.drops(), 0);

        assert_eq!(
            RejectReason::from(rejection(&tally)),
            RejectReason::ShutDown
        );
        let io_error = io::Error::from(rejection(&tally));
        assert_eq!(tally.drops(), 2, "these two drop the closure");
        assert!(io_error.to_string().contains("shut"), "{io_error}");
    });
}

#[test]
fn a_time_out_is_a_time_out_to_io_code() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 0));
        let error = io::Error::from(pool.execute_timeout(|| (), BRIEF).unwrap_err());
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        gate.open();
    });
}

#[test]
fn each_reason_has_its_own_message() {
    use RejectReason::{Full, ShutDown, SpawnFailed, TimedOut};
    let messages = [Full, ShutDown, TimedOut, SpawnFailed].map(|reason| reason.to_string());
    assert_eq!(HashSet::from(messages).len(), 4);
}

#[test]
fn a_join_error_says_what_happened() {
    watched(|| {
        let (pool, gate) = busy(fixed(1, 2));
        let cancelled = pool.submit(|| ()).unwrap();
        let panicked = pool.submit(|| boom("disk on fire")).unwrap();
        assert!(cancelled.cancel());
        gate.open();
        for (handle, words) in [(cancelled, "cancelled"), (panicked, "disk on fire")] {
            let error = BoxError::from(handle.join().unwrap_err());
            assert!(error.to_string().contains(words), "{error}");
        }
    });
}

#[test]
fn every_error_converts_to_an_io_error_and_unwrap_shows_the_advice() {
    fn run(threads: usize, task: fn()) -> std::io::Result<()> {
        Ok(handoff_pool::Pool::new(threads)?.submit(task)?.join()?)
    }
    watched(|| {
        assert!(format!("{:?}", run(0, || ())).contains("must be from 1 to 10000"));
        assert!(format!("{:?}", run(1, || boom("no luck"))).contains("the task panicked: no luck"));
    });
}
