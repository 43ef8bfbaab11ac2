//! A pool's pending timers, in order.

use super::queue::{DeadlineQueue, Key};
use crate::resumable::Suspended;
use crate::sched::refusal::RejectReason;
use crate::sched::{Bell, Executor, Hold};
use crate::sys::{CachePadded, Instant, MODELLED, Mutex, Relaxed, lock, unmodelled};
use std::mem;
use std::sync::{Arc, Weak};
use std::task::Waker;

/// Waking, cancelling or dropping one may run user code, so none of that happens under the lock.
pub(super) enum Timer {
    /// A sleep that has not been polled yet.
    Unwatched,
    /// A sleep that a spawned future awaits. Its waker runs no user code.
    Spawned(Waker),
    /// A sleep that anything else awaits.
    Foreign(Waker),
    Once(Arc<dyn Suspended>),
    Periodic(Arc<dyn Suspended>),
}

impl Timer {
    fn fire(self) {
        match self {
            Self::Unwatched => {}
            Self::Spawned(waker) | Self::Foreign(waker) => waker.wake(),
            Self::Once(cell) | Self::Periodic(cell) => cell.resume(),
        }
    }

    /// A sleep is woken, and finds that it will never fire.
    fn cancel(self) {
        match self {
            Self::Once(cell) | Self::Periodic(cell) => cell.cancel(),
            sleep => sleep.fire(),
        }
    }
}

/// What has become of a sleep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Pending,
    /// Its deadline has come, or is about to.
    Fired,
    Cancelled,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Running,
    /// Only sleeps may be added.
    Draining,
    Stopped,
}

struct Pending {
    timers: DeadlineQueue<Timer>,
    /// A copy of the pool's alarm.
    due: Instant,
    last_fired: Key,
    phase: Phase,
    /// There for as long as the pool is running, or has a timer.
    hold: Option<Arc<Hold>>,
}

pub(super) struct Clock {
    pub(super) executor: Executor,
    hold: Weak<Hold>,
    keys: unmodelled::AtomicU64,
    pending: CachePadded<Mutex<Pending>>,
}

impl Clock {
    pub(super) fn start(executor: Executor, hold: Arc<Hold>) -> Arc<Self> {
        let clock = Arc::new(Self {
            executor,
            hold: Arc::downgrade(&hold),
            keys: unmodelled::AtomicU64::new(1),
            pending: CachePadded::new(Mutex::new(Pending {
                timers: DeadlineQueue::new(),
                due: Instant::NEVER,
                last_fired: Key::default(),
                phase: Phase::Running,
                hold: Some(hold),
            })),
        });
        clock.executor.install_bell(Arc::downgrade(&clock) as _);
        clock
    }

    pub(super) fn key(&self, deadline: Instant) -> Key {
        Key {
            // `NEVER` would leave the alarm unset.
            deadline: deadline.min(Instant(Instant::NEVER.0 - 1)),
            number: self.keys.fetch_add(1, Relaxed),
        }
    }

    pub(super) fn phase(&self) -> Phase {
        lock(&self.pending).phase
    }

    /// Adds a new closure's timer, unless the pool is shut down, or has no worker and can start none.
    pub(super) fn admit(&self, key: Key, cell: Arc<dyn Suspended>, is_periodic: bool) -> bool {
        let timer = if is_periodic {
            Timer::Periodic(cell)
        } else {
            Timer::Once(cell)
        };
        if !self.add(key, timer) {
            return false;
        }
        // A timer that is gone already has fired or been cancelled, and so counts as accepted.
        self.executor.ensure_worker_for_alarm() || self.remove(key).is_none()
    }

    /// Why [`admit`](Self::admit) has failed.
    pub(super) fn refusal(&self) -> RejectReason {
        if self.phase() == Phase::Running {
            self.executor.refusal()
        } else {
            RejectReason::ShutDown
        }
    }

    /// Fails after a shutdown. The caller owns the timer's cell too, so dropping it runs no user code.
    pub(super) fn add(&self, key: Key, timer: Timer) -> bool {
        self.edit(|pending| {
            let is_running = pending.phase == Phase::Running;
            if is_running {
                pending.timers.insert(key, timer);
            }
            is_running
        })
    }

    /// Does nothing if the pool is stopped, or has nothing left to keep its workers on.
    pub(super) fn add_sleep(&self, key: Key) {
        self.edit(|pending| {
            if pending.hold.is_none() && pending.phase == Phase::Draining {
                pending.hold = self.hold.upgrade();
            }
            if pending.hold.is_some() {
                pending.timers.insert(key, Timer::Unwatched);
            }
        });
    }

    /// Has a sleep wake `watcher`, if it is still pending.
    pub(super) fn watch(&self, key: Key, mut watcher: Timer) -> Status {
        let mut pending = lock(&self.pending);
        let status = if let Some(timer) = pending.timers.get_mut(key) {
            mem::swap(timer, &mut watcher);
            Status::Pending
        } else if key <= pending.last_fired {
            Status::Fired
        } else {
            Status::Cancelled
        };
        drop(pending);
        drop(watcher);
        status
    }

    pub(super) fn remove(&self, key: Key) -> Option<Timer> {
        self.edit(|pending| pending.timers.remove(key))
    }

    pub(super) fn drain(&self) {
        let periodic = self.edit(|pending| {
            pending.phase = pending.phase.max(Phase::Draining);
            pending
                .timers
                .remove_all(|timer| matches!(timer, Timer::Periodic(_)))
        });
        self.cancel_all(periodic);
        self.executor.ensure_worker_for_alarm();
    }

    pub(super) fn stop(&self) {
        let all = self.edit(|pending| {
            pending.phase = Phase::Stopped;
            pending.timers.remove_all(|_| true)
        });
        self.cancel_all(all);
    }

    fn cancel_all(&self, timers: Vec<Timer>) {
        for timer in timers {
            self.executor.panics().contain(|| timer.cancel());
        }
    }

    fn take_due(&self, time: Instant) -> Option<Timer> {
        self.edit(|pending| {
            let key = pending.timers.first().filter(|key| key.deadline <= time)?;
            pending.last_fired = pending.last_fired.max(key);
            pending.timers.remove(key)
        })
    }

    /// Keeps the alarm and the hold in step with `edit`, which runs no user code.
    fn edit<T>(&self, edit: impl FnOnce(&mut Pending) -> T) -> T {
        let mut pending = lock(&self.pending);
        let edited = edit(&mut pending);
        let first = pending.timers.first();
        let due = first.map_or(Instant::NEVER, |key| key.deadline);
        let before = mem::replace(&mut pending.due, due);
        if due != before {
            self.executor.set_alarm(due);
        }
        let is_over = pending.phase > Phase::Running && due == Instant::NEVER;
        let hold = if is_over { pending.hold.take() } else { None };
        // Starting a worker and ending the pool both run user code.
        drop(pending);
        if due < before || (due > before && due == Instant::NEVER) {
            self.executor.announce_alarm();
        }
        drop(hold);
        edited
    }
}

impl Bell for Clock {
    /// Timers are taken one at a time, so that a waker that blocks holds up no other.
    fn ring(&self, time: Instant, before_delay: &mut dyn FnMut()) {
        let mut is_first = true;
        while let Some(timer) = self.take_due(time) {
            if !mem::take(&mut is_first) || matches!(timer, Timer::Foreign(_)) {
                before_delay();
            }
            self.executor.panics().contain(|| timer.fire());
        }
    }

    fn start_keeper(&self) {
        self.executor.announce_alarm();
    }
}

/// Spins through what is left of a timer that has fired: the alarm may ring a little early.
pub(super) fn wait_out(deadline: Instant) {
    while !MODELLED && Instant::now() < deadline {
        std::hint::spin_loop();
    }
}
