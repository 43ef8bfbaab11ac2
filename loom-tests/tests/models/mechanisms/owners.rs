//! Who frees a shared allocation.

use super::{duel, publishes};
use crate::support::{Data, Search, race};
use crate::task::arena::{Arena, ArenaBox};
use crate::task::cell::{EmptyCell, Failure};
use crate::task::hooks::PanicSink;
use crate::task::ref_count::RefCount;
use loom::thread;
use std::sync::Arc;

#[test]
fn an_owner_that_is_alone_sees_what_the_other_did() {
    publishes(
        || RefCount::new(2),
        |owners| assert!(!owners.remove(1)),
        |count| count.is(1),
    );
}

#[test]
fn one_owner_is_the_last_and_sees_what_the_other_did() {
    Search::EXHAUSTIVE.expect([(false, true), (true, false)], || {
        let leave = |own: usize| {
            move |(owners, written): &(RefCount, [Data; 2])| {
                written[own].bump();
                owners.remove(1) && written[1 - own].bump() == 1
            }
        };
        duel(
            &Arc::new((RefCount::new(2), Default::default())),
            leave(0),
            leave(1),
        )
    });
}

#[test]
fn boxes_outlive_their_arena_or_go_before_it() {
    Search::EXHAUSTIVE.check(|| {
        let (mut arena, runs) = (Arena::default(), Data::default());
        // The first few get no chunk.
        let [.., first, second] = [(); 8].map(|()| ArenaBox::new(Some(&mut arena), || runs.task()));
        race(|| {
            let consumer = thread::spawn(move || [first, second].map(|task| task.into_inner()()));
            drop(arena);
            consumer.join().unwrap();
        });
        assert_eq!(runs.get(), 2);
    });
}

/// The runnable skips the claim and the latch if it finds the join side gone.
#[test]
fn a_task_runs_or_is_cancelled_once_while_its_join_side_goes() {
    for (cancels, outcomes) in [(false, &[1][..]), (true, &[0, 1])] {
        Search::EXHAUSTIVE.expect(outcomes.iter().copied(), move || {
            let (runs, result) = (Data::default(), Arc::new(()));
            let (run, returned) = (runs.task(), Arc::clone(&result));
            let cell = EmptyCell::new(PanicSink::default(), None);
            let (runnable, join_side) = cell.hold(move || (run(), returned));
            let cancelled = race(|| {
                let worker = thread::spawn(move || runnable.run_scoped());
                let cancelled = cancels && join_side.abort(Failure::Cancelled, &|| ());
                drop(join_side);
                worker.join().unwrap();
                cancelled
            });
            assert_eq!(Arc::strong_count(&result), 1);
            assert_eq!(runs.get(), usize::from(!cancelled));
            runs.get()
        });
    }
}
