//! Runs the contestants' blocks in turn, until enough of them agree.

use std::io::{IsTerminal, stderr};
use std::path::PathBuf;

use super::block::{Block, Sample};
use super::comparison::{Comparison, Row, Side};
use super::floor::Floor;
use super::pairing::Band;
use super::threads;
use crate::contestants::{Channel, Entrant, Trial};

pub const NO_POOL: &str = "no pool";
pub const SERIAL: &str = "serial";

/// A contestant in one comparison. Only the call that starts a block is dynamic.
pub struct Entry<'a> {
    name: String,
    side: Side,
    block: Box<dyn Fn() -> Block + 'a>,
}

impl<'a> Entry<'a> {
    pub fn new(name: impl Into<String>, side: Side, block: impl Fn() -> Block + 'a) -> Self {
        Self {
            name: name.into(),
            side,
            block: Box::new(block),
        }
    }

    pub fn of(entrant: Entrant, block: impl Fn() -> Block + 'a) -> Self {
        let side = if entrant == Entrant::Handoff {
            Side::Ours
        } else {
            Side::Peer
        };
        Self::new(entrant.name(), side, block)
    }

    /// For a `load` that starts and stops its own threads.
    pub fn apart(name: impl Into<String>, side: Side, load: impl Fn() -> Sample + 'a) -> Self {
        Self::new(name, side, move || Block::between_floors(&load))
    }

    /// A whole block with no pool. A thread is lent to `load` as a pool of one.
    pub fn floor(floor: Floor, load: impl Fn(&mut Channel) -> Sample + 'a) -> Self {
        Self::new(NO_POOL, Side::Floor, move || {
            Block::measure(Channel::start(1), Some(floor), &load)
        })
    }

    /// The same trial for each of `entrants`.
    pub fn each(
        entrants: &[Entrant],
        workers: usize,
        trial: &'a impl Trial<Output = Block>,
    ) -> Vec<Self> {
        let entry = |&entrant: &Entrant| Self::of(entrant, move || entrant.enter(workers, trial));
        entrants.iter().map(entry).collect()
    }
}

/// What the user asked to run.
#[derive(clap::Args)]
pub struct Runner {
    /// Run only the contestants whose names contain one of these
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub only: Vec<String>,

    /// Run only the loads whose titles contain this, such as "20 µs gap" or "20 us gap"
    #[arg(long, value_name = "TEXT")]
    pub load: Option<String>,

    /// Take a third as many blocks
    #[arg(long)]
    pub quick: bool,

    /// Measure these seeds of `mixes`, rather than search
    #[arg(long, value_name = "SEED", value_delimiter = ',')]
    pub seed: Vec<u64>,

    /// Where `mixes` starts its search
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    pub first_seed: u64,

    /// The tree that `hash-tree` reads [default: the sources in Cargo's registry]
    #[arg(long, value_name = "PATH")]
    pub tree: Option<PathBuf>,
}

impl Runner {
    pub fn includes(&self, contestant: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| contestant.contains(part))
    }

    fn includes_load(&self, title: &str) -> bool {
        let ascii = |text: &str| text.replace('µ', "u");
        self.load
            .as_ref()
            .is_none_or(|part| ascii(title).contains(&ascii(part)))
    }

    /// Aims for `blocks` comparable blocks of each entry, and gives up after twice as many rounds.
    pub fn compare(
        &self,
        title: impl Into<String>,
        blocks: usize,
        mut entries: Vec<Entry<'_>>,
    ) -> Comparison {
        let title = title.into();
        let wanted = if self.quick {
            blocks.div_ceil(3)
        } else {
            blocks
        };
        entries.retain(|entry| self.includes_load(&title) && self.includes(&entry.name));

        let mut results: Vec<Vec<Block>> = entries.iter().map(|_| Vec::new()).collect();
        let mut order: Vec<usize> = (0..entries.len()).collect();
        for round in 1..=2 * wanted {
            let band = Band::best(&results, wanted);
            // No contestant should always follow the same one.
            fastrand::shuffle(&mut order);
            for &index in &order {
                if results[index]
                    .iter()
                    .filter(|block| band.admits(block))
                    .count()
                    < wanted
                {
                    show_status(&format!(
                        "  {title:.40}, round {round}: {}",
                        entries[index].name
                    ));
                    results[index].push(threads::isolated(&entries[index].block));
                }
            }
        }
        show_status("");

        let band = Band::best(&results, wanted);
        let row =
            |(entry, blocks): (Entry, &Vec<Block>)| Row::new(entry.name, entry.side, blocks, band);
        Comparison {
            title,
            rows: entries.into_iter().zip(&results).map(row).collect(),
        }
    }

    /// Runs a trial that counts rather than times, and so needs no pairing, once for each entrant.
    pub fn survey<T: Trial>(&self, trial: &T) -> Vec<(Entrant, T::Output)> {
        let run = |&entrant: &Entrant| {
            show_status(&format!("  {}", entrant.name()));
            (entrant, threads::isolated(|| entrant.enter(1, trial)))
        };
        let chosen = Entrant::ALL
            .iter()
            .filter(|entrant| self.includes(entrant.name()));
        let results = chosen.map(run).collect();
        show_status("");
        results
    }
}

/// Overwrites the last line of a terminal.
fn show_status(status: &str) {
    if stderr().is_terminal() {
        eprint!("\r\x1b[K{status}");
    }
}
