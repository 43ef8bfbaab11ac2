//! Whether costs stay flat as the pool and its load grow tenfold.

use handoff_pool::Pool;

use crate::contestants::{BareThreads, Entrant, Handoff, Timers};
use crate::harness::block::{Block, Sample};
use crate::harness::clock::now;
use crate::harness::comparison::{Metric, Row, Side};
use crate::harness::runner::{Entry, NO_POOL, Runner};
use crate::loads::flood::Flood;
use crate::loads::keyed::{Keyed, Shards};
use crate::loads::{Load, timers, waiters};
use crate::report::check::{Bound, Check};
use crate::report::table::Column;
use crate::report::{Report, units};

/// The most that a cost may grow in a tenfold step and still count as flat.
const FLAT: f64 = 1.5;

type AtSize = fn(usize) -> Block;

struct Dimension {
    title: &'static str,
    sizes: &'static [usize],
    ours: AtSize,
    /// For what is mostly the operating system's work.
    without_pool: Option<AtSize>,
}

impl Dimension {
    const fn new(title: &'static str, sizes: &'static [usize], ours: AtSize) -> Self {
        Self {
            title,
            sizes,
            ours,
            without_pool: None,
        }
    }

    const fn beside(self, without_pool: AtSize) -> Self {
        Self {
            without_pool: Some(without_pool),
            ..self
        }
    }
}

const DIMENSIONS: &[Dimension] = &[
    Dimension::new("Flood, by workers", &[1, 10, 100], |workers| {
        Flood::TINY.block(Handoff::start(workers))
    }),
    Dimension::new("Flood, by producers", &[1, 10, 100], |producers| {
        // Enough tasks that starting and ending a hundred producers is lost among them.
        let flood = Flood::TINY.with_tasks(1_500_000);
        flood
            .with_producers(producers as u64)
            .block(Handoff::start(1))
    }),
    Dimension::new(
        "Flood, by queue capacity",
        &[1_000, 10_000, 100_000],
        |capacity| {
            let pool = Handoff::build(Pool::builder().threads(1).queue_capacity(capacity));
            Flood::TINY.with_tasks(400_000).block(pool)
        },
    ),
    Dimension::new("Flood, by tasks", &[20_000, 200_000, 2_000_000], |tasks| {
        Flood::TINY
            .with_tasks(tasks as u64)
            .block(Handoff::start(1))
    }),
    Dimension::new(
        "Flood, by serial lanes",
        &[3, 30, 300, 3_000, 10_000],
        |lanes| {
            Block::between_floors(|| Keyed::new(lanes, 93_000, 0).flood(Shards::lanes(lanes, 1)))
        },
    ),
    Dimension::new(
        "Waiting for room, by waiters",
        &[130, 1_300, 13_000],
        |count| Block::between_floors(|| waiters::served(count)),
    ),
    Dimension::new(
        "Giving up on room, by waiters",
        &[1_100, 11_000, 110_000],
        |count| waiters::giving_up(count).into(),
    ),
    Dimension::new(
        "Set and cancel, by timers",
        &[1_100, 11_000, 110_000],
        |pending| timers::cancelled_tasks(&Timers::handoff(), pending).into(),
    ),
    Dimension::new(
        "Build, for each worker, by workers",
        &[10, 100, 1_000],
        |workers| per_worker(workers, || Handoff::start(workers)),
    )
    .beside(|workers| per_worker(workers, || BareThreads::start(workers))),
    Dimension::new(
        "Shutdown, for each worker, by workers",
        &[10, 100, 1_000],
        |workers| shutdown(workers, Handoff::start(workers)),
    )
    .beside(|workers| shutdown(workers, BareThreads::start(workers))),
];

fn shutdown<T>(workers: usize, threads: T) -> Block {
    per_worker(workers, || drop(threads))
}

fn per_worker<T>(workers: usize, step: impl FnOnce() -> T) -> Block {
    let started = now();
    let _kept_until_timed = step();
    Sample::of_batch(now() - started, workers as u64).into()
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    for &Dimension {
        title,
        sizes,
        ours,
        without_pool,
    } in DIMENSIONS
    {
        let entries = |name, side, block: AtSize| {
            let entry =
                move |&size| Entry::new(format!("{name}, {size}"), side, move || block(size));
            sizes.iter().map(entry)
        };
        let mut all = Vec::from_iter(entries(Entrant::Handoff.name(), Side::Ours, ours));
        if let Some(block) = without_pool {
            all.extend(entries(NO_POOL, Side::Floor, block));
        }
        let comparison = runner.compare(title, 5, all);

        let step = |name, sizes: &[usize]| {
            let row = |size| comparison.row(&format!("{name}, {size}"));
            Some([row(sizes[0])?, row(sizes[1])?])
        };
        let growth = |[small, large]: [&Row; 2]| large.cost / small.cost;
        report.check(sizes.windows(2).map(|sizes| {
            let rows = step(Entrant::Handoff.name(), sizes)?;
            let quantity = format!("time at {} over time at {}", sizes[1], sizes[0]);
            let check = Check::new(
                title,
                quantity,
                growth(rows),
                Bound::AtMost(FLAT),
                units::ratio,
            );
            let without_pool = step(NO_POOL, sizes).map_or(f64::NAN, growth);
            Some(check.resting_on(rows).without_pool(without_pool))
        }));
        report.table(
            &comparison,
            &[Column::Cost, Column::Floor, Column::OverFirst(Metric::Cost)],
        );
    }
    report
}
