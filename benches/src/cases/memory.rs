//! Allocations for each task, and the size of the queue.

use handoff_pool::Pool;

use crate::contestants::{Contestant, Entrant, Handoff, Trial};
use crate::harness::allocations::{self, HeapUse};
use crate::harness::block::warm_up;
use crate::harness::runner::Runner;
use crate::loads::flood::Flood;
use crate::report::check::{Bound, Check};
use crate::report::table::Table;
use crate::report::{Report, units};

const TASKS: u64 = 200_000;
const CALLS: u64 = 2_000;

struct Footprint {
    allocations_per_execute: f64,
    allocations_per_call: f64,
    flood_growth: f64,
}

struct Memory;

impl Trial for Memory {
    type Output = Footprint;

    fn run<C: Contestant>(&self, start: impl Fn() -> C) -> Footprint {
        let mut pool = start();
        warm_up(&mut pool);
        let mut flood = |tasks| -> HeapUse {
            allocations::count(|| {
                Flood::TINY
                    .capturing::<6>()
                    .with_tasks(tasks)
                    .time(&mut pool);
            })
        };
        // The first run pays for whatever is set up lazily, and the second shows the flood's own
        // fixed cost, which is taken off.
        let [_, fixed, long] = [TASKS / 10, 1, TASKS + 1].map(&mut flood);
        let calls = allocations::count(|| {
            for number in 0..CALLS {
                assert_eq!(pool.call(move || number), number);
            }
        });
        // To three places: whether the harness sleeps, and allocates to do so, varies.
        let per = |count: u64, tasks: u64| (count as f64 / tasks as f64 * 1e3).round() / 1e3;
        Footprint {
            allocations_per_execute: per(long.allocations.saturating_sub(fixed.allocations), TASKS),
            allocations_per_call: per(calls.allocations, CALLS),
            flood_growth: long.peak_growth.saturating_sub(fixed.peak_growth) as f64,
        }
    }
}

fn bytes_per_slot() -> f64 {
    const SLOTS: usize = 1 << 16;
    let heap = |capacity| {
        let build = || {
            drop(Handoff::build(
                Pool::builder().threads(1).queue_capacity(capacity),
            ))
        };
        allocations::count(build).peak_growth as f64
    };
    ((heap(2 * SLOTS) - heap(SLOTS)) / SLOTS as f64).round()
}

fn bytes_per_lane() -> f64 {
    const LANES: usize = 1_000;
    let pool = Handoff::start(1).0;
    let lane = |_| {
        pool.lane()
            .queue_capacity(16)
            .build()
            .expect("the settings are valid")
    };
    let heap = allocations::count(|| drop(Vec::from_iter((0..LANES).map(lane))));
    (heap.peak_growth as f64 / LANES as f64).round()
}

/// For each call of `call`, after a first run that pays for whatever is set up lazily.
fn allocations_in(call: impl Fn(&Pool)) -> f64 {
    let pool = Handoff::start(1).0;
    let run = || allocations::count(|| (0..CALLS).for_each(|_| call(&pool)));
    run();
    (run().allocations as f64 / CALLS as f64 * 1e3).round() / 1e3
}

fn spawn_and_join(pool: &Pool) {
    let handle = pool
        .spawn(futures_lite::future::yield_now())
        .expect("the pool is running");
    handle.join().expect("the future finishes");
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    let mut rows = Vec::new();
    for (entrant, footprint) in runner.survey(&Memory) {
        let Footprint {
            allocations_per_execute,
            allocations_per_call,
            flood_growth,
        } = footprint;
        let figures =
            [allocations_per_execute, allocations_per_call, flood_growth].map(units::number);
        rows.push([entrant.name().into()].into_iter().chain(figures).collect());
        if entrant == Entrant::Handoff {
            let at_most = |load, quantity, measured, bound| {
                Check::new(
                    load,
                    quantity,
                    measured,
                    Bound::AtMost(bound),
                    units::number,
                )
            };
            report.checks.extend([
                at_most(
                    "`execute`, 48-byte capture",
                    "allocations",
                    allocations_per_execute,
                    0.0,
                ),
                at_most(
                    "`submit` and `join`",
                    "allocations",
                    allocations_per_call,
                    1.0,
                ),
                at_most(
                    "`join`",
                    "allocations",
                    allocations_in(|pool| assert_eq!(pool.join(|| 1, || 2), (1, 2))),
                    0.0,
                ),
                at_most(
                    "`spawn` and `join`",
                    "allocations",
                    allocations_in(spawn_and_join),
                    1.0,
                ),
                at_most("The queue", "bytes a slot", bytes_per_slot(), 64.0),
                at_most(
                    "An idle lane with 16 slots",
                    "bytes",
                    bytes_per_lane(),
                    2560.0,
                ),
                at_most("A flood", "bytes of heap growth", flood_growth, 1024.0),
            ]);
        }
    }
    let header = [
        "Contestant",
        "Allocations a task",
        "Allocations a round trip",
        "Peak heap growth, bytes",
    ];
    report.tables.push(Table::new(
        &format!("A flood of {TASKS} tasks with 48-byte captures, and round trips"),
        &header,
        rows,
    ));
    report
}
