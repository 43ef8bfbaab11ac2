//! Applies the [`IdleStrategy`] for one worker: keeps its clock, feeds its forecast, and holds the
//! number of spinners under the cap.

use super::Engine;
use super::settings::IdleStrategy;
use crate::pace::{Forecast, Plan};
use crate::sys::{MODELLED, Moment, Relaxed, thread};
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

/// Counts the workers that spin under a cap. It affects only speed, so loom need not explore it.
#[derive(Default)]
pub(super) struct Seats(AtomicUsize);

/// Leave to spin. It holds no count where there is no cap.
pub(super) struct Seat<'a>(Option<&'a Seats>);

impl Drop for Seat<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(seats) = self.0 {
            seats.0.fetch_sub(1, Relaxed);
        }
    }
}

impl Engine {
    /// The most workers that may spin at once.
    #[inline]
    fn spinner_cap(&self, strategy: IdleStrategy) -> Option<usize> {
        let settings = &self.settings;
        match strategy {
            IdleStrategy::Park => Some(0),
            IdleStrategy::Adaptive if settings.one_cpu => Some(0),
            IdleStrategy::Adaptive => settings.max_spinners.or(Some(settings.worker_cpus - 1)),
            IdleStrategy::Spin | IdleStrategy::SpinFor(_) => settings.max_spinners,
        }
    }

    #[inline]
    fn take_seat(&self, strategy: IdleStrategy) -> Option<Seat<'_>> {
        let Some(cap) = self.spinner_cap(strategy) else {
            return Some(Seat(None));
        };
        let take = |taken| (taken < cap).then_some(taken + 1);
        self.seats
            .0
            .fetch_update(Relaxed, Relaxed, take)
            .is_ok()
            .then(|| Seat(Some(&self.seats)))
    }

    pub(crate) fn keep_hot(&self, time: Duration) {
        let cap = self.spinner_cap(self.tuning.idle()).unwrap_or(usize::MAX);
        if cap > 0 {
            self.tuning.stay_hot_until(Moment::now() + time);
            self.idlers.rouse(cap);
        }
    }

    pub(crate) fn set_idle(&self, strategy: IdleStrategy) {
        self.tuning.set_idle(strategy);
        self.idlers.rouse_all();
    }

    pub(crate) fn set_keep_alive(&self, keep_alive: Duration) {
        self.tuning.set_keep_alive(keep_alive);
        self.idlers.rouse_all();
    }
}

/// How far the latest idle period got. The forecast hears of it at the start of the next, which
/// keeps that work off the path from mail to task.
#[derive(Clone, Copy)]
enum LastRest {
    None,
    /// It ended before the clock was read.
    Untimed,
    Since(Moment),
}

pub(super) struct Pacer {
    forecast: Forecast,
    /// The strategy under which the current seat was taken.
    strategy: IdleStrategy,
    rest: LastRest,
    /// The latest clock reading, or the time of the wake-up that ended the rest.
    now: Moment,
    next_yield: Moment,
    yield_interval: Duration,
}

impl Pacer {
    /// The kernel may wake a worker on its submitter's CPU, so the first yield comes early. While
    /// nobody takes the offer, yields grow rarer, since each one delays any task that it meets.
    const YIELD_INTERVALS: [Duration; 2] = [Duration::from_micros(8), Duration::from_micros(256)];
    /// A yield that takes longer than this let another thread run.
    const SLOW_YIELD: Duration = Duration::from_micros(8);
    /// A round that takes longer than this was pre-empted or throttled, not just interrupted.
    const SLOW_ROUND: Duration = Duration::from_micros(500);

    pub(super) fn new() -> Self {
        Self {
            forecast: Forecast::new(),
            strategy: IdleStrategy::Adaptive,
            rest: LastRest::None,
            now: Moment::default(),
            next_yield: Moment::default(),
            yield_interval: Self::YIELD_INTERVALS[0],
        }
    }

    /// A seat if the rest should open with spinning. Reads no clock: the worker is not listed yet.
    #[inline]
    pub(super) fn opening_seat<'a>(&mut self, engine: &'a Engine) -> Option<Seat<'a>> {
        self.strategy = engine.tuning.idle();
        let crowded =
            self.strategy == IdleStrategy::Adaptive && !self.forecast.allows_spinning(self.now);
        if crowded {
            None
        } else {
            engine.take_seat(self.strategy)
        }
    }

    #[inline]
    pub(super) fn begin_rest(&mut self) {
        match std::mem::replace(&mut self.rest, LastRest::Untimed) {
            LastRest::None => {}
            LastRest::Untimed => self.forecast.arrived_at_once(),
            LastRest::Since(since) => self.forecast.arrived(since, self.now),
        }
    }

    pub(super) fn start_clock(&mut self) -> Moment {
        self.now = Moment::now();
        self.rest = LastRest::Since(self.now);
        self.next_yield = self.now + self.yield_interval;
        self.now
    }

    pub(super) fn now(&self) -> Moment {
        self.now
    }

    /// What to do next. `seat` is left filled exactly when that is to spin.
    pub(super) fn plan<'a>(&mut self, engine: &'a Engine, seat: &mut Option<Seat<'a>>) -> Plan {
        const SLEEP: Plan = Plan::SleepUntil(Moment::NEVER);
        let LastRest::Since(since) = self.rest else {
            unreachable!("`start_clock` comes first")
        };
        let strategy = engine.tuning.idle();
        let plan = match strategy {
            // A model has spun its one round already.
            _ if MODELLED => SLEEP,
            _ if self.now < engine.tuning.hot_until() => Plan::Spin,
            IdleStrategy::Adaptive if engine.spinner_cap(strategy) != Some(0) => {
                self.forecast.plan(since, self.now)
            }
            IdleStrategy::Spin => Plan::Spin,
            IdleStrategy::SpinFor(time) if self.now < since + time => Plan::Spin,
            _ => SLEEP,
        };
        if plan != Plan::Spin || strategy != std::mem::replace(&mut self.strategy, strategy) {
            *seat = None;
        }
        if plan == Plan::Spin && seat.is_none() {
            *seat = engine.take_seat(strategy);
        }
        if plan == Plan::Spin && seat.is_none() {
            SLEEP
        } else {
            plan
        }
    }

    pub(super) fn after_spin_round(&mut self) {
        let round = self.read_clock();
        if round > Self::SLOW_ROUND {
            self.forecast.lost_cpu(self.now, round);
        } else {
            self.forecast.spun(round);
        }
        if self.now >= self.next_yield {
            thread::yield_now();
            let away = self.read_clock();
            let [shortest, longest] = Self::YIELD_INTERVALS;
            self.yield_interval = if away > Self::SLOW_YIELD {
                self.forecast.lost_cpu(self.now, away);
                shortest
            } else {
                longest.min(2 * self.yield_interval)
            };
            self.next_yield = self.now + self.yield_interval;
        }
    }

    /// `woken_at` is when a submitter ended the sleep, if one did.
    pub(super) fn after_sleep(&mut self, alarm: Moment, woken_at: Option<Moment>) {
        let asleep_since = self.now;
        self.read_clock();
        if self.now >= alarm {
            self.forecast.overslept(self.now.since(alarm));
        }
        self.next_yield = self.now + self.yield_interval;
        if let Some(woken_at) = woken_at {
            self.now = if woken_at > asleep_since {
                woken_at.min(self.now)
            } else {
                self.now
            };
            self.yield_interval = Self::YIELD_INTERVALS[0];
        }
    }

    /// Returns the time since the last reading.
    fn read_clock(&mut self) -> Duration {
        let before = std::mem::replace(&mut self.now, Moment::now());
        self.now.since(before)
    }
}
