//! Rules such as `p99<45ms`, which bound any number in the JSON report.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use crate::report::{Figures, Report};

/// Longer signs come first, so that `<=` is not read as `<`.
const COMPARISONS: [(&str, Comparison); 6] = [
    ("<=", f64::le),
    (">=", f64::ge),
    ("==", f64::eq),
    ("<", f64::lt),
    (">", f64::gt),
    ("=", f64::eq),
];
const MILLISECONDS_IN: [(&str, f64); 4] = [("ms", 1.0), ("us", 1e-3), ("µs", 1e-3), ("s", 1e3)];

type Comparison = fn(&f64, &f64) -> bool;

#[derive(Clone, Debug)]
pub struct Threshold {
    text: String,
    population: Option<String>,
    figure: Figure,
    holds: Comparison,
    bound: f64,
}

#[derive(Clone, Debug)]
enum Figure {
    /// By its JSON pointer.
    Key(String),
    /// Any percentile, as a share, of the distribution at that pointer.
    Percentile(String, f64),
}

impl Threshold {
    /// The figure, if it was measured.
    pub fn value(&self, report: &Report) -> Option<f64> {
        let of = |report: &Report| match &self.figure {
            Figure::Key(pointer) => report.figures().to_json().pointer(pointer)?.as_f64(),
            Figure::Percentile(pointer, share) => report.quantile(pointer, *share),
        };
        match &self.population {
            Some(name) => {
                of(&report.of_populations().find(|it| it.label.eq_ignore_ascii_case(name))?)
            }
            None => of(report),
        }
    }

    pub fn allows(&self, value: Option<f64>) -> bool {
        value.is_some_and(|value| (self.holds)(&value, &self.bound))
    }

    pub fn population(&self) -> Option<&str> {
        self.population.as_deref()
    }

    /// Its bound, if it is on command latency.
    pub fn latency_ms(&self) -> Option<f64> {
        matches!(&self.figure, Figure::Percentile(pointer, _) if pointer == "/latency_ms")
            .then_some(self.bound)
    }
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text: String = text.split_whitespace().collect();
        let ((name, bound), holds) = COMPARISONS
            .iter()
            .find_map(|&(sign, holds)| Some((text.split_once(sign)?, holds)))
            .ok_or("expected a figure, a comparison and a bound, in quotes: 'p99<45ms'")?;
        let name = name.to_lowercase();
        let (population, name) =
            match name.strip_prefix("populations.").and_then(|it| it.split_once('.')) {
                Some((population, name)) => (Some(population.to_owned()), name),
                None => (None, &name[..]),
            };
        let figure = find_percentile(name).map_or_else(|| find_key(name).map(Figure::Key), Ok)?;
        let (Figure::Key(pointer) | Figure::Percentile(pointer, _)) = &figure;
        let bound = parse_bound(bound, pointer.contains("_ms"))?;
        Ok(Self { text, population, figure, holds, bound })
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// As in `p95`, `p99.99` or `join_ms.p999`. Digits after the second are decimals.
fn find_percentile(name: &str) -> Option<Figure> {
    let (group, digits) =
        name.rsplit_once(".p").or(name.strip_prefix('p').map(|it| ("latency_ms", it)))?;
    let percent: f64 = match digits.split_at_checked(2) {
        _ if !digits.bytes().all(|it| it.is_ascii_digit() || it == b'.') => return None,
        Some(("99", decimals)) if !decimals.contains('.') => {
            format!("99.{decimals}").parse().ok()?
        }
        _ => digits.parse().ok().filter(|&it| it <= 100.0)?,
    };
    let pointer = format!("/{}", group.replace('.', "/"));
    Figures::default().to_json().pointer(&pointer)?.get("p50")?;
    // Rounding makes 99.9 exactly the 0.999 that the report's own figure is taken at.
    Some(Figure::Percentile(pointer, (percent * 1e7).round() / 1e9))
}

fn find_key(name: &str) -> Result<String, String> {
    let figures = Figures::default().to_json();
    let path = name.replace('.', "/");
    let is_figure = |value: &Value| value.is_number() || value.is_null();
    [format!("/{path}"), format!("/latency_ms/{path}"), format!("/clients/{path}")]
        .into_iter()
        .find(|pointer| figures.pointer(pointer).is_some_and(is_figure))
        .ok_or_else(|| {
            let group = name.split('.').next().and_then(|group| figures.get(group));
            let keys = group.unwrap_or(&figures).as_object().into_iter().flat_map(|map| map.keys());
            let keys = keys.map(String::as_str).collect::<Vec<_>>().join(", ");
            format!(
                "'{name}' is no figure. Use a percentile such as p95 or p99.9, max, or a path in the JSON \
                 report, such as join_ms.p99. Keys there: {keys}"
            )
        })
}

fn parse_bound(text: &str, is_time: bool) -> Result<f64, String> {
    let (units, expected): (&[_], _) = if is_time {
        (&MILLISECONDS_IN, "a time such as 45ms")
    } else {
        (&[("%", 0.01)], "a number or a percentage")
    };
    let (number, scale) = units
        .iter()
        .find_map(|&(unit, scale)| Some((text.strip_suffix(unit)?, scale)))
        .unwrap_or((text, 1.0));
    let bound = number.parse::<f64>().ok().map(|number| number * scale);
    // Rounding makes 95% exactly the 0.95 that a report would hold.
    let bound = bound.map(|bound| (bound * 1e9).round() / 1e9).filter(|bound| bound.is_finite());
    bound.ok_or(format!("'{text}' is not {expected}"))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn rules_bound_the_figure_that_they_name() {
        let mut report = Report::default();
        for (ms, count) in [(10, 940), (30, 20), (45, 35), (900, 5)] {
            report.raw.total.latency.record_many(Duration::from_millis(ms), count);
        }
        (report.raw.total.counters.snapshots, report.raw.client_counts.playing_us) =
            (95, 1_000_000);
        report.settings.updaterate = 100.0;
        for (rule, passes) in [
            ("p99<45ms", false),
            ("p99<=45.1ms", true),
            ("p95<31ms", true),
            ("p95<29ms", false),
            ("p99.4<46ms", true),
            ("p996<46ms", false),
            ("max<1s", true),
            ("populations.nobody.p99<1s", false),
            ("P99 < 46", true),
            ("p99<44999us", false),
            ("p99.9<1s", true),
            ("latency_ms.p999>0.91s", false),
            ("snapshots.delivered>=95%", true),
            ("snapshots.delivered>0.95", false),
            ("lost==0", true),
            ("join_ms.p99<1s", false), // What was not measured does not pass.
        ] {
            let threshold: Threshold = rule.parse().unwrap();
            assert_eq!(threshold.allows(threshold.value(&report)), passes, "{rule}");
        }
    }

    #[test]
    fn mistakes_are_explained() {
        for (rule, hint) in [
            ("p99", "in quotes"),
            ("p101<1ms", "'p101' is no figure"),
            ("snapshots.p95<1", "is no figure"),
            ("snapshots.rate>1", "per_client_hz"),
            ("p99<5%", "a time"),
            ("lost<1ms", "a number"),
            ("p99<NaN", "a time"),
        ] {
            let error = rule.parse::<Threshold>().unwrap_err();
            assert!(error.contains(hint), "{rule}: {error}");
        }
    }
}
