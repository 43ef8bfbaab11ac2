//! What each call and setting costs, against the defaults.

use std::hint::black_box;
use std::time::Duration;

use handoff_pool::{Builder, IdleStrategy, OnFull, Pool, Task};

use crate::contestants::{Call, Variant};
use crate::harness::clock::MICROSECOND;
use crate::harness::comparison::{Metric, Side};
use crate::harness::runner::{Entry, Runner};
use crate::harness::schedule::Schedule;
use crate::loads::Load;
use crate::loads::flood::Flood;
use crate::loads::paced::Paced;
use crate::loads::round_trip::RoundTrip;
use crate::report::Report;
use crate::report::table::Column;

type Named = (&'static str, fn() -> Variant);

const DEFAULT: [Named; 1] = [("default", || calling(Call::Execute))];

/// These have no result to wait for, and so no round trip.
const WITHOUT_HANDLE: [Named; 4] = [
    ("try_execute", || calling(Call::TryExecute)),
    ("execute_timeout", || calling(Call::ExecuteTimeout)),
    ("execute_async", || calling(Call::ExecuteAsync)),
    ("try_handoff", || calling(Call::TryHandoff)),
];

const WITH_HANDLE: [Named; 4] = [
    ("submit", || calling(Call::Submit)),
    ("try_submit", || calling(Call::TrySubmit)),
    ("submit_timeout", || calling(Call::SubmitTimeout)),
    ("submit_async", || calling(Call::SubmitAsync)),
];

const SETTINGS: [Named; 13] = [
    ("OnFull::Reject", || {
        with(|pool| pool.on_full(OnFull::Reject))
    }),
    ("OnFull::CallerRuns", || {
        with(|pool| pool.on_full(OnFull::CallerRuns))
    }),
    ("OnFull::DropOldest", || {
        with(|pool| pool.on_full(OnFull::DropOldest)).evicting()
    }),
    ("OnFull::Spill", || with(|pool| pool.on_full(OnFull::Spill))),
    ("OnFull::handler", || {
        with(|pool| pool.on_full(OnFull::handler(Task::run)))
    }),
    ("IdleStrategy::Spin", || {
        with(|pool| pool.idle(IdleStrategy::Spin))
    }),
    ("IdleStrategy::SpinFor(50 µs)", || {
        with(|pool| pool.idle(IdleStrategy::SpinFor(Duration::from_micros(50))))
    }),
    ("IdleStrategy::Park", || {
        with(|pool| pool.idle(IdleStrategy::Park))
    }),
    ("queue_capacity(0)", || with(|pool| pool.queue_capacity(0))),
    ("queue_capacity(8)", || with(|pool| pool.queue_capacity(8))),
    ("queue_capacity(64)", || {
        with(|pool| pool.queue_capacity(64))
    }),
    ("empty task hooks", || {
        with(|pool| {
            pool.before_task(|| black_box(()))
                .after_task(|| black_box(()))
        })
    }),
    ("stats every 1 ms", || {
        calling(Call::Execute).polling_stats(Duration::from_millis(1))
    }),
];

fn calling(call: Call) -> Variant {
    Variant::new(Pool::builder().threads(1), call)
}

fn with(setting: fn(Builder) -> Builder) -> Variant {
    Variant::new(setting(Pool::builder().threads(1)), Call::Execute)
}

fn entries<'a>(groups: &[&[Named]], load: &'a impl Load) -> Vec<Entry<'a>> {
    let entry = |(name, start): Named| {
        Entry::new(format!("handoff-pool {name}"), Side::Ours, move || {
            load.block(start())
        })
    };
    groups.concat().into_iter().map(entry).collect()
}

pub fn run(runner: &Runner) -> Report {
    const ALL: &[&[Named]] = &[&DEFAULT, &WITHOUT_HANDLE, &WITH_HANDLE, &SETTINGS];
    let paced = Paced::from(Schedule::steady(20 * MICROSECOND, 0));
    let dispatch = runner.compare("Submit to start, 20 µs gap", 3, entries(ALL, &paced));
    let flood = runner.compare(
        "Flood of tiny tasks",
        3,
        entries(ALL, &Flood::TINY.with_tasks(50_000)),
    );
    let round_trip = runner.compare(
        "Submit and join",
        3,
        entries(&[&DEFAULT, &WITH_HANDLE[1..], &SETTINGS], &RoundTrip),
    );

    let latency = [
        Column::P50,
        Column::P90,
        Column::Cpu,
        Column::Floor,
        Column::OverFloor,
        Column::OverFirst(Metric::P50),
    ];
    let mut report = Report::default();
    report.table(&dispatch, &latency);
    report.table(
        &flood,
        &[Column::Cost, Column::Floor, Column::OverFirst(Metric::Cost)],
    );
    report.table(&round_trip, &latency);
    report
}
