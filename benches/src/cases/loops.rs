//! `for_each` and `fold`, beside rayon and a spinning barrier.

use crate::contestants::{Entrant, Handoff, Looper, Rayon, SpinBarrier};
use crate::harness::block::{Block, Sample};
use crate::harness::comparison::{Comparison, Metric, Side};
use crate::harness::host;
use crate::harness::runner::{Entry, Runner, SERIAL};
use crate::harness::work::rounds_in_a_row;
use crate::loads::loops::{self, Even, Model};
use crate::report::check::{Bound, Check};
use crate::report::table::Column;
use crate::report::{Report, units};

const OURS: &str = Entrant::Handoff.name();
const RAYON: [&str; 2] = ["rayon", "rayon, from a worker"];
const BARRIER: &str = "spinning barrier";

/// Chunks, and nanoseconds in each.
const LOOPS: [(usize, u64); 6] = [
    (7, 40),
    (14, 65),
    (14, 170),
    (46, 150),
    (22, 1_050),
    (310, 610),
];

fn compare(
    runner: &Runner,
    title: String,
    load: &(dyn Fn(&mut Looper) -> Sample + Sync),
) -> Comparison {
    let threads = host::cpus();
    let entry = |name, side, start: fn(usize) -> Looper| {
        Entry::apart(name, side, move || load(&mut start(threads)))
    };
    let entries = vec![
        entry(OURS, Side::Ours, |threads| {
            Looper::Handoff(Handoff::start(threads))
        }),
        entry(RAYON[0], Side::Peer, |threads| {
            Looper::Rayon(Rayon::start(threads))
        }),
        Entry::apart(RAYON[1], Side::Peer, move || {
            let pool = Rayon::start(threads);
            pool.0.install(|| load(&mut Looper::Rayon(pool.clone())))
        }),
        entry(BARRIER, Side::Peer, |threads| {
            Looper::Barrier(SpinBarrier::start(threads))
        }),
        entry(SERIAL, Side::Reference, |_| Looper::Serial),
    ];
    runner.compare(title, 7, entries)
}

pub fn run(runner: &Runner) -> Report {
    type Style = (&'static str, fn(Even, &mut Looper) -> Sample);
    const STYLES: [Style; 2] = [("for_each", Even::for_each), ("fold", Even::fold)];

    let mut report = Report::default();
    for (style, load) in STYLES {
        for (chunks, work) in LOOPS {
            let even = Even {
                chunks,
                rounds: rounds_in_a_row(work),
            };
            let title = format!("{style} over {chunks} chunks of {}", units::setting(work));
            let comparison = compare(runner, title, &|looper| load(even, looper));
            let (rival, slack) = match chunks as u64 * work {
                ..2_000 => (SERIAL, 1.25),
                _ => (BARRIER, 1.15),
            };
            report.check([Check::ahead_of(
                &comparison,
                &[rival],
                Metric::P50,
                1.0 / slack,
            )]);
            report.table(&comparison, Column::DURATION);
            if (style, chunks) == ("for_each", 46) {
                report.headline(&comparison, Metric::P50);
            }
        }
    }
    skewed(runner, &mut report);
    report
}

fn skewed(runner: &Runner, report: &mut Report) {
    const WORKERS: usize = 8;
    let entry = |name, side, start: fn() -> Looper| {
        Entry::new(name, side, move || Block::from(loops::skewed(&mut start())))
    };
    let entries = vec![
        entry(OURS, Side::Ours, || {
            Looper::Handoff(Handoff::start(WORKERS))
        }),
        entry(RAYON[0], Side::Peer, || {
            Looper::Rayon(Rayon::start(WORKERS))
        }),
        entry(SERIAL, Side::Reference, || Looper::Serial),
    ];
    let title = "Skewed: 31 sleeping items together among 19,000, 8 workers";
    let comparison = runner.compare(title, 7, entries);
    let time = |name| Some(comparison.row(name)?.get(Metric::P50));
    report.check([time(OURS).zip(time(SERIAL)).map(|(ours, serial)| {
        let over_ideal = ours / (serial / WORKERS as f64);
        Check::new(
            title,
            "p50 over the ideal",
            over_ideal,
            Bound::AtMost(2.0),
            units::ratio,
        )
    })]);
    report.table(&comparison, &[Column::P50, Column::OverFirst(Metric::P50)]);
}

pub fn matvec(runner: &Runner) -> Report {
    let mut report = Report::default();
    for (layers, width) in [(11, 94), (7, 190), (5, 412)] {
        let model = Model::new(layers, width);
        let title = format!("A chain of {layers} products of {width} × {width}");
        let comparison = compare(runner, title, &|looper| model.time(looper));
        report.check([
            Check::ahead_of(&comparison, &RAYON[..1], Metric::P50, 2.0),
            Check::ahead_of(&comparison, &RAYON[1..], Metric::P50, 1.0),
            Check::ahead_of(&comparison, &[BARRIER], Metric::P50, 1.0 / 1.15),
        ]);
        report.table(&comparison, Column::DURATION);
        if width == 190 {
            report.headline(&comparison, Metric::P50);
        }
    }
    report
}
