//! The table's rows, and their targets.

use simulated_pool::machine::HotSpot;
use std::fmt;
use std::path::Path;

#[derive(Clone, Copy)]
pub enum Unit {
    Nanoseconds,
    Share,
    Cpus,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Nanoseconds if value < 1e3 => format!("{value:.0} ns"),
            Self::Nanoseconds if value < 1e6 => format!("{:.1} µs", value / 1e3),
            Self::Nanoseconds => format!("{:.1} ms", value / 1e6),
            Self::Share => format!("{:.0}%", value * 100.0),
            Self::Cpus => format!("{value:.2}"),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

pub struct Row {
    pub quantity: String,
    pub cpus: usize,
    pub unit: Unit,
    pub ours: f64,
    pub mutex_pool: Option<f64>,
    pub ideal: Option<f64>,
    pub target: Option<Target>,
}

impl Row {
    pub const HEADER: &str = "| Simulated | CPUs | handoff-pool | Mutex pool | Ideal | Target |\n|---|---|---|---|---|---|";

    /// `None` if it has no target.
    pub fn is_met(&self) -> Option<bool> {
        self.target.map(|target| match target {
            Target::AtLeast(least) => self.ours >= least,
            Target::AtMost(most) => self.ours <= most,
        })
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "| {} | {} |", self.quantity, self.cpus)?;
        for value in [Some(self.ours), self.mutex_pool, self.ideal] {
            write!(
                f,
                " {} |",
                value.map_or(String::new(), |value| self.unit.show(value))
            )?;
        }
        match self.target {
            Some(Target::AtLeast(least)) => write!(f, " ≥ {}", self.unit.show(least))?,
            Some(Target::AtMost(most)) => write!(f, " ≤ {}", self.unit.show(most))?,
            None => {}
        }
        let verdict = if self.is_met() == Some(false) {
            ", **missed**"
        } else {
            ""
        };
        write!(f, "{verdict} |")
    }
}

/// Lists the costliest places, each with its line of source.
pub fn print_hot_spots(spots: &[HotSpot]) {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let total: u64 = spots.iter().map(|spot| spot.stalled).sum();
    for spot in spots.iter().take(12) {
        let (file, line) = (spot.site.file(), spot.site.line());
        let source = std::fs::read_to_string(workspace.join(file)).unwrap_or_default();
        println!(
            "    {:3}% {:7} misses of {:5} ns  {}:{line}  {}",
            100 * spot.stalled / total,
            spot.misses,
            spot.stalled / spot.misses,
            file.rsplit("../").next().unwrap_or(file),
            source
                .lines()
                .nth(line as usize - 1)
                .unwrap_or_default()
                .trim(),
        );
    }
}
