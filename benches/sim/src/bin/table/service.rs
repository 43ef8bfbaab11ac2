//! A service whose short requests share a pool with long jobs that saturate it.

use crate::loads::{asleep, random_times};
use crate::pools::Contestant;
use simulated_pool::machine::{MS, Samples, US, now, spin_until, work};
use simulated_pool::{Pool, Priority};
use std::sync::Arc;

const DURATION: u64 = 300 * MS;
const REQUEST: u64 = 6 * US;
const MEAN_GAP: u64 = 100 * US;
/// A job is 3 ms of these.
const STEP: u64 = 25 * US;
const STEPS: u64 = 120;

pub struct Outcome {
    /// Each request's wait.
    pub waits: Samples,
    /// The share of the workers' time that went to jobs.
    pub bulk: f64,
}

/// How the long jobs make way.
#[derive(Clone, Copy)]
pub enum Cure {
    RunUrgent,
    MaxRunning,
}

pub fn on_lanes(workers: usize, cure: Cure) -> Outcome {
    let pool = asleep::<Pool>(workers);
    let requests = pool.lane().priority(Priority::High).build().unwrap();
    let jobs = pool.lane().priority(Priority::Low);
    let jobs = match cure {
        Cure::RunUrgent => jobs.build().unwrap(),
        Cure::MaxRunning => jobs.max_running(workers - 1).build().unwrap(),
    };
    let inside = jobs.clone();
    let checkpoint = move || {
        if let Cure::RunUrgent = cure {
            inside.run_urgent();
        }
    };
    serve(
        workers,
        |request| requests.execute(request).unwrap(),
        |job| jobs.execute(job).unwrap(),
        checkpoint,
    )
}

pub fn on_one_queue<P: Contestant>(workers: usize) -> Outcome {
    let pool = asleep::<P>(workers);
    serve(
        workers,
        |request| pool.run(request),
        |job| pool.run(job),
        || (),
    )
}

type Task = Box<dyn FnOnce() + Send>;

/// Keeps two jobs in the pool for each worker, and sends requests at random times.
fn serve(
    workers: usize,
    send_request: impl Fn(Task),
    send_job: impl Fn(Task),
    checkpoint: impl Fn() + Send + Sync + 'static,
) -> Outcome {
    let (waits, steps, ended) = (Samples::default(), Samples::default(), Samples::default());
    let (start, checkpoint, mut jobs) = (now(), Arc::new(checkpoint), 0);
    let mut requests = 0;
    for due in random_times(0, MEAN_GAP as f64, DURATION).map(|offset| start + offset) {
        while jobs < ended.count() + 2 * workers {
            let (steps, ended, checkpoint) =
                (steps.clone(), ended.clone(), Arc::clone(&checkpoint));
            // Lengths differ a little, or the jobs would all end together.
            let length = STEPS - 10 + jobs as u64 % 21;
            send_job(Box::new(move || {
                for _ in 0..length {
                    work(STEP);
                    steps.record(now());
                    checkpoint();
                }
                ended.record(now());
            }));
            jobs += 1;
        }
        spin_until(due);
        let waits = waits.clone();
        send_request(Box::new(move || {
            waits.record(now() - due);
            work(REQUEST);
        }));
        requests += 1;
    }
    let bulk = (steps.count() as u64 * STEP) as f64 / ((now() - start) * workers as u64) as f64;
    while waits.count() < requests {
        work(MS);
    }
    Outcome { waits, bulk }
}
