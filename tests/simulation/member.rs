//! One client of a storm: what it does, and what it may expect in return.

use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;
use headwater::client::{
    Client, Config, DisconnectReason, Event, HandshakeError, RejectToken, UserCommand, buttons,
};
use headwater::game::Vec3;
use headwater::unstable::server::{ConnectionId, account_of};
use headwater_protocol::time::Time;

pub const TIMEOUT: Duration = Duration::from_secs(6);
pub const KICK_REASON: &str = "Kicked by the storm";

/// The other players that the server put in a snapshot: wire index, user id and origin.
pub type View = Vec<(u16, u16, Vec3)>;

/// Lasts for one connection.
#[derive(Default)]
pub struct Member {
    /// Each connection has its own, and every name that it takes starts with it.
    pub stem: String,
    pub account: u32,
    pub connection: Option<ConnectionId>,
    /// The latest snapshots that it was sent, by tick.
    pub views: VecDeque<(u32, View)>,
    pub snapshots_seen: u64,
    /// Numbered reliable messages: from it in this level, to it, and those that have reached it.
    pub counted: u32,
    pub notes_sent: u32,
    pub notes_received: u32,
    /// Something was done to it that may end its connection.
    pub doomed: bool,
    /// It is cut off, or recovering from that, until then.
    pub troubled_until: Time,
    pub yaw: f32,
}

impl Member {
    pub fn new(serial: u32, rng: &mut Rng) -> (Self, Config) {
        let stem = format!("m{serial}.");
        let mut config = Config::new(&stem);
        config.key = Some(serial.into());
        config.update_rate = rng.choice([10.0, 20.0, 20.0, 33.0, 66.0]).unwrap();
        config.rate = rng.choice([8000, 80_000, 1 << 20]).unwrap();
        (config.timeout, config.interpolation) = (TIMEOUT, Duration::ZERO);
        let account = account_of(format!("{serial:032x}").as_bytes()).unwrap();
        (Self { stem, account, yaw: rng.f32() * 360.0, ..Self::default() }, config)
    }

    /// One tick's input.
    pub fn play(&mut self, client: &mut Client, now: Time, rng: &mut Rng) {
        if !client.is_in_game() {
            return;
        }
        self.yaw += rng.f32() * 6.0 - 3.0;
        let pressed = [buttons::ATTACK, buttons::ATTACK2, buttons::JUMP];
        let command = UserCommand {
            angles: Vec3::new(0.0, self.yaw, 0.0),
            movement: Vec3::X * if rng.u8(..8) == 0 { 0.0 } else { 400.0 },
            buttons: pressed.get(rng.usize(..300)).copied().unwrap_or(0),
            ..UserCommand::default()
        };
        client.queue_command(now, command);
        let sent = match rng.u16(..2000) {
            0..60 => {
                self.counted += 1;
                client.send_command(&format!("count {}", self.counted))
            }
            60..62 => client.send_command("kill"),
            62 => client.send_command(&format!("say {}", self.stem)),
            63..65 => client.set_user_info("name", &format!("{}{}", self.stem, rng.u16(..))),
            65 => client.set_user_info("net_maxroutable", &rng.u16(500..1400).to_string()),
            _ => return,
        };
        sent.expect("a client in the game takes commands");
    }

    /// Checks what has come reliably, and returns why the connection ended if it just did.
    pub fn take_events(&mut self, client: &mut Client) -> Option<DisconnectReason> {
        while let Some(event) = client.poll_event() {
            match event {
                Event::LevelLoading(_) => self.counted = 0,
                Event::Print(text) if text.starts_with("note ") => {
                    self.notes_received += 1;
                    assert_eq!(text, format!("note {}", self.notes_received), "to {}", self.stem);
                }
                Event::Chat { name, text, .. } => {
                    assert!(name.starts_with(&text), "{name}: {text}")
                }
                Event::Disconnected(reason) => {
                    assert!(self.deserves(&reason), "{} was lost: {reason}", self.stem);
                    return Some(reason);
                }
                _ => {}
            }
        }
        None
    }

    /// A decoding error never is deserved. That covers a delta from a snapshot that it lacks.
    fn deserves(&self, reason: &DisconnectReason) -> bool {
        match reason {
            DisconnectReason::ByClient
            | DisconnectReason::Handshake(HandshakeError::Rejected(RejectToken::ServerFull)) => {
                true
            }
            DisconnectReason::ByServer(text) => {
                self.doomed && [KICK_REASON, "Timed out"].contains(&&**text)
            }
            DisconnectReason::TimedOut => self.doomed,
            _ => false,
        }
    }
}
