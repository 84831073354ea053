//! What a shard tells other threads: reports, rows of the roster, and counters.

use std::collections::VecDeque;
use std::sync::Arc;

use crossbeam_channel::Sender;
use headwater_protocol::FAILURE_REASON;

use super::client::{Client, ClientState};
use crate::server::failure::Failure;
use crate::server::link::Report;
use crate::server::names::Names;
use crate::server::roster::{ClientStatus, RosterEntry};
use crate::server::shared::Shared;
use crate::server::stats::ShardStats;
use crate::world::context::HostEvent;
use crate::world::profile::Profile;

pub struct Reporter {
    shard: usize,
    shared: Arc<Shared>,
    reports: Sender<Report>,
    /// Each answers an order, so the bound on orders bounds these too.
    answers: VecDeque<Report>,
}

impl Reporter {
    pub fn new(shard: usize, shared: Arc<Shared>, reports: Sender<Report>) -> Self {
        Self { shard, shared, reports, answers: VecDeque::new() }
    }

    #[inline]
    pub fn stats(&self) -> &ShardStats {
        &self.shared.stats.shards[self.shard]
    }

    pub fn shared(&self) -> &Shared {
        &self.shared
    }

    #[inline]
    pub fn failure(&self) -> &Failure {
        &self.shared.failure
    }

    /// The game's verdict. A panic is a refusal, and ends the server.
    pub fn ask_game(&self, ask: impl FnOnce() -> Result<(), String>) -> Result<(), String> {
        self.failure().catch(ask).unwrap_or_else(|| Err(FAILURE_REASON.to_owned()))
    }

    pub fn names(&self) -> &Names {
        &self.shared.names
    }

    /// Sends a report, or drops and counts it if the queue is full.
    pub fn report(&self, report: Report) {
        if self.reports.try_send(report).is_err() {
            self.stats().reports_dropped.add(1);
        }
    }

    /// Keeps a report that the control thread waits for, until [`Self::send_answers`] finds room.
    pub fn answer(&mut self, report: Report) {
        self.answers.push_back(report);
    }

    pub fn send_answers(&mut self) {
        while let Some(report) = self.answers.pop_front() {
            if let Err(refused) = self.reports.try_send(report) {
                return self.answers.push_front(refused.into_inner());
            }
        }
    }

    pub fn forward(&mut self, event: HostEvent) {
        match event {
            HostEvent::Said { who, text, is_team } => {
                self.report(Report::Said { who, text, is_team })
            }
            HostEvent::Killed { killer, victim, weapon } => {
                self.report(Report::Killed { killer, victim, weapon });
            }
            HostEvent::Log(line) => self.report(Report::Log(line)),
            HostEvent::CommandDone { ticket, output } => {
                self.answer(Report::CommandDone { ticket, output });
            }
        }
    }

    pub fn publish_profile(&self, client: &Client) {
        self.shared.roster.insert(RosterEntry {
            connection: client.connection,
            profile: Arc::clone(&client.cold.profile),
            connected_at: client.cold.connected_at,
        });
    }

    pub fn publish_status(&self, client: &Client, score: i32) -> ClientStatus {
        let status = ClientStatus {
            in_game: matches!(client.state, ClientState::InGame(_)),
            ping_ms: client.channel.ping().as_millis().min(9999) as u16,
            loss_percent: (client.channel.loss() * 100.0).round() as u8,
            score,
        };
        self.shared.roster.update(client.slot(), status);
        status
    }

    pub fn publish_bot_score(&self, slot: u16, score: i32) {
        self.shared
            .roster
            .update(slot, ClientStatus { in_game: true, score, ..ClientStatus::default() });
    }

    pub fn publish_departure(&self, slot: u16, who: &Arc<Profile>, reason: String) {
        self.shared.roster.remove(slot);
        self.names().release(who, None);
        self.report(Report::Disconnected { who: Arc::clone(who), reason });
    }
}
