//! What a shard does with a client's datagrams.

use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::channel::{DropReason, Scratch};
use headwater_protocol::text::plain_text;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::BitReader;
use headwater_protocol::wire::message::{
    ClientMessage, MAX_COMMAND_BYTES, NetMessage, SignonState,
};
use headwater_protocol::wire::usercmd::Move;
use headwater_udp::NextHop;

use super::client::{Client, ClientState};
use super::clock::ShardClock;
use super::cvars::CvarMessages;
use super::reporter::Reporter;
use super::running_level::RunningLevel;
use super::served_level::ServedLevel;
use super::signon::{self, SignonQueue};
use super::spectators;
use crate::server::link::Report;
use crate::server::settings::Settings;
use crate::world::game::Game;
use crate::world::input::WorldRequest;
use crate::world::level::Ruleset;
use crate::world::profile::Profile;

/// The longest text of a client's own that is logged or echoed.
const MAX_QUOTED_BYTES: usize = 127;
/// Messages read from one packet or transfer. Honest clients send a handful.
const MAX_MESSAGES: usize = 256;

pub const TOO_MANY_COMMANDS: &str = "Sent too many commands";

pub struct MessageHandler<'a, G: Game> {
    pub rules: &'a Ruleset<G>,
    pub clock: &'a ShardClock,
    pub settings: &'a Settings,
    pub cvars: &'a CvarMessages,
    pub reporter: &'a Reporter,
    pub level: Option<&'a mut RunningLevel<G>>,
    pub served: Option<&'a ServedLevel>,
    pub signons: &'a mut SignonQueue,
}

impl<G: Game> MessageHandler<'_, G> {
    #[inline]
    pub fn handle_datagram(
        &mut self,
        client: &mut Client,
        from: Option<NextHop>,
        datagram: &[u8],
        scratch: &mut Scratch,
    ) {
        if datagram.is_empty() {
            return self.follow(client);
        }
        let packet = match client.channel.receive(self.clock.now, datagram, scratch) {
            Ok(packet) => packet,
            Err(reason) => return self.count_drop(client, reason),
        };
        if let Some(hop) = from {
            client.path.set_next_hop(hop);
        }
        if packet.lost > 0 {
            self.note_lost_packets(client, packet.lost);
        }
        if let Some(transfer) = packet.reliable {
            let most = MAX_MESSAGES + client.cold.delayed_commands as usize;
            self.handle_messages(client, BitReader::new(transfer), most);
        }
        self.handle_messages(client, packet.unreliable, MAX_MESSAGES);
        let (slot, is_spectator) = (client.slot(), client.is_spectator);
        if let Some(in_world) = client.state.in_world_mut() {
            if let Some(packets) = client.channel.acked_after(in_world.last_snapshot) {
                in_world.view.acks.note_later_packet(packets);
            }
            if let Some(level) = self.level.as_mut().filter(|_| !is_spectator) {
                level.partition.note_ack(slot, in_world.view.acks.base());
            }
        }
    }

    fn note_lost_packets(&mut self, client: &mut Client, count: u32) {
        if let Some(level) = self.level_of(client) {
            level.partition.note_lost_packets(client.slot(), count);
        } else if let Some(camera) = &mut client.cold.camera {
            camera.packets_lost = camera.packets_lost.wrapping_add(count as u16);
        }
    }

    /// The level, if the client has a player in it.
    pub fn level_of(&mut self, client: &Client) -> Option<&mut RunningLevel<G>> {
        client.state.in_world().filter(|_| !client.is_spectator).and(self.level.as_deref_mut())
    }

    #[cold]
    fn count_drop(&self, client: &mut Client, reason: DropReason) {
        let dropped = &self.reporter.stats().dropped;
        match reason {
            DropReason::Incomplete => {}
            DropReason::Checksum => dropped.checksum.add(1),
            DropReason::Challenge => dropped.challenge.add(1),
            DropReason::OutOfOrder => dropped.out_of_order.add(1),
            _ => dropped.malformed.add(1),
        }
        if reason.is_fatal() {
            client.end(&format!("Bad packet: {reason}"), true);
        }
    }

    fn handle_messages(&mut self, client: &mut Client, mut messages: BitReader<'_>, most: usize) {
        for _ in 0..most {
            let handled = match ClientMessage::read(&mut messages) {
                _ if client.is_ending() => return,
                Ok(None) => return,
                Ok(Some(ClientMessage::Move(commands))) => self.handle_move(client, &commands),
                Ok(Some(ClientMessage::Net(NetMessage::Tick(ack)))) => {
                    if let Some(in_world) = client.state.in_world_mut() {
                        in_world.view.acks.acknowledge(ack.tick);
                    }
                    Ok(())
                }
                Ok(Some(message)) => {
                    self.handle_rare(client, message);
                    Ok(())
                }
                Err(error) => Err(error),
            };
            // Messages have no length, so nothing after a bad one can be found.
            if handled.is_err() {
                return self.reporter.stats().dropped.malformed.add(1);
            }
        }
    }

    /// Takes the commands that are new to the server, be they backups or not.
    #[inline]
    fn handle_move(&mut self, client: &mut Client, commands: &Move<'_>) -> Result<(), WireError> {
        if client.is_spectator {
            return self.steer_camera(client, commands);
        }
        let slot = client.slot();
        let (Some(level), Some(in_world)) = (&mut self.level, client.state.in_world_mut()) else {
            return Ok(());
        };
        for command in commands.commands() {
            let mut command = command?;
            if command.number > in_world.last_command {
                in_world.last_command = command.number;
                let oldest = level.tick().saturating_sub(client.max_lag_ticks.into());
                command.tick = command.tick.max(oldest).saturating_sub(client.interpolation_ticks);
                if level.partition.push_command(slot, command) {
                    self.reporter.stats().commands_skipped.add(1);
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn steer_camera(&self, client: &mut Client, commands: &Move<'_>) -> Result<(), WireError> {
        let Some(camera) = &mut client.cold.camera else { return Ok(()) };
        for command in commands.commands() {
            let command = command?;
            if command.number > camera.last_command {
                camera.run_command(&command, self.clock.tick_interval.as_secs_f32());
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn handle_rare(&mut self, client: &mut Client, message: ClientMessage<'_>) {
        let message = match message {
            ClientMessage::Net(message) => message,
            ClientMessage::ListenEvents(events) => return client.events = events,
            ClientMessage::KeyValues(body) => return self.handle_request(client, body),
            // The client's send-table CRC is among these: the server sends its own tables.
            _ => return,
        };
        match message {
            NetMessage::SignonState { state, spawn_count } => {
                self.handle_state(client, state, spawn_count)
            }
            NetMessage::Disconnect(reason) => {
                client.end(&plain_text(&reason, MAX_QUOTED_BYTES), false)
            }
            _ if !self.within_quota(client) => client.end(TOO_MANY_COMMANDS, true),
            NetMessage::StringCmd(text) => self.handle_command(client, text.trim()),
            NetMessage::SetConVar(cvars) => self.handle_cvars(client, &cvars),
            NetMessage::File { transfer, name, request: true } => {
                let name = plain_text(&name, MAX_QUOTED_BYTES).into();
                let refusal = NetMessage::File { transfer, name, request: false };
                client.queue(|out| refusal.write(out));
            }
            NetMessage::File { .. } | NetMessage::Tick(_) => {}
        }
    }

    fn handle_state(&mut self, client: &mut Client, state: SignonState, spawn_count: i32) {
        if matches!((&client.state, state), (ClientState::Connecting, SignonState::Connected)) {
            return self.signons.push(client);
        }
        // A state from another level is a leftover.
        if let Some(served) = self.served.filter(|it| it.offer.spawn_count == spawn_count)
            && signon::advance(client, state, (served, self.level.as_deref_mut()), self.cvars)
        {
            client.apply_rates(self.settings, self.clock.tick_interval);
            let score = self.level.as_ref().map_or(0, |level| level.score(client.slot()));
            self.reporter.publish_status(client, score);
            if !std::mem::replace(&mut client.cold.has_entered, true) {
                self.greet(client);
            }
            self.reporter.report(Report::Entered(Arc::clone(&client.cold.profile)));
        }
    }

    fn greet(&self, client: &mut Client) {
        if !self.settings.motd.is_empty() {
            client.print(&format!("{}\n", self.settings.motd));
        }
        if client.is_spectator {
            client.print(spectators::GREETING);
        }
    }

    pub fn within_quota(&self, client: &mut Client) -> bool {
        let (since, count) = &mut client.cold.quota;
        if self.clock.now - *since >= Duration::from_secs(1) {
            (*since, *count) = (self.clock.now, 0);
        }
        *count = count.saturating_add(1);
        if *count <= self.settings.string_commands_per_second {
            return true;
        }
        let delayed = &mut client.cold.delayed_commands;
        delayed.checked_sub(1).map(|left| *delayed = left).is_some()
    }

    fn handle_command(&mut self, client: &mut Client, text: &str) {
        if text.len() > MAX_COMMAND_BYTES {
            return client.print("That command is too long.\n");
        }
        let (name, tail) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let typed = tail.trim_start();
        // Clients quote a whole tail, as in `say "he said "hi""`. In `x "a" "b"` the player has.
        let ends_a_word = |text: &str| {
            text.split_once('"').is_some_and(|it| it.1.starts_with(char::is_whitespace))
        };
        let unquoted = typed.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
        let tail = unquoted.filter(|it| !ends_a_word(it)).unwrap_or(typed);
        if client.is_spectator && spectators::run_command(client, name, tail) {
            return;
        }
        let mut commands = self.rules.setup.commands.iter();
        if let Some(command) =
            commands.position(|it| it.for_players && it.name.eq_ignore_ascii_case(name))
        {
            if let Some(level) = self.level_of(client) {
                let (slot, tail) = (client.slot(), tail.to_owned());
                level.request(WorldRequest::PlayerCommand { slot, command, tail });
            }
        } else if name.eq_ignore_ascii_case("request") && !self.rules.setup.requests.is_empty() {
            self.handle_typed_request(client, text);
        } else if name.eq_ignore_ascii_case("name") && !tail.is_empty() {
            self.rename(client, tail);
        } else if name.eq_ignore_ascii_case("disconnect") {
            client.end("Disconnect by user.", true);
        } else if name.eq_ignore_ascii_case("spectate") {
            client.print(spectators::ADVICE_FOR_PLAYERS);
        } else {
            self.reporter.report(Report::ClientCommand {
                connection: client.connection,
                text: text.to_owned(),
            });
        }
    }

    fn handle_cvars(&mut self, client: &mut Client, cvars: &[(String, String)]) {
        let text = |wanted| cvars.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let number = |wanted| text(wanted)?.1.trim().parse().ok().filter(|it: &f32| it.is_finite());
        let requested = &mut client.cold.requested;
        requested.rate = number("rate").unwrap_or(requested.rate);
        requested.update_rate = number("cl_updaterate").unwrap_or(requested.update_rate);
        requested.interpolation_seconds =
            number("cl_interp").unwrap_or(requested.interpolation_seconds);
        requested.max_routable =
            number("net_maxroutable").map_or(requested.max_routable, |it| it as usize);
        client.apply_rates(self.settings, self.clock.tick_interval);
        client.wants_distant = number("cl_distant").map_or(client.wants_distant, |it| it != 0.0);
        if let Some((_, name)) = text("name") {
            self.rename(client, name);
        }
    }

    fn rename(&mut self, client: &mut Client, name: &str) {
        let before = Arc::clone(&client.cold.profile);
        let wanted = before.renamed(name);
        if wanted.name == before.name {
            return;
        }
        let after = Arc::new(self.reporter.names().claim(wanted));
        if after == before {
            return;
        }
        let cooldown = self.settings.name_change_cooldown;
        let verdict = match client.cold.renamed_at {
            Some(at) if self.clock.now - at < cooldown => {
                Err("You changed your name a moment ago. Try again later.".to_owned())
            }
            _ if client.is_spectator => Ok(()),
            _ => self.reporter.ask_game(|| self.rules.game.accept_client(&after)),
        };
        if let Err(reason) = verdict {
            self.reporter.names().release(&after, Some(&before));
            return client.print(&format!("{reason}\n"));
        }
        self.reporter.names().release(&before, Some(&after));
        client.cold.renamed_at = Some(self.clock.now);
        self.set_profile(client, Arc::clone(&after));
        self.reporter.report(Report::Renamed { before, after });
    }

    /// Sends to the address that a sealed connection has just proved.
    #[cold]
    fn follow(&mut self, client: &mut Client) {
        let Some(peer) = client.seal.as_ref().and_then(|seal| seal.link.take_destination()) else {
            return;
        };
        client.path = peer.path;
        let moved = Profile { address: peer.address(), ..Profile::clone(&client.cold.profile) };
        self.set_profile(client, Arc::new(moved));
    }

    fn set_profile(&mut self, client: &mut Client, profile: Arc<Profile>) {
        client.cold.profile = Arc::clone(&profile);
        self.reporter.publish_profile(client);
        if let Some(level) = self.level_of(client) {
            level.request(WorldRequest::Rename { slot: client.slot(), profile });
        }
    }
}
