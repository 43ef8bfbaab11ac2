//! Whether costs stay flat as the pool and its load grow tenfold.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use handoff_pool::Pool;

use crate::contestants::{Entrant, Handoff};
use crate::harness::block::{Block, Sample};
use crate::harness::clock::now;
use crate::harness::comparison::{Metric, Row, Side};
use crate::harness::runner::{Entry, NO_POOL, Runner};
use crate::loads::Load;
use crate::loads::flood::Flood;
use crate::report::check::{Bound, Check};
use crate::report::table::{Column, Table};
use crate::report::{Report, units};

/// The most that a cost may grow in a tenfold step and still count as flat.
const FLAT: f64 = 1.5;

/// A title, the smallest size, and the block for a size.
type Dimension = (&'static str, usize, AtSize);
type AtSize = fn(usize) -> Block;

const FLOODS: [Dimension; 4] = [
    ("Flood, by workers", 1, |workers| {
        Flood::TINY.block(Handoff::start(workers))
    }),
    ("Flood, by producers", 1, |producers| {
        // Enough tasks that starting and ending a hundred producers is lost among them.
        Flood::TINY
            .with_tasks(2_000_000)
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
];

/// The operating system does most of this work, so bare threads are timed beside the pool.
const LIFECYCLE: [(Dimension, AtSize); 2] = [
    (
        ("Build, for each worker, by workers", 10, |workers| {
            build(workers, Handoff::start)
        }),
        |workers| build(workers, BareThreads::start),
    ),
    (
        ("Shutdown, for each worker, by workers", 10, |workers| {
            shutdown(workers, Handoff::start)
        }),
        |workers| shutdown(workers, BareThreads::start),
    ),
];

/// Threads that sleep from their start until they are dropped.
struct BareThreads(Vec<(mpsc::Sender<()>, JoinHandle<()>)>);

impl BareThreads {
    fn start(count: usize) -> Self {
        let (started, all_started) = mpsc::channel::<()>();
        let spawn = |_| {
            let (started, (stop, stopped)) = (started.clone(), mpsc::channel());
            let sleep = move || {
                drop(started);
                stopped.iter().for_each(drop);
            };
            (stop, thread::spawn(sleep))
        };
        let threads = (0..count).map(spawn).collect();
        drop(started);
        all_started.iter().for_each(drop);
        Self(threads)
    }
}

impl Drop for BareThreads {
    fn drop(&mut self) {
        let (stops, threads): (Vec<_>, Vec<_>) = self.0.drain(..).unzip();
        drop(stops);
        for thread in threads {
            thread.join().expect("the thread ends");
        }
    }
}

fn build<T>(workers: usize, start: fn(usize) -> T) -> Block {
    per_worker(workers, || start(workers))
}

fn shutdown<T>(workers: usize, start: fn(usize) -> T) -> Block {
    let threads = start(workers);
    per_worker(workers, || drop(threads))
}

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
    let floods = FLOODS.map(|dimension| (dimension, None));
    let lifecycle = LIFECYCLE.map(|(dimension, bare)| (dimension, Some(bare)));
    for ((title, smallest, ours), bare) in floods.into_iter().chain(lifecycle) {
        let sizes = [1, 10, 100].map(|factor| smallest * factor);
        let entries = |name, side, block: AtSize| {
            sizes.map(|size| Entry::new(format!("{name}, {size}"), side, move || block(size)))
        };
        let mut all = Vec::from(entries(Entrant::Handoff.name(), Side::Ours, ours));
        all.extend(
            bare.into_iter()
                .flat_map(|bare| entries(NO_POOL, Side::Floor, bare)),
        );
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
        report.tables.push(Table::of(
            &comparison,
            &[Column::Cost, Column::Floor, Column::OverFirst(Metric::Cost)],
        ));
    }
    report
}
