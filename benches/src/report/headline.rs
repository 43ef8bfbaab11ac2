//! One figure of ours beside the best peer's, for the summary.

use super::units;
use crate::harness::comparison::{Comparison, Metric, Row, Side};

pub struct Headline {
    load: String,
    metric: Metric,
    ours: Row,
    peer: Row,
}

impl Headline {
    pub fn of(comparison: &Comparison, metric: Metric) -> Option<Self> {
        Some(Self {
            load: comparison.title.clone(),
            metric,
            ours: comparison.fastest(Side::Ours, metric)?.clone(),
            peer: comparison.fastest(Side::Peer, metric)?.clone(),
        })
    }

    pub fn cells(&self) -> Vec<String> {
        let [ours, peer] = [&self.ours, &self.peer].map(|row| row.get(self.metric));
        let paired = self.ours.paired() && self.peer.paired();
        let doubt = if paired { "" } else { " (unpaired)" };
        vec![
            self.load.clone(),
            self.metric.name().into(),
            units::time(ours),
            format!("{}, {}", units::time(peer), self.peer.name),
            format!("{}{doubt}", units::ratio(peer / ours)),
        ]
    }
}
