//! What a shard does with a client's datagrams.

use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::channel::{DropReason, Scratch};
use headwater_protocol::text::plain_text;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::BitReader;
use headwater_protocol::wire::message::{
    ClientMessage, MAX_COMMAND_BYTES, NetMessage, ServerMessage,
};
use headwater_protocol::wire::usercmd::Move;

use super::Core;
use super::client::{Client, Stage};
use crate::server::link::Report;
use crate::world::game::Game;
use crate::world::input::WorldRequest;
use crate::world::profile::Profile;

/// The longest text of a client's own that is logged or echoed.
const MAX_QUOTED_BYTES: usize = 127;
/// Messages read from one packet or transfer. Honest clients send a handful.
const MAX_MESSAGES: usize = 256;

impl<G: Game> Core<G> {
    #[inline]
    pub(super) fn handle_datagram(
        &mut self,
        client: &mut Client<G::Player>,
        datagram: &[u8],
        scratch: &mut Scratch,
    ) {
        let packet = match client.channel.receive(self.now, datagram, scratch) {
            Ok(packet) => packet,
            Err(reason) => return self.count_drop(client, reason),
        };
        if packet.lost > 0
            && let (Some(level), Some(_)) = (&mut self.level, &client.view)
        {
            let total = &mut level.partition.commands.waiting(client.slot()).packets_lost;
            *total = total.wrapping_add(packet.lost as u16);
        }
        if let Some(transfer) = packet.reliable {
            let most = MAX_MESSAGES + client.rest.delayed_commands as usize;
            self.handle_messages(client, BitReader::new(transfer), most);
        }
        self.handle_messages(client, packet.unreliable, MAX_MESSAGES);
        if let Some(view) = &mut client.view
            && let Some(packets) = client.channel.acked_after(client.last_snapshot)
        {
            view.acks.note_later_packet(packets);
        }
    }

    #[cold]
    fn count_drop(&self, client: &mut Client<G::Player>, reason: DropReason) {
        let dropped = &self.stats().dropped;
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

    fn handle_messages(
        &mut self,
        client: &mut Client<G::Player>,
        mut messages: BitReader<'_>,
        most: usize,
    ) {
        for _ in 0..most {
            let handled = match ClientMessage::read(&mut messages) {
                _ if client.is_ending => return,
                Ok(None) => return,
                Ok(Some(ClientMessage::Move(commands))) => self.handle_move(client, &commands),
                Ok(Some(ClientMessage::Net(NetMessage::Tick(ack)))) => {
                    client.view.iter_mut().for_each(|view| view.acks.acknowledge(ack.tick));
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
                return self.stats().dropped.malformed.add(1);
            }
        }
    }

    /// Takes the commands that are new to the server, be they backups or not.
    #[inline]
    fn handle_move(
        &mut self,
        client: &mut Client<G::Player>,
        commands: &Move<'_>,
    ) -> Result<(), WireError> {
        let (Some(level), Some(_)) = (&mut self.level, &client.view) else { return Ok(()) };
        for command in commands.commands() {
            let mut command = command?;
            if command.number > client.last_command {
                client.last_command = command.number;
                command.tick = command.tick.saturating_sub(client.interpolation_ticks);
                if level.partition.commands.push(client.slot(), command) {
                    self.shared.stats.shards[self.number].commands_skipped.add(1);
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn handle_rare(&mut self, client: &mut Client<G::Player>, message: ClientMessage<'_>) {
        let message = match message {
            ClientMessage::Net(message) => message,
            ClientMessage::ListenEvents(events) => return client.rest.events = events,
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
            _ if !self.within_quota(client) => client.end("Sent too many commands", true),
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

    fn within_quota(&self, client: &mut Client<G::Player>) -> bool {
        let (since, count) = &mut client.rest.quota;
        if self.now - *since >= Duration::from_secs(1) {
            (*since, *count) = (self.now, 0);
        }
        *count = count.saturating_add(1);
        if *count <= self.settings.string_commands_per_second {
            return true;
        }
        let delayed = &mut client.rest.delayed_commands;
        delayed.checked_sub(1).map(|left| *delayed = left).is_some()
    }

    fn handle_command(&mut self, client: &mut Client<G::Player>, text: &str) {
        if text.len() > MAX_COMMAND_BYTES {
            return print(client, "That command is too long.\n");
        }
        let (name, tail) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let tail = tail.trim_start();
        let tail = tail.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(tail);
        let mut commands = self.rules.setup.commands.iter();
        if let Some(command) =
            commands.position(|it| it.for_players && it.name.eq_ignore_ascii_case(name))
        {
            if let (Some(level), Some(_)) = (&mut self.level, &client.view) {
                let (slot, tail) = (client.slot(), tail.to_owned());
                level.partition.request(WorldRequest::PlayerCommand { slot, command, tail });
            }
        } else if name.eq_ignore_ascii_case("name") && !tail.is_empty() {
            self.rename(client, tail);
        } else if name.eq_ignore_ascii_case("disconnect") {
            client.end("Disconnect by user.", true);
        } else {
            self.report(Report::ClientCommand {
                connection: client.connection,
                text: text.to_owned(),
            });
        }
    }

    fn handle_cvars(&mut self, client: &mut Client<G::Player>, cvars: &[(String, String)]) {
        let text = |wanted| cvars.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let number = |wanted| text(wanted)?.1.trim().parse().ok().filter(|it: &f32| it.is_finite());
        let wishes = &mut client.rest.wishes;
        wishes.rate = number("rate").unwrap_or(wishes.rate);
        wishes.update_rate = number("cl_updaterate").unwrap_or(wishes.update_rate);
        wishes.interpolation_seconds = number("cl_interp").unwrap_or(wishes.interpolation_seconds);
        wishes.max_routable =
            number("net_maxroutable").map_or(wishes.max_routable, |it| it as usize);
        client.apply_rates(&self.settings, self.shared.tick_interval);
        if let Some((_, name)) = text("name") {
            self.rename(client, name);
        }
    }

    fn rename(&mut self, client: &mut Client<G::Player>, name: &str) {
        let before = Arc::clone(&client.rest.profile);
        let after = Arc::new(Profile::new(name, before.user_id, before.account, before.address));
        if after == before {
            return;
        }
        if client
            .rest
            .renamed_at
            .is_some_and(|at| self.now - at < self.settings.name_change_cooldown)
        {
            return print(client, "You changed your name a moment ago. Try again later.\n");
        }
        if let Err(reason) = self.rules.game.accept_client(&after) {
            return print(client, &format!("{reason}\n"));
        }
        client.rest.profile = Arc::clone(&after);
        client.rest.renamed_at = Some(self.now);
        self.seat(client);
        if let Some(level) = self.level.as_mut().filter(|_| client.stage >= Stage::Entering) {
            level
                .partition
                .request(WorldRequest::Rename { slot: client.slot(), profile: Arc::clone(&after) });
        }
        self.report(Report::Renamed { before, after });
    }
}

fn print<D>(client: &mut Client<D>, text: &str) {
    client.queue(|out| ServerMessage::Print(text.into()).write(out));
}
