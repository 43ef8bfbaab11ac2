//! Markdown tables that also line up in a terminal.

use std::fmt;

use super::units;
use crate::harness::comparison::{Comparison, Metric, Row, Side};

/// What a table of a [`Comparison`] can show.
#[derive(Clone, Copy)]
pub enum Column {
    Quantile(&'static str, f64),
    /// The median over blocks.
    Usual(Metric),
    Cost,
    Rate,
    Cpu,
    Floor,
    OverFloor,
    OverFastestPeer(Metric),
    /// The time as a multiple of the first row's.
    OverFirst(Metric),
}

impl Column {
    pub const P50: Self = Self::Quantile("p50", 0.5);
    pub const P90: Self = Self::Usual(Metric::P90);
    pub const P99: Self = Self::Quantile("p99", 0.99);
    pub const P999: Self = Self::Quantile("p99.9", 0.999);

    pub const LATENCY: &[Self] = &[
        Self::P50,
        Self::P90,
        Self::P99,
        Self::P999,
        Self::Cpu,
        Self::Floor,
        Self::OverFloor,
        Self::OverFastestPeer(Metric::P50),
    ];
    /// For times so far above the floor that a ratio to it says nothing.
    pub const DURATION: &[Self] = &[
        Self::P50,
        Self::P99,
        Self::Cpu,
        Self::Floor,
        Self::OverFastestPeer(Metric::P50),
    ];
    pub const THROUGHPUT: &[Self] = &[
        Self::Cost,
        Self::Rate,
        Self::Floor,
        Self::OverFastestPeer(Metric::Cost),
    ];

    fn heading(self) -> &'static str {
        match self {
            Self::Quantile(heading, _) => heading,
            Self::Usual(metric) => metric.name(),
            Self::Cost => "Time each",
            Self::Rate => "Throughput",
            Self::Cpu => "CPU",
            Self::Floor => "Floor",
            Self::OverFloor => "p50 / floor",
            Self::OverFastestPeer(_) => "Time / fastest peer",
            Self::OverFirst(_) => "Time / first row",
        }
    }

    fn cell(self, row: &Row, comparison: &Comparison) -> String {
        let over = |base: Option<&Row>, metric| {
            units::ratio(row.get(metric) / base.map_or(f64::NAN, |base| base.get(metric)))
        };
        match self {
            // With too few samples a high quantile would only be the maximum.
            Self::Quantile(_, quantile)
                if quantile > 0.5 && row.latencies.count() as f64 * (1.0 - quantile) < 0.99 =>
            {
                units::time(f64::NAN)
            }
            Self::Quantile(_, quantile) => units::time(row.latencies.quantile(quantile)),
            Self::Usual(metric) => units::time(row.get(metric)),
            Self::Cost => units::time(row.cost),
            Self::Rate => units::rate(row.cost),
            Self::Cpu => units::percent(row.cpu),
            Self::Floor => units::time(row.median_floor()),
            Self::OverFloor => units::ratio(row.get(Metric::P50) / row.median_floor()),
            Self::OverFastestPeer(metric) => over(comparison.fastest(Side::Peer, metric), metric),
            Self::OverFirst(metric) => over(comparison.rows.first(), metric),
        }
    }
}

pub struct Table {
    title: String,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &str, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let header = header.iter().map(ToString::to_string).collect();
        Self {
            title: title.into(),
            header,
            rows: rows.into_iter().collect(),
        }
    }

    pub fn of(comparison: &Comparison, columns: &[Column]) -> Self {
        let mut header = vec!["Contestant"];
        header.extend(columns.iter().map(|column| column.heading()));
        header.push("Blocks");
        let cells = |row: &Row| {
            let mut cells = vec![row.name.clone()];
            cells.extend(columns.iter().map(|column| column.cell(row, comparison)));
            cells.push(match row.blocks_compared {
                0 => format!("{}, unpaired", row.blocks_run),
                compared => format!("{compared} of {}", row.blocks_run),
            });
            cells
        };
        Self::new(
            &comparison.title,
            &header,
            comparison.rows.iter().map(cells),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| {
            let lines = self.rows.iter().chain([&self.header]);
            lines
                .map(|cells| cells[column].chars().count())
                .fold(3, usize::max)
        };
        let widths: Vec<_> = (0..self.header.len()).map(width).collect();
        let rule = widths.iter().map(|width| "-".repeat(*width)).collect();

        writeln!(out, "**{}**\n", self.title)?;
        for cells in [&self.header, &rule].into_iter().chain(&self.rows) {
            for (cell, width) in cells.iter().zip(&widths) {
                write!(out, "| {cell:width$} ")?;
            }
            writeln!(out, "|")?;
        }
        Ok(())
    }
}
