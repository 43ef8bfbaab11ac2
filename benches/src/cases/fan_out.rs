//! The time to run a batch of borrowing tasks.

use crate::harness::block::{Sample, time_calls};
use crate::harness::clock::{MICROSECOND, MILLISECOND};
use crate::harness::comparison::Metric;
use crate::harness::runner::Runner;
use crate::harness::work::{churn, rounds_lasting};
use crate::loads::batch::{Batches, OUR_MAP, OUR_SCOPE, RAYON_IN_PLACE_SCOPE, RAYON_SCOPE};
use crate::report::check::Check;
use crate::report::table::Column;
use crate::report::{Report, units};

struct Uniform {
    items: usize,
    rounds: u64,
}

#[derive(Clone)]
struct Item {
    rounds: u64,
    steps: u64,
}

impl Batches for Uniform {
    type Item = Item;

    fn step(item: &mut Item) -> u64 {
        item.steps += 1;
        churn(item.rounds)
    }

    fn measure(&self, fan_out: impl Fn(&mut Vec<Item>)) -> Sample {
        let mut items = vec![
            Item {
                rounds: self.rounds,
                steps: 0
            };
            self.items
        ];
        let mut batches = 0;
        let sample = time_calls(15 * MILLISECOND, |_| {
            fan_out(&mut items);
            batches += 1;
        });
        assert_eq!(
            items.iter().filter(|item| item.steps == batches).count(),
            self.items
        );
        sample
    }
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    for (size, lead) in [(100, 2.0), (10 * MICROSECOND, 1.0)] {
        for items in [8, 110, 1_300, 10_000] {
            let batches = Uniform {
                items,
                rounds: rounds_lasting(size),
            };
            let title = format!("{items} items of {}", units::setting(size));
            let comparison = runner.compare(title, 5, batches.entries());
            report.check([OUR_SCOPE, OUR_MAP].map(|ours| {
                let judged = comparison.among(&[ours, RAYON_SCOPE, RAYON_IN_PLACE_SCOPE]);
                Check::ahead(&judged, Metric::P50, lead)
            }));
            report.table(&comparison, Column::DURATION);
            if (size, items) == (100, 1_300) {
                report.headline(&comparison, Metric::P50);
            }
        }
    }
    report
}
