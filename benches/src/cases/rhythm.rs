//! Gaps too long to spin through: periodic streams, and random ones.

use crate::contestants::Entrant;
use crate::harness::clock::{MICROSECOND, MILLISECOND};
use crate::harness::comparison::{Comparison, Metric, Side};
use crate::harness::runner::{Entry, Runner};
use crate::harness::schedule::Schedule;
use crate::harness::stamps::Pacing;
use crate::loads::paced::Paced;
use crate::report::check::Check;
use crate::report::table::Column;
use crate::report::{Report, units};

const JITTER: u64 = 30 * MICROSECOND;

/// Every contestant gets the same arrivals, but each run gets new ones, so none can be tuned to.
fn seed() -> u64 {
    fastrand::u64(..)
}

fn ticking(period: u64) -> Schedule {
    let ticks = (200 * MILLISECOND / period).clamp(20, 100);
    Schedule::steady(period, ticks).jittered(JITTER, seed())
}

/// A fixed share and a fixed time for each tick, which make 8% of a core at 1 ms and 3% at 10 ms.
fn cpu_allowance(period: u64) -> f64 {
    (22.0 + 50.0 * MILLISECOND as f64 / period as f64) / 9.0
}

/// Whether this can be met depends on the floor of the moment, so the verdict gives its lead too.
fn far_ahead(comparison: &Comparison) -> Option<Check> {
    let floor = comparison.fastest(Side::Ours, Metric::P50)?.median_floor();
    let peer = comparison
        .fastest(Side::Peer, Metric::P50)?
        .get(Metric::P50);
    Some(Check::ahead(comparison, Metric::P50, 100.0)?.without_pool(peer / floor))
}

pub fn periodic(runner: &Runner) -> Report {
    let base = || ticking(MILLISECOND);
    let streams = [
        ("", ticking(500 * MICROSECOND).into()),
        ("", base().into()),
        ("", ticking(2_900 * MICROSECOND).into()),
        ("", ticking(10 * MILLISECOND).into()),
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
    let mut report = Report::default();
    for (quirk, load) in streams {
        let period = load.schedule.gap;
        let title = format!("A task every {}{quirk}", units::setting(period));
        let blocks = if period < 10 * MILLISECOND { 3 } else { 2 };
        let comparison =
            runner.compare(title, blocks, Entry::each(Entrant::FEW_SLEEPING, 1, &load));
        report.check([
            far_ahead(&comparison),
            Check::frugal(&comparison, cpu_allowance(period)),
        ]);
        report.table(&comparison, Column::LATENCY);
        if (quirk, period) == ("", MILLISECOND) {
            report.headline(&comparison, Metric::P50);
        }
    }
    report
}

pub fn sparse(runner: &Runner) -> Report {
    let load = Paced::from(Schedule::random(5 * MILLISECOND, 60, seed()));
    let entries = Entry::each(Entrant::FEW_SLEEPING, 1, &load);
    let comparison = runner.compare("Random gaps with a mean of 5 ms", 3, entries);
    let mut report = Report::default();
    report.check([
        Check::close_behind(&comparison, Metric::P50, 1.15),
        Check::frugal(&comparison, 3.0),
    ]);
    report.headline(&comparison, Metric::P50);
    report.table(&comparison, Column::LATENCY);
    report
}
