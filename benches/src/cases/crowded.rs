//! Whether a pool gets out of the way when CPUs are short.

use crate::contestants::Entrant;
use crate::harness::comparison::Metric;
use crate::harness::runner::{Entry, Runner};
use crate::loads::crowd::{Crowd, Crowded};
use crate::loads::flood::Flood;
use crate::loads::round_trip::RoundTrip;
use crate::report::check::Check;
use crate::report::table::Column;
use crate::report::{Report, units};

const CROWDS: [(&str, Crowd); 3] = [
    ("One CPU", Crowd::OneCpu),
    ("Every CPU busy", Crowd::BusyThreads),
    ("Beside a second pool", Crowd::SecondPool),
];

/// The sleeping peers that take a flood best.
const FLOODED: &[Entrant] = &[
    Entrant::Handoff,
    Entrant::Rayon,
    Entrant::RustyPool,
    Entrant::Channel,
];

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    // micropool's caller has to spin for its result, so in a round trip it is no sleeping peer.
    let mut sleeping_callers = Entrant::SLEEPING.to_vec();
    sleeping_callers.retain(|entrant| *entrant != Entrant::Micropool);
    for (name, crowd) in CROWDS {
        let load = Crowded(crowd, RoundTrip);
        let calls = runner.compare(
            format!("{name}, round trip"),
            5,
            Entry::each(&sleeping_callers, 1, &load),
        );
        report.check([Check::close_behind(&calls, Metric::P50, 1.25)]);
        // The mean is shown too: a few lost time slices can hide behind a good median.
        let columns = [
            Column::P50,
            Column::P99,
            Column::Cost,
            Column::Cpu,
            Column::OverFastestPeer(Metric::P50),
        ];
        report.table(&calls, &columns);
        // Each of four producers has to outlast a time slice, or they would only take turns.
        for (producers, tasks) in [(1, 40_000), (4, 400_000)] {
            let flood = Flood::TINY.with_tasks(tasks).with_producers(producers);
            let title = format!("{name}, {}", units::counted(producers as usize, "producer"));
            let load = Crowded(crowd, flood);
            let flood = runner.compare(title, 5, Entry::each(FLOODED, producers as usize, &load));
            report.check([Check::close_behind(&flood, Metric::Cost, 1.25)]);
            let columns = [
                Column::Cost,
                Column::Rate,
                Column::OverFastestPeer(Metric::Cost),
            ];
            report.table(&flood, &columns);
        }
    }
    report
}
