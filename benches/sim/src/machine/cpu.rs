//! What a thread does on its CPU, and how long that takes.

use super::Costs;
use super::cache::{Access, Site};
use super::kernel::Status;
use super::run::{Run, suspend, with};
use std::panic::Location;

/// Polls in one of the pool's rounds of spinning.
const ROUND: u64 = 64;

/// The virtual time, for free. The pool pays for its own readings.
pub fn now() -> u64 {
    with(|run| run.kernel.now)
}

/// Spends time, and returns when no thread has anything to do before the end of it.
#[inline]
pub(crate) fn step(price: impl FnOnce(&Costs) -> u64) {
    let is_suspended = with(|run| {
        run.steps += 1;
        run.kernel.now += price(&run.machine.costs) + run.injected_stall();
        // A thread that never has to give way must still stop at the limit.
        run.kernel.give_way() || run.steps > run.machine.step_limit
    });
    if is_suspended {
        suspend();
    }
    if with(|run| run.kernel.end_slice_if_due()) {
        suspend();
    }
}

/// Holds the thread, which can't be pre-empted meanwhile, until `time`.
fn stall_until(time: u64) {
    let is_suspended = with(|run| {
        run.kernel.now = run.kernel.now.max(time);
        run.kernel.give_way()
    });
    if is_suspended {
        suspend();
    }
}

/// Computes for `duration` nanoseconds of CPU time, touching nothing shared.
pub fn work(duration: u64) {
    let mut left = duration;
    while left > 0 {
        step(|_| 0);
        let start = now();
        with(|run| run.kernel.skip_ahead(Status::Working, start + left));
        suspend();
        left -= now() - start;
    }
}

/// Keeps the CPU busy until `time`.
pub fn spin_until(time: u64) {
    while now() < time {
        with(|run| run.kernel.skip_ahead(Status::Working, time));
        suspend();
        step(|_| 0);
    }
}

/// Polls for one round. A poll that would only read the same cached lines again is skipped.
pub fn spin_round<T>(mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let mut polls_left = ROUND;
    while polls_left > 0 {
        with(|run| run.kernel.me().must_poll = false);
        if let Some(found) = poll() {
            return Some(found);
        }
        let (start, pause) = with(|run| (run.kernel.now, run.machine.costs.pause));
        if with(|run| run.kernel.me().must_poll) {
            step(|costs| costs.pause);
        } else {
            let end = start + polls_left * pause;
            with(|run| run.kernel.skip_ahead(Status::Spinning, end));
            suspend();
        }
        polls_left = polls_left.saturating_sub(((now() - start) / pause).max(1));
    }
    None
}

/// The virtual time, at the price of a real reading.
pub fn read_clock() -> u64 {
    step(|costs| costs.clock_read);
    with(|run| run.kernel.me().must_poll = true);
    now()
}

pub(crate) fn fence() {
    stall_until(with(|run| run.kernel.me().stores_done));
    step(|costs| costs.locked);
}

/// Pays for an access to `place`. The caller then makes it, before any other thread has a turn.
#[track_caller]
pub(crate) fn touch<T>(place: &T, access: Access) {
    touch_address(std::ptr::from_ref(place).addr(), access, Location::caller());
}

fn touch_address(address: usize, access: Access, site: Site) {
    match access {
        Access::Load | Access::Store => step(|costs| costs.access),
        Access::Update => fence(),
    }
    let Some(arrival) = with(|run| run.request(address, access, site)) else {
        return;
    };
    match access {
        Access::Load | Access::Update => stall_until(arrival),
        Access::Store => with(|run| {
            let me = run.kernel.me();
            me.stores_done = me.stores_done.max(arrival);
        }),
    }
    with(|run| run.grant(address, access));
}

/// Fetches `place` cheaply, as the next line of a run, unless another CPU is using it.
pub(crate) fn prefetch<T>(place: &T) {
    let address = std::ptr::from_ref(place).addr();
    step(|costs| costs.transfer / costs.prefetch_depth);
    with(|run| {
        let asked_at = run.kernel.now.saturating_sub(run.machine.costs.transfer);
        if run.caches.is_quiet_since(address, asked_at) {
            run.grant(address, Access::Update);
        }
    });
}

pub(crate) fn id() -> usize {
    with(|run| run.kernel.me().cpu)
}

pub(crate) fn count() -> usize {
    with(|run| run.machine.cpus)
}

impl Run {
    fn injected_stall(&mut self) -> u64 {
        match self.machine.preempt_one_in {
            Some(steps) if self.random.u32(..steps) == 0 => {
                let scale = 64 << self.random.u32(..15);
                self.random.u64(scale..2 * scale)
            }
            _ => 0,
        }
    }

    /// When the line will arrive, or `None` if the CPU has it.
    fn request(&mut self, address: usize, access: Access, site: Site) -> Option<u64> {
        let (now, me) = (self.kernel.now, self.kernel.me());
        // A poll that writes may come out differently next time.
        me.must_poll |= access != Access::Load;
        if self.caches.hits(address, me.cpu, access) {
            return None;
        }
        // With no noise at all, two threads can fall into a step that real ones would soon lose.
        let mut costs = self.machine.costs;
        let spread = costs.transfer / 4;
        costs.transfer = self
            .random
            .u64(costs.transfer - spread..=costs.transfer + spread);
        Some(self.caches.request(address, access, now, &costs, site))
    }

    pub(super) fn grant(&mut self, address: usize, access: Access) {
        let losers = self.caches.grant(address, self.kernel.me().cpu, access);
        self.kernel.invalidate(losers);
    }
}
