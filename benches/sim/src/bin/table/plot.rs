//! Draws throughput and latency against the number of CPUs.

use crate::report::Row;
use crate::{Bench, cases};
use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

const PATH: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../docs/plots/simulated-scaling.svg"
);
const CPUS: [usize; 5] = [4, 8, 16, 32, 64];
const FONT: &str = "sans-serif";

type Result = std::result::Result<(), Box<dyn std::error::Error>>;
type Column = (&'static str, RGBColor, fn(&Row) -> Option<f64>);

const COLUMNS: [Column; 3] = [
    ("Ideal", BLACK, |row| row.ideal),
    ("Mutex pool", RGBColor(0x1F, 0x77, 0xB4), |row| {
        row.mutex_pool
    }),
    ("handoff-pool", RGBColor(0xD6, 0x27, 0x28), |row| {
        Some(row.ours)
    }),
];

pub fn draw(mut bench: Bench) -> Result {
    let mut sweep = |case: cases::Case, row: usize| {
        CPUS.map(|cpus| {
            bench.machine.cpus = cpus;
            case(&bench).swap_remove(row)
        })
    };
    let canvas = SVGBackend::new(PATH, (1500, 440)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let areas = canvas.split_evenly((1, 3));
    panel(&areas[0], &sweep(cases::throughput, 1), 0.0..1.05)?;
    for (row, area) in areas[1..].iter().enumerate() {
        panel(area, &sweep(cases::latency, row), (50.0..1e5).log_scale())?;
    }
    Ok(canvas.present()?)
}

fn panel<Y>(area: &DrawingArea<SVGBackend<'_>, Shift>, rows: &[Row], range: Y) -> Result
where
    Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
{
    let mut chart = ChartBuilder::on(area)
        .caption(format!("{} (simulated)", rows[0].quantity), (FONT, 22))
        .margin(14)
        .x_label_area_size(48)
        .y_label_area_size(76)
        .build_cartesian_2d((4_u32..64).log_scale().base(2.0), range)?;
    chart
        .configure_mesh()
        .x_desc("CPUs")
        .y_label_formatter(&|&y| rows[0].unit.show(y))
        .label_style((FONT, 17))
        .light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.12))
        .draw()?;
    for (name, colour, value) in COLUMNS {
        let points = rows
            .iter()
            .filter_map(|row| Some((row.cpus as u32, value(row)?)));
        let style = colour.stroke_width(3);
        chart
            .draw_series(LineSeries::new(points, style.filled()).point_size(3))?
            .label(name)
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    Ok(legend
        .label_font((FONT, 17))
        .background_style(WHITE.mix(0.8))
        .draw()?)
}
