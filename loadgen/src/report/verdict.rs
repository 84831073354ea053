//! Whether a run passed, failed or proves nothing.

use serde::{Deserialize, Serialize};

use crate::measure::Counts;
use crate::threshold::Threshold;

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Passed,
    Failed,
    Void,
    /// The run ended before anything was measured.
    Aborted,
}

impl Status {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Aborted => 1,
            Self::Failed => 3,
            Self::Void => 4,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "PASSED",
            Self::Failed => "FAILED",
            Self::Void => "VOID",
            Self::Aborted => "ABORTED",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Verdict {
    pub status: Status,
    /// Why the run did not pass, in sentences.
    pub reasons: Vec<String>,
    pub thresholds: Vec<ThresholdResult>,
    /// What else there is to know, such as where the time went. It does not bear on the status.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThresholdResult {
    pub rule: String,
    pub value: Option<f64>,
    pub passed: bool,
}

impl Verdict {
    pub fn add_reason(&mut self, status: Status, reason: String) {
        self.status = self.status.max(status);
        self.reasons.push(reason);
    }

    pub(super) fn apply(&mut self, threshold: &Threshold, value: Option<f64>) {
        let passed = threshold.allows(value);
        if !passed {
            let found = value.map_or("it was not measured".into(), |it| format!("it is {it}"));
            self.add_reason(Status::Failed, format!("Threshold {threshold} failed: {found}"));
        }
        self.thresholds.push(ThresholdResult { rule: threshold.to_string(), value, passed });
    }

    /// Takes on the status of `part`, which is called `label`, if that did not pass.
    pub(super) fn inherit(&mut self, label: &str, part: &Self) {
        if part.status != Status::Passed {
            self.add_reason(part.status, format!("{label}: {}", part.reasons.join(". ")));
        }
    }

    /// Its status after `prefix`, and indented below that all else.
    pub(super) fn lines(&self, prefix: &str) -> Vec<String> {
        let met = self
            .thresholds
            .iter()
            .filter(|it| it.passed)
            .map(|it| format!("Threshold {} passed", it.rule));
        let details = self.reasons.iter().cloned().chain(met).chain(self.notes.iter().cloned());
        std::iter::once(format!("{prefix}{}", self.status.word()))
            .chain(details.map(|it| format!("  {it}")))
            .collect()
    }

    pub(super) fn fail_for_each(&mut self, counts: &Counts<String>, fate: &str) {
        for (reason, count) in &counts.0 {
            self.add_reason(Status::Failed, format!("{count} of the clients {fate}: {reason}"));
        }
    }
}
