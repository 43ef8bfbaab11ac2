//! Throughput.

use crate::contestants::Entrant;
use crate::harness::comparison::{Comparison, Metric};
use crate::harness::runner::{Entry, Runner};
use crate::loads::flood::Flood;
use crate::report::check::Check;
use crate::report::plot::{Axis, Figure, Panel, Series};
use crate::report::table::Column;
use crate::report::{Report, units};

/// With as many workers as producers.
fn compare<const WORDS: usize>(
    runner: &Runner,
    tasks: &str,
    blocks: usize,
    flood: Flood<WORDS>,
) -> Comparison {
    let workers = flood.producers as usize;
    let title = format!(
        "{tasks}, {}, {}",
        units::counted(workers, "producer"),
        units::counted(workers, "worker")
    );
    runner.compare(title, blocks, Entry::each(Entrant::ALL, workers, &flood))
}

fn judge(report: &mut Report, comparison: &Comparison, lead: f64) {
    report.check([Check::ahead(comparison, Metric::Cost, lead)]);
    report.table(comparison, Column::THROUGHPUT);
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    for flood in [Flood::TINY, Flood::TINY.with_producers(4)] {
        let comparison = compare(runner, "Tiny tasks", 5, flood);
        judge(&mut report, &comparison, 4.0);
        report.headline(&comparison, Metric::Cost);
    }
    let large = Flood::TINY.with_tasks(40_000);
    let captures = [
        compare(runner, "56-byte captures", 3, large.capturing::<7>()),
        compare(runner, "200-byte captures", 3, large.capturing::<25>()),
        compare(
            runner,
            "200-byte captures",
            3,
            large.with_producers(4).capturing::<25>(),
        ),
        compare(
            runner,
            "4000-byte captures",
            3,
            large.with_tasks(10_000).capturing::<500>(),
        ),
    ];
    for comparison in &captures {
        judge(&mut report, comparison, 1.0);
    }

    let at_size = |size: u64| {
        let tasks = format!("{} tasks", units::setting(size));
        (
            size as f64,
            compare(runner, &tasks, 3, Flood::lasting(size)),
        )
    };
    let sweep = [10, 100, 1_000, 10_000].map(at_size);
    for (_, comparison) in &sweep {
        judge(&mut report, comparison, 1.0);
    }
    let panel = Panel {
        title: "Throughput against task size, 1 worker",
        x: Axis {
            title: "Work in each task",
            label: |time| units::setting(time.round() as u64),
        },
        y: Axis {
            title: "Million tasks a second",
            label: |rate| format!("{}", (rate * 1e3).round() / 1e3),
        },
        series: Series::across(&sweep, |row| 1e3 / row.cost),
    };
    report
        .figures
        .extend(Figure::new("throughput-by-task-size", vec![panel]));
    report
}
