//! What a client has to tell its owner.

use std::collections::VecDeque;

use glam::Vec3;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::game_event::GameEvent;
use headwater_protocol::{FAILURE_REASON, RESTART_REASON, SHUTDOWN_REASON};

use super::handshake::HandshakeError;

/// The most events that wait to be polled. Beyond it the oldest is dropped.
const MAX_WAITING_EVENTS: usize = 1024;

/// Something that happened. Texts are as the server sent them: clean them before they reach a terminal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// `client_beginconnect`: the handshake starts. It does so again when the server restarts.
    #[non_exhaustive]
    BeginConnect {
        /// [`Config::source_tag`](super::Config::source_tag).
        source_tag: String,
    },
    /// `client_connected`: the server has accepted the client, and the sign-on starts.
    Connected,
    /// The server has named its map. This happens again after each level change.
    LevelLoading(String),
    /// The level's first snapshot has arrived, and commands are accepted.
    InGame,
    /// Text for the console.
    Print(String),
    /// A line of chat.
    #[non_exhaustive]
    Chat {
        /// The speaker's entity index, or 0 if this client has none for it.
        sender: u16,
        /// Whether it went to some groups only, such as the speaker's team.
        is_team: bool,
        /// The speaker's name.
        name: String,
        /// What was said.
        text: String,
    },
    /// A game event.
    Game(GameEvent),
    /// A user message other than chat.
    #[non_exhaustive]
    UserMessage {
        /// The game's number for it.
        kind: u8,
        /// Its body, padded to a whole byte.
        bytes: Vec<u8>,
    },
    /// The server turns the player's view, as at a spawn.
    #[non_exhaustive]
    SetAngles {
        /// Pitch, yaw and roll, from 0 to 360 degrees.
        angles: Vec3,
        /// Whether to add them to the present angles.
        relative: bool,
    },
    /// The connection has ended, or could not be made. Always the last event.
    Disconnected(DisconnectReason),
}

impl Event {
    /// The name that a Source client knows the event by, if it has one.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::BeginConnect { .. } => Some("client_beginconnect"),
            Self::Connected => Some("client_connected"),
            Self::Game(event) => Some(event.name()),
            Self::Disconnected(_) => Some("client_disconnect"),
            _ => None,
        }
    }
}

/// Why a connection ended. Each prints as a plain sentence that is safe to show.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DisconnectReason {
    /// The server never accepted the client.
    #[error(transparent)]
    Handshake(#[from] HandshakeError),
    /// The server ended it, for this reason.
    #[error("{0}")]
    ByServer(String),
    /// This side ended it.
    #[error("Disconnected by user.")]
    ByClient,
    /// The server fell silent.
    #[error("The server stopped answering.")]
    TimedOut,
    /// The server sent something that cannot be decoded.
    #[error("The server broke the protocol: {0}.")]
    Protocol(#[from] WireError),
    /// The system gave no random numbers, for this reason, so the client never started.
    #[error("This system has no secure random numbers ({0}), and the client needs them.")]
    NoRandomness(String),
}

impl DisconnectReason {
    /// Whether trying again later may get in: the server did not answer, or is shutting down.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Handshake(HandshakeError::NoAnswer) | Self::TimedOut => true,
            Self::ByServer(reason) | Self::Handshake(HandshakeError::RejectedWithText(reason)) => {
                [SHUTDOWN_REASON, RESTART_REASON, FAILURE_REASON].contains(&reason.as_str())
            }
            _ => false,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Events(VecDeque<Event>);

impl Events {
    pub fn push(&mut self, event: Event) {
        if self.0.len() == MAX_WAITING_EVENTS {
            self.0.pop_front();
        }
        self.0.push_back(event);
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.0.pop_front()
    }
}
