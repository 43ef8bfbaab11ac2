//! Recursive `join`, from jobs of a few microseconds to forks with no work at all.

use crate::contestants::{Entrant, Handoff, Rayon};
use crate::harness::comparison::{Comparison, Metric, Side};
use crate::harness::host;
use crate::harness::runner::{Entry, Runner, SERIAL};
use crate::harness::work::rounds_in_a_row;
use crate::loads::tree::{Node, Tree};
use crate::report::check::Check;
use crate::report::table::Column;
use crate::report::{Report, units};

const OURS: &str = Entrant::Handoff.name();
const RAYON: [&str; 2] = ["rayon", "rayon, from a worker"];
const CHILI: [&str; 2] = ["chili", "chili, one scope"];

/// Leaves, nanoseconds in each, and the percentage of a branch's leaves that are on its left.
const JOBS: [(u64, u64, u64); 6] = [
    (211, 55, 50),
    (870, 55, 50),
    (17_300, 55, 50),
    (10, 1_300, 50),
    (173, 290, 23),
    (173, 290, 77),
];

fn compare(runner: &Runner, title: String, tree: &Tree) -> Comparison {
    let entries = vec![
        Entry::apart(OURS, Side::Ours, || {
            let pool = Handoff::start(host::cpus());
            tree.time(|root| root.handoff(&pool.0))
        }),
        Entry::apart(RAYON[0], Side::Peer, || {
            let pool = Rayon::start(host::cpus());
            tree.time(|root| pool.0.install(|| root.rayon()))
        }),
        Entry::apart(RAYON[1], Side::Peer, || {
            Rayon::start(host::cpus())
                .0
                .install(|| tree.time(Node::rayon))
        }),
        Entry::apart(CHILI[0], Side::Peer, || {
            let pool = chili::ThreadPool::new();
            tree.time(|root| root.chili(&mut pool.scope()))
        }),
        Entry::apart(CHILI[1], Side::Peer, || {
            let pool = chili::ThreadPool::new();
            let mut scope = pool.scope();
            tree.time(|root| root.chili(&mut scope))
        }),
        Entry::apart("forte", Side::Peer, || {
            static POOL: forte::ThreadPool = forte::ThreadPool::new();
            // The caller becomes its last worker.
            POOL.resize_to(host::cpus() - 1);
            let sample = POOL.with_worker(|worker| tree.time(|root| root.forte(worker)));
            POOL.depopulate();
            sample
        }),
        Entry::apart(SERIAL, Side::Reference, || tree.time(Node::serial)),
    ];
    runner.compare(title, 7, entries)
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    for (leaves, work, left_share) in JOBS {
        let mut title = format!("A tree of {leaves} leaves of {}", units::setting(work));
        if left_share != 50 {
            title += &format!(", {left_share}% on the left");
        }
        let tree = Tree::new(leaves, rounds_in_a_row(work), left_share);
        let comparison = compare(runner, title, &tree);
        report.check([Check::ahead_of(&comparison, &[SERIAL], Metric::P50, 1.6)]);
        report.table(&comparison, Column::DURATION);
        if leaves == JOBS[0].0 {
            report.headline(&comparison, Metric::P50);
        }
    }
    for leaves in [1_130, 270_000] {
        let title = format!("A tree of {leaves} empty leaves");
        let comparison = compare(runner, title, &Tree::new(leaves, 0, 50));
        report.check([
            Check::ahead_of(&comparison, &RAYON, Metric::P50, 2.0),
            Check::ahead_of(&comparison, &CHILI, Metric::P50, 1.0 / 1.25),
        ]);
        report.table(&comparison, Column::DURATION);
        if leaves > 100_000 {
            report.headline(&comparison, Metric::P50);
        }
    }
    report
}
