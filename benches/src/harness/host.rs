//! The machine that the figures come from.

use std::num::NonZeroU64;
use std::sync::LazyLock;
use std::{fs, thread};

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

pub fn cpus() -> usize {
    static CPUS: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CPUS
}

pub fn describe() -> String {
    let cpu_info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = field(&cpu_info, "model name").unwrap_or("unknown model");
    let kind = if cpu_info.contains(" hypervisor") {
        "virtual CPUs"
    } else {
        "CPUs"
    };
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let version: Vec<_> = release.trim().split('.').take(2).collect();
    let (cpus, arch) = (cpus(), std::env::consts::ARCH);
    format!(
        "Measured on {cpus} {kind} ({model}, {arch}) under Linux {}.",
        version.join(".")
    )
}

/// The value of the first `name: value` line of a file in `/proc`.
pub(super) fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields
        .find(|(key, _)| key.trim() == name)
        .map(|(_, value)| value.trim())
}

/// Runs `body` with this thread, and every thread that it starts, confined to one CPU.
pub fn on_one_cpu<T>(body: impl FnOnce() -> T) -> T {
    let all = sched_getaffinity(None).expect("the CPU mask is readable");
    let mut one = CpuSet::new();
    one.set(sched_getcpu());
    sched_setaffinity(None, &one).expect("a thread may narrow its CPU mask");
    let result = body();
    sched_setaffinity(None, &all).expect("a thread may restore its CPU mask");
    result
}

/// Sets how late the timers of this thread, and of those that it starts, may fire.
pub fn set_timer_slack(nanoseconds: u64) {
    rustix::thread::set_current_timer_slack(NonZeroU64::new(nanoseconds))
        .expect("a thread may set its timer slack");
}
