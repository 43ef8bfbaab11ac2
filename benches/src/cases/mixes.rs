//! A search for cliffs: the random mixes where the default pool is furthest behind a plain one.

use super::cliffs::{against_plain_pools, wake_up};
use crate::harness::comparison::{Comparison, Metric};
use crate::harness::runner::Runner;
use crate::loads::mix::Mix;
use crate::report::Report;
use crate::report::check::Check;
use crate::report::table::Column;

const MIXES: u64 = 240;
/// How many of the worst mixes go on to each further stage, and its blocks. A stage keeps nothing
/// from the one before, so the noise that picked a mix is not in its result.
const STAGES: [(usize, usize); 2] = [(16, 7), (6, 19)];

struct Measured {
    seed: u64,
    comparison: Comparison,
    worst: Check,
}

fn measure(runner: &Runner, seed: u64, blocks: usize) -> Option<Measured> {
    let mix = Mix::from_seed(seed);
    let title = format!("Seed {seed}: {mix}");
    let comparison = against_plain_pools(runner, &title, blocks, |kind| {
        mix.apply(&kind.start(mix.workers))
    });
    // Clients that compete for CPUs wait somewhere in each round, and it is no fault to move that wait.
    let metrics: &[_] = match mix.clients {
        1 => &[Metric::Cost, Metric::P50],
        _ => &[Metric::Cost],
    };
    let checks = metrics
        .iter()
        .filter_map(|&metric| Check::no_cliff(&comparison, metric, wake_up()));
    let worst = checks.max_by(|a, b| a.shortfall().total_cmp(&b.shortfall()))?;
    Some(Measured {
        seed,
        comparison,
        worst,
    })
}

/// Worst first.
fn rank(runner: &Runner, seeds: &[u64], blocks: usize) -> Vec<Measured> {
    let mut all: Vec<_> = seeds
        .iter()
        .filter_map(|&seed| measure(runner, seed, blocks))
        .collect();
    all.sort_by(|a, b| b.worst.shortfall().total_cmp(&a.worst.shortfall()));
    all
}

fn search(runner: &Runner) -> Vec<Measured> {
    let count = if runner.quick { MIXES / 3 } else { MIXES };
    let seeds: Vec<_> = (0..count).map(|seed| runner.first_seed + seed).collect();
    let mut ranked = rank(runner, &seeds, 1);
    for (kept, blocks) in STAGES {
        let seeds: Vec<_> = ranked.iter().take(kept).map(|mix| mix.seed).collect();
        ranked = rank(runner, &seeds, blocks);
    }
    ranked
}

pub fn run(runner: &Runner) -> Report {
    let ranked = if runner.seed.is_empty() {
        search(runner)
    } else {
        rank(runner, &runner.seed, STAGES[1].1)
    };
    let mut report = Report::default();
    for mix in ranked {
        report.checks.push(mix.worst);
        let columns = [Column::Cost, Column::P50, Column::P90, Column::Cpu];
        report.table(&mix.comparison, &columns);
    }
    report
}
