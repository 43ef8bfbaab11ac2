//! The system calls: threads, futexes, timers and accounts.

use super::HotSpot;
use super::cpu::step;
use super::kernel::NEVER;
use super::run::{suspend, with};
use std::any::Any;

pub(crate) use super::kernel::ThreadId;

pub(crate) fn spawn(body: Box<dyn FnOnce()>) -> ThreadId {
    step(|costs| costs.spawn);
    with(|run| {
        run.unborn.push_back(body);
        run.kernel.add_thread()
    })
}

pub(crate) fn current_thread() -> ThreadId {
    with(|run| run.kernel.current)
}

/// std counts the panics of all coroutines together. Of two threads that unwind at once, this knows
/// only of the first.
pub(crate) fn is_unwinding() -> bool {
    std::thread::panicking() && with(|run| run.unwinding.is_none_or(|id| id == run.kernel.current))
}

pub(crate) fn yield_now() {
    step(|costs| costs.syscall);
    if with(|run| run.kernel.yield_cpu()) {
        suspend();
    }
}

/// Sleeps if `should_sleep`, until a [`futex_wake`] on `word` or some time after `deadline`.
pub(crate) fn futex_wait<T>(word: &T, deadline: u64, should_sleep: impl FnOnce() -> bool) {
    let address = std::ptr::from_ref(word).addr();
    step(|costs| costs.syscall);
    if !should_sleep() || deadline <= super::now() {
        return;
    }
    let me = current_thread();
    with(|run| {
        let alarm = deadline
            .saturating_add(run.machine.costs.timer_slack)
            .checked_next_multiple_of(run.machine.timer_granularity);
        run.futexes.entry(address).or_default().push_back(me);
        run.kernel.block(alarm.unwrap_or(NEVER));
    });
    suspend();
    with(|run| {
        run.futexes
            .entry(address)
            .or_default()
            .retain(|&id| id != me)
    });
}

/// Wakes up to `most` of the threads that sleep on `word`, oldest first.
pub(crate) fn futex_wake<T>(word: &T, most: u64) {
    let address = std::ptr::from_ref(word).addr();
    step(|costs| costs.syscall);
    let mut woken = 0;
    with(|run| {
        let sleepers = run.futexes.entry(address).or_default();
        while woken < most {
            let Some(id) = sleepers.pop_front() else {
                break;
            };
            // A thread whose timer has fired is listed until it runs.
            woken += u64::from(run.kernel.wake(id));
        }
    });
    step(|costs| woken * costs.wake_call);
}

/// The value that `owner` (a thread, or `None` for the process) has for `key`, made on first use.
/// It is never freed.
pub(crate) fn variable<K, T: Any>(
    owner: Option<ThreadId>,
    key: &'static K,
    initial: impl FnOnce() -> T,
) -> &'static T {
    let key = (owner, std::ptr::from_ref(key).addr());
    let value = with(|run| run.variables.get(&key).copied()).unwrap_or_else(|| {
        let value: &'static T = Box::leak(Box::new(initial()));
        with(|run| *run.variables.entry(key).or_insert(value))
    });
    value.downcast_ref().expect("a key has one type")
}

/// What the machine has done so far. Subtract two readings to measure what came between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub elapsed: u64,
    /// The CPU time of all threads but the caller.
    pub others_cpu_time: u64,
    /// Sleeps that have ended, by a timer or a wake-up.
    pub wakeups: u64,
}

impl Usage {
    /// What has been used since this reading.
    pub fn since(self) -> Self {
        let now = usage();
        Self {
            elapsed: now.elapsed - self.elapsed,
            others_cpu_time: now.others_cpu_time - self.others_cpu_time,
            wakeups: now.wakeups - self.wakeups,
        }
    }

    /// How many CPUs the other threads kept busy, on average.
    pub fn busy_cpus(self) -> f64 {
        self.others_cpu_time as f64 / self.elapsed as f64
    }
}

/// Reads the machine's accounts.
pub fn usage() -> Usage {
    with(|run| {
        let kernel = &run.kernel;
        let others = (0..kernel.threads.len()).filter(|&id| id != kernel.current);
        Usage {
            elapsed: kernel.now,
            others_cpu_time: others.map(|id| kernel.cpu_time(id)).sum(),
            wakeups: kernel.wakeups,
        }
    })
}

/// The places in the source that have missed the cache since the last call, the costliest first.
pub fn take_hot_spots() -> Vec<HotSpot> {
    with(|run| run.caches.take_hot_spots())
}
