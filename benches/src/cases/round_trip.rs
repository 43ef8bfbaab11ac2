//! The time from submit to result.

use crate::contestants::{Entrant, Handoff, Rayon, SpawnBlocking};
use crate::harness::comparison::Metric;
use crate::harness::floor::Floor;
use crate::harness::runner::{Entry, Runner};
use crate::loads::round_trip::{self, RoundTrip};
use crate::report::Report;
use crate::report::check::Check;
use crate::report::table::Column;

pub fn joined(runner: &Runner) -> Report {
    let mut entries = Entry::each(Entrant::ALL, 1, &RoundTrip);
    entries.push(Entry::floor(Floor::RoundTrip, |thread| {
        Floor::round_trips(round_trip::DURATION, thread)
    }));
    let comparison = runner.compare("Submit and join", 7, entries);
    let mut report = Report::default();
    report.check([Check::near_floor(&comparison, Metric::P50, 1.15)]);
    report.headline(&comparison, Metric::P50);
    report.table(&comparison, Column::LATENCY);
    report
}

pub fn awaited(runner: &Runner) -> Report {
    let entries = vec![
        Entry::of(Entrant::Handoff, || round_trip::awaited(Handoff::start(1))),
        Entry::of(Entrant::Rayon, || round_trip::awaited(Rayon::start(1))),
        Entry::of(Entrant::SpawnBlocking, || {
            round_trip::awaited(SpawnBlocking::start(1))
        }),
    ];
    let comparison = runner.compare("Submit and await", 9, entries);
    let rival = [Entrant::SpawnBlocking.name()];
    let mut report = Report::default();
    report.check([Check::ahead_of(&comparison, &rival, Metric::P50, 100.0)]);
    report.headline(&comparison, Metric::P50);
    report.table(&comparison, Column::LATENCY);
    report
}
