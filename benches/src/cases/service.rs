//! A service that offloads each request, at a steady rate and overloaded.

use crate::contestants::{Entrant, Handoff, Inline, Rayon, SpawnBlocking};
use crate::harness::clock::{MICROSECOND, SECOND};
use crate::harness::comparison::Metric;
use crate::harness::floor::Floor;
use crate::harness::host;
use crate::harness::runner::{Entry, Runner};
use crate::harness::schedule::Schedule;
use crate::harness::work::rounds_lasting;
use crate::loads::service::Service;
use crate::report::check::Check;
use crate::report::table::Column;
use crate::report::{Report, units};

/// Microseconds of work, requests a second, requests, and what is judged.
const LOADS: [(u64, u64, u64, Metric); 5] = [
    (5, 5_000, 500, Metric::P50),
    (5, 20_000, 2_000, Metric::P50),
    (100, 5_000, 500, Metric::P50),
    (5, 500_000, 0, Metric::Cost),
    (100, 50_000, 1_200, Metric::Cost),
];

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    let workers = host::cpus();
    for (work, rate, requests, metric) in LOADS {
        let service = Service {
            schedule: Schedule::random(SECOND / rate, requests, fastrand::u64(..)),
            rounds: rounds_lasting(work * MICROSECOND),
        };
        let mut entries = vec![
            Entry::of(Entrant::Handoff, || service.block(Handoff::start(workers))),
            Entry::of(Entrant::Rayon, || service.block(Rayon::start(workers))),
            Entry::of(Entrant::SpawnBlocking, || {
                service.block(SpawnBlocking::start(workers))
            }),
        ];
        // Longer tasks gain from a second CPU, so running them inline is no floor.
        if work < 20 {
            entries.push(Entry::floor(Floor::BRIEF, |_| service.sample(&Inline)));
        }
        let title = format!(
            "{rate} requests a second of {} each",
            units::setting(work * MICROSECOND)
        );
        // Many blocks, as each falls into one of a few placements of the threads on the CPUs.
        let comparison = runner.compare(title, 5, entries);
        report.check([Check::ahead(&comparison, metric, 1.0)]);
        if rate == 20_000 {
            report.headline(&comparison, metric);
        }
        let columns = [
            Column::P50,
            Column::P99,
            Column::Rate,
            Column::Cpu,
            Column::Floor,
            Column::OverFastestPeer(metric),
        ];
        report.table(&comparison, &columns);
    }
    report
}
