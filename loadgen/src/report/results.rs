//! What one command shows and saves.

use std::collections::BTreeSet;

use serde_json::Value;

use super::baseline::Comparison;
use super::figures::rounded;
use super::model::{Capacity, Report};
use super::verdict::{Status, Verdict};
use crate::threshold::Threshold;

#[derive(Clone, Debug)]
pub struct Results {
    /// At least one. With a comparison, the baseline and then what is judged.
    pub groups: Vec<Group>,
    pub comparison: Option<Comparison>,
}

/// Runs that belong together.
#[derive(Clone, Debug)]
pub struct Group {
    pub label: String,
    /// At least one.
    pub runs: Vec<Report>,
    pub kind: GroupKind,
}

#[derive(Clone, Debug)]
pub enum GroupKind {
    /// One, or several that stand side by side.
    Runs,
    Search(Capacity),
    /// With the verdict on their medians.
    Repeats(Verdict),
}

/// How results are best shown.
pub(super) enum Layout<'a> {
    One(&'a Report),
    SideBySide,
    Searches,
    Medians,
    Comparison(&'a Comparison),
}

impl From<Group> for Results {
    fn from(group: Group) -> Self {
        Self { groups: vec![group], comparison: None }
    }
}

impl Results {
    pub(super) fn runs(&self) -> impl Iterator<Item = &Report> + Clone {
        self.groups.iter().flat_map(|group| &group.runs)
    }

    pub(super) fn are_searches(&self) -> bool {
        self.groups.iter().all(|group| matches!(group.kind, GroupKind::Search(_)))
    }

    pub(super) fn layout(&self) -> Layout<'_> {
        match (&self.comparison, &self.groups[..]) {
            (Some(comparison), _) => Layout::Comparison(comparison),
            _ if self.are_searches() => Layout::Searches,
            (_, [Group { runs, kind: GroupKind::Runs, .. }]) if runs.len() == 1 => {
                Layout::One(&runs[0])
            }
            (_, groups)
                if groups.iter().all(Group::is_one_load)
                    && groups.iter().any(Group::is_repeated) =>
            {
                Layout::Medians
            }
            _ => Layout::SideBySide,
        }
    }

    /// What to call `run` of `group` among all the runs.
    pub(super) fn label(&self, group: &Group, run: &Report) -> String {
        match (self.groups.len(), group.runs.len()) {
            (1, _) | (_, 1) => run.label.clone(),
            _ => format!("{}, {}", group.label, run.label),
        }
    }
}

impl Group {
    pub fn of(run: Report) -> Self {
        Self { label: run.label.clone(), runs: vec![run], kind: GroupKind::Runs }
    }

    pub fn of_search(runs: Vec<Report>, capacity: Capacity) -> Self {
        Self { label: String::new(), runs, kind: GroupKind::Search(capacity) }
    }

    /// A few void runs say nothing about the server, so they are left out. Any other fault counts.
    pub fn of_repeats(runs: Vec<Report>) -> Self {
        let mut group =
            Self { label: String::new(), runs, kind: GroupKind::Repeats(Verdict::default()) };
        group.label_runs();
        let (mut verdict, few_are_void) =
            (Verdict::default(), 2 * group.sound_runs().len() > group.runs.len());
        for run in &group.runs {
            if run.verdict.status == Status::Void && few_are_void {
                verdict.fail_for_each(
                    &run.raw.client_counts.losses,
                    &format!("of {} were lost", run.label),
                );
                verdict.notes.push(format!(
                    "Left out as void, {}: {}.",
                    run.label,
                    run.verdict.reasons.join(". ")
                ));
            } else {
                verdict.inherit(&run.label, &run.verdict);
            }
        }
        let typical = group.typical_run();
        verdict.notes.extend(
            typical.verdict.notes.iter().map(|note| format!("In {}: {note}", typical.label)),
        );
        Self { kind: GroupKind::Repeats(verdict), ..group }
    }

    pub(super) fn label_runs(&mut self) {
        let is_alone = self.runs.len() == 1;
        for (run, number) in self.runs.iter_mut().zip(1..) {
            run.label = match self.kind {
                GroupKind::Runs if is_alone => self.label.clone(),
                GroupKind::Repeats(_) => format!("run {number}"),
                _ => format!("{} clients", run.settings.clients),
            };
        }
    }

    pub(super) fn is_repeated(&self) -> bool {
        matches!(self.kind, GroupKind::Repeats(_))
    }

    pub(super) fn is_one_load(&self) -> bool {
        self.is_repeated() || matches!(self.kind, GroupKind::Runs) && self.runs.len() == 1
    }

    fn sound_runs(&self) -> Vec<&Report> {
        self.runs.iter().filter(|run| run.verdict.status < Status::Void).collect()
    }

    /// The runs that medians are taken over.
    pub(super) fn counted_runs(&self) -> Vec<&Report> {
        Some(self.sound_runs()).filter(|it| !it.is_empty()).unwrap_or(self.runs.iter().collect())
    }

    /// The one in the middle by p99 latency.
    pub(super) fn typical_run(&self) -> &Report {
        let mut runs = self.counted_runs();
        runs.sort_by_key(|run| run.raw.total.latency.nanoseconds().value_at_quantile(0.99));
        runs[runs.len() / 2]
    }

    /// That of one load.
    pub(super) fn verdict(&self) -> &Verdict {
        if let GroupKind::Repeats(verdict) = &self.kind { verdict } else { &self.runs[0].verdict }
    }

    pub fn status(&self) -> Status {
        let worst = self.runs.iter().map(|run| run.verdict.status).max();
        worst.filter(|_| !self.is_repeated()).unwrap_or(self.verdict().status)
    }

    /// Repeats are judged by their medians, and other runs each by itself.
    pub fn apply(&mut self, thresholds: &[Threshold]) {
        for threshold in thresholds {
            let values = self.counted_runs().into_iter().map(|run| threshold.value(run));
            let median = values.collect::<Option<_>>().and_then(Values::new).map(|it| it.median());
            match &mut self.kind {
                GroupKind::Repeats(verdict) => verdict.apply(threshold, median),
                _ => {
                    self.runs.iter_mut().for_each(|run| run.apply(std::slice::from_ref(threshold)))
                }
            }
        }
    }

    /// The figures of each counted run.
    pub(super) fn figures(&self) -> Vec<Value> {
        self.counted_runs().iter().map(|run| run.figures().to_json()).collect()
    }
}

/// One figure in each of several runs, in order of size. There is at least one.
pub(super) struct Values(Vec<f64>);

impl Values {
    pub fn new(mut values: Vec<f64>) -> Option<Self> {
        values.sort_by(f64::total_cmp);
        (!values.is_empty()).then_some(Self(values))
    }

    /// From those of `runs` that have measured it.
    pub fn at(runs: &[Value], pointer: &str) -> Option<Self> {
        Self::new(runs.iter().filter_map(|run| run.pointer(pointer)?.as_f64()).collect())
    }

    pub fn median(&self) -> f64 {
        self.0[(self.0.len() - 1) / 2].midpoint(self.0[self.0.len() / 2])
    }

    pub fn count(&self) -> f64 {
        self.0.len() as f64
    }

    pub fn ends(&self) -> (f64, f64) {
        (self.0[0], self.0[self.0.len() - 1])
    }

    /// From the least to the greatest, as a share of the median.
    pub fn spread(&self) -> Option<f64> {
        let (least, greatest) = self.ends();
        let share = if least == greatest { 0.0 } else { (greatest - least) / self.median() };
        rounded(share)
    }

    /// The standard error of the median. It goes by the median deviation, which one wild run cannot
    /// move, and takes at least three runs.
    pub fn error(&self) -> Option<f64> {
        /// For a normal distribution: its deviation over the median one, and a median's error over a mean's.
        const SCALE: f64 = 1.4826 * 1.2533;
        let count = self.count();
        // Few values lie closer to their own median than to the true one.
        let for_few = count / (count - 0.8);
        let deviations = Self::new(self.0.iter().map(|it| (it - self.median()).abs()).collect())?;
        (count >= 3.0).then(|| SCALE * for_few * deviations.median() / count.sqrt())
    }
}

/// The figures of `runs`, with each number replaced by `combine` of that one in all.
pub(super) fn combined(runs: &[&Value], combine: fn(&Values) -> Option<f64>) -> Value {
    let keys =
        BTreeSet::from_iter(runs.iter().filter_map(|it| it.as_object()).flat_map(|it| it.keys()));
    if !keys.is_empty() {
        let inner = |key: &str| match Vec::from_iter(runs.iter().filter_map(|it| it.get(key))) {
            counts if key == "drops" || key == "rejects" => {
                combined(&Vec::from_iter(&with_zeros(&counts)), combine)
            }
            other => combined(&other, combine),
        };
        return keys.into_iter().map(|key| (key.clone(), inner(key))).collect();
    }
    let whole =
        |it: f64| if it.fract() == 0.0 && it.abs() < 1e15 { (it as i64).into() } else { it.into() };
    match Values::new(runs.iter().filter_map(|it| it.as_f64()).collect()) {
        Some(values) => combine(&values).map_or(Value::Null, whole),
        None => runs.first().map_or(Value::Null, |&it| it.clone()),
    }
}

/// Counts by reason, each with the reasons of all.
fn with_zeros(runs: &[&Value]) -> Vec<Value> {
    let reasons = runs.iter().filter_map(|it| it.as_object()).flat_map(|it| it.keys());
    let filled = |run: &&Value| {
        reasons.clone().map(|it| (it.clone(), run.get(it).cloned().unwrap_or(0.into()))).collect()
    };
    runs.iter().map(filled).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use std::time::Duration;

    use super::*;

    /// Runs with these latencies. One of 0 is void.
    pub fn repeats(latencies_ms: &[u64]) -> Group {
        let run = |&ms: &u64| {
            let mut run = Report::default();
            run.raw.total.latency.record(Duration::from_millis(ms));
            if ms == 0 {
                run.verdict.add_reason(Status::Void, "It fell behind".into());
            }
            run
        };
        Group::of_repeats(latencies_ms.iter().map(run).collect())
    }

    #[test]
    fn repeats_are_judged_by_the_median_of_those_that_are_not_void() {
        for (latencies, status) in [
            (&[10, 900, 12][..], Status::Passed),
            (&[10, 900, 800], Status::Failed),
            (&[0, 0, 10, 800, 900], Status::Failed),
            (&[0, 10, 12], Status::Passed),
            (&[0, 0, 12], Status::Void),
        ] {
            let mut group = repeats(latencies);
            group.apply(&["p99<45ms".parse().unwrap()]);
            assert_eq!(group.status(), status, "{latencies:?}");
        }
    }

    #[test]
    fn clients_that_a_void_run_has_lost_still_fail_the_series() {
        let mut runs = repeats(&[0, 10, 12]).runs;
        runs[0].raw.client_counts.losses.count("Kicked.".into(), 1);
        assert_eq!(Group::of_repeats(runs).status(), Status::Failed);
    }

    #[test]
    fn every_number_gets_its_median_and_spread() {
        use serde_json::json;
        let runs = [1, 4, 2].map(|it| json!({"a": {"b": it}, "map": "arena", "none": null}));
        let of = |combine| combined(&runs.each_ref(), combine);
        assert_eq!(
            of(|it| Some(it.median())),
            json!({"a": {"b": 2}, "map": "arena", "none": null})
        );
        assert_eq!(of(Values::spread)["a"]["b"], 1.5);

        let runs = [
            json!({"drops": {"kernel": 500}, "a": 15}),
            json!({"drops": {}, "a": {"b": 1}}),
            json!({"drops": {}}),
        ];
        assert_eq!(
            combined(&runs.each_ref(), |it| Some(it.median())),
            json!({"drops": {"kernel": 0}, "a": {"b": 1}})
        );
    }
}
