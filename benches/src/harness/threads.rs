//! What the contestant's threads cost: CPU time and wake-ups.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;
use std::{fs, thread};

use super::clock::{SECOND, now};
use super::host::field;

type ThreadId = i32;

/// Threads that were there before the contestant, and so are not its own.
static BYSTANDERS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

fn live() -> Vec<ThreadId> {
    let entries = fs::read_dir("/proc/self/task").expect("/proc is mounted");
    entries
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect()
}

fn contestant_threads() -> Vec<ThreadId> {
    let generator = rustix::thread::gettid().as_raw_nonzero().get();
    let bystanders = BYSTANDERS.lock().unwrap();
    let mut threads = live();
    threads.retain(|id| *id != generator && !bystanders.contains(id));
    threads
}

/// Counts no thread that is alive now as the contestant's.
pub fn ignore_existing() {
    *BYSTANDERS.lock().unwrap() = live();
}

/// Runs `body`, then waits for the threads that it started: some pools stop in the background,
/// and would overlap the next contestant.
pub fn isolated<T>(body: impl FnOnce() -> T) -> T {
    let before = live().len();
    ignore_existing();
    let result = body();
    let deadline = now() + 10 * SECOND;
    while live().len() > before {
        assert!(now() < deadline, "a contestant's threads outlived it");
        thread::sleep(Duration::from_micros(200));
    }
    result
}

/// Zero once the thread has ended.
///
/// The process-wide clock would be simpler, but it lags a running thread by up to a scheduler
/// tick, which is a large part of a block.
fn cpu_time(thread: ThreadId) -> u64 {
    // Linux's encoding of a thread's CPU clock, which `pthread_getcpuclockid` also uses.
    let clock = (!thread << 3) | 0b110;
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for writes, and an unknown clock is only an error.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * SECOND + time.tv_nsec as u64
}

/// How often the contestant's threads have left a CPU, and so how often they have been on one.
pub fn context_switches() -> u64 {
    let of_thread = |id| {
        let status = fs::read_to_string(format!("/proc/self/task/{id}/status")).ok()?;
        let count = |name| field(&status, name)?.parse::<u64>().ok();
        Some(count("voluntary_ctxt_switches")? + count("nonvoluntary_ctxt_switches")?)
    };
    contestant_threads().into_iter().filter_map(of_thread).sum()
}

/// Measures the CPU time of the contestant's threads, leaving out the thread that holds it.
pub struct CpuMeter {
    started: u64,
    used_before: HashMap<ThreadId, u64>,
}

#[derive(Clone, Copy, Default)]
pub struct CpuUse {
    pub busy: u64,
    pub elapsed: u64,
}

impl CpuMeter {
    pub fn start() -> Self {
        let used_before = contestant_threads().into_iter().map(|id| (id, 0)).collect();
        let mut meter = Self {
            started: 0,
            used_before,
        };
        meter.restart();
        meter
    }

    /// Far quicker than `start`, so it fits between two paced tasks.
    pub fn restart(&mut self) {
        for (id, used) in &mut self.used_before {
            *used = cpu_time(*id);
        }
        self.started = now();
    }

    pub fn stop(self) -> CpuUse {
        let used =
            |id| cpu_time(id).saturating_sub(self.used_before.get(&id).copied().unwrap_or(0));
        let busy = contestant_threads().into_iter().map(used).sum();
        CpuUse {
            busy,
            elapsed: now() - self.started,
        }
    }
}
