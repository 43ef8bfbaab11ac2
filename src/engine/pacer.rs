//! Applies the [`IdleStrategy`] for one worker: keeps its clock and feeds its forecast.

use super::Engine;
use super::seats::Seat;
use super::settings::IdleStrategy;
use crate::pace::{Forecast, Plan};
use crate::raw::mailbox::{Posture, Wake};
use crate::sys::{Instant, MODELLED, thread, wake_count};
use crate::task::runner::Tally;
use std::time::Duration;

impl Engine {
    pub(crate) fn keep_hot(&self, time: Duration) {
        if self.spinner_cap(self.tuning.idle()) != Some(0) {
            self.tuning.stay_hot_until(Instant::now() + time);
            self.idlers.rouse_all();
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
    Since(Instant),
}

pub(super) struct Pacer {
    forecast: Forecast,
    seat: Seat,
    rest: LastRest,
    /// The latest clock reading, or the time of the wake-up that ended the rest.
    now: Instant,
    next_yield: Instant,
    yield_interval: Duration,
    wakes_seen: u32,
}

impl Pacer {
    /// A thread that is woken on a spinner's CPU may wait for its next yield, so yields are frequent
    /// after any sign of company. Without one they grow rarer, since each delays a task that it meets.
    const YIELD_INTERVALS: [Duration; 2] = [Duration::from_micros(2), Duration::from_micros(256)];
    /// A yield or a round that takes longer than this probably let another thread run.
    const COMPANY: Duration = Duration::from_micros(8);

    pub(super) fn new(worker: usize) -> Self {
        Self {
            forecast: Forecast::new(),
            seat: Seat::new(worker),
            rest: LastRest::None,
            now: Instant::default(),
            next_yield: Instant::default(),
            yield_interval: Self::YIELD_INTERVALS[0],
            wakes_seen: wake_count(),
        }
    }

    /// How the rest should open. In a steady stream it reads no clock: the worker is not listed yet.
    #[inline]
    pub(super) fn opening_posture(&mut self, engine: &Engine) -> Posture {
        let strategy = engine.tuning.idle();
        let spins = match strategy {
            IdleStrategy::Adaptive => self.find_place_to_spin(engine),
            _ => self.seat.secure(engine, strategy) || self.seat.usurp(engine, strategy),
        };
        if spins {
            Posture::Spinning
        } else {
            Posture::Sleeping
        }
    }

    /// A spinner that shares its CPU with a busy thread holds a task up for a whole time slice. So
    /// before it is listed, while no task can wait on it, a worker makes sure that it is alone.
    #[inline]
    fn find_place_to_spin(&mut self, engine: &Engine) -> bool {
        const ADAPTIVE: IdleStrategy = IdleStrategy::Adaptive;
        if self.forecast.wants_own_cpu(self.now) && self.seat.secure(engine, ADAPTIVE) {
            let (moved, away) = timed(|| false);
            self.forecast.tried_to_move(moved);
            self.note_absence(engine, away);
        }
        if !self.forecast.allows_spinning(self.now) {
            return false;
        }
        if !self.seat.secure(engine, ADAPTIVE) {
            let cpus_to_spare = engine.settings.max_spinners.is_some();
            return (cpus_to_spare || self.seat.holders_are_stuck(engine, self.now))
                && self.seat.usurp(engine, ADAPTIVE);
        }
        // A thread that was just woken may be waiting for this CPU, and in a dense stream of tasks
        // the worker never reaches the yields in its spin loop.
        let wakes = wake_count();
        std::mem::replace(&mut self.wakes_seen, wakes) == wakes || {
            self.note_absence(engine, timed(thread::yield_now).1);
            self.forecast.allows_spinning(self.now) && self.seat.secure(engine, ADAPTIVE)
        }
    }

    /// Time off the CPU is a sign of a crowded machine, unless the CPU went to the worker that now
    /// has the seat.
    fn note_absence(&mut self, engine: &Engine, away: Duration) {
        if away > Forecast::LONG_ABSENCE && self.seat.is_held(engine) {
            self.forecast.lost_cpu(Instant::now(), away);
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

    pub(super) fn start_clock(&mut self) -> Instant {
        self.now = Instant::now();
        self.rest = LastRest::Since(self.now);
        self.next_yield = self.now + self.yield_interval;
        self.now
    }

    pub(super) fn now(&self) -> Instant {
        self.now
    }

    /// What to do next.
    pub(super) fn plan(&mut self, engine: &Engine) -> Plan {
        const SLEEP: Plan = Plan::SleepUntil(Instant::NEVER);
        let LastRest::Since(since) = self.rest else {
            unreachable!("`start_clock` comes first")
        };
        let strategy = engine.tuning.idle();
        let is_hot = self.now < engine.tuning.hot_until();
        let plan = match strategy {
            // A model has spun its one round already.
            _ if MODELLED => SLEEP,
            _ if is_hot => Plan::Spin,
            IdleStrategy::Adaptive if engine.spinner_cap(strategy) != Some(0) => {
                self.forecast.plan(since, self.now)
            }
            IdleStrategy::Spin => Plan::Spin,
            IdleStrategy::SpinFor(time) if self.now < since + time => Plan::Spin,
            _ => SLEEP,
        };
        if plan != Plan::Spin {
            self.leave_seat(engine);
            return plan;
        }
        let was_ordered = is_hot || strategy != IdleStrategy::Adaptive;
        if self.seat.secure(engine, strategy) || (was_ordered && self.seat.usurp(engine, strategy))
        {
            plan
        } else {
            SLEEP
        }
    }

    pub(super) fn leave_seat(&self, engine: &Engine) {
        self.seat.leave(engine);
    }

    pub(super) fn after_spin_round(&mut self, engine: &Engine) {
        let round = self.read_clock();
        self.note_absence(engine, round);
        if round <= Forecast::LONG_ABSENCE {
            self.forecast.spun(round);
        }
        let [shortest, longest] = Self::YIELD_INTERVALS;
        if round > Self::COMPANY {
            // One alone may have been an interrupt.
            self.yield_interval = shortest.max(self.yield_interval / 4);
            self.next_yield = self.next_yield.min(self.now + self.yield_interval);
        }
        if self.now >= self.next_yield {
            thread::yield_now();
            let away = self.read_clock();
            self.note_absence(engine, away);
            self.yield_interval = if away > Self::COMPANY {
                shortest
            } else {
                longest.min(self.yield_interval + self.yield_interval / 8)
            };
            self.next_yield = self.now + self.yield_interval;
        }
    }

    /// On a crowded machine, a worker that pushed its submitter off the CPU hands it back before
    /// going to sleep. The next tasks then gather in the queue, and cost no wake-up each. Says
    /// whether any did.
    #[inline]
    pub(super) fn give_way(&mut self, engine: &Engine, tally: &Tally) -> bool {
        let gives_way = self.forecast.should_give_way(self.now)
            && engine.tuning.idle() == IdleStrategy::Adaptive
            && engine.backlog.is_roomy()
            // A caller who has just joined this worker's result counts on finding it idle.
            && !tally.is_finishing();
        if !gives_way {
            return false;
        }
        let away = timed(thread::yield_now).1;
        let gathered = engine.backlog.has_tasks();
        self.forecast.gave_way(Instant::now(), away, gathered);
        gathered
    }

    /// `wake` is there if a submitter ended the sleep. Returns the time now.
    pub(super) fn after_sleep(&mut self, alarm: Instant, wake: Option<Wake>) -> Instant {
        let asleep_since = self.now;
        self.read_clock();
        if self.now >= alarm {
            self.forecast.overslept(self.now.since(alarm));
        }
        self.next_yield = self.now + self.yield_interval;
        let now = self.now;
        self.forecast
            .woke(wake.is_some_and(|wake| wake.from_this_cpu));
        self.wakes_seen = wake_count();
        if let Some(Wake { at: woken_at, .. }) = wake {
            if woken_at > asleep_since {
                self.now = woken_at.min(now);
            }
            self.yield_interval = Self::YIELD_INTERVALS[0];
        }
        now
    }

    /// Returns the time since the last reading.
    fn read_clock(&mut self) -> Duration {
        let before = std::mem::replace(&mut self.now, Instant::now());
        self.now.since(before)
    }
}

#[cold]
fn timed<T>(call: impl FnOnce() -> T) -> (T, Duration) {
    let before = Instant::now();
    (call(), Instant::now().since(before))
}
