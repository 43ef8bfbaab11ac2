//! Line plots as SVG: panels side by side that share one legend.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::contestants::Entrant;
use crate::harness::comparison::{Comparison, Row};

const FONT: &str = "sans-serif";
const PANEL_WIDTH: u32 = 620;
const LEGEND_WIDTH: u32 = 210;
const HEIGHT: u32 = 440;

/// In the order of [`Entrant::ALL`], so that a contestant has one colour in every plot.
const COLOURS: [u32; Entrant::ALL.len()] = [
    0xD62728, 0x1F77B4, 0x2CA02C, 0x8C564B, 0x9467BD, 0xBCBD22, 0xFF9F1C, 0x17BECF, 0xE377C2,
    0x8A8A8A,
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub struct Figure {
    pub file_stem: &'static str,
    pub panels: Vec<Panel>,
}

/// Both axes are logarithmic.
pub struct Panel {
    pub title: &'static str,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub title: &'static str,
    pub label: fn(f64) -> String,
}

pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

impl Series {
    /// A line for each contestant, through a sweep of comparisons at the given x values.
    pub fn across(sweep: &[(f64, Comparison)], y: impl Fn(&Row) -> f64) -> Vec<Self> {
        let line = |entrant: &Entrant| {
            let point = |(x, comparison): &(f64, Comparison)| {
                Some((*x, y(comparison.row(entrant.name())?)))
            };
            Self {
                name: entrant.name().into(),
                points: sweep.iter().filter_map(point).collect(),
            }
        };
        Entrant::ALL
            .iter()
            .map(line)
            .filter(|series| !series.points.is_empty())
            .collect()
    }

    /// Black for what is no contestant, which is the floor.
    fn style(&self) -> ShapeStyle {
        let index = Entrant::ALL
            .iter()
            .position(|entrant| entrant.name() == self.name);
        let [_, red, green, blue] = index.map_or(0, |index| COLOURS[index]).to_be_bytes();
        let width = if self.name == Entrant::Handoff.name() {
            4
        } else {
            2
        };
        RGBColor(red, green, blue).stroke_width(width)
    }
}

impl Figure {
    /// Nothing, if there would be no line to draw.
    pub fn new(file_stem: &'static str, panels: Vec<Panel>) -> Option<Self> {
        panels
            .iter()
            .all(|panel| !panel.series.is_empty())
            .then_some(Self { file_stem, panels })
    }

    pub fn draw(&self, path: &Path) -> Result<()> {
        let panels_width = PANEL_WIDTH * self.panels.len() as u32;
        let canvas =
            SVGBackend::new(path, (panels_width + LEGEND_WIDTH, HEIGHT)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let (panels, legend) = canvas.split_horizontally(panels_width);
        for (panel, area) in self
            .panels
            .iter()
            .zip(panels.split_evenly((1, self.panels.len())))
        {
            panel.draw(&area)?;
        }
        for (series, y) in self.panels[0].series.iter().zip((60..).step_by(26)) {
            legend.draw(&PathElement::new([(0, y), (28, y)], series.style()))?;
            legend.draw(&Text::new(series.name.as_str(), (36, y - 6), (FONT, 18)))?;
        }
        Ok(canvas.present()?)
    }
}

impl Panel {
    fn draw(&self, area: &Area<'_>) -> Result<()> {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let x_range = padded(points().map(|point| point.0), 1.2);
        let y_range = padded(points().map(|point| point.1), 2.0);
        let mut chart = ChartBuilder::on(area)
            .caption(self.title, (FONT, 22))
            .margin(14)
            .margin_right(24)
            .x_label_area_size(48)
            .y_label_area_size(84)
            .build_cartesian_2d(x_range.log_scale(), y_range.log_scale())?;
        chart
            .configure_mesh()
            .x_desc(self.x.title)
            .y_desc(self.y.title)
            .x_label_formatter(&|x| (self.x.label)(*x))
            .y_label_formatter(&|y| (self.y.label)(*y))
            .label_style((FONT, 17))
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.12))
            .draw()?;
        // In reverse, so that the first series lies on top.
        for series in self.series.iter().rev() {
            let line = LineSeries::new(series.points.iter().copied(), series.style().filled());
            chart.draw_series(line.point_size(3))?;
        }
        Ok(())
    }
}

fn padded(values: impl Iterator<Item = f64> + Clone, factor: f64) -> Range<f64> {
    values.clone().fold(f64::MAX, f64::min) / factor..values.fold(0.0, f64::max) * factor
}
