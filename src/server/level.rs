//! A level on its way from the control thread to the shards.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use glam::Vec3;
use headwater_physics::map::Map;
use headwater_protocol::channel::Transfer;
use headwater_protocol::wire::bits::BitBuffer;
use headwater_protocol::wire::message::{NetMessage, SignonState};

use super::settings::Settings;
use crate::tv::header::LevelHeader;
use crate::tv::replay::{Replay, ReplaySource};
use crate::world::game::Game;
use crate::world::level::World;

/// What the host has settled about a level before the game sees it.
pub struct LevelPlan {
    pub map: Arc<Map>,
    /// Goes up by one with every level.
    pub spawn_count: i32,
    /// For streams, where no other level of any server has it.
    pub id: u64,
    /// The key of the level's chance.
    pub seed: u64,
    /// The game folder that clients are told.
    pub folder: String,
    pub settings: Arc<Settings>,
    /// `map NAME setpos …`: where players first appear.
    pub start_origin: Option<Vec3>,
    /// `map NAME setang …`: how they first face.
    pub start_angles: Option<Vec3>,
    /// `changelevel2`: players keep their state, and move by the new landmark less the old one.
    pub carry_offset: Option<Vec3>,
}

/// A level that is ready to run.
#[derive(Clone)]
pub struct Level {
    pub(super) offer: Arc<LevelOffer>,
    pub(super) content: LevelContent,
}

#[derive(Clone)]
pub(super) enum LevelContent {
    /// A [`Spawned`]. Only the shards of the game that made it can open it.
    Game(Arc<dyn Any + Send + Sync>),
    Replay(Arc<Replay>),
}

impl Level {
    pub(super) fn of_replay(
        source: ReplaySource,
        map: Arc<Map>,
        spawn_count: i32,
        tick_interval: Duration,
    ) -> Self {
        let offer = LevelOffer::new(Arc::clone(&source.header), map, spawn_count);
        Self {
            offer: Arc::new(LevelOffer { spectator_groups: source.groups, ..offer }),
            content: LevelContent::Replay(Arc::new(Replay::new(source, tick_interval))),
        }
    }
}

/// All that shards need to sign clients on to a level, with no game type in it.
pub struct LevelOffer {
    pub header: Arc<LevelHeader>,
    pub map: Arc<Map>,
    /// This server's own, also where the header is another's.
    pub spawn_count: i32,
    pub spectator_groups: u64,
    /// The two large batches of the sign-on, compressed once for all clients.
    pub string_tables: Arc<Transfer>,
    pub declarations: Arc<Transfer>,
}

impl LevelOffer {
    pub(super) fn new(header: Arc<LevelHeader>, map: Arc<Map>, spawn_count: i32) -> Self {
        let batch = |messages: &BitBuffer, state| {
            let mut messages = messages.clone();
            messages.append(|out| NetMessage::SignonState { state, spawn_count }.write(out));
            Arc::new(Transfer::new(messages.as_bytes()))
        };
        Self {
            string_tables: batch(&header.string_tables, SignonState::New),
            declarations: batch(&header.declarations, SignonState::Prespawn),
            spectator_groups: header.spectator_groups,
            header,
            map,
            spawn_count,
        }
    }
}

/// A game's level.
pub struct Spawned<G: Game> {
    pub world: Arc<World<G>>,
    pub plan: LevelPlan,
}
