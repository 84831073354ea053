//! The client's end of a connection: handshake, sign-on, acknowledgements and commands. What the
//! server's messages *say* is left to an [`Observer`].

use std::sync::Arc;
use std::time::Duration;

use arrayvec::ArrayVec;
use headwater_protocol::channel::{Channel, FRAGMENT_BYTES, KEEP_ALIVE, Limits, Scratch, Transfer};
use headwater_protocol::seal::envelope::{Control, HEADER_BYTES, TAG_BYTES};
use headwater_protocol::seal::handshake::Offer;
use headwater_protocol::text::plain_text;
use headwater_protocol::time::Time;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitBuffer, BitReader, BitWriter};
use headwater_protocol::wire::connectionless::MAX_TEXT_BYTES;
use headwater_protocol::wire::datagram::{Kind, MIN_ROUTABLE, MIN_SEALED_ROUTABLE, split_bytes};
use headwater_protocol::wire::message::{
    ClientInfo, ClientMessage, EventMask, MAX_REASON_BYTES, NetMessage, ServerMessage, SignonState,
    Tick,
};
use headwater_protocol::wire::usercmd::{MAX_NEW_COMMANDS, Move, UserCommand};

use super::clock::TickClock;
use super::handshake::{Handshake, HandshakeError, Secrets};
use super::seal::Seal;
use super::{Config, DisconnectReason, MAX_DATAGRAM_BYTES, NetStats};

/// Commands that each packet repeats, so that this many packets in a row may be lost.
const BACKUP_COMMANDS: usize = 2;
/// A command in which every field changes.
const MAX_USER_COMMAND_BYTES: usize = 45;
/// Room for the packet's header, a reliable block's, a Tick and the head of a Move.
const MAX_OVERHEAD_BYTES: usize = 64;
/// `clc_RespondCvarValue`'s "no such cvar".
const CVAR_UNKNOWN: u8 = 1;

// The smallest datagram has room for reliable data beside a steady stream of commands.
const _: () = assert!(
    (BACKUP_COMMANDS + 1) * MAX_USER_COMMAND_BYTES + MAX_OVERHEAD_BYTES + FRAGMENT_BYTES
        <= MIN_SEALED_ROUTABLE
);

/// Keeps track of the server's world.
pub(super) trait Observer {
    /// Takes each message. An error ends the connection.
    fn observe(&mut self, message: &ServerMessage<'_>) -> Result<(), WireError>;

    /// Whether a delta from the snapshot of `tick` can be decoded.
    fn has_snapshot(&self, _tick: i32) -> bool {
        true
    }

    /// Called after the last message of a packet.
    fn end_packet(&mut self) {}
}

/// The server has not taken earlier reliable messages yet, there is no connection to carry one, or
/// a text holds a zero byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not connected, too much is waiting to be sent, or a text holds a zero byte")]
pub struct CannotSend;

/// The buffer is shorter than the client's [`Config::datagram_bytes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a datagram needs a buffer of {needed} bytes")]
#[non_exhaustive]
pub struct BufferTooSmall {
    /// The length that would do.
    pub needed: usize,
}

#[derive(Debug)]
enum Phase {
    Handshake(Box<(Handshake, Vec<(String, String)>)>),
    Open(Channel),
    /// `last_datagram` is the last datagram, if it is still to be sent.
    Closed {
        reason: DisconnectReason,
        last_datagram: Option<Vec<u8>>,
    },
}

#[derive(Debug)]
pub(super) struct Connection {
    phase: Phase,
    /// Kept so that the player is the same after a restart of the server.
    secrets: Option<Box<Secrets>>,
    seal: Option<Box<Seal>>,
    server_key: Option<Offer>,
    state: SignonState,
    spawn_count: i32,
    clock: TickClock,
    /// From the last Tick message.
    server_tick: i32,
    /// The last snapshot, or `None` while a full update is wanted.
    acked_tick: Option<i32>,
    timeout: Duration,
    routable: usize,
    stats: NetStats,
    /// On the wire, with all its parts.
    pub last_packet_bytes: u32,
    last_command: u32,
    unsent_commands: usize,
    /// The backups, then those not sent yet.
    commands: ArrayVec<UserCommand, { BACKUP_COMMANDS + MAX_NEW_COMMANDS }>,
}

impl Connection {
    pub fn new(config: &Config) -> Self {
        Self::with_secrets(config, Secrets::new(config.seed))
    }

    fn with_secrets(config: &Config, secrets: Result<Secrets, getrandom::Error>) -> Self {
        let secrets = secrets.map_err(|error| DisconnectReason::NoRandomness(error.to_string()));
        let kept = secrets.as_ref().ok().map(|&it| Box::new(it));
        let (phase, state) = match secrets.and_then(|it| Ok(Handshake::of(config, &it)?)) {
            Ok(handshake) => (
                Phase::Handshake(Box::new((handshake, config.user_info()))),
                SignonState::Challenge,
            ),
            Err(reason) => (Phase::Closed { reason, last_datagram: None }, SignonState::None),
        };
        Self {
            phase,
            secrets: kept,
            seal: None,
            server_key: None,
            state,
            spawn_count: -1,
            clock: TickClock::new(0.015),
            server_tick: 0,
            acked_tick: None,
            timeout: config.timeout,
            routable: config.routable(),
            stats: NetStats::default(),
            last_packet_bytes: 0,
            last_command: 0,
            unsent_commands: 0,
            commands: ArrayVec::new(),
        }
    }

    /// The same player's next connection, whose first request goes at `due`.
    pub fn successor(&self, config: &Config, due: Time) -> Self {
        let secrets = Secrets::new(config.seed).map(|new| match &self.secrets {
            Some(old) => Secrets { challenge: new.challenge, ..**old },
            None => new,
        });
        let mut next = Self::with_secrets(config, secrets);
        if let Phase::Handshake(pending) = &mut next.phase {
            pending.0.await_restart(due);
        }
        Self { stats: self.stats, last_command: self.last_command, ..next }
    }

    pub fn state(&self) -> SignonState {
        self.state
    }

    pub fn server_key(&self) -> Option<Offer> {
        self.server_key
    }

    pub fn clock(&self) -> &TickClock {
        &self.clock
    }

    pub fn disconnect_reason(&self) -> Option<&DisconnectReason> {
        if let Phase::Closed { reason, .. } = &self.phase { Some(reason) } else { None }
    }

    #[inline]
    pub fn stats(&self) -> NetStats {
        match &self.phase {
            Phase::Open(channel) => {
                NetStats { ping: channel.ping(), loss: channel.loss(), ..self.stats }
            }
            _ => self.stats,
        }
    }

    pub fn routable(&self) -> usize {
        self.routable
    }

    /// Holds datagrams to `bytes`, as far as the protocol's range allows.
    pub fn set_routable(&mut self, bytes: usize) {
        self.routable = bytes.clamp(MIN_ROUTABLE, MAX_DATAGRAM_BYTES);
    }

    pub fn request_full_update(&mut self) {
        self.acked_tick = None;
    }

    #[inline]
    pub fn handle_datagram(
        &mut self,
        now: Time,
        datagram: &[u8],
        scratch: &mut Scratch,
        observer: &mut impl Observer,
    ) {
        let outcome = match self.seal {
            Some(_) => self.receive_sealed(now, datagram, scratch, observer),
            None => self.receive(now, (datagram, datagram.len()), scratch, observer),
        };
        if let Err(reason) = outcome {
            // The server needs telling only when the fault is found here.
            let notice =
                matches!(reason, DisconnectReason::Protocol(_)).then(|| reason.to_string());
            self.close(reason, notice.as_deref());
        }
    }

    /// Ignores all that the server has not sealed, and all that has come before.
    fn receive_sealed(
        &mut self,
        now: Time,
        datagram: &[u8],
        scratch: &mut Scratch,
        observer: &mut impl Observer,
    ) -> Result<(), DisconnectReason> {
        let mut buffer = [0; MAX_DATAGRAM_BYTES];
        let (Phase::Open(_), Some(seal)) = (&self.phase, &mut self.seal) else { return Ok(()) };
        let Some(contents) = seal.open(datagram, &mut buffer) else { return Ok(()) };
        match Control::parse(contents) {
            Some(Control::PathChallenge(token)) => seal.note_challenge(now, token),
            Some(Control::Refusal(reason)) => return Err(HandshakeError::refused(reason).into()),
            _ => return self.receive(now, (contents, datagram.len()), scratch, observer),
        }
        Ok(())
    }

    /// `bytes` is the datagram's length with its envelope.
    #[inline]
    fn receive(
        &mut self,
        now: Time,
        (datagram, bytes): (&[u8], usize),
        scratch: &mut Scratch,
        observer: &mut impl Observer,
    ) -> Result<(), DisconnectReason> {
        let channel = match &mut self.phase {
            Phase::Open(channel) if Kind::of(datagram) != Some(Kind::Connectionless) => channel,
            Phase::Handshake(pending) => {
                if let Some(challenge) = pending.0.handle_datagram(datagram)? {
                    let user_info = NetMessage::SetConVar(std::mem::take(&mut pending.1));
                    (self.server_key, self.seal) =
                        pending.0.take_seal().map(|(key, seal)| (key, seal.into())).unzip();
                    let open = if self.seal.is_some() { Channel::sealed } else { Channel::new };
                    self.phase = Phase::Open(open(now, challenge, Limits::CLIENT));
                    self.answer(&ClientMessage::Net(user_info))?;
                    self.enter(SignonState::Connected, -1)?;
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.stats.bytes_received += bytes as u64;
        let packet = match channel.receive(now, datagram, scratch) {
            Ok(packet) => packet,
            Err(reason) if reason.is_fatal() => {
                return Err(WireError::Invalid("reliable data is too large or corrupt").into());
            }
            Err(_) => return Ok(()),
        };
        self.stats.packets_received += 1;
        self.stats.packets_lost += u64::from(packet.lost);
        let in_parts = |whole| split_bytes(datagram, whole, bytes - datagram.len());
        self.last_packet_bytes = packet.joined_bytes.and_then(in_parts).unwrap_or(bytes) as u32;
        for mut reader in packet.reliable.map(BitReader::new).into_iter().chain([packet.unreliable])
        {
            while let Some(message) = ServerMessage::read(&mut reader)? {
                if self.lacks_base(&message, observer) {
                    // The rest of the packet belongs to that snapshot.
                    break;
                }
                self.run(now, &message, observer)?;
            }
        }
        observer.end_packet();
        Ok(())
    }

    /// A server cannot know how many snapshots a client keeps, so on a slow enough link it may
    /// build on one that is gone. That is no fault, and a full update mends it.
    #[inline]
    fn lacks_base(&mut self, message: &ServerMessage<'_>, observer: &impl Observer) -> bool {
        let ServerMessage::PacketEntities(entities) = message else { return false };
        let is_missing = entities.from_tick.is_some_and(|tick| !observer.has_snapshot(tick));
        if is_missing {
            self.stats.unusable_snapshots += 1;
            self.request_full_update();
        }
        is_missing
    }

    #[inline]
    fn run(
        &mut self,
        now: Time,
        message: &ServerMessage<'_>,
        observer: &mut impl Observer,
    ) -> Result<(), DisconnectReason> {
        match message {
            ServerMessage::Net(NetMessage::Tick(tick)) => self.server_tick = tick.tick,
            ServerMessage::PacketEntities(_) | ServerMessage::GameEvent(_) if !self.has_level() => {
                return Ok(());
            }
            ServerMessage::PacketEntities(entities) => {
                self.stats.snapshots += 1;
                self.stats.records += u64::from(entities.record_count);
                self.clock.note_snapshot(now, self.server_tick);
                if self.acked_tick.is_some() || entities.from_tick.is_none() {
                    self.acked_tick = Some(self.server_tick);
                }
                if entities.update_baseline {
                    let (tick, slot) = (self.server_tick, entities.baseline_slot);
                    self.answer(&ClientMessage::BaselineAck { tick, slot })?;
                }
                if self.state == SignonState::Spawn {
                    self.enter(SignonState::Full, self.spawn_count)?;
                }
            }
            _ => self.run_rare(message)?,
        }
        Ok(observer.observe(message)?)
    }

    fn run_rare(&mut self, message: &ServerMessage<'_>) -> Result<(), DisconnectReason> {
        match message {
            ServerMessage::Net(NetMessage::Disconnect(reason)) => {
                return Err(DisconnectReason::ByServer(plain_text(reason, MAX_REASON_BYTES)));
            }
            ServerMessage::Net(NetMessage::SignonState { state, spawn_count }) => {
                self.follow(*state, *spawn_count)?;
            }
            ServerMessage::ServerInfo(info) => {
                self.spawn_count = info.spawn_count;
                self.clock = TickClock::new(info.tick_interval);
            }
            ServerMessage::GetCvarValue { cookie, name } => {
                let name = name[..name.floor_char_boundary(MAX_REASON_BYTES)].into();
                let (cookie, status, value) = (*cookie, CVAR_UNKNOWN, "".into());
                self.answer(&ClientMessage::RespondCvarValue { cookie, status, name, value })?;
            }
            _ => {}
        }
        Ok(())
    }

    fn has_level(&self) -> bool {
        matches!(self.state, SignonState::Spawn | SignonState::Full)
    }

    /// Takes the sign-on step that the server asks for.
    fn follow(&mut self, state: SignonState, spawn_count: i32) -> Result<(), WireError> {
        use SignonState::{ChangeLevel, Connected, New, Prespawn, Spawn};
        match (self.state, state) {
            (_, ChangeLevel | Connected) => {
                (self.acked_tick, self.unsent_commands) = (None, 0);
                self.commands.clear();
                self.state = state;
                if state == ChangeLevel { Ok(()) } else { self.enter(Connected, -1) }
            }
            _ if spawn_count != self.spawn_count => {
                Err(WireError::Invalid("a sign-on step belongs to another level"))
            }
            (Connected, New) => {
                let info = ClientInfo { spawn_count, ..ClientInfo::default() };
                self.answer(&ClientMessage::ClientInfo(info))?;
                self.enter(New, spawn_count)
            }
            (New, Prespawn) => {
                self.enter(Prespawn, spawn_count)?;
                self.answer(&ClientMessage::ListenEvents(EventMask::ALL))
            }
            (Prespawn, Spawn) => self.enter(Spawn, spawn_count),
            _ => Err(WireError::Invalid("a sign-on step is out of order")),
        }
    }

    fn enter(&mut self, state: SignonState, spawn_count: i32) -> Result<(), WireError> {
        self.state = state;
        self.answer(&ClientMessage::Net(NetMessage::SignonState { state, spawn_count }))
    }

    /// The server waits for an answer, so one goes even when the player's own commands have
    /// filled the backlog during an outage: it then starts a transfer of its own.
    fn answer(&mut self, message: &ClientMessage<'_>) -> Result<(), WireError> {
        if self.send_reliable(message).is_err()
            && let Phase::Open(channel) = &mut self.phase
        {
            let bits = BitBuffer::build(|writer| message.write(writer));
            let queued = channel.queue_transfer(Arc::new(Transfer::new(bits.as_bytes())));
            queued.map_err(|_| WireError::Invalid("it does not take the client's answers"))?;
        }
        Ok(())
    }

    /// During the handshake it waits with the other settings.
    pub fn set_user_info(&mut self, name: &str, value: &str) -> Result<(), CannotSend> {
        let cvar = (name.to_owned(), value.to_owned());
        if let Phase::Handshake(pending) = &mut self.phase {
            let known = pending.1.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name));
            let fits = value.len() <= MAX_TEXT_BYTES;
            return known.filter(|_| fits).map(|known| *known = cvar).ok_or(CannotSend);
        }
        self.send_reliable(&ClientMessage::Net(NetMessage::SetConVar(vec![cvar])))
    }

    pub fn send_command(&mut self, text: &str) -> Result<(), CannotSend> {
        check_text(text)?;
        self.send_reliable(&ClientMessage::Net(NetMessage::StringCmd(text.into())))
    }

    pub fn send_reliable(&mut self, message: &ClientMessage<'_>) -> Result<(), CannotSend> {
        let Phase::Open(channel) = &mut self.phase else { return Err(CannotSend) };
        channel.queue_reliable(|writer| message.write(writer)).map_err(|_| CannotSend)
    }

    /// Numbers and stamps `command` and queues it for the next packet.
    #[inline]
    pub fn queue_command(&mut self, now: Time, mut command: UserCommand) -> Option<UserCommand> {
        if self.state != SignonState::Full || self.unsent_commands == MAX_NEW_COMMANDS {
            return None;
        }
        self.last_command = self.last_command.wrapping_add(1);
        command.number = self.last_command;
        if command.tick == 0 {
            command.tick = (self.clock.tick_at(now) + 0.5) as u32;
        }
        self.commands.push(command);
        self.unsent_commands += 1;
        Some(command)
    }

    /// When `poll_transmit` next has something to do unless a datagram or command comes first.
    pub fn due(&self) -> Option<Time> {
        match &self.phase {
            Phase::Handshake(pending) => Some(pending.0.due()),
            Phase::Open(channel)
                if self.unsent_commands > 0
                    || channel.needs_packet(Time::ZERO)
                    || self.seal.as_ref().is_some_and(|seal| seal.owes_echo()) =>
            {
                Some(Time::ZERO)
            }
            Phase::Open(channel) => Some(channel.last_sent() + KEEP_ALIVE),
            Phase::Closed { last_datagram, .. } => last_datagram.as_ref().map(|_| Time::ZERO),
        }
    }

    /// `out` holds at least [`routable`](Self::routable) bytes.
    #[inline]
    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<usize> {
        let has_level = self.has_level();
        let Phase::Open(channel) = &mut self.phase else { return self.poll_unconnected(now, out) };
        if now - channel.last_heard() > self.timeout {
            self.close(DisconnectReason::TimedOut, Some("Timed out"));
            return self.poll_unconnected(now, out);
        }
        if let Some(len) = self.seal.as_mut().and_then(|seal| seal.poll_echo(now, out)) {
            return Some(len);
        }
        if self.unsent_commands == 0 && !channel.needs_packet(now) {
            return None;
        }
        // Commands that a small datagram has no room for go in the next one.
        let inside = inside_envelope(self.seal.is_some(), self.routable);
        let room = inside.len() - MAX_OVERHEAD_BYTES;
        let count = self.commands.len().min(room / MAX_USER_COMMAND_BYTES);
        let left_over = self.commands.len() - count;
        let mut writer = BitWriter::new(&mut out[inside.clone()]);
        channel.begin_packet(
            now,
            &mut writer,
            (room - count * MAX_USER_COMMAND_BYTES) / FRAGMENT_BYTES,
        );
        if self.unsent_commands > 0 {
            let new = self.unsent_commands - left_over;
            Move::write_commands(&mut writer, &self.commands[..count], new);
            self.commands.drain(..count.saturating_sub(BACKUP_COMMANDS));
            self.unsent_commands = left_over;
        }
        if has_level {
            Tick::new(self.acked_tick.unwrap_or(-1)).write(&mut writer);
        }
        let len = writer.finish().expect("the reliable block leaves room for the commands");
        channel.end_packet(&mut out[inside.start..][..len]);
        let len = self.seal.as_mut().map_or(len, |seal| seal.seal(out, len));
        self.stats.packets_sent += 1;
        self.stats.bytes_sent += len as u64;
        Some(len)
    }

    fn poll_unconnected(&mut self, now: Time, out: &mut [u8]) -> Option<usize> {
        let datagram = match &mut self.phase {
            Phase::Handshake(pending) => {
                let mut request = Vec::new();
                let due = pending.0.poll_transmit(now, &mut request);
                due.map_err(|error| self.close(error.into(), None)).ok()?.then_some(request)?
            }
            Phase::Closed { last_datagram, .. } => last_datagram.take()?,
            Phase::Open(_) => return None,
        };
        out[..datagram.len()].copy_from_slice(&datagram);
        Some(datagram.len())
    }

    pub fn leave(&mut self) {
        self.close(DisconnectReason::ByClient, Some("Disconnect by user."));
    }

    /// Leaves a server that has accepted the client as something else than it asked to be.
    pub fn back_out(&mut self, error: HandshakeError) {
        self.close(error.into(), Some("Came to watch"));
    }

    /// Ends the connection. With a `notice`, one more datagram tells the server why.
    #[cold]
    fn close(&mut self, reason: DisconnectReason, notice: Option<&str>) {
        let last_datagram = match (&mut self.phase, notice) {
            (Phase::Closed { .. }, _) => return,
            (Phase::Open(channel), Some(notice)) => {
                disconnect_packet(channel, self.seal.as_deref_mut(), notice, self.routable)
            }
            _ => None,
        };
        self.state = SignonState::None;
        self.phase = Phase::Closed { reason, last_datagram };
    }
}

pub(super) fn check_text(text: &str) -> Result<(), CannotSend> {
    if text.contains('\0') { Err(CannotSend) } else { Ok(()) }
}

/// Where in a datagram of `routable` bytes its packet goes.
#[inline]
fn inside_envelope(is_sealed: bool, routable: usize) -> std::ops::Range<usize> {
    if is_sealed { HEADER_BYTES..routable - TAG_BYTES } else { 0..routable }
}

fn disconnect_packet(
    channel: &mut Channel,
    seal: Option<&mut Seal>,
    notice: &str,
    routable: usize,
) -> Option<Vec<u8>> {
    let inside = inside_envelope(seal.is_some(), routable);
    let room = inside.len() - MAX_OVERHEAD_BYTES - notice.len().min(MAX_REASON_BYTES);
    let mut packet = vec![0; routable];
    let mut writer = BitWriter::new(&mut packet[inside.clone()]);
    // What is still queued rides along, so that a last `say` is heard.
    channel.begin_packet(channel.last_sent(), &mut writer, room / FRAGMENT_BYTES);
    NetMessage::Disconnect(plain_text(notice, MAX_REASON_BYTES).into()).write(&mut writer);
    let len = writer.finish().ok()?;
    channel.end_packet(&mut packet[inside.start..][..len]);
    let len = seal.map_or(len, |seal| seal.seal(&mut packet, len));
    packet.truncate(len);
    Some(packet)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_randomness_nothing_is_sent_and_the_reason_says_why() {
        let failure = Err(getrandom::Error::UNSUPPORTED);
        let mut connection = Connection::with_secrets(&Config::new("ann"), failure);
        assert_eq!(connection.poll_transmit(Time::ZERO, &mut [0; MAX_DATAGRAM_BYTES]), None);
        assert_eq!((connection.state(), connection.due()), (SignonState::None, None));
        let reason = connection.disconnect_reason().unwrap().to_string();
        assert!(reason.starts_with("This system has no secure random numbers"), "{reason}");
    }
}
