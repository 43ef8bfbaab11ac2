//! Plays arrival times against the policies, on a simulated clock.

use super::{Contention, Crowding, Flood, Forecast, Overdue, Patience, Plan};
use super::{LONGEST_PAUSE, LONGEST_SPIN, WAKE_COST, WAKE_LATENCY};
use crate::sys::Instant;
use std::time::Duration;

const MICROSECOND: u64 = 1_000;
const MILLISECOND: u64 = 1_000_000;

fn micros(count: u64) -> Duration {
    Duration::from_micros(count)
}

/// A worker with instant tasks, whose timers end 60 to 90 µs late.
struct Simulation {
    forecast: Forecast,
    rng: fastrand::Rng,
    now: Instant,
    spinning: Duration,
    timers: u32,
}

/// The share of tasks that met a spinning worker, and the share of the time spent spinning.
#[derive(Debug)]
struct Score {
    hits: f64,
    cpu: f64,
}

impl Simulation {
    fn new() -> Self {
        let (now, spinning, timers) = Default::default();
        Self {
            forecast: Forecast::default(),
            rng: fastrand::Rng::with_seed(1),
            now,
            spinning,
            timers,
        }
    }

    /// Idles until `arrival`, and says whether the worker was spinning then.
    fn idle_until(&mut self, arrival: Instant) -> bool {
        let (since, mut spinning) = (self.now, true);
        while self.now < arrival {
            let plan = self.forecast.plan(since, self.now);
            spinning = plan == Plan::Spin;
            self.now = arrival.min(match plan {
                Plan::Spin => {
                    self.spinning += micros(1);
                    self.now + micros(1)
                }
                Plan::SleepUntil(Instant::NEVER) => arrival,
                Plan::SleepUntil(alarm) => {
                    let late = micros(self.rng.u64(60..90));
                    self.timers += 1;
                    self.forecast.overslept(late);
                    alarm + late
                }
            });
        }
        self.forecast.arrived(since, arrival);
        spinning
    }

    /// Scores the tasks after the first twenty.
    fn play(&mut self, arrivals: impl IntoIterator<Item = u64>) -> Score {
        let origin = self.now.0;
        let mut arrivals = arrivals.into_iter().map(|at| Instant(origin + at));
        arrivals
            .by_ref()
            .take(20)
            .for_each(|at| _ = self.idle_until(at));
        let start = self.now;
        self.spinning = Duration::ZERO;
        let hits: Vec<bool> = arrivals.map(|at| self.idle_until(at)).collect();
        Score {
            hits: hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64,
            cpu: self.spinning.div_duration_f64(self.now.since(start)),
        }
    }
}

/// 400 ticks, each up to 30 µs off its beat.
fn ticks(period: u64) -> impl Iterator<Item = u64> {
    let mut rng = fastrand::Rng::with_seed(period);
    (1..=400).map(move |tick| tick * period + rng.u64(..60 * MICROSECOND))
}

fn after_gaps(gaps: impl Iterator<Item = u64>) -> impl Iterator<Item = u64> {
    gaps.scan(0, |at, gap| {
        *at += gap;
        Some(*at)
    })
}

fn random_gaps(mean: u64) -> impl Iterator<Item = u64> {
    let mut rng = fastrand::Rng::with_seed(mean);
    (0..2000).map(move |_| (-(1.0 - rng.f64()).ln() * mean as f64) as u64)
}

#[test]
fn spins_through_short_gaps() {
    for gap in [1, 20, 200, 290] {
        let score = Simulation::new().play((1..200).map(|task| task * gap * MICROSECOND));
        assert!(score.hits > 0.99, "{gap} µs: {score:?}");
    }
}

#[test]
fn sleeps_through_sparse_random_traffic() {
    let score = Simulation::new().play(after_gaps(random_gaps(5 * MILLISECOND)));
    assert!(score.cpu < 0.01, "{score:?}");
}

#[test]
fn wakes_ahead_of_any_period_for_little_cpu() {
    for (period, cpu) in [
        (500, 0.2),
        (730, 0.14),
        (1_000, 0.1),
        (2_667, 0.05),
        (10_000, 0.02),
        (33_333, 0.01),
    ] {
        let score = Simulation::new().play(ticks(period * MICROSECOND));
        assert!(
            score.hits > 0.9 && score.cpu < cpu,
            "{period} µs: {score:?}"
        );
    }
}

#[test]
fn follows_a_drifting_period() {
    let score = Simulation::new().play(after_gaps((0..400).map(|tick| MILLISECOND + tick * 500)));
    assert!(score.hits > 0.9, "{score:?}");
}

#[test]
fn keeps_the_beat_through_missed_ticks() {
    let mut rng = fastrand::Rng::with_seed(2);
    let score = Simulation::new().play(ticks(2 * MILLISECOND).filter(|_| rng.u8(..10) > 0));
    assert!(score.hits > 0.9, "{score:?}");
}

#[test]
fn catches_the_whole_of_a_burst_on_each_tick() {
    let bursts = ticks(2 * MILLISECOND)
        .flat_map(|tick| (0..4).map(move |task| tick + task * 3 * MICROSECOND));
    let score = Simulation::new().play(bursts);
    assert!(score.hits > 0.95 && score.cpu < 0.08, "{score:?}");
}

#[test]
fn learns_a_new_period() {
    let mut worker = Simulation::new();
    for period in [4, 2, 3, 6, 1] {
        let score = worker.play(ticks(period * MILLISECOND));
        assert!(score.hits > 0.9, "{period} ms: {score:?}");
    }
}

#[test]
fn catches_a_recorded_submitter_that_sleeps_between_ticks() {
    let gaps = include_str!("sleeping_submitter.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let gaps = gaps
        .flat_map(str::split_whitespace)
        .map(|gap| gap.parse::<u64>().unwrap() * MICROSECOND);
    let score = Simulation::new().play(after_gaps(gaps));
    assert!(score.hits > 0.75 && score.cpu < 0.12, "{score:?}");
}

#[test]
fn stops_its_timers_when_the_stream_stops() {
    let mut worker = Simulation::new();
    worker.play(ticks(MILLISECOND));
    (worker.timers, worker.spinning) = (0, Duration::ZERO);
    worker.idle_until(worker.now + Duration::from_secs(60));
    assert_eq!(worker.timers, 3);
    assert!(worker.spinning < micros(600), "{:?}", worker.spinning);
}

#[test]
fn a_long_stream_is_spun_through_a_stall_and_a_short_burst_is_not() {
    for (tasks, spins) in [(2_000, true), (20, false)] {
        let mut worker = Simulation::new();
        (1..=tasks).for_each(|task| _ = worker.idle_until(Instant(task * 10 * MICROSECOND)));
        assert_eq!(worker.idle_until(worker.now + micros(400)), spins);
    }
}

#[test]
fn patience_runs_out_probes_and_returns() {
    let failing = std::iter::successors(Some(Patience::FRESH), |patience| {
        Some(patience.after(false))
    });
    let budgets: Vec<_> = failing
        .take(66)
        .map(|patience| patience.budget().as_micros())
        .collect();
    assert_eq!(budgets[..7], [64, 32, 16, 8, 4, 2, 2]);
    assert_eq!(budgets[63..], [2, 64, 2]);
    assert_eq!(
        Patience::FRESH.after(false).after(true).budget(),
        micros(64)
    );
}

#[test]
fn each_loss_of_the_cpu_in_a_row_pauses_for_longer_until_calm_wears_that_down() {
    let (mut contention, mut now) = (Contention::NONE, Instant::default());
    let mut pause_after_loss = |contention: &mut Contention| {
        contention.note(now, micros(3_000));
        let is_over = |&ms: &u64| !contention.is_paused(now + micros(1_000 * ms));
        let pause = (0..).find(is_over).unwrap();
        now = now + micros(1_000 * pause);
        pause
    };
    let longest = LONGEST_PAUSE.as_millis() as u64;
    assert_eq!(
        [(); 6].map(|()| pause_after_loss(&mut contention)),
        [0, 12, 60, 252, longest, longest]
    );
    (0..20_000).for_each(|_| contention.note(Instant::default(), micros(1)));
    assert_eq!(pause_after_loss(&mut contention), 0);
}

#[test]
fn a_spinner_yields_seldom_when_alone_and_at_once_in_company() {
    let (mut crowding, mut now) = (Crowding::default(), Instant::default());
    let mut yields_in = |time: Duration, away: Duration| {
        let (end, mut yields) = (now + time, 0);
        while now < end {
            now = now + micros(1);
            if crowding.spun(now, micros(1)) {
                crowding.yielded(now, away);
                yields += 1;
            }
        }
        yields
    };
    yields_in(20 * LONGEST_SPIN, micros(1));
    assert_eq!(yields_in(10 * LONGEST_SPIN, micros(1)), 10);
    yields_in(LONGEST_SPIN, micros(50));
    assert_eq!(yields_in(micros(20), micros(50)), 20);
}

#[test]
fn traffic_that_is_mostly_handed_off_is_no_flood() {
    let mut flood = Flood::default();
    for _ in 0..100 {
        (0..2).for_each(|_| flood.took_hand_off());
        assert_eq!(flood.ran_dry(1), None);
    }
}

#[test]
fn waits_grow_while_they_gather_batches_and_end_when_one_does_not() {
    let mut flood = Flood::default();
    let waits = [(); 20].map(|()| flood.ran_dry(100).unwrap());
    assert!(waits.is_sorted());
    assert_eq!((waits[0], waits[19]), (WAKE_COST, WAKE_LATENCY));
    assert_eq!(flood.ran_dry(2), None);
    assert_eq!(flood.ran_dry(7), None);
    assert_eq!(flood.ran_dry(1), Some(WAKE_COST));
}

#[test]
fn only_a_run_of_futile_wake_ups_is_a_flood() {
    let mut flood = Flood::default();
    let mut wake = |tasks| {
        flood.woken();
        flood.ran_dry(tasks).is_some()
    };
    let waits = [0, 0, 0, 1, 0, 0, 0, 0, 0].map(&mut wake);
    assert_eq!(waits.iter().position(|&waits| waits), Some(7));
    assert!(waits[8]);
    assert_eq!(flood.ran_dry(0), None);
}

#[test]
fn a_search_is_overdue_once_for_each_two_wake_ups_that_it_lasts() {
    let overdue_at = |search_at: fn(u64) -> u64| {
        let mut overdue = Overdue::NONE;
        let times = (10..=200).step_by(10);
        let is_overdue = |&at: &u64| overdue.left_to(search_at(at), || Instant(at * MICROSECOND));
        Vec::from_iter(times.filter(is_overdue))
    };
    assert_eq!(overdue_at(|_| 7), [80, 150]);
    assert_eq!(overdue_at(|at| at / 50), []);
}
