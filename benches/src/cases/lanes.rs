//! What a lane costs, and what it gains when long tasks keep the pool busy.

use handoff_pool::Priority;

use crate::contestants::{Classes, Entrant, Handoff, Lane, SpawnBlocking};
use crate::harness::block::Sample;
use crate::harness::clock::MICROSECOND;
use crate::harness::comparison::{Comparison, Metric, Side};
use crate::harness::host;
use crate::harness::runner::{Entry, Runner};
use crate::harness::schedule::Schedule;
use crate::harness::work::rounds_lasting;
use crate::loads::flood::Flood;
use crate::loads::keyed::{Keyed, Shards};
use crate::loads::paced::Paced;
use crate::loads::service::Service;
use crate::loads::{Load, bulk};
use crate::report::check::{Bound, Check};
use crate::report::table::Column;
use crate::report::{Report, units};

const LANES: &str = "handoff-pool lanes";
const ONE_QUEUE: &str = "handoff-pool, one queue";
const ONE_POOL_PEERS: [&str; 2] = ["rayon", "spawn_blocking"];

type SetUp = (&'static str, Side, fn(usize) -> Classes);

const SET_UPS: [SetUp; 6] = [
    (LANES, Side::Ours, |workers| Classes::lanes(workers, None)),
    (
        "handoff-pool lanes, a worker kept free",
        Side::Reference,
        |workers| Classes::lanes(workers, Some(workers - 1)),
    ),
    (ONE_QUEUE, Side::Reference, |workers| {
        Classes::OneQueue(Handoff::start(workers))
    }),
    (ONE_POOL_PEERS[0], Side::Peer, Classes::one_rayon_pool),
    (ONE_POOL_PEERS[1], Side::Peer, |workers| {
        Classes::SpawnBlocking(SpawnBlocking::start(workers))
    }),
    ("two rayon pools", Side::Peer, Classes::two_rayon_pools),
];

/// The cost, and so the throughput, is that of the bulk work.
const BUSY: &[Column] = &[
    Column::P50,
    Column::P90,
    Column::Usual(Metric::P99),
    Column::Cost,
    Column::Cpu,
];

fn while_busy(runner: &Runner, title: &str, load: &dyn Fn(&Classes) -> Sample) -> Comparison {
    let entries = SET_UPS.map(|(name, side, start)| {
        Entry::new(name, side, move || load(&start(host::cpus())).into())
    });
    runner.compare(title, 5, entries.into())
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    let schedule = Schedule::random(570 * MICROSECOND, 130, fastrand::u64(..));
    let title = format!(
        "Urgent tasks beside {} long ones a worker",
        bulk::ARITHMETIC.backlog
    );
    let busy = while_busy(runner, &title, &|pools| {
        bulk::urgent_tasks(pools, &schedule)
    });
    report.check([
        Check::ahead_of(&busy, &[ONE_QUEUE], Metric::P90, 500.0),
        Check::ahead_of(&busy, &[ONE_QUEUE], Metric::Cost, 0.9),
    ]);
    report.headline(&busy, Metric::P90);
    report.table(&busy, BUSY);

    overhead(runner, &mut report);

    let title = "run_urgent with nothing waiting";
    let entry = Entry::of(Entrant::Handoff, || bulk::idle_checkpoints().into());
    let checkpoints = runner.compare(title, 5, vec![entry]);
    report.check([checkpoints.rows.first().map(|row| {
        Check::new(
            title,
            "time each",
            row.cost,
            Bound::AtMost(5.0),
            units::time,
        )
    })]);
    report
}

fn overhead(runner: &Runner, report: &mut Report) {
    const OWN_QUEUE: &str = "handoff-pool, its own queue";
    const KINDS: [(&str, Option<usize>, f64); 2] = [
        ("handoff-pool, a lane", None, 1.15),
        ("handoff-pool, a serial lane", Some(1), 2.0),
    ];

    fn entries(load: &impl Load) -> Vec<Entry<'_>> {
        let own = Entry::new(OWN_QUEUE, Side::Reference, || load.block(Handoff::start(1)));
        let lanes = KINDS.map(|(name, limit, _)| {
            Entry::new(name, Side::Ours, move || {
                load.block(Lane::of(&Handoff::start(1), Priority::Normal, limit))
            })
        });
        [own].into_iter().chain(lanes).collect()
    }

    let paced = Paced::from(Schedule::steady(17 * MICROSECOND, 0));
    let starts = runner.compare("Submit to start, 17 µs gap", 7, entries(&paced));
    report.check(KINDS.map(|(name, _, slack)| {
        let pair = starts.among(&[name, OWN_QUEUE]);
        Check::ahead_of(&pair, &[OWN_QUEUE], Metric::P50, 1.0 / slack)
    }));
    report.table(
        &starts,
        &[
            Column::P50,
            Column::P90,
            Column::Floor,
            Column::OverFirst(Metric::P50),
        ],
    );
    let flood = runner.compare("Flood of tiny tasks", 5, entries(&Flood::TINY));
    report.table(
        &flood,
        &[Column::Cost, Column::Floor, Column::OverFirst(Metric::Cost)],
    );
}

pub fn mixed_service(runner: &Runner) -> Report {
    let service = Service {
        schedule: Schedule::random(830 * MICROSECOND, 230, fastrand::u64(..)),
        rounds: rounds_lasting(6 * MICROSECOND),
    };
    let title = format!(
        "Requests of 6 µs beside {} compressions a worker",
        bulk::COMPRESSION.backlog
    );
    let comparison = while_busy(runner, &title, &|pools| {
        bulk::mixed_service(pools, &service)
    });
    let mut report = Report::default();
    report.check([
        Check::ahead_of(&comparison, &ONE_POOL_PEERS, Metric::P99, 10.0),
        Check::ahead_of(&comparison, &ONE_POOL_PEERS, Metric::Cost, 0.9),
    ]);
    report.headline(&comparison, Metric::P99);
    report.table(&comparison, BUSY);
    report
}

pub fn keyed(runner: &Runner) -> Report {
    const KEYS: usize = 1_000;
    let workers = host::cpus();
    let lanes = || Shards::lanes(KEYS, workers);
    // With and without a CPU left for the sender.
    let shard_counts = [workers - 1, workers];
    let name = |shards| format!("crossbeam-channel, {}", units::counted(shards, "shard"));
    let mut report = Report::default();

    for (work, tasks) in [(40, 93_000), (2_300, 11_000), (37_000, 1_300)] {
        let keyed = &Keyed::new(KEYS, tasks, rounds_lasting(work));
        let mut entries = vec![Entry::apart(LANES, Side::Ours, || keyed.flood(lanes()))];
        entries.extend(shard_counts.map(|shards| {
            Entry::apart(name(shards), Side::Peer, move || {
                keyed.flood(Shards::channels(shards))
            })
        }));
        let title = format!("{KEYS} keys, a flood of {} tasks", units::setting(work));
        let comparison = runner.compare(title, 5, entries);
        report.check([Check::ahead(&comparison, Metric::Cost, 1.0)]);
        report.table(&comparison, Column::THROUGHPUT);
        if work == 2_300 {
            report.headline(&comparison, Metric::Cost);
        }
    }

    let schedule = &Schedule::steady(17 * MICROSECOND, 0);
    let keyed = &Keyed::new(KEYS, schedule.due.len(), 0);
    let mut entries = vec![Entry::apart(LANES, Side::Ours, || {
        keyed.paced(lanes(), schedule)
    })];
    entries.extend(shard_counts.map(|shards| {
        Entry::apart(name(shards), Side::Peer, move || {
            keyed.paced(Shards::channels(shards), schedule)
        })
    }));
    let comparison = runner.compare(
        format!("{KEYS} keys, submit to start, 17 µs gap"),
        5,
        entries,
    );
    report.check([Check::ahead(&comparison, Metric::P50, 1.0)]);
    report.table(&comparison, Column::LATENCY);
    report
}
