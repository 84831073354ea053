//! The server's side of the sign-on. Each batch goes out when the client has answered the last.
//!
//! | The client sends | The server answers |
//! |---|---|
//! | State 2 | Server info, the tick, string tables, state 3 |
//! | State 3 | Send tables, class info, the event list, state 4 |
//! | State 4 | Replicated cvars, the view entity, the tick, state 5 |
//! | State 5 | A full update, from then on snapshots |
//! | State 6 | Snapshots at the client's own rate |

use std::sync::Arc;

use headwater_protocol::wire::connectionless::PROTOCOL;
use headwater_protocol::wire::message::{NetMessage, ServerInfo, ServerMessage, SignonState, Tick};

use super::client::{Client, Stage};
use super::{Core, Shard};
use crate::replication::view::View;
use crate::replication::{MAX_CLIENTS, VIEWER_INDEX};
use crate::server::link::Report;
use crate::world::game::Game;
use crate::world::input::Entrance;

/// Sign-ons that a shard begins in a second, so that a new level's do not all fall in one tick.
const SIGNONS_PER_SECOND: u32 = 2000;
/// The spawn count of the states that belong to no level.
const NO_LEVEL: i32 = -1;

impl<G: Game> Shard<G> {
    pub(super) fn begin_signons(&mut self) {
        let core = &mut self.core;
        let Some(level) = &core.level else { return };
        let (spawned, scene) = (&level.spawned, &level.partition.scene);
        let turn =
            core.queued.len().min(SIGNONS_PER_SECOND.div_ceil(core.ticks_per_second) as usize);
        for connection in core.queued.drain(..turn) {
            let Some(client) = self.clients.get_mut(connection) else { continue };
            let info = ServerInfo {
                protocol: PROTOCOL as u16,
                spawn_count: spawned.plan.spawn_count,
                is_source_tv: false,
                is_dedicated: core.shared.dedicated,
                class_count: core.rules.setup.class_count() as u16,
                map_md5: spawned.plan.map.md5(),
                player_slot: VIEWER_INDEX as u8 - 1,
                max_clients: MAX_CLIENTS,
                tick_interval: core.shared.tick_interval.as_secs_f32(),
                os: b'l',
                game_folder: spawned.plan.folder.clone(),
                map: spawned.plan.map.name().to_owned(),
                sky: String::new(),
                host_name: core.settings.hostname.clone(),
                is_replay: false,
            };
            client.queue(|out| {
                info.write(out);
                Tick::new(scene.tick as i32).write(out);
            });
            if client.channel.queue_transfer(Arc::clone(&spawned.string_tables)).is_err() {
                client.overflow();
            }
            client.stage = Stage::ReadingTables;
        }
    }
}

impl<G: Game> Core<G> {
    /// A state out of turn, or from another level, is a leftover and is ignored.
    pub(super) fn handle_state(
        &mut self,
        client: &mut Client<G::Player>,
        state: SignonState,
        spawn_count: i32,
    ) {
        if (client.stage, state) == (Stage::Connecting, SignonState::Connected) {
            client.stage = Stage::Queued;
            return self.queued.push_back(client.connection);
        }
        let Some(level) = &mut self.level else { return };
        let (spawned, partition) = (&level.spawned, &mut level.partition);
        if spawn_count != spawned.plan.spawn_count {
            return;
        }
        match (client.stage, state) {
            (Stage::ReadingTables, SignonState::New) => {
                if client.channel.queue_transfer(Arc::clone(&spawned.declarations)).is_err() {
                    client.overflow();
                }
                client.stage = Stage::ReadingClasses;
            }
            (Stage::ReadingClasses, SignonState::Prespawn) => {
                let (paused, tick) = (partition.paused, partition.scene.tick);
                self.send_all_cvars(client);
                client.queue(|out| {
                    if paused {
                        ServerMessage::SetPause(true).write(out);
                    }
                    ServerMessage::SetView(VIEWER_INDEX).write(out);
                    Tick::new(tick as i32).write(out);
                    NetMessage::SignonState { state: SignonState::Spawn, spawn_count }.write(out);
                });
                client.stage = Stage::Spawning;
            }
            (Stage::Spawning, SignonState::Spawn) => {
                let (origin, angles) = (spawned.plan.start_origin, spawned.plan.start_angles);
                let carried = client.rest.carried.take();
                let entrance = carried.map_or(Entrance::New { origin, angles }, Entrance::Carried);
                partition.join(client.slot(), Arc::clone(&client.rest.profile), entrance);
                client.view = Some(View::new(&partition.scene));
                (client.stage, client.last_command, client.snapshot_due) =
                    (Stage::Entering, 0, 0.0);
            }
            (Stage::Entering, SignonState::Full) => {
                (client.stage, client.snapshot_due) = (Stage::InGame, 0.0);
                client.apply_rates(&self.settings, self.shared.tick_interval);
                self.publish_standing(client);
                self.report(Report::Entered(Arc::clone(&client.rest.profile)));
            }
            _ => {}
        }
    }

    /// Has a client forget the last level and ask for the new one.
    pub(super) fn restart_signon(&self, client: &mut Client<G::Player>) {
        // One that has been told nothing yet has nothing to forget.
        if client.stage <= Stage::Queued {
            return;
        }
        client.queue(|out| {
            for state in [SignonState::ChangeLevel, SignonState::Connected] {
                NetMessage::SignonState { state, spawn_count: NO_LEVEL }.write(out);
            }
        });
        if client.stage == Stage::InGame {
            client.rest.signon_began = self.now;
        }
        (client.stage, client.view) = (Stage::Connecting, None);
        client.apply_rates(&self.settings, self.shared.tick_interval);
        self.publish_standing(client);
    }
}
