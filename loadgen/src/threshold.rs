//! Rules such as `p99<45ms`, which bound any number in the JSON report.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use crate::report::figures::Figures;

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
    /// Where the figure is, as a JSON pointer.
    pointer: String,
    holds: Comparison,
    bound: f64,
}

impl Threshold {
    /// The figure, if it was measured, and whether it is within the bound.
    pub fn check(&self, figures: &Figures) -> (Option<f64>, bool) {
        let value = figures.to_json().pointer(&self.pointer).and_then(Value::as_f64);
        (value, value.is_some_and(|value| (self.holds)(&value, &self.bound)))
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
        let pointer = find_figure(&name.to_lowercase().replace("p99.9", "p999"))?;
        let bound = parse_bound(bound, pointer.contains("_ms"))?;
        Ok(Self { text, pointer, holds, bound })
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn find_figure(name: &str) -> Result<String, String> {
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
                "'{name}' is no figure. Use p50, p90, p99, p999, max, or a path in the JSON \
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
    use super::*;

    #[test]
    fn rules_bound_the_figure_that_they_name() {
        let mut figures = Figures::default();
        figures.latency_ms.p99 = Some(45.0);
        figures.latency_ms.p999 = Some(900.0);
        figures.snapshots.delivered = Some(0.95);
        for (rule, passes) in [
            ("p99<45ms", false),
            ("p99<=45ms", true),
            ("P99 < 46", true),
            ("p99<44999us", false),
            ("p99.9<1s", true),
            ("latency_ms.p999>0.9s", false),
            ("snapshots.delivered>=95%", true),
            ("snapshots.delivered>0.95", false),
            ("lost==0", true),
            ("join_ms.p99<1s", false), // What was not measured does not pass.
        ] {
            assert_eq!(rule.parse::<Threshold>().unwrap().check(&figures).1, passes, "{rule}");
        }
    }

    #[test]
    fn mistakes_are_explained() {
        for (rule, hint) in [
            ("p99", "in quotes"),
            ("p98<1ms", "'p98' is no figure"),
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
