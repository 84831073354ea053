//! The server's side of the sign-on. Each batch goes out when the client has answered the last.
//!
//! | The client sends | The server answers |
//! |---|---|
//! | State 2 | Server info, the tick, string tables, state 3 |
//! | State 3 | Send tables, class info, the event list, state 4 |
//! | State 4 | Once the game has admitted it: replicated cvars, the view entity, the tick, state 5 |
//! | State 5 | A full update, from then on snapshots |
//! | State 6 | Snapshots at the client's own rate |

use std::collections::VecDeque;

use headwater_protocol::time::Time;
use headwater_protocol::wire::connectionless::PROTOCOL;
use headwater_protocol::wire::message::{NetMessage, ServerInfo, ServerMessage, SignonState, Tick};

use super::client::{Client, ClientState, InWorld};
use super::client_table::ClientTable;
use super::clock::ShardClock;
use super::cvars::CvarMessages;
use super::running_level::RunningLevel;
use super::served_level::ServedLevel;
use super::spectators;
use crate::replication::{MAX_CLIENTS, VIEWER_INDEX};
use crate::server::link::ConnectionId;
use crate::server::settings::Settings;
use crate::world::game::Game;

/// Sign-ons that a shard begins in a second, so that a new level's do not all fall in one tick.
const SIGNONS_PER_SECOND: u32 = 2000;
/// The spawn count of the states that belong to no level.
const NO_LEVEL: i32 = -1;

/// Clients whose sign-on has yet to begin, oldest first. At most one entry for each.
pub struct SignonQueue {
    waiting: VecDeque<ConnectionId>,
    is_dedicated: bool,
}

impl SignonQueue {
    pub fn new(is_dedicated: bool) -> Self {
        Self { waiting: VecDeque::new(), is_dedicated }
    }

    pub fn push(&mut self, client: &mut Client) {
        client.state = ClientState::Queued;
        self.waiting.push_back(client.connection);
    }

    pub fn remove(&mut self, connection: ConnectionId) {
        self.waiting.retain(|&waiting| waiting != connection);
    }

    /// Sends the first batch to this tick's share of the clients.
    pub fn begin_some(
        &mut self,
        clients: &mut ClientTable,
        level: &ServedLevel,
        clock: &ShardClock,
        settings: &Settings,
    ) {
        let (offer, header) = (&level.offer, &level.offer.header);
        let share = SIGNONS_PER_SECOND.div_ceil(clock.ticks_per_second) as usize;
        for connection in self.waiting.drain(..share.min(self.waiting.len())) {
            let Some(client) = clients.get_mut(connection) else { continue };
            if let Some(reason) = spectators::objection(client, level, settings) {
                client.end(reason, true);
                continue;
            }
            let has_own_name = client.is_spectator && !settings.tv.name.is_empty();
            let info = ServerInfo {
                protocol: PROTOCOL as u16,
                spawn_count: offer.spawn_count,
                is_source_tv: client.is_spectator,
                is_dedicated: self.is_dedicated,
                class_count: header.class_count() as u16,
                map_md5: header.map_md5,
                player_slot: VIEWER_INDEX as u8 - 1,
                max_clients: MAX_CLIENTS,
                tick_interval: clock.tick_interval.as_secs_f32(),
                os: b'l',
                game_folder: header.folder.clone(),
                map: header.map.clone(),
                sky: String::new(),
                host_name: if has_own_name { &settings.tv.name } else { &settings.hostname }
                    .clone(),
                is_replay: false,
            };
            client.state = ClientState::ReadingTables;
            client.queue(|out| {
                info.write(out);
                Tick::new(level.tick as i32).write(out);
            });
            client.queue_transfer(&offer.string_tables);
        }
    }
}

/// Answers a state from 3 on, and returns whether it completed the sign-on. A state out of turn is
/// a leftover, and is ignored.
pub fn advance<G: Game>(
    client: &mut Client,
    state: SignonState,
    (level, game): (&ServedLevel, Option<&mut RunningLevel<G>>),
    cvars: &CvarMessages,
) -> bool {
    let game = game.filter(|_| !client.is_spectator);
    match (&client.state, state) {
        (ClientState::ReadingTables, SignonState::New) => {
            client.state = ClientState::ReadingClasses;
            client.queue_transfer(&level.offer.declarations);
        }
        (ClientState::ReadingClasses, SignonState::Prespawn) => {
            if let Some(game) = game.filter(|game| game.needs_admission(client.slot())) {
                client.state = ClientState::Admitting;
                game.admissions.push(client.connection);
            } else {
                send_last_batch(client, level, cvars);
            }
        }
        (ClientState::Spawning, SignonState::Spawn) => {
            if let Some(game) = game {
                game.add_player(client.slot(), &client.cold.profile);
            }
            client.state = ClientState::Entering(InWorld {
                last_command: 0,
                last_snapshot: client.channel.last_sequence(),
                snapshot_due: 0.0,
                view: level.new_view(),
            });
        }
        (ClientState::Entering(_), SignonState::Full) => {
            let entering = std::mem::replace(&mut client.state, ClientState::Connecting);
            if let ClientState::Entering(in_world) = entering {
                client.state = ClientState::InGame(InWorld { snapshot_due: 0.0, ..in_world });
            }
            return true;
        }
        _ => {}
    }
    false
}

pub fn send_last_batch(client: &mut Client, level: &ServedLevel, cvars: &CvarMessages) {
    client.state = ClientState::Spawning;
    cvars.send_all(client);
    let (state, spawn_count) = (SignonState::Spawn, level.offer.spawn_count);
    client.queue(|out| {
        if level.is_paused {
            ServerMessage::SetPause(true).write(out);
        }
        ServerMessage::SetView(VIEWER_INDEX).write(out);
        Tick::new(level.tick as i32).write(out);
        NetMessage::SignonState { state, spawn_count }.write(out);
    });
}

/// Has a client forget the last level and ask for the new one.
pub fn restart(client: &mut Client, now: Time) {
    match client.state {
        // One that has been told nothing yet has nothing to forget.
        ClientState::Connecting | ClientState::Queued | ClientState::Ending(_) => return,
        ClientState::InGame(_) => client.cold.signon_began = now,
        _ => {}
    }
    (client.state, client.cold.camera) = (ClientState::Connecting, None);
    client.queue(|out| {
        for state in [SignonState::ChangeLevel, SignonState::Connected] {
            NetMessage::SignonState { state, spawn_count: NO_LEVEL }.write(out);
        }
    });
}
