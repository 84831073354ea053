//! All that game code can read and do while it runs as one entity.

mod changing;
mod events;
mod reading;
mod tracing;

use std::sync::Arc;

use headwater_physics::map::collision::Scenery;
use headwater_physics::movement::Neighbourhood;
use headwater_protocol::time::Time;

pub use self::tracing::Shot;
use super::chat::Talk;
use super::game::Game;
use super::groups::EVERYONE;
use super::id::EntityId;
use super::level::World;
use super::notice::ByLane;
use super::part::{FramePart, Part};
use super::profile::Profile;
use super::samples::EncodingTick;
use super::scene::Scene;
use super::settings::WorldSettings;
use super::spawner::Spawner;
use super::tally::{Stopwatch, Tally};
use super::viewers::{ForcedAngles, Pins};

/// What the server keeps about the entity that game code runs as.
pub struct Actor {
    pub id: EntityId,
    pub removed: bool,
    /// Only a player's are of use.
    pub forced_angles: ForcedAngles,
    pub pins: Option<Box<Pins>>,
    /// The last tick in which its groups or pins changed.
    pub relevance_changed: u32,
    /// As the frame has it.
    seen_by: u64,
    /// Random numbers drawn so far.
    draws: u32,
    raised: Raised,
    talk: Talk,
}

/// What an entity has sent in this tick.
#[derive(Default)]
struct Raised {
    effects: u16,
    effects_to_all: u16,
    log_lines: u16,
    notices: ByLane<u16>,
}

impl Actor {
    pub fn new(id: EntityId) -> Self {
        Self {
            id,
            removed: false,
            forced_angles: ForcedAngles::default(),
            pins: None,
            relevance_changed: 0,
            seen_by: EVERYONE,
            draws: 0,
            raised: Raised::default(),
            talk: Talk::default(),
        }
    }

    /// `seen_by` is what the game has left in the entity's state.
    #[inline]
    pub fn end_tick(&mut self, seen_by: u64, part: &mut FramePart) {
        self.raised = Raised::default();
        if self.seen_by != seen_by {
            self.seen_by = seen_by;
            part.masks.push((self.id.index, seen_by));
        }
    }
}

/// What a tick has for the control thread.
pub enum HostEvent {
    Said { who: Arc<Profile>, text: Arc<str>, is_team: bool },
    Killed { killer: Arc<Profile>, victim: Arc<Profile>, weapon: &'static str },
    Log(String),
    CommandDone { ticket: u64, output: String },
}

/// Nanoseconds in each tick, by hook and by the class, command or request that it ran for.
pub struct HookTimes {
    pub tally: Tally<(&'static str, &'static str)>,
    pub stopwatch: Stopwatch,
}

/// What a shard's game code has written, besides entities and its part.
pub struct TickOutput<G: Game> {
    pub spawner: Spawner<G::Entity>,
    pub host_events: Vec<HostEvent>,
    pub level_over: bool,
    pub dropped: Dropped,
    /// `Some` while `perf game` runs.
    pub hook_times: Option<Box<HookTimes>>,
    /// For entities that walk. They share it, since it never changes a result.
    neighbourhood: Neighbourhood,
}

impl<G: Game> TickOutput<G> {
    pub fn new(spawner: Spawner<G::Entity>) -> Self {
        Self {
            spawner,
            host_events: Vec::with_capacity(256),
            level_over: false,
            dropped: Dropped::default(),
            hook_times: None,
            neighbourhood: Neighbourhood::default(),
        }
    }
}

/// What game code has raised beyond its limits.
#[derive(Clone, Copy, Default)]
pub struct Dropped {
    pub effects: u32,
    pub log_lines: u32,
    pub notices: ByLane<u32>,
}

/// The part of a [`Context`] that is the same for every entity of a shard.
pub struct TickScope<'a, G: Game> {
    pub world: &'a World<G>,
    pub scene: &'a Scene<G>,
    pub settings: &'a WorldSettings,
    pub seconds: f64,
    pub interval: f32,
    pub now: EncodingTick,
    pub part: &'a mut Part<G>,
    pub output: &'a mut TickOutput<G>,
}

impl<'s, G: Game> TickScope<'s, G> {
    pub fn tick(&self) -> u32 {
        self.now.tick
    }

    /// The map and the solid entities, but for the one that has the index `except`.
    #[inline]
    pub fn scenery(&self, except: Option<u32>) -> Scenery<'s> {
        Scenery { map: &self.world.map, obstacles: &self.scene.obstacles, except }
    }

    /// Runs game code, and counts its time towards `hook` if that is being measured.
    #[inline(always)]
    pub fn timed<R>(
        &mut self,
        hook: (&'static str, &'static str),
        run: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let began = self.output.hook_times.as_ref().map(|times| (times.stopwatch)());
        let result = run(self);
        if let Some(began) = began {
            self.count_time(hook, began);
        }
        result
    }

    #[cold]
    fn count_time(&mut self, hook: (&'static str, &'static str), began: Time) {
        if let Some(HookTimes { tally, stopwatch }) = self.output.hook_times.as_deref_mut() {
            tally.add(hook, (stopwatch() - began).as_nanos() as u64);
        }
    }

    #[inline]
    pub fn context<'a>(
        &'a mut self,
        actor: &'a mut Actor,
        profile: Option<&'a Arc<Profile>>,
    ) -> Context<'a, G> {
        let scope = TickScope { part: &mut *self.part, output: &mut *self.output, ..*self };
        Context { seen_tick: scope.tick() - 1, scope, actor, profile }
    }
}

/// The world as one entity has it during a call into the [`Game`].
///
/// Everything read here, the entity's own past included, is as the last tick left it. Other
/// entities are lent only by shared reference: to change one, [`send`](Self::send) it an effect.
pub struct Context<'a, G: Game> {
    scope: TickScope<'a, G>,
    actor: &'a mut Actor,
    profile: Option<&'a Arc<Profile>>,
    /// The tick that the running command's sender was looking at.
    pub(crate) seen_tick: u32,
}
