//! The server's world as one client knows it, built from the server's messages alone. A live
//! connection and a demo feed it alike.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use glam::Vec3;
use headwater_physics::map::Collider;
use headwater_protocol::props::{self, spectating};
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitBuffer, BitReader};
use headwater_protocol::wire::connectionless::PROTOCOL;
use headwater_protocol::wire::distant::DistantMessage;
use headwater_protocol::wire::entity::Entity;
use headwater_protocol::wire::features::{self, Features};
use headwater_protocol::wire::game_event::EventList;
use headwater_protocol::wire::message::{ClassInfo, NetMessage, ServerInfo, ServerMessage};
use headwater_protocol::wire::schema::{MAX_SEND_TABLES, Schema};
use headwater_protocol::wire::send_table::SendTable;
use headwater_protocol::wire::snapshot::{DecodeCounts, Snapshot, SnapshotDecoder};
use headwater_protocol::wire::string_table::{
    BASELINE_TABLE, MAX_TABLES, StringTable, USER_INFO_TABLE, UserInfo,
};
use headwater_protocol::wire::user_message::SayText2;

use super::distant::{DistantLayer, DistantPlayer, Timeline};
use super::event::{Event, Events};
use super::interpolation::{self, Pose};

/// The most server cvars kept. Further names are ignored.
const MAX_CVARS: usize = 4096;
/// The longest name and value of one, together. A longer one is ignored.
const MAX_CVAR_BYTES: usize = 1024;

/// Who a player is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Player {
    /// The player's name.
    pub name: String,
    /// The number by which game events name the player.
    pub user_id: u32,
    /// The player's lasting id, such as `[U:1:42]`.
    pub id: String,
}

/// What a spectator's camera does. The client's [`viewer`](World::viewer) is that camera.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spectating {
    /// It is above the crowd, until a command moves it.
    Overview,
    /// Commands move it, through everything.
    Flying,
    /// It goes with the player who has this user id, and waits while that one cannot be seen.
    Following(u32),
}

/// What the client can see of the current level. Empty until the server has described one.
#[derive(Debug, Default)]
pub struct World {
    pub(super) info: ServerInfo,
    pub(super) tables: Vec<StringTable>,
    pub(super) decoder: SnapshotDecoder,
    pub(super) event_kinds: EventList,
    pub(super) features: Features,
    pub(super) cvars: BTreeMap<String, String>,
    pub(super) decode_counts: DecodeCounts,
    pub(super) events: Events,
    distant: DistantLayer,
    send_tables: Vec<SendTable>,
    server_tick: i32,
    /// How far back [`World::pose_at`] can look.
    pub(super) memory: Duration,
}

impl World {
    /// The map's name.
    pub fn map(&self) -> &str {
        &self.info.map
    }

    /// The server's `hostname`.
    pub fn host_name(&self) -> &str {
        &self.info.host_name
    }

    /// The length of a tick, and so of one command. Zero until the server has named its map.
    pub fn tick_interval(&self) -> Duration {
        Duration::from_micros((self.info.tick_interval * 1e6).round() as u64)
    }

    /// The tick of the latest snapshot.
    pub fn tick(&self) -> Option<u32> {
        self.snapshot().map(|snapshot| snapshot.tick as u32)
    }

    /// The entities of the latest snapshot, by rising index.
    pub fn entities(&self) -> &[Entity] {
        self.snapshot().map_or(&[], |snapshot| &snapshot.entities)
    }

    /// One entity of the latest snapshot.
    pub fn entity(&self, index: u16) -> Option<&Entity> {
        self.snapshot()?.get(index)
    }

    /// The client's own player.
    pub fn viewer(&self) -> Option<&Entity> {
        self.entity(u16::from(self.info.player_slot) + 1)
    }

    /// The players in view. The viewer is among them, unless it is a spectator's camera.
    pub fn players(&self) -> impl Iterator<Item = &Entity> {
        let camera = self.spectating().and(self.viewer()).map(Entity::index);
        self.entities()
            .iter()
            .filter(move |it| self.is_player(it.index()) && Some(it.index()) != camera)
    }

    /// `None` for a player. The commands `spectate NAME`, `spec_next`, `spec_prev`, `spec_fly` and
    /// `spec_overview` change it.
    pub fn spectating(&self) -> Option<Spectating> {
        match self.info.is_source_tv.then(|| self.cvar(spectating::MODE))?? {
            spectating::OVERVIEW => Some(Spectating::Overview),
            spectating::FOLLOWING => {
                self.cvar(spectating::TARGET)?.parse().ok().map(Spectating::Following)
            }
            _ => Some(Spectating::Flying),
        }
    }

    /// Whether the entity index `index` is one of those that players have.
    pub fn is_player(&self, index: u16) -> bool {
        (1..=self.info.max_clients.into()).contains(&index)
    }

    /// Who has the entity index `index`. A name may arrive a little after its entity, and stay
    /// known after that has left the view.
    pub fn player(&self, index: u16) -> Option<Player> {
        let row = self.table(USER_INFO_TABLE)?.entries().get(usize::from(index).checked_sub(1)?)?;
        let UserInfo { name, user_id, id_text, .. } = UserInfo::from_bytes(&row.data)?;
        Some(Player { name: name.into(), user_id, id: id_text.into() })
    }

    /// The known player whom game events call `user_id`.
    pub fn player_by_user_id(&self, user_id: u32) -> Option<Player> {
        let rows = (1..=self.info.max_clients.into()).zip(self.table(USER_INFO_TABLE)?.entries());
        rows.filter(|(_, row)| UserInfo::user_id_of(&row.data) == Some(user_id))
            .find_map(|(index, _)| self.player(index))
    }

    /// The value of a cvar that the server has sent, such as `sv_gravity`.
    pub fn cvar(&self, name: &str) -> Option<&str> {
        self.cvars.get(&name.to_ascii_lowercase()).map(String::as_str)
    }

    /// The texts of the string table `name`, such as `modelprecache`, by index.
    pub fn strings(&self, name: &str) -> Vec<String> {
        let rows = self.table(name).map_or(&[][..], StringTable::entries);
        rows.iter().map(|row| String::from_utf8_lossy(&row.text).into_owned()).collect()
    }

    /// Where the entity `index` was at `tick`, between the snapshots around it. It is never
    /// extrapolated. For the tick to draw, see [`Client::render_tick`](super::Client::render_tick).
    pub fn pose_at(&self, index: u16, tick: f64) -> Option<Pose> {
        let (snapshots, interval) = (self.decoder.history().iter().rev(), self.info.tick_interval);
        let pose =
            interpolation::pose_at(snapshots, index, (tick, interval), |it| self.pose_of(it))?;
        Some(self.distant.eased_in(index, pose, tick * f64::from(interval)))
    }

    /// The players beyond the view as they appear at `tick`, the nearest first. None of them is
    /// among [`players`](Self::players). Needs [`Config::distant`](super::Config::distant).
    pub fn distant_players_at(&self, tick: f64) -> Vec<DistantPlayer> {
        let centre = self.viewer().and_then(Entity::origin).unwrap_or_default();
        self.distant.players_at(tick * f64::from(self.info.tick_interval), centre)
    }

    /// The user id of the player in view who has the entity index `index`. With the distant layer
    /// on, it comes with the entity. Otherwise it comes with the name.
    pub fn user_id(&self, index: u16) -> Option<u32> {
        self.entity(index)?;
        self.distant.user_id(index).map(u32::from).or_else(|| Some(self.player(index)?.user_id))
    }

    /// The name and version of the game's own movement, if it has one. A client predicts only with
    /// the same: see [`Config::add_movement`](super::Config::add_movement).
    pub fn movement(&self) -> Option<(&str, u32)> {
        self.features.movement.as_ref().map(|(name, version)| (name.as_str(), *version))
    }

    /// Whether the map's buttons and breakables are entities. Then draw the map
    /// [without them](super::Map::without_dynamic_brushes).
    pub fn has_dynamic_brushes(&self) -> bool {
        self.features.has_dynamic_brushes
    }

    /// The requests that the game takes, each as in `buy item:byte target:entity`.
    pub fn requests(&self) -> Vec<String> {
        self.features.requests.iter().map(ToString::to_string).filter(|it| !it.is_empty()).collect()
    }

    /// The shape of `entity`, if it is solid.
    pub fn collider(&self, entity: &Entity) -> Option<Collider> {
        self.features.solid.iter().find(|class| *class == entity.class_name())?;
        let (solid_type, model) = (entity.int(props::SOLID_TYPE)?, entity.int(props::SOLID_MODEL)?);
        let corners = match model {
            0 => (entity.vector(props::MINS)?, entity.vector(props::MAXS)?),
            _ => (Vec3::ZERO, Vec3::ZERO),
        };
        Collider::from_props(solid_type as u8, model as u16, corners)
    }

    /// As of its snapshot.
    pub(super) fn pose_of(&self, entity: &Entity) -> Option<Pose> {
        let mut pose = Pose::of(entity)?;
        if self.features.angled.iter().any(|class| class == entity.class_name()) {
            pose.angles = entity.vector(props::ROTATION)?;
        }
        Some(pose)
    }

    pub(super) fn remembering(memory: Duration) -> Self {
        Self { memory, ..Self::default() }
    }

    fn snapshot(&self) -> Option<&Snapshot> {
        self.decoder.history().back()
    }

    fn table(&self, name: &str) -> Option<&StringTable> {
        self.tables.iter().find(|table| table.name() == name)
    }

    pub(super) fn apply(&mut self, message: &ServerMessage<'_>) -> Result<(), WireError> {
        match message {
            ServerMessage::Net(NetMessage::Tick(tick)) => self.server_tick = tick.tick,
            ServerMessage::PacketEntities(entities) => {
                let baselines = self.tables.iter().find(|table| table.name() == BASELINE_TABLE);
                self.decoder.decode(
                    self.server_tick,
                    entities,
                    baselines,
                    &mut self.decode_counts,
                )?;
                let (layer, timeline) = self.distant_layer();
                layer.handle_snapshot(timeline);
                // Acknowledgements only move forward, so no later delta builds on anything older.
                if let Some(from_tick) = entities.from_tick {
                    let memory = (self.memory.as_secs_f32() / self.info.tick_interval) as i32;
                    self.decoder.forget_before(from_tick.saturating_sub(memory));
                }
            }
            ServerMessage::EntityMessage { .. } => {
                if let Some(message) = DistantMessage::read(message)? {
                    let (layer, timeline) = self.distant_layer();
                    layer.handle_message(message, timeline);
                }
            }
            ServerMessage::UpdateStringTable(update) => {
                let table = self.tables.get_mut(usize::from(update.table));
                let table =
                    table.ok_or(WireError::Invalid("an unknown string table is updated"))?;
                table.apply(update.body, update.count)?;
                if table.name() == BASELINE_TABLE {
                    self.decoder.forget_class_baselines();
                }
            }
            ServerMessage::Net(NetMessage::SetConVar(cvars)) => self.set_cvars(cvars),
            ServerMessage::ServerInfo(info) => self.begin_level(info)?,
            ServerMessage::CreateStringTable(create) => {
                if self.tables.len() == MAX_TABLES {
                    return Err(WireError::Invalid("there are more than 32 string tables"));
                }
                let table = self.tables.push_mut(StringTable::create(create)?);
                if table.name() == features::TABLE {
                    let rows =
                        table.entries().iter().filter_map(|row| str::from_utf8(&row.text).ok());
                    self.features = Features::parse(rows);
                }
            }
            ServerMessage::SendTable { is_root, body } => {
                collect_send_table(&mut self.send_tables, *body, *is_root)?;
            }
            ServerMessage::ClassInfo(ClassInfo::Listed(names)) => {
                let schema = Schema::new(std::mem::take(&mut self.send_tables), names.clone())?;
                self.decoder = SnapshotDecoder::new(Arc::new(schema));
            }
            ServerMessage::GameEventList { count, body } => {
                self.event_kinds = EventList::read(*body, *count)?;
            }
            ServerMessage::GameEvent(body) => {
                self.events.push(Event::Game(self.event_kinds.decode(*body)?));
            }
            ServerMessage::UserMessage { kind, body } => {
                self.events.push(user_message(*kind, *body))
            }
            ServerMessage::Print(text) => self.events.push(Event::Print(text.to_string())),
            &ServerMessage::FixAngle { relative, angles } => {
                self.events.push(Event::SetAngles { angles, relative });
            }
            // Among the rest is StringCmd: a server does not get to run commands here.
            _ => {}
        }
        Ok(())
    }

    fn distant_layer(&mut self) -> (&mut DistantLayer, Timeline<'_>) {
        let (history, tick_interval) = (self.decoder.history(), self.info.tick_interval);
        (&mut self.distant, Timeline { history, tick_interval, delay: self.memory })
    }

    fn begin_level(&mut self, info: &ServerInfo) -> Result<(), WireError> {
        check_server_info(info)?;
        *self = Self {
            info: info.clone(),
            cvars: std::mem::take(&mut self.cvars),
            events: std::mem::take(&mut self.events),
            decode_counts: self.decode_counts,
            ..Self::remembering(self.memory)
        };
        self.events.push(Event::LevelLoading(info.map.clone()));
        Ok(())
    }

    fn set_cvars(&mut self, cvars: &[(String, String)]) {
        for (name, value) in cvars {
            let name = name.to_ascii_lowercase();
            let has_room = self.cvars.len() < MAX_CVARS || self.cvars.contains_key(&name);
            if has_room && name.len() + value.len() <= MAX_CVAR_BYTES {
                self.cvars.insert(name, value.clone());
            }
        }
    }
}

pub(super) fn check_server_info(info: &ServerInfo) -> Result<(), WireError> {
    if i64::from(info.protocol) != i64::from(PROTOCOL) {
        return Err(WireError::Invalid("the server info is not of protocol 24"));
    }
    // The protocol's range is 0.001 to 0.1 s; this leaves room for rounding.
    if !(0.0009..0.11).contains(&info.tick_interval) {
        return Err(WireError::Invalid("the tick interval is out of range"));
    }
    Ok(())
}

pub(super) fn collect_send_table(
    tables: &mut Vec<SendTable>,
    mut body: BitReader<'_>,
    is_root: bool,
) -> Result<(), WireError> {
    if tables.len() == MAX_SEND_TABLES {
        return Err(WireError::Invalid("there are more than 1024 send tables"));
    }
    tables.push(SendTable::read(&mut body, is_root)?);
    Ok(())
}

fn user_message(kind: u8, body: BitReader<'_>) -> Event {
    match (kind == SayText2::KIND).then(|| SayText2::read(body)) {
        Some(Ok(SayText2 { sender, is_team, name, text })) => {
            Event::Chat { sender: sender.into(), is_team, name: name.into(), text: text.into() }
        }
        _ => {
            let bytes = BitBuffer::build(|writer| writer.write_remaining(body)).into_bytes();
            Event::UserMessage { kind, bytes }
        }
    }
}
