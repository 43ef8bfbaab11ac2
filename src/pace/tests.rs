//! Plays arrival times against the pacing decisions, on a simulated clock.

use super::{Flood, Forecast, Haste, Lap, Patience, Plan, Storm, micros};
use crate::sys::Instant;
use std::time::Duration;

const MICROSECOND: u64 = 1_000;
const MILLISECOND: u64 = 1_000_000;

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
            forecast: Forecast::new(),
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
fn backs_off_further_with_each_loss_of_the_cpu_and_recovers() {
    let mut forecast = Forecast::new();
    let mut now = Instant::default();
    let mut pause_after_loss = |forecast: &mut Forecast| {
        forecast.lost_cpu(now, micros(3_000));
        let pause = (0..)
            .find(|&ms| forecast.allows_spinning(now + micros(1_000 * ms)))
            .unwrap();
        assert_eq!(forecast.plan(now, now) == Plan::Spin, pause == 0);
        now = now + micros(1_000 * pause);
        pause
    };
    assert_eq!(
        [(); 7].map(|()| pause_after_loss(&mut forecast)),
        [0, 9, 45, 189, 765, 1_000, 1_000]
    );
    (0..20_000).for_each(|_| forecast.spun(micros(1)));
    assert_eq!(pause_after_loss(&mut forecast), 0);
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
    assert_eq!(budgets[..7], [64, 32, 16, 8, 4, 2, 0]);
    assert_eq!(budgets[63..], [0, 64, 0]);
    assert_eq!(
        Patience::FRESH.after(false).after(true).budget(),
        micros(64)
    );
}

#[test]
fn a_flood_needs_a_run_of_queued_tasks_and_lasts_while_lingering_pays() {
    let mut flood = Flood::default();
    for _ in 0..100 {
        flood.took_from_backlog();
        (0..2).for_each(|_| flood.took_hand_off());
        assert!(!flood.is_on());
    }
    (0..8).for_each(|_| flood.took_from_backlog());
    flood.lingered(50);
    assert!(flood.is_on());
    flood.lingered(4);
    (0..12).for_each(|_| flood.took_from_backlog());
    assert!(!flood.is_on());
}

#[test]
fn a_long_stream_is_spun_through_a_hiccup_and_a_short_burst_is_not() {
    for (tasks, spins) in [(2_000, true), (20, false)] {
        let mut worker = Simulation::new();
        (1..=tasks).for_each(|task| _ = worker.idle_until(Instant(task * 10 * MICROSECOND)));
        assert_eq!(worker.idle_until(worker.now + micros(1_000)), spins);
    }
}

#[test]
fn a_worker_beside_its_submitter_sleeps_and_then_moves_if_spinning_would_pay() {
    for (gap, moves) in [(20, true), (5_000, false)] {
        let (mut forecast, now) = (Forecast::new(), Instant::default());
        let wants_to_move = [(); 4].map(|()| {
            forecast.woke(true);
            forecast.arrived(now, now + micros(gap));
            assert_ne!(forecast.plan(now, now), Plan::Spin);
            forecast.wants_own_cpu(now)
        });
        assert_eq!(wants_to_move, [false, false, false, moves]);
        forecast.tried_to_move(true);
        assert_eq!(forecast.plan(now, now), Plan::Spin);
    }
}

#[test]
fn a_worker_gives_way_only_beside_its_submitter_in_a_crowd_and_while_it_gets_the_cpu_back() {
    let (mut forecast, now) = (Forecast::new(), Instant::default());
    forecast.woke(true);
    assert!(!forecast.should_give_way(now));
    (0..4).for_each(|_| forecast.lost_cpu(now, micros(3_000)));
    // Only a short absence in which tasks came makes up for a long one.
    for (away, gathered, gives_way) in [
        (3_000, true, true),
        (80, true, true),
        (3_000, true, true),
        (1, false, true),
        (3_000, true, false),
    ] {
        forecast.gave_way(now, micros(away), gathered);
        assert_eq!(forecast.should_give_way(now), gives_way);
    }
    assert!(forecast.should_give_way(now + micros(9_000)));
    forecast.woke(false);
    assert!(!forecast.should_give_way(now + micros(9_000)));
}

#[test]
fn waits_for_a_spinner_are_rationed_only_in_a_flood() {
    let granted = |gap: u64| {
        let mut haste = Haste::NONE;
        (0..10_000)
            .filter(|task| haste.may_wait(Instant(task * gap)))
            .count()
    };
    assert_eq!(granted(5 * MICROSECOND), 10_000);
    assert!((500..1_000).contains(&granted(200)));
}

#[test]
fn a_miss_is_a_hiccup_only_after_a_long_calm_of_the_same_worker() {
    let mut haste = Haste::NONE;
    let misses = [
        (0, 100),
        (0, 500),
        (0, 502),
        (0, 600),
        (1, 9_000),
        (0, 700),
        (0, 800),
    ];
    assert_eq!(
        misses.map(|(worker, rests)| haste.is_hiccup(worker, rests)),
        [false, true, false, true, false, false, true]
    );
}

#[test]
fn long_tasks_among_short_ones_soon_stop_passing_for_hiccups() {
    for (every, waits) in [(100, 1), (2_000, 3)] {
        let mut haste = Haste::NONE;
        let waits_in_vain = |task: &u64| {
            let is_hiccup = haste.is_hiccup(0, task * every);
            is_hiccup.then(|| haste.sat_out_hiccup(false)).is_some()
        };
        assert_eq!((0..100).filter(waits_in_vain).count(), waits);
        haste.sat_out_hiccup(true);
        assert!(haste.is_hiccup(0, 100 * every));
    }
}

fn lap(microseconds: u64, tasks: u64) -> Lap {
    Lap {
        at: Instant(microseconds * MICROSECOND),
        tasks,
    }
}

#[test]
fn a_wake_up_is_futile_only_if_its_tasks_were_tiny() {
    assert!(Storm::was_futile(lap(100, 7), lap(102, 8)));
    assert!(Storm::was_futile(lap(100, 7), lap(200, 1_007)));
    assert!(!Storm::was_futile(lap(100, 7), lap(110, 8)));
}

#[test]
fn a_storm_needs_a_high_rate_and_lasts_while_the_tasks_are_tiny() {
    let mut storm = Storm::default();
    assert!(!storm.is_raging(lap(1_000, 0).at, || 20));
    assert!(!storm.is_raging(lap(1_010, 0).at, || unreachable!("it was just sampled")));
    assert!(storm.is_raging(lap(1_100, 0).at, || 50));
    assert!(storm.goes_on(lap(1_300, 5_000), true));
    assert!(!storm.goes_on(lap(1_500, 5_200), true));
}

#[test]
fn naps_that_hold_tasks_up_grow_rare() {
    let (mut storm, mut now, mut tasks) = (Storm::default(), 0, 0);
    let waits = [(); 6].map(|()| {
        now += 200;
        assert!(!storm.goes_on(lap(now, tasks), true));
        let stalled_at = now;
        while !storm.is_raging(lap(now, 0).at, || tasks) {
            (now, tasks) = (now + 1, tasks + 1);
        }
        now - stalled_at
    });
    assert_eq!(waits, [200, 800, 3_200, 12_850, 51_250, 51_250]);
}
