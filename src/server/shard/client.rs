//! A connection as its shard keeps it.

use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::channel::{Channel, Limits, Sequence, Transfer};
use headwater_protocol::time::Time;
use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::datagram::MAX_ROUTABLE;
use headwater_protocol::wire::message::{EventMask, ServerMessage};
use headwater_udp::Path;

use crate::replication::view::View;
use crate::server::gate::{PeerKey, SealedLink};
use crate::server::link::{ConnectionId, Join};
use crate::server::settings::Settings;
use crate::tv::camera::Camera;
use crate::world::profile::Profile;

/// Snapshots a second until a client is in the game, and after that unless it asks for more.
const STARTING_UPDATE_RATE: f32 = 20.0;
/// Source's defaults for a client that does not send `rate` or `cl_interp`.
const DEFAULT_RATE: f32 = 80_000.0;
const DEFAULT_INTERPOLATION_SECONDS: f32 = 0.1;
/// Room for jitter, as in Source.
const MAX_UNEXPLAINED_LAG: Duration = Duration::from_millis(200);

/// How far a connection has come. Up to `InGame`, each state waits for the client's next answer.
pub enum ClientState {
    /// Waits for sign-on state 2: for the first time, or after a change of level.
    Connecting,
    /// The client waits for its turn to sign on.
    Queued,
    /// Waits for state 3, after the server info and string tables.
    ReadingTables,
    /// Waits for state 4, after the classes.
    ReadingClasses,
    /// The client waits for the game to admit it.
    Admitting,
    /// Waits for state 5, after the cvars.
    Spawning,
    /// Waits for state 6, after the first snapshot.
    Entering(InWorld),
    InGame(InWorld),
    /// The next tick to begin removes the client.
    Ending(Ending),
}

impl ClientState {
    /// `Some` while the client has a player or a camera.
    #[inline]
    pub fn in_world(&self) -> Option<&InWorld> {
        match self {
            Self::Entering(in_world) | Self::InGame(in_world) => Some(in_world),
            _ => None,
        }
    }

    #[inline]
    pub fn in_world_mut(&mut self) -> Option<&mut InWorld> {
        match self {
            Self::Entering(in_world) | Self::InGame(in_world) => Some(in_world),
            _ => None,
        }
    }

    /// Whether the sign-on has sent the cvars and the pause, so that changes must follow.
    pub fn has_settings(&self) -> bool {
        matches!(self, Self::Spawning | Self::Entering(_) | Self::InGame(_))
    }
}

/// What a client has only while it has a player or a camera.
pub struct InWorld {
    /// The number of the newest user command taken.
    pub last_command: u32,
    /// The packet that carried the last snapshot.
    pub last_snapshot: Sequence,
    /// The tick of the next snapshot. It need not be whole.
    pub snapshot_due: f64,
    pub view: View,
}

/// Why a connection ends, and what is left to undo.
pub struct Ending {
    pub reason: String,
    /// False where nobody is left to hear it.
    pub tell_client: bool,
    pub is_queued: bool,
}

/// What every tick touches, in a few adjacent cache lines.
#[repr(align(64))]
pub struct Client {
    pub connection: ConnectionId,
    /// How far behind its clock the client draws other players.
    pub interpolation_ticks: u32,
    /// How far behind the server's its clock may claim to be.
    pub max_lag_ticks: u16,
    /// `cl_distant`.
    pub wants_distant: bool,
    pub is_spectator: bool,
    pub channel: Channel,
    pub path: Path,
    pub seal: Option<OutgoingSeal>,
    /// Ticks between snapshots. It need not be whole.
    pub snapshot_period: f64,
    pub events: EventMask,
    pub cold: Box<ColdFields>,
    pub state: ClientState,
}

pub struct OutgoingSeal {
    pub link: Arc<SealedLink>,
    pub next_counter: u64,
}

/// What few ticks touch.
pub struct ColdFields {
    pub profile: Arc<Profile>,
    pub gate: usize,
    /// What that gate knows the connection by.
    pub peer: PeerKey,
    pub connected_at: Time,
    pub signon_began: Time,
    pub requested: RequestedRates,
    /// It has missed a change of replicated cvars.
    pub cvars_outdated: bool,
    pub renamed_at: Option<Time>,
    /// It has been in the game, and so has had the message of the day.
    pub has_entered: bool,
    /// When the current second of console commands began, and their count.
    pub quota: (Time, u32),
    /// Commands that it may send beyond the quota, since a bad connection has held them up.
    pub delayed_commands: u32,
    /// A spectator's, from the first use in a level.
    pub camera: Option<Box<Camera>>,
}

/// A client's cvars, before the server's clamps.
pub struct RequestedRates {
    pub rate: f32,
    pub update_rate: f32,
    pub interpolation_seconds: f32,
    pub max_routable: usize,
}

impl Client {
    pub fn new(join: Join, is_spectator: bool, now: Time) -> Self {
        let channel = if join.sealed.is_some() { Channel::sealed } else { Channel::new };
        Self {
            connection: join.connection,
            state: ClientState::Connecting,
            seal: join.sealed.map(|it| OutgoingSeal { link: it.link, next_counter: 0 }),
            channel: channel(now, join.challenge, Limits::SERVER),
            path: join.peer.path,
            interpolation_ticks: 0,
            max_lag_ticks: 0,
            wants_distant: false,
            is_spectator,
            snapshot_period: 1.0,
            events: EventMask::default(),
            cold: Box::new(ColdFields {
                profile: Arc::new(join.profile),
                gate: join.gate,
                peer: join.peer.key(),
                connected_at: now,
                signon_began: now,
                requested: RequestedRates {
                    rate: DEFAULT_RATE,
                    update_rate: STARTING_UPDATE_RATE,
                    interpolation_seconds: DEFAULT_INTERPOLATION_SECONDS,
                    max_routable: MAX_ROUTABLE,
                },
                cvars_outdated: false,
                renamed_at: None,
                has_entered: false,
                quota: (now, 0),
                delayed_commands: 0,
                camera: None,
            }),
        }
    }

    pub fn slot(&self) -> u16 {
        self.connection.slot
    }

    /// Grants the requested rates as far as `settings` allow.
    pub fn apply_rates(&mut self, settings: &Settings, tick_interval: Duration) {
        let (requested, interval) = (&self.cold.requested, tick_interval.as_secs_f32());
        let rate = requested.rate.max(*settings.rate.start()).min(*settings.rate.end());
        let is_capped = self.is_spectator && settings.tv.max_rate > 0.0;
        self.channel.set_rate(if is_capped {
            rate.min(settings.tv.max_rate.max(*settings.rate.start()))
        } else {
            rate
        });
        self.channel.set_routable(requested.max_routable.min(settings.max_routable));
        let (slowest, fastest) = settings.update_rate.clone().into_inner();
        let wanted = if matches!(self.state, ClientState::InGame(_)) {
            requested.update_rate
        } else {
            STARTING_UPDATE_RATE
        };
        let period = f64::from((wanted.max(slowest).min(fastest).max(1.0) * interval).recip());
        // Configs say 66 and mean every tick of 66.67.
        self.snapshot_period = if period < 1.0 / 0.98 { 1.0 } else { period };
        self.interpolation_ticks =
            (requested.interpolation_seconds.clamp(0.0, 1.0) / interval).round() as u32;
        self.follow_ping(tick_interval);
    }

    /// A command's tick says how far lag compensation goes back, so a client could name any moment
    /// at which its target was exposed. It is held to what the connection's round trip explains.
    pub fn follow_ping(&mut self, tick_interval: Duration) {
        self.max_lag_ticks =
            (self.channel.ping() + MAX_UNEXPLAINED_LAG).div_duration_f32(tick_interval) as u16;
    }

    /// Sends messages reliably. A client that has let too much pile up is dropped.
    pub fn queue(&mut self, write: impl Fn(&mut BitWriter<'_>)) {
        if self.channel.queue_reliable(write).is_err() {
            self.overflow();
        }
    }

    fn overflow(&mut self) {
        self.end("Reliable data overflowed", true);
    }

    /// Ends the connection at the start of the next tick, or of this one. The first reason stands.
    pub fn end(&mut self, reason: &str, tell_client: bool) {
        if !self.is_ending() {
            self.state = ClientState::Ending(Ending {
                reason: reason.to_owned(),
                tell_client,
                is_queued: matches!(self.state, ClientState::Queued),
            });
        }
    }

    #[inline]
    pub fn is_ending(&self) -> bool {
        matches!(self.state, ClientState::Ending(_))
    }

    /// Queues reliable data that many clients share.
    pub fn queue_transfer(&mut self, transfer: &Arc<Transfer>) {
        if self.channel.queue_transfer(Arc::clone(transfer)).is_err() {
            self.overflow();
        }
    }

    /// Prints `text` on the client's console.
    pub fn print(&mut self, text: &str) {
        self.queue(|out| ServerMessage::Print(text.into()).write(out));
    }
}
