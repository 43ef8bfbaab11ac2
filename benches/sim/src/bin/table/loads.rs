//! The traffic. Each function runs on a simulated machine's main thread.

use crate::pools::Contestant;
use simulated_pool::Pool;
use simulated_pool::machine::{MS, Samples, US, now, spin_until, take_hot_spots, usage, work};
use simulated_pool::primitives::thread;
use std::sync::Arc;
use std::time::Duration;

/// A pool that has been quiet for long enough to fall asleep.
pub fn asleep<P: Contestant>(workers: usize) -> P {
    let pool = P::start(workers);
    thread::sleep(Duration::from_millis(100));
    take_hot_spots();
    pool
}

/// Runs `submit` on each of `threads` threads, this one included, from a common start.
fn on_submitters<P: Contestant>(
    pool: P,
    threads: usize,
    submit: impl Fn(&P, usize, u64) + Send + Sync + 'static,
) {
    let start = now() + MS;
    let run = Arc::new(move |index| {
        spin_until(start);
        submit(&pool, index, start);
    });
    let spawn = |index| {
        let run = Arc::clone(&run);
        thread::spawn(move || run(index))
    };
    let others: Vec<_> = (1..threads).map(spawn).collect();
    run(0);
    others.into_iter().for_each(|other| other.join().unwrap());
}

/// Submitters send `tasks` as fast as they can. Returns the time from the first send to the last
/// end, for each task.
pub fn flood<P: Contestant>(submitters: usize, workers: usize, length: u64, tasks: usize) -> f64 {
    let (starts, ends) = (Samples::default(), Samples::default());
    let theirs = (starts.clone(), ends.clone());
    on_submitters(asleep::<P>(workers), submitters, move |pool, _, start| {
        theirs.0.record(start);
        for _ in 0..tasks / submitters {
            let ends = theirs.1.clone();
            pool.run(move || {
                work(length);
                ends.record(now());
            });
        }
    });
    assert_eq!(ends.count(), tasks / submitters * submitters);
    (ends.percentile(100) - starts.percentile(0)) as f64 / ends.count() as f64
}

/// A Poisson process, from 0 to `end`.
pub fn random_times(seed: u64, mean_gap: f64, end: u64) -> impl Iterator<Item = u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let next = move |time: &u64| Some(time + (-mean_gap * (1.0 - random.f64()).ln()) as u64);
    std::iter::successors(Some(0), next)
        .skip(1)
        .take_while(move |&time| time < end)
}

/// Independent submitters, whose tasks come at random times and keep half of the workers busy.
#[derive(Clone, Copy)]
pub struct HalfLoad {
    pub submitters: usize,
    pub workers: usize,
}

impl HalfLoad {
    const TASK: u64 = 20 * US;
    const WARM_UP: u64 = 5 * MS;
    const DURATION: u64 = 30 * MS;

    fn arrivals(self, submitter: usize) -> impl Iterator<Item = u64> {
        let mean_gap = (2 * Self::TASK) as f64 * self.submitters as f64 / self.workers as f64;
        random_times(submitter as u64, mean_gap, Self::DURATION)
    }

    /// Each task's wait, from the time at which it was meant to be sent.
    pub fn waits<P: Contestant>(self) -> Samples {
        let waits = Samples::default();
        let theirs = waits.clone();
        on_submitters(
            asleep::<P>(self.workers),
            self.submitters,
            move |pool, index, start| {
                for offset in self.arrivals(index) {
                    let (due, waits) = (start + offset, theirs.clone());
                    spin_until(due);
                    pool.run(move || {
                        if offset >= Self::WARM_UP {
                            waits.record(now() - due);
                        }
                        work(Self::TASK);
                    });
                }
            },
        );
        waits
    }

    /// The waits if a task reached the first free worker in `floor`.
    pub fn ideal_waits(self, floor: u64) -> Samples {
        let mut arrivals: Vec<_> = (0..self.submitters)
            .flat_map(|index| self.arrivals(index))
            .collect();
        arrivals.sort_unstable();
        let (waits, mut free_at) = (Samples::default(), vec![0; self.workers]);
        for due in arrivals {
            let worker = free_at.iter_mut().min().unwrap();
            let start = (due + floor).max(*worker);
            *worker = start + Self::TASK;
            if due >= Self::WARM_UP {
                waits.record(start - due);
            }
        }
        waits
    }
}

/// After a burst that has woken every worker, a task of 1 us comes every 20 us. Returns how many
/// CPUs the workers keep busy.
pub fn light_stream<P: Contestant>(workers: usize) -> f64 {
    let pool = asleep::<P>(workers);
    (0..10 * workers).for_each(|_| pool.run(|| work(100 * US)));
    let stream = |duration: u64| {
        let (before, start) = (usage(), now());
        for due in (start..start + duration).step_by(20 * US as usize) {
            spin_until(due);
            pool.run(|| work(US));
        }
        before.since()
    };
    stream(10 * MS);
    stream(20 * MS).busy_cpus()
}

/// One long task for each worker of a sleeping pool. Returns the time until all have started.
pub fn burst<P: Contestant>(workers: usize) -> f64 {
    let pool = asleep::<P>(workers);
    let (start, waits) = (now(), Samples::default());
    for _ in 0..workers {
        let waits = waits.clone();
        pool.run(move || {
            waits.record(now() - start);
            work(MS);
        });
    }
    drop(pool);
    waits.percentile(100) as f64
}

/// Loops of `items` that give each CPU 20 us of work, one after another. Returns the median loop's
/// efficiency.
pub fn hot_loop(cpus: usize, items_per_cpu: usize) -> f64 {
    const SHARE: u64 = 20 * US;
    let pool = asleep::<Pool>(cpus);
    let times = Samples::default();
    for _ in 0..200 {
        let start = now();
        pool.for_each(0..cpus * items_per_cpu, |_| {
            work(SHARE / items_per_cpu as u64)
        });
        times.record(now() - start);
        work(2 * US);
    }
    SHARE as f64 / times.percentile(50) as f64
}
