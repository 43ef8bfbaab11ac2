//! Whether costs stay flat as the pool and its load grow tenfold.

use handoff_pool::Pool;

use crate::contestants::Handoff;
use crate::harness::block::{Block, Sample};
use crate::harness::clock::now;
use crate::harness::comparison::{Metric, Side};
use crate::harness::runner::{Entry, Runner};
use crate::loads::Load;
use crate::loads::flood::Flood;
use crate::report::check::{Bound, Check};
use crate::report::table::{Column, Table};
use crate::report::{Report, units};

/// The most that a cost may grow in a tenfold step and still count as flat.
const FLAT: f64 = 1.5;

/// A title, the smallest size, and the block for a size.
type Dimension = (&'static str, usize, fn(usize) -> Block);

const DIMENSIONS: [Dimension; 6] = [
    ("Flood, by workers", 1, |workers| {
        Flood::TINY.block(Handoff::start(workers))
    }),
    ("Flood, by producers", 1, |producers| {
        Flood::TINY
            .with_producers(producers as u64)
            .block(Handoff::start(1))
    }),
    ("Flood, by queue capacity", 1_000, |capacity| {
        let pool = Handoff::build(Pool::builder().threads(1).queue_capacity(capacity));
        Flood::TINY.with_tasks(400_000).block(pool)
    }),
    ("Flood, by tasks", 20_000, |tasks| {
        Flood::TINY
            .with_tasks(tasks as u64)
            .block(Handoff::start(1))
    }),
    ("Build, for each worker, by workers", 10, |workers| {
        per_worker(workers, || Handoff::start(workers))
    }),
    ("Shutdown, for each worker, by workers", 10, |workers| {
        let pool = Handoff::start(workers);
        per_worker(workers, || drop(pool))
    }),
];

fn per_worker<T>(workers: usize, step: impl FnOnce() -> T) -> Block {
    let started = now();
    let _kept_until_timed = step();
    Block {
        sample: Sample::of_batch(now() - started, workers as u64),
        floors: None,
    }
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    for (title, smallest, block) in DIMENSIONS {
        let entry = |size| {
            Entry::new(format!("handoff-pool, {size}"), Side::Ours, move || {
                block(size)
            })
        };
        let comparison = runner.compare(
            title,
            5,
            [1, 10, 100].map(|factor| entry(smallest * factor)).into(),
        );
        for step in comparison.rows.windows(2) {
            let quantity = format!("time of {} over {}", step[1].name, step[0].name);
            let check = Check::new(
                title,
                quantity,
                step[1].cost / step[0].cost,
                Bound::AtMost(FLAT),
                units::ratio,
            );
            report.checks.push(check.resting_on(step));
        }
        report.tables.push(Table::of(
            &comparison,
            &[Column::Cost, Column::Floor, Column::OverFirst(Metric::Cost)],
        ));
    }
    report
}
