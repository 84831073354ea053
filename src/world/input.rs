//! What reaches a shard's part of the world in one tick. The same input, by slot, makes the same
//! world on any number of shards.

use std::sync::Arc;

use glam::Vec3;
use headwater_protocol::wire::usercmd::UserCommand;

use super::entity::Player;
use super::profile::Profile;
use super::request::Values;

/// User commands that one player can have waiting. A further one pushes out the oldest.
pub const MAX_WAITING_COMMANDS: u32 = 64;

/// How a player enters a level.
pub enum Entrance<D> {
    /// At a spawn point, unless the operator has chosen a place or a direction. `saved` is what the
    /// game has admitted it with.
    New { origin: Option<Vec3>, angles: Option<Vec3>, saved: Option<Box<D>> },
    /// With the state that it had in the last level.
    Carried(Box<Player<D>>),
}

/// Input that is rare enough to be kept in one list.
pub enum WorldRequest<D> {
    Join {
        slot: u16,
        profile: Arc<Profile>,
        entrance: Entrance<D>,
    },
    Leave {
        slot: u16,
        reason: String,
    },
    /// One that was carried from an earlier level, and leaves before it has entered this one.
    LeaveCarried {
        profile: Arc<Profile>,
        player: Box<Player<D>>,
        reason: String,
    },
    Rename {
        slot: u16,
        profile: Arc<Profile>,
    },
    /// `command` indexes the game's commands.
    PlayerCommand {
        slot: u16,
        command: usize,
        tail: String,
    },
    /// `request` indexes the game's requests.
    PlayerRequest {
        slot: u16,
        request: usize,
        values: Values,
    },
    ConsoleCommand {
        command: usize,
        tail: Arc<str>,
        ticket: u64,
    },
    Say(Arc<str>),
}

/// One player's commands in [`Commands`].
#[derive(Clone, Copy, Default)]
pub struct Waiting {
    first: u32,
    last: u32,
    count: u32,
    /// Packets that the client's channel has lost so far, for `m_nPacketsLost`.
    pub packets_lost: u16,
    /// The snapshot that the client's next one builds on, or 0.
    pub ack: u32,
}

/// A tick's user commands, stored as they arrive and linked by player.
#[derive(Default)]
pub struct Commands {
    /// Each command, and the place of that player's next.
    list: Vec<(UserCommand, u32)>,
    by_slot: Vec<Waiting>,
}

impl Commands {
    /// Makes room for a new player.
    pub fn open(&mut self, slot: u16, players: usize) {
        let slot = usize::from(slot);
        self.by_slot.resize(self.by_slot.len().max(slot + 1), Waiting::default());
        self.by_slot[slot] = Waiting::default();
        self.list.reserve((2 * players).saturating_sub(self.list.len()));
    }

    pub fn waiting(&mut self, slot: u16) -> &mut Waiting {
        &mut self.by_slot[usize::from(slot)]
    }

    /// Returns whether the command pushed out an older one.
    #[inline]
    pub fn push(&mut self, slot: u16, command: UserCommand) -> bool {
        let waiting = &mut self.by_slot[usize::from(slot)];
        let full = waiting.count == MAX_WAITING_COMMANDS;
        let place = if full { waiting.first } else { self.list.len() as u32 };
        if full {
            waiting.first = std::mem::replace(&mut self.list[place as usize], (command, 0)).1;
        } else {
            self.list.push((command, 0));
            waiting.count += 1;
        }
        match waiting.count {
            1 => waiting.first = place,
            _ => self.list[waiting.last as usize].1 = place,
        }
        waiting.last = place;
        full
    }

    /// A player's commands, oldest first. They are then no longer waiting.
    #[inline]
    pub fn take(&mut self, slot: u16) -> impl ExactSizeIterator<Item = &UserCommand> {
        let waiting = &mut self.by_slot[usize::from(slot)];
        let (mut place, list) = (waiting.first, &self.list);
        (0..std::mem::take(&mut waiting.count)).map(move |_| {
            let (command, next) = &list[place as usize];
            place = *next;
            command
        })
    }

    /// Forgets the commands, once every player's have been taken.
    pub fn clear(&mut self) {
        self.list.clear();
    }
}
