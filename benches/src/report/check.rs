//! Targets, and whether the data meets them.

use super::table::Table;
use super::units;
use crate::harness::comparison::{Comparison, Metric, Row, Side};

/// To be further behind a plain pool than this is a cliff.
pub const CLIFF: f64 = 1.25;

#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Bound {
    fn excludes(self, value: f64) -> bool {
        match self {
            Self::AtLeast(bound) => value < bound,
            Self::AtMost(bound) => value > bound,
        }
    }
}

pub struct Check {
    load: String,
    quantity: String,
    measured: f64,
    bound: Bound,
    unit: fn(f64) -> String,
    paired: bool,
    /// Whether a peer is faster, which some targets allow.
    behind: bool,
    /// What the same quantity is with no pool in place of ours, or NaN.
    without_pool: f64,
}

impl Check {
    pub fn new(
        load: &str,
        quantity: impl Into<String>,
        measured: f64,
        bound: Bound,
        unit: fn(f64) -> String,
    ) -> Self {
        Self {
            load: load.into(),
            quantity: quantity.into(),
            measured,
            bound,
            unit,
            paired: true,
            behind: false,
            without_pool: f64::NAN,
        }
    }

    /// Marks the verdict as doubtful unless the floors of these rows agreed.
    pub fn resting_on<'a>(self, rows: impl IntoIterator<Item = &'a Row>) -> Self {
        Self {
            paired: rows.into_iter().all(Row::paired),
            ..self
        }
    }

    pub fn without_pool(self, without_pool: f64) -> Self {
        Self {
            without_pool,
            ..self
        }
    }

    /// We take at most `factor` times the median floor of the same blocks.
    pub fn near_floor(comparison: &Comparison, metric: Metric, factor: f64) -> Option<Self> {
        let over_floor = |row: &Row| row.get(metric) / row.median_floor();
        let ours = comparison.fastest(Side::Ours, metric)?;
        let floor = units::time(ours.median_floor());
        let check = Self::new(
            &comparison.title,
            format!("{} over the floor of {floor}", metric.name()),
            over_floor(ours),
            Bound::AtMost(factor),
            units::ratio,
        );
        let without_pool = comparison
            .fastest(Side::Floor, metric)
            .map_or(f64::NAN, over_floor);
        Some(check.resting_on([ours]).without_pool(without_pool))
    }

    /// We are at least `factor` times as fast as the fastest peer.
    pub fn ahead(comparison: &Comparison, metric: Metric, factor: f64) -> Option<Self> {
        Self::lead(
            comparison,
            comparison.fastest(Side::Peer, metric)?,
            metric,
            factor,
        )
    }

    /// We are at least `factor` times as fast as the fastest of the rows with these names.
    pub fn ahead_of(
        comparison: &Comparison,
        names: &[&str],
        metric: Metric,
        factor: f64,
    ) -> Option<Self> {
        let rivals = names.iter().filter_map(|name| comparison.row(name));
        let rival = rivals.min_by(|a, b| a.get(metric).total_cmp(&b.get(metric)))?;
        Self::lead(comparison, rival, metric, factor)
    }

    fn lead(comparison: &Comparison, peer: &Row, metric: Metric, factor: f64) -> Option<Self> {
        let ours = comparison.fastest(Side::Ours, metric)?;
        let lead = |row: &Row| peer.get(metric) / row.get(metric);
        let check = Self::new(
            &comparison.title,
            format!(
                "{}: lead of {} over {}",
                metric.name(),
                ours.name,
                peer.name
            ),
            lead(ours),
            Bound::AtLeast(factor),
            units::ratio,
        );
        let check = Self {
            behind: peer.side == Side::Peer && lead(ours) < 1.0,
            ..check
        };
        let without_pool = comparison
            .fastest(Side::Floor, metric)
            .map_or(f64::NAN, lead);
        Some(check.resting_on([ours, peer]).without_pool(without_pool))
    }

    /// We take at most `factor` times as long as the fastest peer.
    pub fn close_behind(comparison: &Comparison, metric: Metric, factor: f64) -> Option<Self> {
        Self::ahead(comparison, metric, 1.0 / factor)
    }

    /// We are not far behind the better plain pool, whose time `allowance` is added to.
    pub fn no_cliff(comparison: &Comparison, metric: Metric, allowance: f64) -> Option<Self> {
        let ours = comparison.fastest(Side::Ours, metric)?.get(metric);
        let plain = comparison.fastest(Side::Peer, metric)?.get(metric);
        let aspect = metric.name();
        let mut quantity = format!(
            "{aspect}: {} over {}",
            units::time(ours),
            units::time(plain)
        );
        if allowance > 0.0 {
            quantity += &format!(" + {}", units::time(allowance));
        }
        Some(Self::new(
            &comparison.title,
            quantity,
            ours / (plain + allowance),
            Bound::AtMost(CLIFF),
            units::ratio,
        ))
    }

    /// Our threads use at most `percent` of a core.
    pub fn frugal(comparison: &Comparison, percent: f64) -> Option<Self> {
        let cpu = comparison.fastest(Side::Ours, Metric::P50)?.cpu;
        Some(Self::new(
            &comparison.title,
            "CPU, of one core",
            cpu,
            Bound::AtMost(percent),
            units::percent,
        ))
    }

    pub fn met(&self) -> bool {
        !self.bound.excludes(self.measured) && !self.measured.is_nan()
    }

    /// Whether the machine itself misses the target, with no pool in the way.
    pub fn is_out_of_reach(&self) -> bool {
        !self.met() && self.bound.excludes(self.without_pool)
    }

    pub fn is_loss(&self) -> bool {
        self.behind || !self.met()
    }

    /// The factor by which the target is missed, so under one if it is met.
    pub fn shortfall(&self) -> f64 {
        match self.bound {
            Bound::AtLeast(bound) => bound / self.measured,
            Bound::AtMost(bound) => self.measured / bound,
        }
    }

    pub(super) fn cells(&self) -> Vec<String> {
        let target = match self.bound {
            Bound::AtLeast(bound) => format!("≥ {}", (self.unit)(bound)),
            Bound::AtMost(bound) => format!("≤ {}", (self.unit)(bound)),
        };
        let verdict = if self.met() { "met" } else { "**missed**" };
        let doubt = if self.paired { "" } else { " (unpaired)" };
        let reason = if self.met() || self.without_pool.is_nan() {
            String::new()
        } else {
            format!("; with no pool, {}", (self.unit)(self.without_pool))
        };
        let measured = (self.unit)(self.measured);
        vec![
            self.load.clone(),
            self.quantity.clone(),
            measured,
            target,
            format!("{verdict}{doubt}{reason}"),
        ]
    }
}

pub fn table<'a>(title: &str, checks: impl IntoIterator<Item = &'a Check>) -> Table {
    let header = ["Load", "Quantity", "Measured", "Target", "Verdict"];
    Table::new(title, &header, checks.into_iter().map(Check::cells))
}
