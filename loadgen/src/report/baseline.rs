//! Judging a report against an earlier one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};

use super::figures::rounded;
use super::key_figures::{CAPACITY, KeyFigure, LATENCY_P99, SERVER_CPU, key_figures};
use super::model::Limit;
use super::results::{Group, GroupKind, Values};
use super::verdict::{Status, Verdict};

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub verdict: Verdict,
    pub differences: Vec<Difference>,
    /// By key: the baseline's value, and the new one.
    pub settings_that_differ: BTreeMap<String, [Value; 2]>,
}

/// Between two medians. `change` and `noise` are shares of the baseline's.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    pub key: String,
    pub baseline: f64,
    pub new: f64,
    pub change: Option<f64>,
    /// Two standard errors of the difference. It takes three repeats on one side or the other.
    pub noise: Option<f64>,
    pub within_noise: Option<bool>,
    #[serde(skip)]
    pub cells: [String; 3],
}

impl Comparison {
    pub fn new(baseline: &Group, new: &Group, max_regression: Option<f64>) -> Result<Self> {
        let (before, after, judged) = match (&baseline.kind, &new.kind) {
            (GroupKind::Search(before), GroupKind::Search(after)) => (
                vec![json!({"capacity": before})],
                vec![json!({"capacity": after})],
                &[CAPACITY][..],
            ),
            _ if baseline.is_one_load() && new.is_one_load() => {
                (baseline.figures(), new.figures(), &[LATENCY_P99, SERVER_CPU][..])
            }
            _ => bail!(
                "{} and {} are not both runs, nor both capacity searches",
                baseline.label,
                new.label
            ),
        };
        let (mut verdict, mut differences) = (Verdict::default(), Vec::new());
        if let (GroupKind::Search(before), GroupKind::Search(after)) = (&baseline.kind, &new.kind) {
            let is_lower_bound = matches!(after.limited_by, Limit::Generator | Limit::Search);
            if before.clients == 0 {
                verdict.add_reason(Status::Void, "The baseline held no clients".into());
            } else if after.clients < before.clients && is_lower_bound {
                let reason =
                    format!("{} ended before the server gave out, so it may hold more", new.label);
                verdict.add_reason(Status::Void, reason);
            }
        } else {
            verdict.inherit(&new.label, new.verdict());
            if baseline.status() >= Status::Void {
                verdict.add_reason(
                    Status::Void,
                    format!("The baseline, {}, is void or measured nothing", baseline.label),
                );
            }
        }
        for figure in key_figures(new) {
            let sides = [&before, &after].map(|runs| Values::at(runs, &figure.pointer));
            let limit = max_regression.filter(|_| judged.contains(&&*figure.pointer));
            match (&sides, limit) {
                ([Some(before), Some(after)], _) => {
                    let difference = differences.push_mut(Difference::new(&figure, before, after));
                    limit
                        .into_iter()
                        .for_each(|limit| difference.judge(&figure, limit, &mut verdict));
                }
                ([Some(_), None], Some(_)) => {
                    let reason = format!(
                        "{} cannot be judged: the baseline has it, and {} does not",
                        figure.label, new.label
                    );
                    verdict.add_reason(Status::Void, reason + ". Run with --metrics");
                }
                (_, Some(_)) => verdict
                    .notes
                    .push(format!("{} is not judged: the baseline lacks it.", figure.label)),
                _ => {}
            }
        }
        let [before, after] = [baseline, new].map(circumstances);
        let keys = BTreeSet::from_iter(before.keys().chain(after.keys()));
        let pairs = keys.into_iter().map(|key| {
            (key.clone(), [&before, &after].map(|it| it.get(key).cloned().unwrap_or_default()))
        });
        let settings_that_differ = pairs.filter(|(_, [before, after])| before != after).collect();
        Ok(Self { verdict, differences, settings_that_differ })
    }
}

impl Difference {
    fn new(figure: &KeyFigure, before: &Values, after: &Values) -> Self {
        let (baseline, new) = (before.median(), after.median());
        let share = |amount: f64| {
            if amount == 0.0 { Some(0.0) } else { rounded(amount / baseline) }
        };
        // A side without enough repeats is taken to scatter as one run of the other does.
        let error = match (before.error(), after.error()) {
            (Some(a), Some(b)) => Some(a.hypot(b)),
            (Some(a), None) => Some(a * (1.0 + before.count() / after.count()).sqrt()),
            (None, Some(b)) => Some(b * (1.0 + after.count() / before.count()).sqrt()),
            (None, None) => None,
        };
        Self {
            key: figure.pointer[1..].replace('/', "."),
            baseline,
            new,
            change: share(new - baseline),
            noise: error.and_then(|it| share(2.0 * it)),
            within_noise: error.map(|it| (new - baseline).abs() <= 2.0 * it),
            cells: [figure.label.clone(), figure.show(baseline), figure.show(new)],
        }
    }

    fn judge(&self, figure: &KeyFigure, limit: f64, verdict: &mut Verdict) {
        let worse = self.change.unwrap_or(f64::INFINITY)
            * if figure.pointer == CAPACITY { -1.0 } else { 1.0 };
        if worse < limit || worse == 0.0 {
            return;
        }
        let ([label, from, to], [worse, limit]) =
            (&self.cells, [worse, limit].map(|it| it * 100.0));
        let doubt = match self.within_noise {
            Some(true) => ". That is within the noise, so repeat more often or measure for longer",
            _ => "",
        };
        let reason = format!(
            "{label} is {worse:.1}% worse, from {from} to {to}, and the limit is {limit:.1}%{doubt}"
        );
        verdict.add_reason(Status::Failed, reason);
    }
}

/// All that is known of how a group was measured, by key.
fn circumstances(group: &Group) -> BTreeMap<String, Value> {
    fn add(prefix: &str, value: Value, all: &mut BTreeMap<String, Value>) {
        match value {
            Value::Object(inner) => {
                inner.into_iter().for_each(|(key, it)| add(&format!("{prefix}{key}."), it, all))
            }
            other => _ = all.insert(prefix.trim_end_matches('.').to_owned(), other),
        }
    }
    let run = group.typical_run();
    let populations =
        BTreeMap::from_iter(run.populations.iter().map(|it| (&it.name, &it.settings)));
    let metrics = run.metrics.as_ref();
    let mut all = BTreeMap::new();
    let known = json!({
        "settings": run.settings,
        "populations": populations,
        "seconds": (run.window.length().as_secs_f64() * 10.0).round() / 10.0,
        "server": {
            "map": run.server.map,
            "tick_interval_ms": run.server.tick_ms,
            "version": metrics.map(|it| &it.version),
            "backend": metrics.map(|it| &it.backend),
            "shards": metrics.map(|it| it.shards),
        },
        "thresholds": (!group.is_one_load()).then(|| Vec::from_iter(run.verdict.thresholds.iter().map(|it| &it.rule))),
        "generators": run.hosts.len(),
        "host": run.hosts.first(),
    });
    add("", known, &mut all);
    // A search chooses its own clients, and the round trip is a measurement.
    all.retain(|key, _| {
        key != "host.round_trip_ms" && (group.is_one_load() || !key.ends_with(".clients"))
    });
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::ServerMeasurements;
    use crate::report::results::tests::repeats;

    fn with_cpu(mut group: Group, cpu_us: f64) -> Group {
        let mut metrics = ServerMeasurements { shards: 1, ..ServerMeasurements::default() };
        (metrics.total.cpu_us, metrics.total.client_ticks) = (cpu_us, 1.0);
        group.runs.iter_mut().for_each(|run| run.metrics = Some(metrics.clone()));
        group
    }

    #[test]
    fn a_difference_is_within_the_noise_only_if_the_repeats_scatter_as_much() {
        for (before, after, change, within_noise) in [
            (&[100, 101, 99, 100, 500][..], &[110, 111, 109, 110, 112][..], 0.1, Some(false)),
            (&[100, 120, 80, 90, 110], &[110, 130, 90, 100, 120], 0.1, Some(true)),
            (&[100, 120, 80, 90, 110], &[125], 0.25, Some(true)),
            (&[100], &[50], -0.5, None),
        ] {
            let comparison = Comparison::new(&repeats(before), &repeats(after), None).unwrap();
            let p99 = comparison.differences.iter().find(|it| it.key == "latency_ms.p99").unwrap();
            assert!(
                (p99.change.unwrap() - change).abs() < 0.002 && p99.within_noise == within_noise,
                "{p99:?}"
            );
        }
    }

    #[test]
    fn latency_or_cpu_that_is_worse_by_the_limit_fails() {
        let baseline = with_cpu(repeats(&[100]), 5.0);
        for (new, status) in [
            (with_cpu(repeats(&[109]), 5.4), Status::Passed),
            (with_cpu(repeats(&[50]), 2.0), Status::Passed),
            (with_cpu(repeats(&[111]), 5.0), Status::Failed),
            (with_cpu(repeats(&[100]), 5.5), Status::Failed),
            (with_cpu(repeats(&[0]), 5.0), Status::Void),
            (repeats(&[100]), Status::Void),
        ] {
            assert_eq!(Comparison::new(&baseline, &new, Some(0.1)).unwrap().verdict.status, status);
        }
    }

    #[test]
    fn a_search_is_worse_only_if_the_server_gave_out() {
        let search = |clients, limited_by| {
            Group::of_search(repeats(&[1]).runs, crate::report::Capacity { clients, limited_by })
        };
        for (before, after, limit, status) in [
            (3000, 2900, Limit::Server, Status::Passed),
            (3000, 2000, Limit::Server, Status::Failed),
            (3000, 2000, Limit::Generator, Status::Void),
            (3000, 4000, Limit::Search, Status::Passed),
            (0, 0, Limit::Server, Status::Void),
        ] {
            let comparison =
                Comparison::new(&search(before, Limit::Server), &search(after, limit), Some(0.1));
            assert_eq!(comparison.unwrap().verdict.status, status, "{before} to {after}");
        }
    }

    #[test]
    fn the_settings_that_differ_are_named() {
        let mut new = repeats(&[100]);
        (new.runs[0].settings.distant, new.runs[0].server.map) = (true, "plains".into());
        let differing = Comparison::new(&repeats(&[100]), &new, None).unwrap().settings_that_differ;
        assert_eq!(
            json!(differing),
            json!({"server.map": ["", "plains"], "settings.distant": [false, true]})
        );
    }
}
