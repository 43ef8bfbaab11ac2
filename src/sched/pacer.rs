//! Applies the [`IdleStrategy`] for one worker: holds its spin permits, keeps its clock, and feeds
//! its forecast.

use super::Scheduler;
use super::settings::IdleStrategy;
use crate::idle::mailbox::Mode;
use crate::idle::permits::{SpinPermit, process_permits};
use crate::sys::{Instant, MODELLED, current_cpu, thread};
use crate::tuning::{Crowding, Forecast, Plan};
use std::mem;
use std::time::Duration;

/// How far the latest idle period got. The forecast hears of it at the start of the next, which
/// keeps that work off the path from mail to task.
#[derive(Clone, Copy)]
enum LastPeriod {
    None,
    /// It ended before the clock was read.
    Untimed,
    Since(Instant),
}

/// The right to spin.
struct Permits<'a> {
    _of_pool: Option<SpinPermit<'a>>,
    _of_process: Option<SpinPermit<'static>>,
}

pub(super) struct Pacer<'a> {
    pool: &'a Scheduler,
    permits: Option<Permits<'a>>,
    /// The numbers of the permits that this worker had last.
    last_of_pool: usize,
    last_of_process: usize,
    forecast: Forecast,
    crowding: Crowding,
    /// Spinning on its submitter's CPU, a worker would be given every task, and the two would take
    /// turns while other CPUs idle. So it sleeps instead, and the kernel chooses again.
    submitter_cpu: Option<usize>,
    period: LastPeriod,
    was_woken: bool,
    /// The latest clock reading, or the time of the wake-up that ended the idle period.
    now: Instant,
}

impl<'a> Pacer<'a> {
    pub(super) fn new(pool: &'a Scheduler, worker: usize) -> Self {
        Self {
            pool,
            permits: None,
            last_of_pool: worker,
            last_of_process: worker,
            forecast: Forecast::default(),
            crowding: Crowding::default(),
            submitter_cpu: None,
            period: LastPeriod::None,
            was_woken: false,
            now: Instant::default(),
        }
    }

    /// How an idle period should open. It reads no clock, since the worker is not listed yet.
    #[inline]
    pub(super) fn opening_mode(&mut self, was_yielded_to: bool) -> Mode {
        if was_yielded_to {
            self.submitter_cpu = current_cpu();
        }
        if self.try_start_spinning() {
            Mode::Spinning
        } else {
            Mode::Sleeping
        }
    }

    /// Takes the permits to spin, if the strategy and the machine allow it.
    #[inline]
    pub(super) fn try_start_spinning(&mut self) -> bool {
        let is_adaptive = match self.pool.live.idle() {
            IdleStrategy::Park => return false,
            strategy => strategy == IdleStrategy::Adaptive,
        };
        self.submitter_cpu
            .take_if(|cpu| current_cpu() != Some(*cpu));
        let is_crowded = self.submitter_cpu.is_some()
            || self.pool.idle.is_cpu_wanted()
            || self.crowding.is_paused(self.now);
        if is_adaptive && (self.pool.settings.one_cpu || is_crowded) {
            return false;
        }
        if self.permits.is_none() {
            self.permits = self.take_permits(is_adaptive);
        }
        self.permits.is_some()
    }

    #[inline]
    fn take_permits(&mut self, is_adaptive: bool) -> Option<Permits<'a>> {
        let default = &self.pool.default_spin_permits;
        let _of_pool = match &self.pool.spin_permits {
            Some(permits) => Some(permits.try_take(&mut self.last_of_pool)?),
            // The process's budget is the default cap, unless these workers have fewer CPUs.
            None if is_adaptive && default.limit() < process_permits().limit().max(1) => {
                Some(default.try_take(&mut self.last_of_pool)?)
            }
            None => None,
        };
        let _of_process = process_permits().try_take(&mut self.last_of_process);
        // A worker that was told to spin uses up the budget, but is not bound by it.
        (_of_process.is_some() || !is_adaptive).then_some(Permits {
            _of_pool,
            _of_process,
        })
    }

    /// The worker's CPU, if a submitter that shares it should yield. A real-time caller must not.
    #[inline]
    pub(super) fn cpu(&self) -> Option<usize> {
        if self.pool.live.idle() == IdleStrategy::Adaptive {
            current_cpu()
        } else {
            None
        }
    }

    #[inline]
    pub(super) fn stop_spinning(&mut self) {
        self.permits = None;
    }

    #[inline]
    pub(super) fn begin_period(&mut self) {
        self.was_woken = false;
        match mem::replace(&mut self.period, LastPeriod::Untimed) {
            LastPeriod::None => {}
            LastPeriod::Untimed => self.forecast.arrived_at_once(),
            LastPeriod::Since(since) => self.forecast.arrived(since, self.now),
        }
    }

    pub(super) fn start_clock(&mut self) -> Instant {
        self.now = Instant::now();
        self.period = LastPeriod::Since(self.now);
        self.crowding.begin_spin(self.now);
        self.now
    }

    /// Whether the latest idle period ended with a wake-up.
    pub(super) fn was_woken(&self) -> bool {
        self.was_woken
    }

    pub(super) fn now(&self) -> Instant {
        self.now
    }

    /// What a worker that has been idle `since` then should do next.
    pub(super) fn plan(&mut self, since: Instant) -> Plan {
        let wish = match self.pool.live.idle() {
            // A model has spun its one round already.
            _ if MODELLED => Plan::SLEEP,
            _ if self.now < self.pool.live.hot_until() => Plan::Spin,
            IdleStrategy::Adaptive if !self.pool.settings.one_cpu => {
                self.forecast.plan(since, self.now)
            }
            IdleStrategy::Spin => Plan::Spin,
            IdleStrategy::SpinFor(time) if self.now < since + time => Plan::Spin,
            _ => Plan::SLEEP,
        };
        if wish == Plan::Spin && self.try_start_spinning() {
            return Plan::Spin;
        }
        self.stop_spinning();
        if wish == Plan::Spin {
            Plan::SLEEP
        } else {
            wish
        }
    }

    /// What a worker that would sleep until `time` should do, if it must also be awake at `due`.
    pub(super) fn plan_sleep(&mut self, time: Instant, due: Instant) -> Plan {
        let is_adaptive = self.pool.live.idle() == IdleStrategy::Adaptive;
        if MODELLED || !is_adaptive || self.pool.settings.one_cpu || due == Instant::NEVER {
            return Plan::SleepUntil(time.min(due));
        }
        match self.forecast.plan_for(due, self.now) {
            Plan::SleepUntil(ahead) => Plan::SleepUntil(time.min(ahead)),
            Plan::Spin if self.try_start_spinning() => Plan::Spin,
            Plan::Spin => Plan::SleepUntil(time.min(due)),
        }
    }

    /// The idle period ends for the alarm, which says nothing of when tasks arrive.
    pub(super) fn forget_period(&mut self) {
        self.period = LastPeriod::None;
    }

    pub(super) fn after_spin_round(&mut self) {
        let round = self.read_clock();
        if self.crowding.spun(self.now, round) {
            thread::yield_now();
            let away = self.read_clock();
            self.crowding.yielded(self.now, away);
        }
    }

    /// `woken_at` is there if the sleep ended with mail.
    pub(super) fn after_sleep(&mut self, alarm: Instant, woken_at: Option<Instant>) {
        self.submitter_cpu = woken_at.and_then(|_| self.pool.idle.waker_cpu());
        let asleep_since = self.now;
        self.read_clock();
        self.crowding.begin_spin(self.now);
        if self.now >= alarm {
            self.forecast.overslept(self.now.since(alarm));
        }
        if let Some(woken_at) = woken_at {
            self.was_woken = true;
            self.crowding.woken();
            if woken_at > asleep_since {
                self.now = self.now.min(woken_at);
            }
        }
    }

    /// Returns the time since the last reading.
    fn read_clock(&mut self) -> Duration {
        let before = mem::replace(&mut self.now, Instant::now());
        self.now.since(before)
    }
}
