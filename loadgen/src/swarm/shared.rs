//! The state that all clients of one swarm use.

use std::fs::File;
use std::ops::Add;
use std::sync::Arc;
use std::time::Duration;

use headwater_client::unstable::BotScratch;
use headwater_client::{Config, Encryption, KeyPair};
use headwater_protocol::time::Time;
use headwater_protocol::wire::message::ServerInfo;

use super::outbox::Outbox;
use super::schedule::{Schedule, packet_period};
use super::steering::SteeringSettings;
use super::survey::{Positions, SurveySchedule};
use crate::measure::{ClientCounts, Meter};
use crate::options::Load;
use crate::plan::{Scenario, Ticket};
use crate::report::ServerDescription;

/// The `rate` that bots ask for: a full datagram a thousand times a second, and to spare.
const BYTES_PER_SECOND: u32 = 2_000_000;
/// How long the server may be silent towards a client that is not in the game.
const SIGN_ON_SILENCE: Duration = Duration::from_secs(10);

/// Counts of clients. Each ends up in exactly one of the first three.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub joined: u32,
    pub refused: u32,
    pub timed_out: u32,
    pub playing: u32,
    pub lost: u32,
}

impl Add for Progress {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            joined: self.joined + other.joined,
            refused: self.refused + other.refused,
            timed_out: self.timed_out + other.timed_out,
            playing: self.playing + other.playing,
            lost: self.lost + other.lost,
        }
    }
}

pub(super) struct SharedState {
    pub population: String,
    pub scenario: Scenario,
    pub load: Load,
    /// The time up to which everything that has arrived has been read.
    pub received_until: Time,
    pub server: Option<ServerDescription>,
    pub schedule: Schedule,
    pub steering_settings: SteeringSettings,
    pub surveys: SurveySchedule,
    pub positions: Arc<Positions>,
    pub scratch: BotScratch,
    pub outbox: Outbox,
    pub meter: Meter,
    pub client_counts: ClientCounts,
    pub progress: Progress,
    /// For bot 0, until it starts to record.
    pub demo: Option<File>,
    pub faults: Vec<String>,
    pub notes: Vec<String>,
}

impl SharedState {
    /// Sets the pace by the server's tick. Nobody is playing yet.
    #[cold]
    pub fn set_server(&mut self, now: Time, info: &ServerInfo) {
        let tick = Duration::from_micros((info.tick_interval * 1e6).round() as u64);
        let spot = (self.scenario == Scenario::Crowd).then_some(self.load.spot);
        self.schedule = Schedule::new(now, tick, packet_period(tick, self.load.cmdrate));
        self.steering_settings = SteeringSettings::new(tick, spot);
        self.steering_settings.fire_rockets = self.scenario == Scenario::Rockets;
        self.surveys = SurveySchedule::new(tick);
        self.server = Some(ServerDescription {
            address: String::new(),
            name: info.host_name.clone(),
            map: info.map.clone(),
            tick_ms: tick.as_micros() as f64 / 1e3,
        });
    }

    pub fn config(&self, name: String, ticket: Option<&Ticket>) -> Config {
        let mut config = Config::new(name);
        // A run that a restart has cut in two measures nothing.
        config.follows_restarts = false;
        config.password.clone_from(&self.load.password);
        config.update_rate = self.load.updaterate.map_or(config.update_rate, |rate| rate as f32);
        config.command_rate = self.load.cmdrate.map_or(config.command_rate, |rate| rate as f32);
        config.distant = self.load.distant;
        config.encryption = if self.load.encrypt { Encryption::Required } else { Encryption::Off };
        if let Some(ticket) = ticket {
            config.ticket = ticket.text.to_string();
            config.key_pair = Some(KeyPair::from_secret(ticket.secret));
        }
        config.rate = BYTES_PER_SECOND;
        config.timeout = SIGN_ON_SILENCE;
        config
    }
}
