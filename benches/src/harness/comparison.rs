//! The outcome of one load: a row for each contestant, from the blocks that may be compared.

use super::block::{Block, Latencies};
use super::pairing::Band;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Ours,
    Peer,
    /// The same load with no pool, which shows what the machine allows.
    Floor,
    /// Neither judged nor a peer: the same work on one thread, or our pool set up another way.
    Reference,
}

/// A time, so less is better.
#[derive(Clone, Copy)]
pub enum Metric {
    P50,
    /// This and `P99` are medians over blocks, so that one stall of the host does not decide them.
    P90,
    P99,
    /// Wall-clock time for each task.
    Cost,
}

impl Metric {
    pub fn name(self) -> &'static str {
        match self {
            Self::P50 => "p50",
            Self::P90 => "p90",
            Self::P99 => "usual p99",
            Self::Cost => "time each",
        }
    }
}

#[derive(Clone)]
pub struct Row {
    pub name: String,
    pub side: Side,
    pub latencies: Latencies,
    pub floor: Latencies,
    p90: f64,
    p99: f64,
    /// The median over blocks of the wall-clock nanoseconds for each task.
    pub cost: f64,
    /// As a percentage of one core.
    pub cpu: f64,
    pub blocks_compared: usize,
    pub blocks_run: usize,
}

impl Row {
    /// Falls back on all the blocks if the band admits none; the row is then not [`Self::paired`].
    pub(super) fn new(name: String, side: Side, blocks: &[Block], band: Band) -> Self {
        let mut used: Vec<_> = blocks.iter().filter(|block| band.admits(block)).collect();
        let blocks_compared = used.len();
        if used.is_empty() {
            used.extend(blocks);
        }
        let samples = || used.iter().map(|block| &block.sample);
        let busy: u64 = samples().map(|sample| sample.cpu.busy).sum();
        let elapsed: u64 = samples().map(|sample| sample.cpu.elapsed).sum();
        Self {
            name,
            side,
            latencies: Latencies::merged(samples().map(|sample| &sample.latencies)),
            floor: Latencies::merged(used.iter().flat_map(|block| block.floors.iter().flatten())),
            p90: median(samples().map(|sample| sample.latencies.quantile(0.9))),
            p99: median(samples().map(|sample| sample.latencies.quantile(0.99))),
            cost: median(samples().map(|sample| sample.cost)),
            cpu: 100.0 * busy as f64 / elapsed as f64,
            blocks_compared,
            blocks_run: blocks.len(),
        }
    }

    pub fn paired(&self) -> bool {
        self.blocks_compared > 0
    }

    pub fn get(&self, metric: Metric) -> f64 {
        match metric {
            Metric::P50 => self.latencies.quantile(0.5),
            Metric::P90 => self.p90,
            Metric::P99 => self.p99,
            Metric::Cost => self.cost,
        }
    }

    pub fn median_floor(&self) -> f64 {
        self.floor.quantile(0.5)
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[derive(Clone)]
pub struct Comparison {
    pub title: String,
    pub rows: Vec<Row>,
}

impl Comparison {
    pub fn fastest(&self, side: Side, metric: Metric) -> Option<&Row> {
        let rows = self.rows.iter().filter(|row| row.side == side);
        rows.min_by(|a, b| a.get(metric).total_cmp(&b.get(metric)))
    }

    pub fn row(&self, name: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.name == name)
    }

    /// Only the rows with these names.
    pub fn among(&self, names: &[&str]) -> Self {
        let rows = self
            .rows
            .iter()
            .filter(|row| names.contains(&row.name.as_str()));
        Self {
            title: self.title.clone(),
            rows: rows.cloned().collect(),
        }
    }
}
