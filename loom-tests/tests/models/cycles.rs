//! Workers that wait for room in each other's pools.

use crate::support::{Held, Probe, Search, block_on, one_worker, race};
use modelled_pool::Submitter;
use std::sync::{Arc, Mutex};

type Task = Box<dyn FnOnce() + Send>;

fn submit_to_each_other(submit: fn(&Submitter, Task)) {
    Search::preempting(1).reading_stale(1).check(move || {
        let pools = [(); 2].map(|()| one_worker(0).build().unwrap());
        let probes: [Probe; 2] = Default::default();
        let held = [0, 1].map(|own| {
            let (other, task) = (pools[1 - own].submitter(), probes[own].task());
            Held::before(&pools[own], move || submit(&other, Box::new(task)))
        });
        race(|| {
            held.iter().for_each(Held::release);
            probes.iter().for_each(Probe::wait);
        });
    });
}

#[test]
fn two_full_pools_that_submit_to_each_other_do_not_deadlock() {
    submit_to_each_other(|pool, task| pool.execute(task).unwrap());
}

#[test]
fn nor_do_they_if_their_workers_block_on_futures() {
    submit_to_each_other(|pool, task| block_on(pool.execute_async(task)).unwrap());
}

#[test]
fn a_pipeline_keeps_its_back_pressure() {
    Search::preempting(1).reading_stale(0).check(|| {
        let [first, second] = [(); 2].map(|()| one_worker(0).build().unwrap());
        let (next, probe) = (second.submitter(), Probe::default());
        let (consumer, task) = (Held::worker_of(&second), probe.task());
        let producer = Held::before(&first, move || next.execute(task).unwrap());
        race(|| {
            producer.release_and_yield();
            assert_eq!(second.stats().queued, 0);
            consumer.release();
            probe.wait();
        });
    });
}

#[test]
fn a_spawner_does_not_wait_for_the_worker_that_it_is_starting() {
    Search::preempting(1).check(|| {
        let (nested, probe) = (
            Arc::new(Mutex::new(None::<(Submitter, Task)>)),
            Probe::default(),
        );
        let shared = Arc::clone(&nested);
        let builder = one_worker(0)
            .prestart(false)
            .spawner(move |thread, worker| {
                let (pool, task) = shared.lock().unwrap().take().unwrap();
                pool.execute(task).unwrap();
                thread.spawn(|| worker.run())
            });
        let pool = builder.build().unwrap();
        *nested.lock().unwrap() = Some((pool.submitter(), Box::new(probe.task())));
        race(|| pool.execute(|| {}).unwrap());
        probe.wait();
    });
}
