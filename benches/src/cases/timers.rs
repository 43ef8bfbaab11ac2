//! Timers, beside `scheduled-thread-pool` and tokio.

use std::time::Duration;

use crate::contestants::{NamedTimers, SCHEDULED, Timers};
use crate::harness::block::Sample;
use crate::harness::comparison::{Comparison, Metric};
use crate::harness::runner::{Entry, Runner};
use crate::loads::timers;
use crate::report::Report;
use crate::report::check::Check;
use crate::report::table::Column;

/// A timer is set and fired on one CPU, so the floor between two does not matter.
fn compare(
    runner: &Runner,
    title: &str,
    pools: &[NamedTimers],
    load: &dyn Fn(&Timers) -> Sample,
) -> Comparison {
    let entry =
        |&(name, side, start): &NamedTimers| Entry::new(name, side, move || load(&start()).into());
    runner.compare(title, 5, pools.iter().map(entry).collect())
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    let lateness = |title, load: fn(&Timers) -> Sample| compare(runner, title, Timers::ALL, &load);
    let comparisons = [
        lateness("Lateness, 1 to 3 ms ahead", |pool| timers::one_off(pool, 0)),
        lateness("Lateness, among 10,000 distant timers", |pool| {
            timers::one_off(pool, 10_000)
        }),
        lateness("Lateness, every 2.3 ms", |pool| {
            timers::periodic(pool, Duration::from_micros(2_300))
        }),
    ];
    report.headline(&comparisons[0], Metric::P50);
    for comparison in &comparisons {
        report.check([
            Check::ahead_of(comparison, &[SCHEDULED], Metric::P50, 100.0),
            Check::frugal(comparison, 10.0),
        ]);
        report.table(
            comparison,
            &[Column::P50, Column::P90, Column::P99, Column::Cpu],
        );
    }

    type Cancel = fn(&Timers, usize) -> Sample;
    let kinds: [(&str, Cancel); 2] = [
        ("sleep", timers::cancelled_sleeps),
        ("task", timers::cancelled_tasks),
    ];
    for (kind, load) in kinds {
        for pending in [13, 9_700] {
            let title = format!("Set and cancel a {kind}, among {pending}");
            let comparison = compare(runner, &title, Timers::ASYNC, &|pool| load(pool, pending));
            report.check([Check::ahead(&comparison, Metric::Cost, 1.0)]);
            report.table(
                &comparison,
                &[Column::Cost, Column::OverFastestPeer(Metric::Cost)],
            );
        }
    }
    report
}
