//! Every price that the machine charges.

use super::{MS, US};

/// Prices in nanoseconds. `examples/calibrate` checks them against real hardware.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    /// A load or store that hits the cache, with the plain code around it.
    pub access: u64,
    /// A read-modify-write that hits the cache, or a full fence.
    pub locked: u64,
    /// Fetching a line from another CPU, give or take a quarter. Writers of one line take turns at this price. A store
    /// reaches a spinning reader in two: one to take the line away, and one to fetch it back.
    pub transfer: u64,
    /// Readers overlap: each holds up the line's next request for only this long.
    pub share: u64,
    /// How many transfers the prefetcher overlaps, for a CPU that goes through a queue's slots.
    pub prefetch_depth: u64,
    /// One `spin_loop` hint.
    pub pause: u64,
    pub clock_read: u64,
    /// An allocation, with its release.
    pub allocation: u64,
    /// A system call that wakes nobody.
    pub syscall: u64,
    /// What waking a thread costs the waker.
    pub wake_call: u64,
    /// From the start of that call until the thread runs, if a CPU is idle.
    pub wake_latency: u64,
    /// Passing a CPU from one thread to another.
    pub context_switch: u64,
    /// What starting a thread costs its parent.
    pub spawn: u64,
    /// How late a timed sleep ends, before its wake-up.
    pub timer_slack: u64,
    /// How long a thread keeps a CPU that others wait for.
    pub time_slice: u64,
    /// How long it keeps it from a thread that has just woken.
    pub protected_slice: u64,
}

impl Default for Costs {
    fn default() -> Self {
        Self {
            access: 1,
            locked: 5,
            transfer: 50,
            share: 5,
            prefetch_depth: 5,
            pause: 20,
            clock_read: 25,
            allocation: 15,
            syscall: 200,
            wake_call: 7 * US,
            wake_latency: 28 * US,
            context_switch: US,
            spawn: 20 * US,
            timer_slack: 50 * US,
            time_slice: 3 * MS,
            protected_slice: 100 * US,
        }
    }
}
