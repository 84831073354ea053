//! Runs the player's commands at once, through the server's own movement code.
//!
//! Each snapshot has the player's exact state after the last command that the server ran. If that is
//! what was predicted for that command, nothing is to be done. Otherwise it is a *correction*: the
//! later commands are run again from the server's state. So they are when a solid entity has moved.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::Vec3;
use headwater_physics::map::Map;
use headwater_physics::map::collision::{Obstacle, Obstacles, Scenery};
use headwater_physics::movement::{
    MoveSettings, MoveState, MovementCode, Neighbourhood, Surroundings, Words, fly,
};
use headwater_protocol::props;
use headwater_protocol::text::leading_number;
use headwater_protocol::wire::usercmd::UserCommand;

use super::{Pose, Spectating, World};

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
    /// Those that did not: after a lost command, a blast, a death or a respawn. A frozen player
    /// that the game carries along counts as neither.
    pub corrections: u64,
}

/// All that a command can change.
#[derive(Clone, Copy, Debug, PartialEq)]
struct State {
    body: MoveState,
    /// Of the game's own movement.
    words: Words,
}

/// The viewer as the server last reported it.
#[derive(Clone, Copy, Debug)]
struct Report {
    last_command: u32,
    state: State,
    /// Whether commands move it: it lives, or is a camera that follows nobody.
    alive: bool,
    is_camera: bool,
}

#[derive(Debug)]
pub(super) struct Predictor {
    map: Arc<Map>,
    /// The solid entities of the latest snapshot, and room for those of the next.
    obstacles: [Obstacles; 2],
    nearby: Neighbourhood,
    settings: MoveSettings,
    tick_interval: f32,
    known_movements: Vec<MovementCode>,
    /// The one of those that the game has.
    movement: Option<MovementCode>,
    report: Option<Report>,
    /// The commands after the report, each with the state that it leads to.
    pending: VecDeque<(UserCommand, State)>,
    confirmations: u64,
    corrections: u64,
}

impl Predictor {
    pub fn new(map: Arc<Map>, known_movements: &[MovementCode], world: &World) -> Self {
        let mut predictor = Self {
            map,
            obstacles: Default::default(),
            nearby: Neighbourhood::default(),
            settings: MoveSettings::default(),
            tick_interval: world.info.tick_interval,
            known_movements: known_movements.to_vec(),
            movement: None,
            report: None,
            pending: VecDeque::new(),
            confirmations: 0,
            corrections: 0,
        };
        predictor.read_cvars(world);
        predictor.reconcile(world);
        predictor
    }

    pub fn map(&self) -> &Arc<Map> {
        &self.map
    }

    pub fn read_cvars(&mut self, world: &World) {
        for (name, value) in &world.cvars {
            self.settings.set(name, leading_number(value).map_or(0.0, |(number, _)| number as f32));
        }
    }

    pub fn prediction(&self) -> Option<Prediction> {
        let (body, is_camera) = (self.latest()?.body, self.report?.is_camera);
        Some(Prediction {
            origin: body.origin,
            velocity: body.velocity,
            eye_position: if is_camera { body.origin } else { body.eye_position() },
            confirmations: self.confirmations,
            corrections: self.corrections,
        })
    }

    fn latest(&self) -> Option<State> {
        let report = self.report?;
        Some(self.pending.back().map_or(report.state, |(_, state)| *state))
    }

    pub fn predict(&mut self, command: UserCommand) {
        let Some(mut state) = self.latest() else { return };
        let moving = self.report.filter(|report| report.alive);
        if moving.is_some_and(|report| report.is_camera) {
            state.body.origin = fly(state.body.origin, &command, self.tick_interval);
        } else if moving.is_some() {
            let scenery = Scenery { map: &self.map, obstacles: &self.obstacles[0], except: None };
            let world = &mut Surroundings::new(
                scenery,
                &self.settings,
                self.tick_interval,
                &mut self.nearby,
            );
            match self.movement {
                Some(code) => (code.step)(&mut state.body, &mut state.words, &command, world),
                None => world.walk(&mut state.body, &command),
            }
        }
        if self.pending.len() == MAX_PENDING {
            self.pending.pop_front();
        }
        self.pending.push_back((command, state));
    }

    /// Compares the prediction with `world`'s latest snapshot.
    pub fn reconcile(&mut self, world: &World) {
        self.settings.ladders_and_water = world.features.has_ladders_and_water;
        if world.features.has_dynamic_brushes {
            self.map = Arc::clone(self.map.without_dynamic_brushes());
        }
        let Some(report) = self.read_report(world) else { return };
        let have_moved = self.read_obstacles(world);
        let Some(previous) = self.report.replace(report) else { return };
        let mut expected = previous.state;
        while let Some((_, state)) =
            self.pending.pop_front_if(|(command, _)| command.number <= report.last_command)
        {
            expected = state;
        }
        let is_confirmed = (expected, previous.alive) == (report.state, report.alive);
        // A frozen player that moves is being carried, as is a camera that follows. That is no fault.
        let is_carried =
            expected.body.frozen && report.state.body.frozen || report.is_camera && !report.alive;
        self.confirmations += u64::from(is_confirmed);
        self.corrections += u64::from(!is_confirmed && !is_carried);
        if !is_confirmed || have_moved {
            for (command, _) in std::mem::take(&mut self.pending) {
                self.predict(command);
            }
        }
    }

    /// `None` also if the game has a movement that this client lacks.
    fn read_report(&mut self, world: &World) -> Option<Report> {
        let viewer = world.viewer()?;
        let (mut body, mut words) = (MoveState::default(), Words::default());
        body.origin = viewer.vector(props::EXACT_ORIGIN)?;
        let last_command = viewer.int(props::LAST_COMMAND)? as u32;
        if let Some(camera) = world.spectating() {
            let (state, alive) =
                (State { body, words }, !matches!(camera, Spectating::Following(_)));
            return Some(Report { last_command, state, alive, is_camera: true });
        }

        body.velocity = viewer.vector(props::VELOCITY)?;
        body.flags = viewer.int(props::FLAGS)? as u8;
        body.old_buttons = viewer.int(props::OLD_BUTTONS)? as u32;
        body.duck_time = viewer.float(props::DUCK_TIME)?;
        if world.features.has_controls {
            body.speed_scale = viewer.float(props::SPEED_SCALE)?;
            body.gravity_scale = viewer.float(props::GRAVITY_SCALE)?;
            body.frozen = viewer.int(props::FROZEN)? != 0;
        }
        if let Some(wanted) = world.movement() {
            let code = *self.known_movements.iter().find(|it| (it.name, it.version) == wanted)?;
            for (word, (name, is_float)) in words.iter_mut().zip((code.props)()) {
                *word =
                    if is_float { viewer.float(name)?.to_bits() } else { viewer.int(name)? as u32 };
            }
            self.movement = Some(code);
        }
        Some(Report {
            last_command,
            is_camera: false,
            alive: viewer.int(props::HEALTH)? > 0,
            state: State { body, words },
        })
    }

    /// Returns whether they have changed.
    fn read_obstacles(&mut self, world: &World) -> bool {
        if world.features.solid.is_empty() {
            return false;
        }
        self.obstacles.swap(0, 1);
        self.obstacles[0].set(world.entities().iter().filter_map(|entity| {
            let collider = world.collider(entity).filter(|&it| it != it.shots_only())?;
            let Pose { origin, angles } = world.pose_of(entity)?;
            Obstacle::new(entity.index().into(), collider, (origin, angles), &self.map)
        }));
        self.obstacles[0] != self.obstacles[1]
    }
}
