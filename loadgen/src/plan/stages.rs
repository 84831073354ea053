//! How the number of clients changes over a run.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageKind {
    /// Goes to its clients at an even pace, up or down.
    Ramp,
    Hold,
    /// Goes to its clients at once, and at its end back to what there were.
    Spike,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub kind: StageKind,
    pub clients: u32,
    pub duration_ms: u32,
}

impl Stage {
    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.duration_ms.into())
    }
}

/// One after the other, from the start of the window.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stages(pub Vec<Stage>);

impl Stages {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn duration(&self) -> Duration {
        self.0.iter().map(Stage::duration).sum()
    }

    pub fn most_clients(&self) -> u32 {
        self.0.iter().map(|stage| stage.clients).max().unwrap_or(0)
    }

    /// A run that opens with a hold has those clients from the start, and any other has none.
    pub fn first_clients(&self) -> Option<u32> {
        self.0.first().map(|it| if it.kind == StageKind::Hold { it.clients } else { 0 })
    }

    /// Each with its start.
    pub fn timed(&self) -> impl Iterator<Item = (Duration, &Stage)> {
        self.0.iter().scan(Duration::ZERO, |end, stage| {
            Some((std::mem::replace(end, *end + stage.duration()), stage))
        })
    }

    /// The clients that are wanted so long after the start.
    pub fn clients_at(&self, time: Duration) -> u32 {
        let mut level = 0;
        for (start, stage) in self.timed() {
            let done = time.saturating_sub(start).div_duration_f64(stage.duration());
            match stage.kind {
                StageKind::Ramp if done < 1.0 => {
                    let (from, to) = (f64::from(level), f64::from(stage.clients));
                    return (from + (to - from) * done).ceil() as u32;
                }
                _ if done < 1.0 => return stage.clients,
                StageKind::Spike => {}
                StageKind::Ramp | StageKind::Hold => level = stage.clients,
            }
        }
        level
    }
}
