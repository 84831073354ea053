//! A client for load generators: the same connection as [`Client`]'s, with a choice of how much of
//! each snapshot to decode.

use std::sync::Arc;

use headwater_protocol::channel::Scratch;
use headwater_protocol::time::Time;
use headwater_protocol::wire::message::{ServerInfo, SignonState};
use headwater_protocol::wire::usercmd::UserCommand;

use super::connection::Connection;
use super::viewer_decoder::{Classes, ViewerDecoder, ViewerObserver, ViewerState};
use super::{CannotSend, Client, Config, DisconnectReason, MAX_DATAGRAM_BYTES, NetStats};

/// What the light bots of one thread share: buffers, and the server's parsed send tables.
#[derive(Debug, Default)]
pub struct BotScratch {
    scratch: Scratch,
    classes: Arc<Classes>,
}

/// A snapshot that has arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SnapshotSize {
    /// Its entity records.
    pub records: u32,
    /// The UDP payload of the datagrams that brought it.
    pub bytes: u32,
}

/// Its methods are [`Client`]'s of the same names.
#[derive(Debug)]
pub struct Bot(DecodeMode);

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "nearly all bots are light, and stay unboxed")]
enum DecodeMode {
    Light(Connection, ViewerDecoder),
    Full(Box<Client>),
}

impl Bot {
    /// A bot that decodes only its own entity, and allocates nothing for a snapshot.
    pub fn light(config: &Config) -> Self {
        Self(DecodeMode::Light(Connection::new(config), ViewerDecoder::default()))
    }

    /// A bot that decodes everything.
    pub fn full(config: &Config) -> Self {
        Self(DecodeMode::Full(Box::new(Client::new(config.clone()))))
    }

    /// A full bot's client: for its world and events.
    pub fn client(&self) -> Option<&Client> {
        if let DecodeMode::Full(client) = &self.0 { Some(client) } else { None }
    }

    /// A full bot's client: to record, or to chat.
    pub fn client_mut(&mut self) -> Option<&mut Client> {
        if let DecodeMode::Full(client) = &mut self.0 { Some(client) } else { None }
    }

    #[inline]
    fn connection(&self) -> &Connection {
        match &self.0 {
            DecodeMode::Light(connection, _) => connection,
            DecodeMode::Full(client) => &client.connection,
        }
    }

    /// Returns the size of the snapshot that `datagram` held or completed, if any.
    #[inline]
    pub fn handle_datagram(
        &mut self,
        now: Time,
        datagram: &[u8],
        shared: &mut BotScratch,
    ) -> Option<SnapshotSize> {
        let before = self.connection().stats();
        match &mut self.0 {
            DecodeMode::Light(connection, decoder) => {
                let mut observer = ViewerObserver { decoder, shared: &mut shared.classes, tick: 0 };
                connection.handle_datagram(now, datagram, &mut shared.scratch, &mut observer);
            }
            DecodeMode::Full(client) => client.handle_datagram(now, datagram),
        }
        let after = self.connection().stats();
        (after.snapshots != before.snapshots).then_some(SnapshotSize {
            records: (after.records - before.records) as u32,
            bytes: self.connection().last_packet_bytes,
        })
    }

    /// See [`Client::send_command`].
    pub fn send_command(&mut self, text: &str) -> Result<(), CannotSend> {
        match &mut self.0 {
            DecodeMode::Light(connection, _) => connection.send_command(text),
            DecodeMode::Full(client) => client.send_command(text),
        }
    }

    /// See [`Client::queue_command`].
    #[inline]
    pub fn queue_command(&mut self, now: Time, command: UserCommand) -> Option<u32> {
        match &mut self.0 {
            DecodeMode::Light(connection, _) => {
                Some(connection.queue_command(now, command)?.number)
            }
            DecodeMode::Full(client) => client.queue_command(now, command),
        }
    }

    /// See [`Client::poll_transmit`]. Nothing is ever held back for the rate.
    #[inline]
    pub fn poll_transmit(
        &mut self,
        now: Time,
        out: &mut [u8; MAX_DATAGRAM_BYTES],
    ) -> Option<usize> {
        match &mut self.0 {
            DecodeMode::Light(connection, _) => connection.poll_transmit(now, out),
            DecodeMode::Full(client) => client.poll_transmit(now, out),
        }
    }

    /// See [`Client::disconnect`].
    pub fn disconnect(&mut self) {
        match &mut self.0 {
            DecodeMode::Light(connection, _) => connection.leave(),
            DecodeMode::Full(client) => client.disconnect(),
        }
    }

    /// See [`Client::due`].
    #[inline]
    pub fn due(&self) -> Option<Time> {
        self.connection().due()
    }

    /// See [`Client::state`].
    #[inline]
    pub fn state(&self) -> SignonState {
        self.connection().state()
    }

    /// See [`Client::disconnect_reason`].
    pub fn disconnect_reason(&self) -> Option<&DisconnectReason> {
        self.connection().disconnect_reason()
    }

    /// See [`Client::stats`].
    pub fn stats(&self) -> NetStats {
        self.connection().stats()
    }

    /// The level's tick interval, map, host name and spawn count; all zero before the first.
    pub fn server_info(&self) -> &ServerInfo {
        match &self.0 {
            DecodeMode::Light(_, decoder) => &decoder.level.info,
            DecodeMode::Full(client) => &client.world().info,
        }
    }

    /// The bot's user id. A light bot learns it only from the distant layer.
    pub fn user_id(&self) -> Option<u32> {
        match &self.0 {
            DecodeMode::Light(_, decoder) => decoder.user_id.map(u32::from),
            DecodeMode::Full(client) => client.world().user_id(client.world().viewer()?.index()),
        }
    }

    /// The bot's own state. A level change zeroes it.
    #[inline]
    pub fn viewer(&self) -> ViewerState {
        match &self.0 {
            DecodeMode::Light(_, decoder) => decoder.viewer,
            DecodeMode::Full(client) => {
                let seen = client.world().viewer().zip(client.world().tick());
                seen.map_or_else(ViewerState::default, |(viewer, tick)| {
                    ViewerState::of(viewer, tick)
                })
            }
        }
    }
}
