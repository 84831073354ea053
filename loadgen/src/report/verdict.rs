//! Whether a run passed, failed or proves nothing.

use serde::{Deserialize, Serialize};

use crate::measure::Counts;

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

    pub(super) fn fail_for_each(&mut self, counts: &Counts<String>, fate: &str) {
        for (reason, count) in &counts.0 {
            self.add_reason(Status::Failed, format!("{count} of the clients {fate}: {reason}"));
        }
    }
}
