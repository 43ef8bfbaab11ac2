//! `map_iter` and `for_each` over iterators of unknown length.

use crate::contestants::Entrant;
use crate::harness::block::Sample;
use crate::harness::clock::{MICROSECOND, MILLISECOND};
use crate::harness::comparison::{Comparison, Metric, Side};
use crate::harness::runner::{Entry, Runner, SERIAL};
use crate::harness::work::rounds_in_a_row;
use crate::loads::stream::{Archive, Ordered, Stream};
use crate::report::check::Check;
use crate::report::table::Column;
use crate::report::{Report, units};

const OURS: &str = Entrant::Handoff.name();
const PARITER: [&str; 2] = ["pariter", "pariter, long window"];

/// `window` is the most items for each thread that a peer may hold.
fn in_order(
    runner: &Runner,
    title: String,
    window: usize,
    load: &dyn Fn(Ordered) -> Sample,
) -> Comparison {
    let styles = [
        (OURS, Side::Ours, Ordered::Handoff),
        (PARITER[0], Side::Peer, Ordered::Pariter(2)),
        (PARITER[1], Side::Peer, Ordered::Pariter(window)),
        (
            "rayon, in batches",
            Side::Peer,
            Ordered::RayonBatches(window),
        ),
        (SERIAL, Side::Reference, Ordered::Serial),
    ];
    let entries = styles.map(|(name, side, style)| Entry::apart(name, side, move || load(style)));
    runner.compare(title, 5, entries.into())
}

pub fn run(runner: &Runner) -> Report {
    let mut report = Report::default();
    for work in [90, 730, 47 * MICROSECOND] {
        let stream = Stream {
            items: (21 * MILLISECOND / work).min(31_000),
            rounds: rounds_in_a_row(work),
        };
        let items = format!("items of {}", units::setting(work));
        let title = format!("map_iter over {items}");
        let mapped = in_order(runner, title, 64, &|style| stream.in_order(style));
        let entries = vec![
            Entry::apart(OURS, Side::Ours, || stream.for_each()),
            Entry::apart("rayon par_bridge", Side::Peer, || stream.par_bridge()),
            Entry::apart(SERIAL, Side::Reference, || stream.serial()),
        ];
        let visited = runner.compare(format!("for_each over a stream of {items}"), 5, entries);

        let lead = if work < MICROSECOND { 2.0 } else { 1.0 };
        report.check([
            Check::ahead_of(&mapped, &PARITER, Metric::Cost, lead),
            Check::ahead(&visited, Metric::Cost, lead),
        ]);
        for comparison in [&mapped, &visited] {
            report.table(comparison, Column::THROUGHPUT);
            if work == 730 {
                report.headline(comparison, Metric::Cost);
            }
        }
    }
    report
}

pub fn compress(runner: &Runner) -> Report {
    let archive = Archive::new(61);
    let title = format!("Compressing {} KB blocks in order", Archive::BLOCK / 1000);
    let comparison = in_order(runner, title, 8, &|style| archive.time(style));
    let mut report = Report::default();
    report.check([Check::ahead(&comparison, Metric::Cost, 1.0)]);
    report.headline(&comparison, Metric::Cost);
    report.table(&comparison, Column::THROUGHPUT);
    report
}
