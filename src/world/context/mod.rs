//! All that game code can read and do while it runs as one entity.

mod changing;
mod events;
mod reading;

use std::sync::Arc;

pub use self::reading::Shot;
use super::game::Game;
use super::id::EntityId;
use super::level::World;
use super::part::Part;
use super::profile::Profile;
use super::samples::EncodingTick;
use super::scene::Scene;
use super::settings::WorldSettings;
use super::spawner::Spawner;

/// What the server keeps about the entity that game code runs as.
pub struct Actor {
    pub id: EntityId,
    pub removed: bool,
    /// Random numbers drawn so far.
    draws: u32,
    effects: u16,
    notices: u16,
}

impl Actor {
    pub fn new(id: EntityId) -> Self {
        Self { id, removed: false, draws: 0, effects: 0, notices: 0 }
    }

    pub fn end_tick(&mut self) {
        (self.effects, self.notices) = (0, 0);
    }
}

/// What a tick has for the control thread.
pub enum HostEvent {
    Said { who: Arc<Profile>, text: Arc<str> },
    Killed { killer: Arc<Profile>, victim: Arc<Profile>, weapon: &'static str },
    Log(String),
    CommandDone { ticket: u64, output: String },
}

/// What a shard's game code has written, besides entities and its part.
pub struct TickOutput<G: Game> {
    pub spawner: Spawner<G::Entity>,
    pub host_events: Vec<HostEvent>,
    pub level_over: bool,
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

impl<G: Game> TickScope<'_, G> {
    pub fn tick(&self) -> u32 {
        self.now.tick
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
