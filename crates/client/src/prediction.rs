//! Runs the player's commands at once, through the server's own movement code.
//!
//! Each snapshot has the player's exact state after the last command that the server ran. If that is
//! what was predicted for that command, nothing is to be done. Otherwise it is a *correction*: the
//! later commands are run again from the server's state.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::Vec3;
use headwater_physics::map::Map;
use headwater_physics::movement::{self, MoveSettings, MoveState, Neighbourhood};
use headwater_protocol::props;
use headwater_protocol::text::leading_number;
use headwater_protocol::wire::entity::Entity;
use headwater_protocol::wire::usercmd::UserCommand;

use super::World;

/// The most commands that the server has yet to confirm. Beyond it the oldest is forgotten.
const MAX_PENDING: usize = 1024;

/// Where the player will be once the server has run every command queued so far.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The middle of the feet.
    pub origin: Vec3,
    /// In units a second.
    pub velocity: Vec3,
    /// Where the player looks and shoots from.
    pub eye_position: Vec3,
    /// Snapshots on this map that matched the prediction, to the bit.
    pub confirmations: u64,
    /// Those that did not: after a lost command, a blast, a death or a respawn.
    pub corrections: u64,
}

/// The viewer as the server last reported it.
#[derive(Clone, Copy, Debug)]
struct ServerState {
    last_command: u32,
    state: MoveState,
    alive: bool,
}

impl ServerState {
    fn of(viewer: &Entity) -> Option<Self> {
        let mut state = MoveState::default();
        state.origin = viewer.vector(props::EXACT_ORIGIN)?;
        state.velocity = viewer.vector(props::VELOCITY)?;
        state.flags = viewer.int(props::FLAGS)? as u8;
        state.old_buttons = viewer.int(props::OLD_BUTTONS)? as u32;
        state.duck_time = viewer.float(props::DUCK_TIME)?;
        let last_command = viewer.int(props::LAST_COMMAND)? as u32;
        Some(Self { last_command, alive: viewer.int(props::HEALTH)? > 0, state })
    }
}

#[derive(Debug)]
pub(super) struct Predictor {
    map: Arc<Map>,
    nearby: Neighbourhood,
    settings: MoveSettings,
    tick_interval: f32,
    report: Option<ServerState>,
    /// The commands after the report, each with the state that it leads to.
    pending: VecDeque<(UserCommand, MoveState)>,
    confirmations: u64,
    corrections: u64,
}

impl Predictor {
    pub fn new(map: Arc<Map>, world: &World) -> Self {
        let mut predictor = Self {
            map,
            nearby: Neighbourhood::default(),
            settings: MoveSettings::default(),
            tick_interval: world.info.tick_interval,
            report: None,
            pending: VecDeque::new(),
            confirmations: 0,
            corrections: 0,
        };
        predictor.read_cvars(world);
        predictor.reconcile(world);
        predictor
    }

    pub fn read_cvars(&mut self, world: &World) {
        for (name, value) in &world.cvars {
            self.settings.set(name, leading_number(value).map_or(0.0, |(number, _)| number as f32));
        }
    }

    pub fn prediction(&self) -> Option<Prediction> {
        let state = self.latest()?;
        Some(Prediction {
            origin: state.origin,
            velocity: state.velocity,
            eye_position: state.eye_position(),
            confirmations: self.confirmations,
            corrections: self.corrections,
        })
    }

    fn latest(&self) -> Option<MoveState> {
        let report = self.report?;
        Some(self.pending.back().map_or(report.state, |(_, state)| *state))
    }

    pub fn predict(&mut self, command: UserCommand) {
        let Some(mut state) = self.latest() else { return };
        if self.report.is_some_and(|report| report.alive) {
            let Self { settings, tick_interval, map, nearby, .. } = self;
            movement::run(&mut state, &command, settings, *tick_interval, map, nearby);
        }
        if self.pending.len() == MAX_PENDING {
            self.pending.pop_front();
        }
        self.pending.push_back((command, state));
    }

    /// Compares the prediction with `world`'s latest snapshot.
    pub fn reconcile(&mut self, world: &World) {
        let Some(report) = world.viewer().and_then(ServerState::of) else { return };
        let Some(previous) = self.report.replace(report) else { return };
        let mut expected = previous.state;
        while let Some((_, state)) =
            self.pending.pop_front_if(|(command, _)| command.number <= report.last_command)
        {
            expected = state;
        }
        if (expected, previous.alive) == (report.state, report.alive) {
            self.confirmations += 1;
            return;
        }
        self.corrections += 1;
        for (command, _) in std::mem::take(&mut self.pending) {
            self.predict(command);
        }
    }
}
