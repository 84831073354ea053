//! The cvars that the world reads, and the declarations of a game's own.

use std::sync::Arc;

use headwater_physics::movement::MoveSettings;

use super::chat::PlayerSet;

/// Fixed for the length of a tick, and the same on every shard.
#[derive(Clone, Debug, PartialEq)]
pub struct WorldSettings {
    pub movement: MoveSettings,
    /// `sv_cheats`.
    pub cheats: bool,
    /// `sv_maxunlag`, or 0 with `sv_unlag 0`.
    pub max_unlag_seconds: f32,
    /// `sv_maxusrcmdprocessticks`: the most commands that a player can save up the right to run.
    pub max_banked_ticks: u32,
    pub muted: Arc<PlayerSet>,
    /// `sv_chat_interval`.
    pub chat_interval_seconds: f32,
    /// The value of each cvar of the game, in order.
    pub game: Vec<CvarValue>,
}

impl Default for WorldSettings {
    fn default() -> Self {
        Self {
            movement: MoveSettings::default(),
            cheats: false,
            max_unlag_seconds: 1.0,
            max_banked_ticks: 24,
            muted: Arc::default(),
            chat_interval_seconds: 0.0,
            game: Vec::new(),
        }
    }
}

/// A cvar's text, and the finite number that it starts with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CvarValue {
    pub text: String,
    pub number: f32,
}

/// A cvar that a game declares. If the server has one of that name, the game reads that one.
#[derive(Clone, Debug, Default)]
pub struct CvarSpec {
    pub name: &'static str,
    pub default: &'static str,
    pub help: &'static str,
    pub bounds: Option<(f32, f32)>,
    pub notify: bool,
    pub replicated: bool,
    pub cheat: bool,
    pub protected: bool,
}

/// A command that a game declares.
#[derive(Clone, Debug)]
pub struct CommandSpec {
    pub name: &'static str,
    pub help: &'static str,
    /// Only players run it, on their own shard. The console lists it and cannot run it.
    pub for_players: bool,
    pub cheat: bool,
}
