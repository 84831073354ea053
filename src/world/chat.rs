//! Who may speak, and how often.

use std::collections::HashSet;

use headwater_protocol::seal::PublicKey;

use super::profile::Profile;

/// One who says more than a line in this long, beyond a few at once, is talkative.
const CALM_INTERVAL_SECONDS: f32 = 10.0;
const CALM_BURST: f32 = 3.0;
/// So that one who has flooded is forgiven within a minute.
const MAX_DEBT: f32 = 2.0 * CALM_BURST;

/// Players by whatever they are known by, such as those who are muted.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct PlayerSet {
    pub accounts: HashSet<u32>,
    pub keys: HashSet<PublicKey>,
    pub subjects: HashSet<String>,
}

impl PlayerSet {
    pub fn covers(&self, player: &Profile) -> bool {
        self.accounts.contains(&player.account)
            || player.key.is_some_and(|key| self.keys.contains(&key))
            || player.subject.as_ref().is_some_and(|subject| self.subjects.contains(subject))
    }
}

/// How much a player has said lately.
#[derive(Clone, Copy, Default)]
pub struct Talk {
    /// Of its last line, or 0.
    tick: u32,
    /// Lines beyond the calm rate.
    debt: f32,
}

impl Talk {
    /// The seconds since its last line.
    pub fn silence(&self, tick: u32, interval: f32) -> f32 {
        if self.tick == 0 { f32::INFINITY } else { (tick - self.tick) as f32 * interval }
    }

    /// Counts a line. Returns whether its speaker is talkative.
    pub fn note_line(&mut self, tick: u32, interval: f32) -> bool {
        let debt =
            (self.debt - self.silence(tick, interval) / CALM_INTERVAL_SECONDS).max(0.0) + 1.0;
        *self = Self { tick, debt: debt.min(MAX_DEBT) };
        debt > CALM_BURST
    }
}
