//! Futures that are woken from outside, by each other, and by themselves.

use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::task::{Poll, Waker};
use std::thread;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc::unbounded;
use futures_lite::future::yield_now;

use crate::contestants::Executor;
use crate::harness::block::Sample;
use crate::harness::clock::{MICROSECOND, now, spin_until};
use crate::harness::schedule::Schedule;
use crate::harness::threads::CpuMeter;

/// How many polls a load that is timed as a whole makes.
const POLLS: usize = 130_000;

/// A suspended future that notes the time of each poll.
struct Sleeper {
    waker: Waker,
    polls: mpsc::Receiver<Vec<u64>>,
}

fn spawn_sleepers(
    executor: &Executor,
    count: usize,
    wakes_each: usize,
    stopped: &Arc<AtomicBool>,
) -> Vec<Sleeper> {
    let (introduce, introduced) = mpsc::channel();
    for _ in 0..count {
        let (introduce, stopped) = (introduce.clone(), Arc::clone(stopped));
        executor.spawn(async move {
            // Written once, so that no page fault falls inside a poll.
            let mut times = vec![1; wakes_each + 2];
            times.clear();
            let (report, polls) = mpsc::sync_channel(1);
            let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
            introduce
                .send(Sleeper { waker, polls })
                .expect("the load waits");
            poll_fn(|_| {
                // Read first, so that the last time noted is after every timed wake.
                let stop = stopped.load(SeqCst);
                times.push(now());
                if stop { Poll::Ready(()) } else { Poll::Pending }
            })
            .await;
            report.send(times).expect("the load waits");
        });
    }
    introduced.iter().take(count).collect()
}

/// Wakes `count` futures in turn, and times each wake to that future's next poll.
pub fn from_outside(executor: &Executor, count: usize, schedule: &Schedule) -> Sample {
    let stopped = Arc::new(AtomicBool::new(false));
    let sleepers = spawn_sleepers(
        executor,
        count,
        schedule.due.len().div_ceil(count),
        &stopped,
    );
    let mut woken_at = schedule.due.clone();
    let meter = CpuMeter::start();
    let origin = now() + 5 * MICROSECOND;
    for (time, sleeper) in woken_at.iter_mut().zip(sleepers.iter().cycle()) {
        let due = origin + *time;
        loop {
            *time = now();
            if *time >= due {
                break;
            }
        }
        sleeper.waker.wake_by_ref();
    }
    spin_until(now() + schedule.gap);
    let cpu = meter.stop();
    // So that the last timed wakes are not confused with those that end the futures.
    thread::sleep(Duration::from_micros(500));
    stopped.store(true, SeqCst);
    sleepers
        .iter()
        .for_each(|sleeper| sleeper.waker.wake_by_ref());

    let reports = sleepers.iter().map(|sleeper| sleeper.polls.recv());
    let polls: Vec<_> = reports
        .map(|times| times.expect("the future ends"))
        .collect();
    let latency = |index: usize| {
        let polls = &polls[index % count];
        polls[polls.partition_point(|time| *time < woken_at[index])] - origin - schedule.due[index]
    };
    Sample::of_latencies(
        (schedule.lead_in..woken_at.len()).map(latency).collect(),
        cpu,
    )
}

/// Times futures from the first spawn until each has reported its count of steps.
fn time_steps(futures: usize, spawn: impl Fn(usize, &mpsc::Sender<usize>)) -> Sample {
    let steps_each = POLLS / futures;
    let (report, reports) = mpsc::channel();
    let started = now();
    spawn(steps_each, &report);
    let steps: usize = reports.iter().take(futures).sum();
    let elapsed = now() - started;
    assert_eq!(steps, steps_each * futures);
    Sample::of_batch(elapsed, steps as u64)
}

/// Pairs of futures that pass a message back and forth. The cost is for one way.
pub fn ping_pong(executor: &Executor, futures: usize) -> Sample {
    time_steps(futures, |messages, report| {
        for _ in 0..futures / 2 {
            let ((to_first, first_inbox), (to_second, second_inbox)) = (unbounded(), unbounded());
            to_first.unbounded_send(()).expect("the inbox is open");
            for (mut inbox, outbox) in [(first_inbox, to_second), (second_inbox, to_first)] {
                let report = report.clone();
                executor.spawn(async move {
                    let mut received = 0;
                    while received < messages && inbox.next().await.is_some() {
                        received += 1;
                        // The very last message finds its partner gone.
                        let _ = outbox.unbounded_send(());
                    }
                    report.send(received).expect("the load waits");
                });
            }
        }
    })
}

pub fn yielding(executor: &Executor, futures: usize) -> Sample {
    time_steps(futures, |yields, report| {
        for _ in 0..futures {
            let report = report.clone();
            executor.spawn(async move {
                let mut resumed = 0;
                while resumed < yields {
                    yield_now().await;
                    resumed += 1;
                }
                report.send(resumed).expect("the load waits");
            });
        }
    })
}
