//! Ordinary traffic on which a clever pool can fall far behind a plain one.

use std::sync::LazyLock;

use crate::contestants::{Channel, Kind};
use crate::harness::block::{Block, Sample};
use crate::harness::clock::MICROSECOND;
use crate::harness::comparison::{Comparison, Metric};
use crate::harness::runner::{Entry, Runner};
use crate::harness::schedule::Schedule;
use crate::harness::{host, threads};
use crate::loads::paced::Paced;
use crate::loads::{Load, cliffs};
use crate::report::check::{Bound, CLIFF, Check};
use crate::report::table::{Column, Table};
use crate::report::{Report, units};

const BLOCKS: usize = 15;

/// The median time that a sleeping worker takes to start a task. It widens a target, so of five tries
/// the least counts, and a stall of the host can't excuse a miss.
pub fn wake_up() -> f64 {
    static TIME: LazyLock<f64> = LazyLock::new(|| {
        let load = Paced::from(Schedule::steady(300 * MICROSECOND, 200));
        let median = |_| {
            let sample = threads::isolated(|| load.apply(&mut Channel::start(1)));
            sample.latencies.quantile(0.5)
        };
        (0..5).map(median).fold(f64::INFINITY, f64::min)
    });
    *TIME
}

/// These loads have more threads than CPUs, and so no floor.
fn among(
    kinds: &[Kind],
    runner: &Runner,
    title: &str,
    blocks: usize,
    load: &dyn Fn(Kind) -> Sample,
) -> Comparison {
    let entry =
        |&kind: &Kind| Entry::new(kind.name(), kind.side(), move || Block::from(load(kind)));
    runner.compare(title, blocks, kinds.iter().map(entry).collect())
}

pub fn against_plain_pools(
    runner: &Runner,
    title: &str,
    blocks: usize,
    load: impl Fn(Kind) -> Sample,
) -> Comparison {
    among(&Kind::ALL, runner, title, blocks, &load)
}

type Latency = (&'static str, fn(Kind) -> Sample);

const LATENCIES: [Latency; 4] = [
    ("100 tiny tasks and wait_idle", cliffs::small_batches),
    ("A task after a flood and a sleeper", cliffs::after_sleeper),
    ("A time-out of 200 µs on a full pool", cliffs::timeouts),
    (
        "Coarse timers: a task after a flood and two blockers",
        cliffs::coarse_timers,
    ),
];

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    for (title, load) in LATENCIES {
        let comparison = against_plain_pools(runner, title, BLOCKS, load);
        report.check(
            [Metric::P50, Metric::P90]
                .map(|metric| Check::no_cliff(&comparison, metric, wake_up())),
        );
        let columns = [Column::P50, Column::P90, Column::P99];
        report.table(&comparison, &columns);
    }
    two_clients(runner, &mut report);
    refusals(runner, &mut report);
    four_pools(runner, &mut report);
    report
}

fn two_clients(runner: &Runner, report: &mut Report) {
    let title = "Two clients that each join 20 µs tasks";
    let comparison = against_plain_pools(runner, title, BLOCKS, cliffs::two_clients);
    report.check([
        Check::no_cliff(&comparison, Metric::Cost, 0.0),
        Check::no_cliff(&comparison, Metric::P90, wake_up()),
    ]);
    let columns = [
        Column::Cost,
        Column::P50,
        Column::P90,
        Column::P99,
        Column::P999,
    ];
    report.table(&comparison, &columns);
}

fn refusals(runner: &Runner, report: &mut Report) {
    let title = "A try_handoff for each of 4 workers, 20 µs after a batch";
    let kinds = [Kind::Default, Kind::Park];
    let comparison = among(&kinds, runner, title, BLOCKS, &cliffs::handoffs);
    // Not zero, as a worker that is pre-empted between two tasks still counts as busy.
    let bound = Bound::AtMost(5.0);
    report.check([comparison.row(Kind::Default.name()).map(|ours| {
        Check::new(
            title,
            "rounds with a refusal",
            ours.cost,
            bound,
            units::percent,
        )
    })]);
    let rows = comparison.rows.iter();
    let rows = rows.map(|row| vec![row.name.clone(), units::percent(row.cost)]);
    let header = ["Contestant", "Rounds with a refusal"];
    report.tables.push(Table::new(title, &header, rows));
}

fn four_pools(runner: &Runner, report: &mut Report) {
    let title = "Four pools, each with 4,000 tasks a second";
    let comparison = against_plain_pools(runner, title, BLOCKS, cliffs::four_pools);
    // All the pools together may spin on all CPUs but one.
    let spinning = 100.0 * (host::cpus() - 1) as f64;
    let park = comparison.row(Kind::Park.name());
    report.check([
        park.and_then(|park| Check::frugal(&comparison, spinning + CLIFF * park.cpu)),
        Check::no_cliff(&comparison, Metric::P90, wake_up()),
    ]);
    let columns = [Column::P50, Column::P90, Column::P99, Column::Cpu];
    report.table(&comparison, &columns);
}
