//! How late timers fire, and what it costs to set and cancel them.

use std::sync::mpsc;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use crate::contestants::Timers;
use crate::harness::block::Sample;
use crate::harness::clock::{now, wait_until};
use crate::harness::threads::CpuMeter;
use crate::harness::work::{tallied, tally};

const LEAD_IN: usize = 12;
const FIRINGS: usize = 45;
/// About how many timers a load that is timed as a whole sets.
const SETTINGS: usize = 60_000;

/// Further off than any block lasts.
fn distant() -> Instant {
    Instant::now() + Duration::from_micros(fastrand::u64(100_000_000..900_000_000))
}

/// Collects the lateness of each firing, which `next` waits for.
fn lateness(mut next: impl FnMut() -> Duration) -> Sample {
    for _ in 0..LEAD_IN {
        next();
    }
    let meter = CpuMeter::start();
    let latencies = (0..FIRINGS).map(|_| next().as_nanos() as u64).collect();
    Sample::of_latencies(latencies, meter.stop())
}

/// One timer at a time, each 1 to 3 ms ahead, while `pending` distant ones wait.
pub fn one_off(timers: &Timers, pending: usize) -> Sample {
    for _ in 0..pending {
        timers.at(distant(), || panic!("a distant timer fired"));
    }
    let (fired, firings) = mpsc::channel();
    lateness(|| {
        let due = Instant::now() + Duration::from_nanos(fastrand::u64(1_000_000..3_000_000));
        let fired = fired.clone();
        timers.at(due, move || {
            fired.send(Instant::now()).expect("the load waits")
        });
        let time = firings.recv().expect("the timer fires");
        time.checked_duration_since(due).expect("no timer is early")
    })
}

/// Each tick is timed from the last beat before it, as some pools skip the beats that they miss.
pub fn periodic(timers: &Timers, period: Duration) -> Sample {
    let (fired, firings) = mpsc::channel();
    let tick = move || _ = fired.send(Instant::now());
    let origin = Instant::now();
    timers.every(period, tick);
    lateness(|| {
        let since = firings.recv().expect("the timer fires") - origin;
        Duration::from_nanos((since.as_nanos() % period.as_nanos()) as u64)
    })
}

/// Times rounds that each set `pending` timers, then cancel them in no particular order.
fn time_rounds(pending: usize, round: impl Fn(&[Instant], &[usize])) -> Sample {
    let deadlines: Vec<_> = (0..pending).map(|_| distant()).collect();
    let mut order: Vec<_> = (0..pending).collect();
    fastrand::shuffle(&mut order);
    let rounds = SETTINGS.div_ceil(pending);
    round(&deadlines, &order);
    let started = now();
    (0..rounds).for_each(|_| round(&deadlines, &order));
    Sample::of_batch(now() - started, (rounds * pending) as u64)
}

/// A sleep is set by its first poll, and cancelled by its drop.
pub fn cancelled_sleeps(timers: &Timers, pending: usize) -> Sample {
    time_rounds(pending, |deadlines, order| {
        let mut context = Context::from_waker(Waker::noop());
        let set = |due: &Instant| {
            let mut sleep = timers.sleep_until(*due);
            assert!(sleep.as_mut().poll(&mut context).is_pending());
            Some(sleep)
        };
        let mut sleeps: Vec<_> = deadlines.iter().map(set).collect();
        order.iter().for_each(|&index| sleeps[index] = None);
    })
}

/// A round lasts until every closure has been dropped.
pub fn cancelled_tasks(timers: &Timers, pending: usize) -> Sample {
    struct Counted;

    impl Drop for Counted {
        fn drop(&mut self) {
            tally(1);
        }
    }

    time_rounds(pending, |deadlines, order| {
        let expected = tallied() + pending as u64;
        let set = |due: &Instant| {
            let counted = Counted;
            Some(timers.at(*due, move || drop(counted)))
        };
        let mut handles: Vec<_> = deadlines.iter().map(set).collect();
        for &index in order {
            handles[index]
                .take()
                .expect("each is cancelled once")
                .cancel();
        }
        wait_until(|| tallied() == expected);
    })
}
