//! A connection as its shard keeps it, and the table of them.

use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::channel::{Channel, Limits, Sequence};
use headwater_protocol::time::Time;
use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::datagram::MAX_ROUTABLE;
use headwater_protocol::wire::message::EventMask;
use headwater_udp::Path;

use crate::cache::prefetch_start;
use crate::replication::view::View;
use crate::server::link::{ConnectionId, Join};
use crate::server::settings::Settings;
use crate::world::entity::Player;
use crate::world::profile::Profile;

/// Snapshots a second until a client is in the game, and after that unless it asks for more.
const STARTING_UPDATE_RATE: f32 = 20.0;
/// Source's defaults for a client that does not send `rate` or `cl_interp`.
const DEFAULT_RATE: f32 = 80_000.0;
const DEFAULT_INTERPOLATION_SECONDS: f32 = 0.1;

/// What the server waits for from a client, in the order of the sign-on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// State 2: for the first time, or after a change of level.
    Connecting,
    /// Nothing: the client waits for its turn.
    Queued,
    /// State 3, after the server info and string tables.
    ReadingTables,
    /// State 4, after the classes.
    ReadingClasses,
    /// State 5, after the cvars.
    Spawning,
    /// State 6, after the first snapshot. From here on it has a player.
    Entering,
    InGame,
}

/// Why a connection ends.
pub struct Ending {
    pub reason: String,
    /// False where nobody is left to hear it.
    pub tell_client: bool,
}

/// What every tick touches, with the long tail of the view at the end.
#[repr(C)]
pub struct Client<D> {
    pub connection: ConnectionId,
    pub stage: Stage,
    pub channel: Channel,
    pub path: Path,
    /// The number of the newest user command taken.
    pub last_command: u32,
    /// How far behind its clock the client draws other players.
    pub interpolation_ticks: u32,
    /// Ticks between snapshots, and the tick of the next. Both need not be whole.
    pub snapshot_period: f64,
    pub snapshot_due: f64,
    /// The packet that carried the last snapshot.
    pub last_snapshot: Sequence,
    pub is_ending: bool,
    pub rest: Box<Rest<D>>,
    /// While it has a player.
    pub view: Option<View>,
}

/// What few ticks touch.
pub struct Rest<D> {
    pub profile: Arc<Profile>,
    pub gate: usize,
    pub connected_at: Time,
    pub signon_began: Time,
    pub wishes: Wishes,
    pub events: EventMask,
    /// It has missed a change of replicated cvars.
    pub cvars_outdated: bool,
    /// Its player from the last level, on its way to this one.
    pub carried: Option<Box<Player<D>>>,
    pub renamed_at: Option<Time>,
    /// When the current second of console commands began, and their count.
    pub quota: (Time, u32),
    /// Commands that it may send beyond the quota, since a bad connection has held them up.
    pub delayed_commands: u32,
    pub ending: Option<Ending>,
}

/// A client's cvars, before the server's clamps.
pub struct Wishes {
    pub rate: f32,
    pub update_rate: f32,
    pub interpolation_seconds: f32,
    pub max_routable: usize,
}

impl<D> Client<D> {
    pub fn new(join: Join, now: Time) -> Self {
        Self {
            connection: join.connection,
            stage: Stage::Connecting,
            channel: Channel::new(now, join.challenge, Limits::SERVER),
            path: join.path,
            last_command: 0,
            interpolation_ticks: 0,
            snapshot_period: 1.0,
            snapshot_due: 0.0,
            last_snapshot: Sequence::default(),
            view: None,
            is_ending: false,
            rest: Box::new(Rest {
                profile: Arc::new(join.profile),
                gate: join.gate,
                connected_at: now,
                signon_began: now,
                wishes: Wishes {
                    rate: DEFAULT_RATE,
                    update_rate: STARTING_UPDATE_RATE,
                    interpolation_seconds: DEFAULT_INTERPOLATION_SECONDS,
                    max_routable: MAX_ROUTABLE,
                },
                events: EventMask::default(),
                cvars_outdated: false,
                carried: None,
                renamed_at: None,
                quota: (now, 0),
                delayed_commands: 0,
                ending: None,
            }),
        }
    }

    /// Starts loading the channel, and the first fields of the view.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_start::<320>(self);
    }

    pub fn slot(&self) -> u16 {
        self.connection.slot
    }

    /// Grants its wishes as far as `settings` allow.
    pub fn apply_rates(&mut self, settings: &Settings, tick_interval: Duration) {
        let (wishes, interval) = (&self.rest.wishes, tick_interval.as_secs_f32());
        self.channel.set_rate(wishes.rate.max(*settings.rate.start()).min(*settings.rate.end()));
        self.channel.set_routable(wishes.max_routable.min(settings.max_routable));
        let (slowest, fastest) = settings.update_rate.clone().into_inner();
        let wished =
            if self.stage == Stage::InGame { wishes.update_rate } else { STARTING_UPDATE_RATE };
        let period = f64::from((wished.max(slowest).min(fastest).max(1.0) * interval).recip());
        // Configs say 66 and mean every tick of 66.67.
        self.snapshot_period = if period < 1.0 / 0.98 { 1.0 } else { period };
        self.interpolation_ticks =
            (wishes.interpolation_seconds.clamp(0.0, 1.0) / interval).round() as u32;
    }

    /// Sends messages reliably. A client that has let too much pile up is dropped.
    pub fn queue(&mut self, write: impl Fn(&mut BitWriter<'_>)) {
        if self.channel.queue_reliable(write).is_err() {
            self.overflow();
        }
    }

    pub fn overflow(&mut self) {
        self.end("Reliable data overflowed", true);
    }

    /// Ends the connection at the start of the next tick, or of this one. The first reason stands.
    pub fn end(&mut self, reason: &str, tell_client: bool) {
        self.is_ending = true;
        self.rest.ending.get_or_insert_with(|| Ending { reason: reason.to_owned(), tell_client });
    }
}

/// A shard's clients, dense for the loops over them.
pub struct Clients<D> {
    pub list: Vec<Client<D>>,
    /// By slot, a place in `list`, or `ABSENT`.
    places: Vec<u32>,
}

impl<D> Clients<D> {
    const ABSENT: u32 = u32::MAX;

    pub fn new(max_players: usize) -> Self {
        Self { list: Vec::new(), places: vec![Self::ABSENT; max_players] }
    }

    pub fn add(&mut self, client: Client<D>) {
        self.places[usize::from(client.slot())] = self.list.len() as u32;
        self.list.push(client);
    }

    pub fn remove(&mut self, place: usize) -> Client<D> {
        let client = self.list.swap_remove(place);
        self.places[usize::from(client.slot())] = Self::ABSENT;
        if let Some(moved) = self.list.get(place) {
            self.places[usize::from(moved.slot())] = place as u32;
        }
        client
    }

    pub fn in_slot(&self, slot: u16) -> Option<&Client<D>> {
        let place = *self.places.get(usize::from(slot))?;
        self.list.get(place as usize)
    }

    pub fn in_slot_mut(&mut self, slot: u16) -> Option<&mut Client<D>> {
        let place = *self.places.get(usize::from(slot))?;
        self.list.get_mut(place as usize)
    }

    #[inline]
    pub fn prefetch(&self, connection: ConnectionId) {
        let place = self.places.get(usize::from(connection.slot));
        place.and_then(|&place| self.list.get(place as usize)).inspect(|client| client.prefetch());
    }

    #[inline]
    pub fn get_mut(&mut self, connection: ConnectionId) -> Option<&mut Client<D>> {
        let place = *self.places.get(usize::from(connection.slot))?;
        self.list.get_mut(place as usize).filter(|client| client.connection == connection)
    }
}
