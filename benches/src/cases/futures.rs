//! Futures, beside three executors.

use crate::contestants::{Executor, TOKIO};
use crate::harness::block::{Block, Sample};
use crate::harness::clock::MICROSECOND;
use crate::harness::comparison::Metric;
use crate::harness::floor::Floor;
use crate::harness::host;
use crate::harness::runner::{Entry, Runner};
use crate::harness::schedule::Schedule;
use crate::loads::flood::Flood;
use crate::loads::paced::Paced;
use crate::loads::{Load, wakes};
use crate::report::check::Check;
use crate::report::table::Column;
use crate::report::{Report, units};

const GAP: u64 = 20 * MICROSECOND;

type Drive<'a> = &'a dyn Fn(&mut Executor) -> Sample;

fn entries(workers: usize, floor: Floor, load: Drive<'_>) -> Vec<Entry<'_>> {
    let entries = Executor::ALL.map(|(name, side, start)| {
        Entry::new(name, side, move || {
            Block::measure(start(workers), Some(floor), load)
        })
    });
    entries.into()
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    latency(runner, &mut report);
    throughput(runner, &mut report);
    report
}

fn latency(runner: &Runner, report: &mut Report) {
    let paced = Paced::from(Schedule::steady(GAP, 0));
    let compare = |title: String, load: Drive<'_>| {
        let mut entries = entries(1, paced.floor(), load);
        entries.push(Entry::floor(paced.floor(), |thread| {
            Floor::one_way(&paced.schedule, thread)
        }));
        runner.compare(format!("{title}, {} gap", units::setting(GAP)), 5, entries)
    };
    let spawns = compare("Spawn to poll".into(), &|executor| paced.apply(executor));
    let wakes = [1, 97, 10_000].map(|live| {
        let title = format!("Wake to poll, {}", units::counted(live, "future"));
        compare(title, &|executor| {
            wakes::from_outside(executor, live, &paced.schedule)
        })
    });
    report.headline(&wakes[0], Metric::P50);
    for comparison in [&spawns].into_iter().chain(&wakes) {
        report.check([Check::ahead(comparison, Metric::P50, 100.0)]);
        report.table(comparison, Column::LATENCY);
    }
}

fn throughput(runner: &Runner, report: &mut Report) {
    type Steps = fn(&Executor, usize) -> Sample;
    const LOADS: [(&str, Steps, [usize; 3]); 2] = [
        ("Ping-pong", wakes::ping_pong, [2, 94, 10_000]),
        ("yield_now", wakes::yielding, [1, 97, 10_000]),
    ];

    let flood = Flood::TINY.with_tasks(57_000);
    let compare = |title: &str, workers, load: Drive<'_>| {
        let title = format!("{title}, {}", units::counted(workers, "worker"));
        runner.compare(title, 5, entries(workers, Floor::BRIEF, load))
    };
    let spawns = compare("A flood of spawns", 1, &|executor| flood.apply(executor));
    report.check([Check::ahead(&spawns, Metric::Cost, 3.0)]);
    report.headline(&spawns, Metric::Cost);
    report.table(&spawns, Column::THROUGHPUT);

    for (name, load, counts) in LOADS {
        for workers in [1, host::cpus()] {
            for live in counts {
                let title = format!("{name}, {}", units::counted(live, "future"));
                let comparison = compare(&title, workers, &|executor| load(executor, live));
                report.check([Check::ahead_of(&comparison, &[TOKIO], Metric::Cost, 1.0)]);
                report.table(&comparison, Column::THROUGHPUT);
                if (live, workers) == (2, host::cpus()) {
                    report.headline(&comparison, Metric::Cost);
                }
            }
        }
    }
}
