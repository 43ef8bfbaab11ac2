//! What is measured on each machine, and what it must reach.

use crate::loads::{self, HalfLoad};
use crate::pools::{MutexPool, OnLane};
use crate::report::Target::{AtLeast, AtMost};
use crate::report::{Row, Unit};
use crate::service::{self, Cure};
use crate::{Bench, futures};
use simulated_pool::Pool;
use simulated_pool::machine::{Samples, US};

pub type Case = fn(&Bench) -> Vec<Row>;

pub const ALL: &[(&str, Case)] = &[
    ("throughput", throughput),
    ("producers", producers),
    ("latency", latency),
    ("stream", stream),
    ("burst", burst),
    ("loop", hot_loop),
    ("futures", futures),
    ("timers", timers),
    ("lane", lane),
    ("service", mixed_service),
];

/// One submitter, and a worker on each other CPU.
pub fn throughput(bench: &Bench) -> Vec<Row> {
    let workers = bench.cpus() - 1;
    let row = |length: u64, is_judged: bool| {
        let tasks = workers * (20_000 / length) as usize;
        let ideal = (length * US) as f64 / workers as f64;
        let ours = bench.ours(move || loads::flood::<Pool>(1, workers, length * US, tasks));
        let theirs =
            bench.other(move || loads::flood::<MutexPool>(1, workers, length * US, tasks / 4));
        Row {
            mutex_pool: Some(ideal / theirs),
            ideal: Some(1.0),
            target: is_judged.then_some(AtLeast(0.9)),
            ..bench.row(
                format!("Throughput, {length} µs tasks"),
                Unit::Share,
                ideal / ours,
            )
        }
    };
    vec![
        row(5, bench.cpus() == 16),
        row(10, false),
        row(20, bench.cpus() == 64),
    ]
}

/// Half of the CPUs submit empty tasks to the other half.
fn producers(bench: &Bench) -> Vec<Row> {
    let half = bench.cpus() / 2;
    let ours = bench.ours(move || loads::flood::<Pool>(half, half, 0, 64_000));
    vec![Row {
        mutex_pool: Some(bench.other(move || loads::flood::<MutexPool>(half, half, 0, 16_000))),
        ..bench.row(
            "Each empty task, from half of the CPUs",
            Unit::Nanoseconds,
            ours,
        )
    }]
}

/// Half of the CPUs submit. With few workers even the ideal pool queues, so only 64 CPUs are judged.
pub fn latency(bench: &Bench) -> Vec<Row> {
    let half = bench.cpus() / 2;
    let load = HalfLoad {
        submitters: half,
        workers: half,
    };
    let floor = bench.floor();
    let ours = bench.ours(move || load.waits::<Pool>());
    let theirs = bench.other(move || load.waits::<MutexPool>());
    let ideal = bench.other(move || load.ideal_waits(floor));
    let row = |(percent, floors): (usize, u64)| Row {
        mutex_pool: Some(theirs.percentile(percent) as f64),
        ideal: Some(ideal.percentile(percent) as f64),
        target: (half == 32).then_some(AtMost((floors * floor) as f64)),
        ..bench.row(
            format!("Start at half load, p{percent}"),
            Unit::Nanoseconds,
            ours.percentile(percent) as f64,
        )
    };
    [(50, 3), (99, 10)].map(row).into()
}

fn stream(bench: &Bench) -> Vec<Row> {
    let workers = bench.cpus();
    let ours = bench.ours(move || loads::light_stream::<Pool>(workers));
    vec![Row {
        mutex_pool: Some(bench.other(move || loads::light_stream::<MutexPool>(workers))),
        ideal: Some(1.0),
        target: (workers == 64).then_some(AtMost(2.0)),
        ..bench.row("CPUs kept busy by one light stream", Unit::Cpus, ours)
    }]
}

fn burst(bench: &Bench) -> Vec<Row> {
    let workers = bench.cpus() - 1;
    let one_wake_up = bench.other(|| loads::burst::<MutexPool>(1));
    let ours = bench.ours(move || loads::burst::<Pool>(workers));
    vec![Row {
        mutex_pool: Some(bench.other(move || loads::burst::<MutexPool>(workers))),
        ideal: Some(one_wake_up),
        target: bench.is_large().then_some(AtMost(4.0 * one_wake_up)),
        ..bench.row(
            "Last start of a burst on a sleeping pool",
            Unit::Nanoseconds,
            ours,
        )
    }]
}

fn hot_loop(bench: &Bench) -> Vec<Row> {
    let cpus = bench.cpus();
    let row = |items: usize| {
        let ours = bench.ours(move || loads::hot_loop(cpus, items));
        Row {
            ideal: Some(1.0),
            target: bench.is_large().then_some(AtLeast(0.8)),
            ..bench.row(
                format!("Hot `for_each`, 20 µs a CPU in {items}"),
                Unit::Share,
                ours,
            )
        }
    };
    [1, 20].map(row).into()
}

fn futures(bench: &Bench) -> Vec<Row> {
    let workers = bench.cpus() - 1;
    let waits = bench.ours(move || futures::wake_to_poll(workers));
    let mut rows = percentiles(bench, "Wake to poll", &waits, bench.floor());
    let efficiency = bench.ours(move || futures::yielding(workers));
    rows.push(Row {
        ideal: Some(1.0),
        ..bench.row(
            "Throughput, futures that yield every 20 µs",
            Unit::Share,
            efficiency,
        )
    });
    rows
}

fn timers(bench: &Bench) -> Vec<Row> {
    let workers = bench.cpus();
    let (lateness, busy_cpus) = bench.ours(move || futures::timers(workers));
    let mut rows = percentiles(bench, "Timer lateness", &lateness, 0);
    rows.push(bench.row("CPUs kept busy by those timers", Unit::Cpus, busy_cpus));
    rows
}

fn lane(bench: &Bench) -> Vec<Row> {
    let workers = bench.cpus() - 1;
    let each = bench.ours(move || loads::flood::<OnLane>(1, workers, 20 * US, 1_000 * workers));
    let ideal = (20 * US) as f64 / workers as f64;
    vec![Row {
        ideal: Some(1.0),
        ..bench.row(
            "Throughput on a lane, 20 µs tasks",
            Unit::Share,
            ideal / each,
        )
    }]
}

/// The mutex pool has one queue for both kinds of task.
fn mixed_service(bench: &Bench) -> Vec<Row> {
    let (workers, is_judged) = (bench.cpus() - 1, bench.cpus() == 16);
    let theirs = bench.other(move || service::on_one_queue::<MutexPool>(workers));
    let their_p99 = theirs.waits.percentile(99) as f64;
    let rows = |(cure, name)| {
        let ours = bench.ours(move || service::on_lanes(workers, cure));
        let p99 = ours.waits.percentile(99) as f64;
        [
            Row {
                mutex_pool: Some(their_p99),
                target: is_judged.then_some(AtMost(their_p99 / 10.0)),
                ..bench.row(
                    format!("Mixed service with `{name}`, urgent p99"),
                    Unit::Nanoseconds,
                    p99,
                )
            },
            Row {
                mutex_pool: Some(theirs.bulk),
                target: is_judged.then_some(AtLeast(0.9 * theirs.bulk)),
                ..bench.row(
                    format!("Mixed service with `{name}`, bulk throughput"),
                    Unit::Share,
                    ours.bulk,
                )
            },
        ]
    };
    let cures = [
        (Cure::RunUrgent, "run_urgent"),
        (Cure::MaxRunning, "max_running"),
    ];
    cures.into_iter().flat_map(rows).collect()
}

fn percentiles(bench: &Bench, quantity: &str, times: &Samples, ideal: u64) -> Vec<Row> {
    let row = |percent| Row {
        ideal: Some(ideal as f64),
        ..bench.row(
            format!("{quantity}, p{percent}"),
            Unit::Nanoseconds,
            times.percentile(percent) as f64,
        )
    };
    [50, 99].map(row).into()
}
