//! Line charts as SVG: panels one above the other, on one horizontal axis.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use crate::display::printable;

const WIDTH: i32 = 880;
const MARGIN_LEFT: i32 = 64;
const MARGIN_RIGHT: i32 = 36;
const TITLE_HEIGHT: i32 = 38;
const AXIS_HEIGHT: i32 = 46;
const ROW_HEIGHT: i32 = 22;
/// A little more than most letters take in the labels' font.
const LETTER_WIDTH: i32 = 7;
const FONT: &str = "sans-serif";
const LABEL_SIZE: i32 = 16;
const INK: RGBColor = RGBColor(0x1f, 0x29, 0x33);
const FAINT_INK: RGBColor = RGBColor(0x7b, 0x87, 0x94);
const GRID: RGBColor = RGBColor(0xe4, 0xe7, 0xeb);
/// From Okabe and Ito's palette, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

pub struct Chart<'a> {
    pub title: String,
    pub axis: Axis<'a>,
    pub panels: Vec<Panel>,
    /// That of each panel's plotted part.
    pub height: i32,
    pub marks: Vec<Mark>,
}

pub struct Axis<'a> {
    pub title: &'a str,
    pub ticks: usize,
    pub label: &'a dyn Fn(&f64) -> String,
}

pub struct Panel {
    pub title: &'static str,
    pub series: Vec<Series>,
}

pub struct Series {
    /// If it is empty, the legend leaves the series out.
    pub label: String,
    pub colour: usize,
    pub style: Style,
    /// A line is broken where the second coordinate is `None`.
    pub points: Vec<(f64, Option<f64>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    /// Beside a line of the same colour that matters more.
    Thin,
    Dashed,
    Dots,
    Crosses,
}

/// A vertical line through all panels, with its label above them.
pub struct Mark {
    pub at: f64,
    pub label: String,
    /// Dashed marks have a row of labels to themselves.
    pub is_dashed: bool,
}

pub fn plain(value: &f64) -> String {
    ((value * 1e3).round() / 1e3).to_string()
}

impl Chart<'_> {
    pub fn svg(&self) -> Result<String> {
        let points = self.panels.iter().flat_map(|it| &it.series).flat_map(|it| &it.points);
        let right = points.map(|point| point.0).fold(1.0, f64::max);
        let mark_rows = [false, true].map(|row| {
            Vec::from_iter(self.marks.iter().filter(|it| it.is_dashed == row && it.at < right))
        });
        let mark_rows = Vec::from_iter(mark_rows.iter().filter(|row| !row.is_empty()));
        let heights =
            Vec::from_iter(self.panels.iter().map(|panel| panel.legend_height() + self.height));
        let top = TITLE_HEIGHT + ROW_HEIGHT * mark_rows.len() as i32;
        let bottom = top + heights.iter().sum::<i32>();

        let mut svg = String::new();
        {
            let area =
                SVGBackend::with_string(&mut svg, (WIDTH as u32, (bottom + AXIS_HEIGHT) as u32))
                    .into_drawing_area();
            area.fill(&WHITE)?;
            area.draw(&Text::new(
                printable(&self.title),
                (MARGIN_LEFT, 8),
                (FONT, 21, &INK).into_text_style(&area),
            ))?;
            let mut y = top;
            for (panel, height) in self.panels.iter().zip(heights) {
                panel.draw_legend(&area, y)?;
                let axis = (y + height == bottom).then_some(&self.axis);
                let size = (WIDTH, self.height + if axis.is_some() { AXIS_HEIGHT } else { 0 });
                let part = area.clone().shrink((0, y + panel.legend_height()), size);
                panel.draw(&part, right, self, axis)?;
                y += height;
            }
            for (row, marks) in mark_rows.into_iter().enumerate() {
                draw_mark_labels(&area, marks, right, TITLE_HEIGHT + ROW_HEIGHT * row as i32)?;
            }
            area.present()?;
        }
        Ok(svg)
    }
}

/// Each is cut short where the next begins.
fn draw_mark_labels(area: &Area<'_>, marks: &[&Mark], right: f64, y: i32) -> Result<()> {
    let x_of = |mark: &Mark| {
        MARGIN_LEFT + (mark.at / right * f64::from(WIDTH - MARGIN_LEFT - MARGIN_RIGHT)) as i32
    };
    for (index, mark) in marks.iter().enumerate() {
        let (x, end) = (x_of(mark), marks.get(index + 1).map_or(WIDTH, |it| x_of(it)));
        let label: String = printable(&mark.label)
            .chars()
            .take(((end - x - 4) / LETTER_WIDTH).max(0) as usize)
            .collect();
        area.draw(&PathElement::new([(x, y), (x, y + ROW_HEIGHT - 4)], mark.colour()))?;
        area.draw(&Text::new(
            label,
            (x + 4, y + 3),
            (FONT, LABEL_SIZE, &mark.colour()).into_text_style(area),
        ))?;
    }
    Ok(())
}

impl Mark {
    fn colour(&self) -> RGBColor {
        if self.is_dashed { COLOURS[3] } else { FAINT_INK }
    }
}

impl Series {
    fn pen(&self) -> ShapeStyle {
        let opacity = if (self.colour / COLOURS.len()).is_multiple_of(2) { 1.0 } else { 0.4 };
        let colour = COLOURS[self.colour % COLOURS.len()].mix(opacity);
        match self.style {
            Style::Thin | Style::Dashed => colour.stroke_width(1),
            Style::Line | Style::Crosses => colour.stroke_width(2),
            Style::Dots => colour.filled(),
        }
    }

    /// At `points` of the picture.
    fn draw(&self, area: &Area<'_>, points: &[(i32, i32)]) -> Result<()> {
        let (pen, all) = (self.pen(), points.iter().copied());
        match self.style {
            Style::Line | Style::Thin => area.draw(&PathElement::new(points, pen))?,
            Style::Dashed => area.draw(&DashedPathElement::new(all, 6, 4, pen))?,
            Style::Dots => points.iter().try_for_each(|&at| area.draw(&Circle::new(at, 4, pen)))?,
            Style::Crosses => {
                points.iter().try_for_each(|&at| area.draw(&Cross::new(at, 5, pen)))?
            }
        }
        Ok(())
    }
}

impl Panel {
    /// Where each labelled series is in the legend, which follows the title: how far right, and in which row.
    fn legend(&self) -> impl Iterator<Item = (&Series, i32, i32)> {
        let width = |text: &str| text.chars().count().min(200) as i32 * LETTER_WIDTH;
        let labelled = self.series.iter().filter(|it| !it.label.is_empty());
        labelled.scan((MARGIN_LEFT + width(self.title) + 32, 0), move |(x, row), series| {
            let needed = width(&series.label) + 52;
            if *x + needed > WIDTH {
                (*x, *row) = (MARGIN_LEFT, *row + 1);
            }
            Some((series, std::mem::replace(x, *x + needed), *row))
        })
    }

    fn legend_height(&self) -> i32 {
        ROW_HEIGHT * (1 + self.legend().last().map_or(0, |(.., row)| row)) + 8
    }

    fn draw_legend(&self, area: &Area<'_>, top: i32) -> Result<()> {
        let bold = (FONT, LABEL_SIZE, FontStyle::Bold, &INK).into_text_style(area);
        area.draw(&Text::new(self.title, (MARGIN_LEFT, top + 12), bold))?;
        for (series, x, row) in self.legend() {
            let y = top + 18 + row * ROW_HEIGHT;
            let is_point = matches!(series.style, Style::Dots | Style::Crosses);
            series.draw(
                area,
                &if is_point { vec![(x + 14, y)] } else { vec![(x, y), (x + 20, y)] },
            )?;
            let font = (FONT, LABEL_SIZE, &INK).into_text_style(area);
            area.draw(&Text::new(printable(&series.label), (x + 25, y - 6), font))?;
        }
        Ok(())
    }

    /// Only the lowest panel has the `axis` written under it.
    fn draw(
        &self,
        area: &Area<'_>,
        right: f64,
        whole: &Chart<'_>,
        axis: Option<&Axis<'_>>,
    ) -> Result<()> {
        let heights = self.series.iter().flat_map(|it| &it.points).filter_map(|point| point.1);
        let top = heights.filter(|it| it.is_finite()).fold(1.0, f64::max).min(1e12) * 1.1;
        let mut chart = ChartBuilder::on(area)
            .margin_top(4)
            .margin_right(MARGIN_RIGHT)
            .x_label_area_size(if axis.is_some() { AXIS_HEIGHT } else { 0 })
            .y_label_area_size(MARGIN_LEFT)
            .build_cartesian_2d(0.0..right, 0.0..top)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID)
            .label_style((FONT, LABEL_SIZE, &INK))
            .x_desc(whole.axis.title)
            .x_labels(whole.axis.ticks)
            .x_label_formatter(whole.axis.label)
            .y_labels((whole.height / 36) as usize + 1)
            .y_label_formatter(&plain)
            .draw()?;
        let (base_x, base_y) = area.get_base_pixel();
        let pixel = |x: f64, y: f64| {
            let (x, y) = chart.backend_coord(&(x, y.clamp(0.0, top)));
            (x - base_x, y - base_y)
        };
        for mark in whole.marks.iter().filter(|it| it.at > 0.0 && it.at < right) {
            let (ends, gap) =
                ([pixel(mark.at, 0.0), pixel(mark.at, top)], if mark.is_dashed { 4 } else { 0 });
            area.draw(&DashedPathElement::new(
                ends,
                if gap > 0 { 4 } else { whole.height },
                gap,
                mark.colour(),
            ))?;
        }
        for series in &self.series {
            for piece in series.points.split(|point| point.1.is_none()).filter(|it| !it.is_empty())
            {
                series.draw(
                    area,
                    &Vec::from_iter(piece.iter().filter_map(|&(x, y)| Some(pixel(x, y?)))),
                )?;
            }
        }
        Ok(())
    }
}
