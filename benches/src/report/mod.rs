//! What a case found, as Markdown and plots.

pub mod check;
pub mod document;
pub mod plot;
pub mod table;
pub mod units;

use check::Check;
use plot::Figure;
use table::Table;

#[derive(Default)]
pub struct Report {
    pub checks: Vec<Check>,
    pub tables: Vec<Table>,
    pub figures: Vec<Figure>,
}

impl Report {
    /// Keeps the checks whose contestants all ran.
    pub fn check(&mut self, checks: impl IntoIterator<Item = Option<Check>>) {
        self.checks.extend(checks.into_iter().flatten());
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
