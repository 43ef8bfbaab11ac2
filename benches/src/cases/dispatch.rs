//! The time from submit to start, against the gap between tasks.

use crate::contestants::Entrant;
use crate::harness::block::Latencies;
use crate::harness::clock::MICROSECOND;
use crate::harness::comparison::{Comparison, Metric};
use crate::harness::floor::Floor;
use crate::harness::runner::{Entry, Runner};
use crate::harness::schedule::Schedule;
use crate::loads::Load;
use crate::loads::paced::Paced;
use crate::report::check::Check;
use crate::report::plot::{Axis, Figure, Panel, Series};
use crate::report::table::Column;
use crate::report::{Report, units};

const LATENCY_AXIS: Axis = Axis {
    title: "Submit to start",
    label: |time| units::setting(time.round() as u64),
};

const QUICKEST: &[Entrant] = &[
    Entrant::Handoff,
    Entrant::Rayon,
    Entrant::Channel,
    Entrant::Micropool,
    Entrant::Disruptor,
];

pub fn at_target_gaps(runner: &Runner) -> Report {
    let mut report = Report::default();
    for (workers, entrants) in [(1, Entrant::ALL), (2, QUICKEST), (8, QUICKEST)] {
        for gap in [1, 20, 200].map(|gap| gap * MICROSECOND) {
            let title = format!(
                "Submit to start, {} gap, {}",
                units::setting(gap),
                units::counted(workers, "worker")
            );
            let load = Paced::from(Schedule::steady(gap, 150));
            let mut entries = Entry::each(entrants, workers, &load);
            entries.push(Entry::floor(load.floor(), |thread| {
                Floor::one_way(&load.schedule, thread)
            }));
            let comparison = runner.compare(title, 5, entries);
            report.check([
                Check::near_floor(&comparison, Metric::P50, 1.25),
                Check::near_floor(&comparison, Metric::P90, 1.5),
            ]);
            report.table(&comparison, Column::LATENCY);
            if (workers, gap) == (1, 20 * MICROSECOND) {
                report.headline(&comparison, Metric::P50);
                report.figures.extend(percentile_curve(&comparison));
            }
        }
    }
    report
}

fn percentile_curve(comparison: &Comparison) -> Option<Figure> {
    // At x, one task in x is slower.
    let curve = |name: &str, latencies: &Latencies| {
        let rarities = [2.0, 4.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1000.0];
        let points = rarities.map(|x| (x, latencies.quantile(1.0 - 1.0 / x)));
        Series {
            name: name.into(),
            points: points.into(),
        }
    };
    let series = comparison
        .rows
        .iter()
        .map(|row| curve(&row.name, &row.latencies))
        .collect();
    let x = Axis {
        title: "Percentile",
        label: |x| format!("p{}", (1000.0 - 1000.0 / x).round() / 10.0),
    };
    let title = "Latency by percentile, 20 µs gap, 1 worker";
    Figure::new(
        "percentiles",
        vec![Panel {
            title,
            x,
            y: LATENCY_AXIS,
            series,
        }],
    )
}

pub fn gap_sweep(runner: &Runner) -> Report {
    // One peer of each kind, as long gaps make long blocks.
    const ENTRANTS: &[Entrant] = &[
        Entrant::Handoff,
        Entrant::Rayon,
        Entrant::Channel,
        Entrant::Disruptor,
    ];
    let at_gap = |gap: u64| {
        let load = Paced::from(Schedule::steady(gap * MICROSECOND, 30));
        let title = format!("{} gap", units::setting(gap * MICROSECOND));
        (
            (gap * MICROSECOND) as f64,
            runner.compare(title, 2, Entry::each(ENTRANTS, 1, &load)),
        )
    };
    let sweep = [1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000].map(at_gap);

    let x = Axis {
        title: "Gap between tasks",
        ..LATENCY_AXIS
    };
    let mut latencies = Series::across(&sweep, |row| row.get(Metric::P50));
    let floor = Series::across(&sweep, |row| row.median_floor())
        .into_iter()
        .next();
    latencies.extend(floor.map(|floor| Series {
        name: "floor".into(),
        ..floor
    }));
    let cpu_axis = Axis {
        title: "Share of one core",
        label: |share| format!("{}%", (share * 100.0).round() / 100.0),
    };
    let panels = vec![
        Panel {
            title: "Median latency against the gap",
            x,
            y: LATENCY_AXIS,
            series: latencies,
        },
        Panel {
            title: "CPU use against the gap",
            x,
            y: cpu_axis,
            series: Series::across(&sweep, |row| row.cpu.max(0.01)),
        },
    ];
    let mut report = Report::default();
    for (_, comparison) in &sweep {
        report.table(comparison, Column::LATENCY);
    }
    report.figures.extend(Figure::new("latency-by-gap", panels));
    report
}
