//! A thread that fails to start loses nothing.

use std::error::Error;
use std::io;
use std::thread;

use futures::executor::block_on;
use handoff_pool::{OnFull, RejectReason, Worker};

use crate::support::*;

#[test]
fn a_failed_prestart_fails_build_and_stops_the_other_workers() {
    watched(|| {
        for fault in Fault::ALL {
            for successes in 0..3 {
                let (started, stopped) = (Log::new(), Log::new());
                let builder =
                    fixed(3, 1).spawner(Starts::failing_after(successes, fault).spawner());
                let outcome = builder
                    .on_thread_start(started.sink())
                    .on_thread_stop(stopped.sink())
                    .build();
                assert!(outcome.is_err(), "{fault:?} after {successes}");
                assert_eq!(started.take_sorted(), stopped.take_sorted());
            }
        }
    });
}

#[test]
fn a_failed_build_gives_the_spawners_error() {
    watched(|| {
        let error = fixed(1, 1)
            .spawner(Starts::failing(Fault::Error).spawner())
            .build()
            .unwrap_err();
        let report = format!("{error}: {:?}", error.source());
        assert!(report.contains("out of threads"), "{report}");
    });
}

#[test]
fn without_any_worker_the_task_goes_back_and_the_next_submit_tries_again() {
    watched(|| {
        for fault in Fault::IMMEDIATE {
            for capacity in [0, 2] {
                let (starts, tally) = (Starts::failing(fault), Tally::new());
                let pool = elastic(0, 2, capacity)
                    .spawner(starts.spawner())
                    .build()
                    .unwrap();
                let reasons = [
                    refusal(pool.execute(tally.task())),
                    refusal(pool.try_submit(tally.task())),
                    refusal(pool.execute_timeout(tally.task(), PATIENCE)),
                    refusal(block_on(pool.submit_async(tally.task()))),
                ];
                assert_eq!(reasons, [RejectReason::SpawnFailed; 4], "{fault:?}");
                assert_eq!((tally.runs_and_drops(), pool.stats().threads), ((0, 4), 0));
                starts.mend();
                assert_full_capacity(&pool);
            }
        }
    });
}

#[test]
fn a_failed_start_below_core_leaves_the_task_to_another_worker() {
    watched(|| {
        for fault in Fault::ALL {
            let starts = Starts::failing_after(1, fault);
            let pool = fixed(2, 2)
                .prestart(false)
                .spawner(starts.spawner())
                .build()
                .unwrap();
            let gate = occupy(&pool, 1);
            let handle = pool.submit(|| 42).unwrap();
            gate.open();
            assert_eq!(handle.join().unwrap(), 42);
            await_threads(&pool, 1);
            starts.mend();
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn a_failed_growth_hands_the_task_back() {
    watched(|| {
        for fault in Fault::IMMEDIATE {
            for policy in [OnFull::Block, OnFull::Reject] {
                let starts = Starts::failing_after(1, fault);
                let pool = elastic(1, 2, 1)
                    .on_full(policy)
                    .spawner(starts.spawner())
                    .build()
                    .unwrap();
                let gate = occupy(&pool, 1);
                pool.execute(|| ()).unwrap();
                let rejected = pool.submit(|| 42).unwrap_err();
                assert_eq!(
                    (rejected.reason(), pool.stats().threads),
                    (RejectReason::SpawnFailed, 1)
                );
                starts.mend();
                assert_eq!(
                    pool.submit(rejected.into_inner()).unwrap().join().unwrap(),
                    42
                );
                gate.open();
            }
        }
    });
}

#[test]
fn no_policy_loses_a_task_to_a_failed_start() {
    watched(|| {
        for fault in Fault::ALL {
            for policy in policies() {
                let settings = format!("{fault:?}, {policy:?}");
                let builder = elastic(0, 2, 1).on_full(policy);
                let (pool, tally) = (
                    builder
                        .spawner(Starts::failing(fault).spawner())
                        .build()
                        .unwrap(),
                    Tally::new(),
                );
                if let Err(rejected) = pool.execute(tally.task()) {
                    rejected.into_inner()();
                }
                eventually(&settings, || tally.runs_and_drops() == (1, 1));
            }
        }
    });
}

#[test]
fn a_failed_start_during_resize_is_made_up_for_later() {
    watched(|| {
        for fault in Fault::ALL {
            let starts = Starts::failing_after(1, fault);
            let pool = fixed(1, 1).spawner(starts.spawner()).build().unwrap();
            pool.resize(3, 3).unwrap();
            await_threads(&pool, 1);
            starts.mend();
            assert_full_capacity(&pool);
        }
    });
}

#[test]
fn tasks_accepted_for_a_worker_that_is_dropped_later_still_run() {
    watched(|| {
        for shut_down in [false, true] {
            let (gate, tally) = (Gate::new(), Tally::new());
            let pass = gate.clone();
            let spawner = move |thread: thread::Builder, worker: Worker| {
                let pass = pass.clone();
                thread.spawn(move || {
                    pass.pass();
                    drop(worker);
                })
            };
            let pool = elastic(0, 1, 2).spawner(spawner).build().unwrap();
            (0..3).for_each(|_| pool.execute(tally.task()).unwrap());
            if shut_down {
                pool.shutdown();
            }
            gate.open();
            tally.await_runs(3);
            drop(pool);
            assert_eq!(tally.runs_and_drops(), (3, 3));
        }
    });
}

#[test]
fn a_task_queued_during_a_start_that_then_fails_still_runs() {
    watched(|| {
        for fault in Fault::ALL {
            let (in_spawner, queued) = (Gate::new(), Tally::new());
            let block = in_spawner.task();
            let pool = elastic(0, 1, 2)
                .spawner(move |thread, worker| {
                    block();
                    spawn_with(Some(fault), thread, worker)
                })
                .build()
                .unwrap();
            thread::scope(|threads| {
                threads.spawn(|| drop(pool.execute(|| ())));
                in_spawner.await_arrivals(1);
                pool.try_execute(queued.task()).unwrap();
                in_spawner.open();
            });
            queued.await_runs(1);
        }
    });
}

#[test]
fn a_late_run_after_an_error_does_nothing() {
    watched(|| {
        let (kept, started, tally) = (Log::<Worker>::new(), Log::new(), Tally::new());
        let keep = kept.sink();
        let builder = elastic(0, 1, 1).on_thread_start(started.sink());
        let pool = builder
            .spawner(move |thread, worker| {
                if thread::current().name() == Some("unlucky") {
                    keep(worker);
                    return Err(io::Error::other("out of threads"));
                }
                spawn_with(None, thread, worker)
            })
            .build()
            .unwrap();
        let (submitter, task) = (pool.submitter(), tally.task());
        let unlucky = thread::Builder::new().name("unlucky".into());
        let reason = unlucky
            .spawn(move || refusal(submitter.execute(task)))
            .unwrap();
        assert_eq!(reason.join().unwrap(), RejectReason::SpawnFailed);

        // By now a real worker has the index that the stale one was given.
        on_worker(&pool, |_| ());
        kept.take().into_iter().for_each(Worker::run);
        assert_eq!((started.count(), tally.runs_and_drops()), (1, (0, 1)));
        assert_full_capacity(&pool);
    });
}

#[test]
fn an_error_after_the_worker_has_begun_gives_the_task_one_outcome() {
    watched(|| {
        let threads = Log::new();
        let keep = threads.sink();
        let builder = elastic(0, 1, 0).keep_alive(std::time::Duration::ZERO);
        let pool = builder
            .spawner(move |thread, worker| {
                keep(spawn_with(None, thread, worker)?);
                thread::yield_now();
                Err(io::Error::other("changed its mind"))
            })
            .build()
            .unwrap();
        let (tally, tasks) = (Tally::new(), scaled(200));
        let accepted = (0..tasks)
            .filter(|_| pool.execute(tally.task()).is_ok())
            .count();
        drop(pool);
        threads
            .take()
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
        assert_eq!(tally.runs_and_drops(), (accepted, tasks));
    });
}

#[test]
fn a_spawner_can_wrap_the_worker_and_call_back_into_the_pool() {
    watched(|| {
        let (link, log) = (PoolLink::default(), Log::new());
        let (own_pool, events) = (link.getter(), log.clone());
        let pool = link.build(elastic(0, 1, 1).spawner(move |thread, worker| {
            own_pool()
                .try_execute(events.task("from the spawner"))
                .unwrap();
            let events = events.clone();
            thread.spawn(move || {
                events.push("enter");
                worker.run();
                events.push("leave");
            })
        }));
        pool.execute(log.task("first")).unwrap();
        drop(pool);
        assert_eq!(log.take(), ["enter", "first", "from the spawner", "leave"]);
    });
}

#[test]
fn a_pool_that_fails_to_grow_is_full_unless_it_would_block_or_has_no_worker() {
    watched(|| {
        let cases = [
            (1, OnFull::CallerRuns, None),
            (1, OnFull::Block, Some(RejectReason::SpawnFailed)),
            (0, OnFull::CallerRuns, Some(RejectReason::SpawnFailed)),
        ];
        for (workers, policy, expected) in cases {
            let spawner = Starts::failing_after(workers, Fault::Error).spawner();
            let pool = elastic(workers, 2, 0)
                .on_full(policy)
                .spawner(spawner)
                .build()
                .unwrap();
            let (gate, tally) = (occupy(&pool, workers), Tally::new());
            let reason = pool
                .execute(tally.task())
                .err()
                .map(|refusal| refusal.reason());
            assert_eq!(
                (reason, tally.runs()),
                (expected, usize::from(expected.is_none()))
            );
            gate.open();
        }
    });
}

#[test]
fn a_scoped_task_whose_thread_fails_goes_to_the_worker_that_there_is() {
    watched(|| {
        let spawner = Starts::failing_after(1, Fault::Error).spawner();
        let pool = elastic(1, 2, 0).spawner(spawner).build().unwrap();
        let (gate, tally) = (occupy(&pool, 1), Tally::new());
        pool.scope(|scope| {
            scope.spawn(tally.task());
            gate.open();
            tally.await_runs(1);
        });
    });
}
