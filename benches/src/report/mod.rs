//! What a case found, as Markdown and plots.

pub mod check;
pub mod document;
mod headline;
pub mod plot;
pub mod table;
pub mod units;

use check::Check;
use headline::Headline;
use plot::Figure;
use table::{Column, Table};

use crate::harness::comparison::{Comparison, Metric};

#[derive(Default)]
pub struct Report {
    pub checks: Vec<Check>,
    pub tables: Vec<Table>,
    pub figures: Vec<Figure>,
    headlines: Vec<Headline>,
}

impl Report {
    /// Keeps the checks whose contestants all ran.
    pub fn check(&mut self, checks: impl IntoIterator<Item = Option<Check>>) {
        self.checks.extend(checks.into_iter().flatten());
    }

    pub fn table(&mut self, comparison: &Comparison, columns: &[Column]) {
        self.tables.push(Table::of(comparison, columns));
    }

    /// Puts our figure and the best peer's in the summary.
    pub fn headline(&mut self, comparison: &Comparison, metric: Metric) {
        self.headlines.extend(Headline::of(comparison, metric));
    }

    /// The verdicts, then the figures behind them.
    pub fn markdown(&self) -> String {
        let verdicts = check::table("Targets", &self.checks);
        let tables = [&verdicts]
            .into_iter()
            .chain(&self.tables)
            .filter(|table| !table.is_empty());
        tables.map(Table::to_string).collect::<Vec<_>>().join("\n")
    }
}
