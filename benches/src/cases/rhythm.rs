//! Gaps too long to spin through: periodic streams, and random ones.

use crate::contestants::Entrant;
use crate::harness::clock::{MICROSECOND, MILLISECOND};
use crate::harness::comparison::Metric;
use crate::harness::runner::{Entry, Runner};
use crate::harness::schedule::Schedule;
use crate::harness::stamps::Pacing;
use crate::loads::paced::Paced;
use crate::report::check::Check;
use crate::report::table::{Column, Table};
use crate::report::{Report, units};

const JITTER: u64 = 30 * MICROSECOND;

/// Every contestant gets the same arrivals, but each run gets new ones, so none can be tuned to.
fn seed() -> u64 {
    fastrand::u64(..)
}

fn ticking(period: u64) -> Schedule {
    let ticks = (500 * MILLISECOND / period).clamp(25, 100);
    Schedule::steady(period, ticks).jittered(JITTER, seed())
}

/// 15% of a core at 1 ms and 6% at 10 ms: a fixed 5%, and 100 µs for each tick.
fn cpu_allowance(period: u64) -> f64 {
    5.0 + 10.0 * MILLISECOND as f64 / period as f64
}

fn judge_periodic(runner: &Runner, entrants: &[Entrant], streams: Vec<(&str, Paced)>) -> Report {
    let mut report = Report::default();
    for (quirk, load) in streams {
        let period = load.schedule.gap;
        let title = format!("Every {}{quirk}", units::setting(period));
        let comparison = runner.compare(title, 3, Entry::each(entrants, 1, &load));
        report.check([
            Check::ahead(&comparison, Metric::P50, 20.0),
            Check::frugal(&comparison, cpu_allowance(period)),
        ]);
        report.tables.push(Table::of(&comparison, Column::LATENCY));
    }
    report
}

pub fn periodic(runner: &Runner) -> Report {
    let streams = [1, 10].map(|period| ("", ticking(period * MILLISECOND).into()));
    judge_periodic(runner, Entrant::SLEEPING, streams.into())
}

pub fn periodic_mixed(runner: &Runner) -> Report {
    // Sleeping peers all pay for the same wake-up, so three stand for the rest.
    const ENTRANTS: &[Entrant] = &[
        Entrant::Handoff,
        Entrant::Rayon,
        Entrant::Channel,
        Entrant::Micropool,
    ];
    let base = || ticking(MILLISECOND);
    let streams = vec![
        ("", ticking(500 * MICROSECOND).into()),
        ("", ticking(2_900 * MICROSECOND).into()),
        ("", ticking(20 * MILLISECOND).into()),
        (", drifting by 5%", base().drifting(0.05).into()),
        (
            ", one tick in ten missed",
            base().missing(10, seed()).into(),
        ),
        (", in bursts of 4", base().in_bursts(4).into()),
        (
            ", from a submitter that sleeps",
            Paced {
                schedule: base(),
                pacing: Pacing::Sleep,
            },
        ),
    ];
    judge_periodic(runner, ENTRANTS, streams)
}

pub fn sparse(runner: &Runner) -> Report {
    let load = Paced::from(Schedule::random(5 * MILLISECOND, 60, seed()));
    let entries = Entry::each(Entrant::SLEEPING, 1, &load);
    let comparison = runner.compare("Random gaps with a mean of 5 ms", 3, entries);
    let mut report = Report::default();
    report.check([
        Check::close_behind(&comparison, Metric::P50, 1.15),
        Check::frugal(&comparison, 3.0),
    ]);
    report.tables.push(Table::of(&comparison, Column::LATENCY));
    report
}
