//! Follows the viewer and skips the rest of each snapshot, for load generators.
//!
//! It keeps no old states, and applies each delta to the latest instead of the from-tick's. That is
//! sound against this server, whose deltas hold every prop that was touched since the from-tick. It
//! does keep their ticks, so as to refuse a delta that a full client could not apply.

use std::collections::VecDeque;
use std::sync::Arc;

use glam::Vec3;
use headwater_protocol::props;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::distant::DistantMessage;
use headwater_protocol::wire::entities::{PacketEntities, RecordKind, SERIAL_BITS};
use headwater_protocol::wire::entity::Entity;
use headwater_protocol::wire::message::{
    ClassInfo, ClassName, NetMessage, ServerInfo, ServerMessage,
};
use headwater_protocol::wire::prop::PropValue;
use headwater_protocol::wire::schema::Schema;
use headwater_protocol::wire::send_table::SendTable;
use headwater_protocol::wire::snapshot::{MAX_HISTORY, baseline_of};
use headwater_protocol::wire::string_table::{BASELINE_TABLE, StringTable};

use super::connection::Observer;
use super::world::{check_server_info, collect_send_table};

const VIEWER: u16 = 1;

/// A bot's own state as of its latest snapshot. What the game does not send is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ViewerState {
    /// The snapshot's tick.
    pub tick: u32,
    /// `m_nLastCommand`.
    pub last_command: u32,
    /// `m_vecOrigin`.
    pub origin: Vec3,
    /// `m_iHealth`.
    pub health: i32,
    /// `m_nPacketsLost`: this client's packets that the server missed, wrapping.
    pub packets_lost: u16,
    /// `m_iShots`.
    pub shots: Option<u32>,
    /// `m_iHits`.
    pub hits: Option<u32>,
    /// `m_iDeaths`.
    pub deaths: Option<u32>,
}

/// What a prop means to [`ViewerState`].
#[derive(Clone, Copy, Debug)]
enum Role {
    LastCommand,
    Origin,
    Height,
    Health,
    PacketsLost,
    Shots,
    Hits,
    Deaths,
}

const ROLES: [(&str, Role); 8] = [
    (props::LAST_COMMAND, Role::LastCommand),
    (props::ORIGIN, Role::Origin),
    (props::HEIGHT, Role::Height),
    (props::HEALTH, Role::Health),
    (props::PACKETS_LOST, Role::PacketsLost),
    ("m_iShots", Role::Shots),
    ("m_iHits", Role::Hits),
    ("m_iDeaths", Role::Deaths),
];

impl ViewerState {
    pub(super) fn of(viewer: &Entity, tick: u32) -> Self {
        let mut state = Self { tick, ..Self::default() };
        for (name, role) in ROLES {
            if let Some(value) = viewer.prop(name) {
                state.set(role, &value);
            }
        }
        state
    }

    #[inline]
    fn set(&mut self, role: Role, value: &PropValue) {
        match (role, value) {
            (Role::LastCommand, &PropValue::Int(number)) => self.last_command = number as u32,
            (Role::Origin, &PropValue::Vector(origin)) => self.origin = origin,
            (Role::Origin, &PropValue::VectorXY(flat)) => self.origin = flat.extend(self.origin.z),
            (Role::Height, &PropValue::Float(z)) => self.origin.z = z,
            (Role::Health, &PropValue::Int(health)) => self.health = health as i32,
            (Role::PacketsLost, &PropValue::Int(total)) => self.packets_lost = total as u16,
            (Role::Shots, &PropValue::Int(total)) => self.shots = Some(total as u32),
            (Role::Hits, &PropValue::Int(total)) => self.hits = Some(total as u32),
            (Role::Deaths, &PropValue::Int(total)) => self.deaths = Some(total as u32),
            _ => {}
        }
    }
}

/// A server's classes, which all the bots of a thread share.
#[derive(Debug, Default)]
pub(super) struct Classes {
    schema: Schema,
    /// By class id and prop index.
    roles: Vec<Vec<Option<Role>>>,
}

impl Classes {
    fn new(schema: Schema) -> Self {
        let role = |name: &str| ROLES.iter().find(|role| role.0 == name).map(|role| role.1);
        let classes = schema.classes().iter();
        let roles = classes.map(|class| class.props.iter().map(|prop| role(&prop.name)).collect());
        Self { roles: roles.collect(), schema }
    }
}

#[derive(Debug, Default)]
pub(super) struct ViewerDecoder {
    pub viewer: ViewerState,
    /// The distant layer tells it.
    pub user_id: Option<u16>,
    /// The class ids of the world and the viewer.
    class_ids: [Option<u16>; 2],
    classes: Arc<Classes>,
    baseline_table: Option<u8>,
    /// The snapshots that a full client would still have, oldest first.
    ticks: VecDeque<i32>,
    pub level: Box<SignonData>,
}

/// What a steady snapshot does not touch.
#[derive(Debug, Default)]
pub(super) struct SignonData {
    pub info: ServerInfo,
    table_count: u8,
    baselines: Option<StringTable>,
    send_tables: Vec<SendTable>,
}

/// Feeds a decoder. Bots that are sent the same classes share one parsed copy of them.
pub(super) struct ViewerObserver<'a> {
    pub decoder: &'a mut ViewerDecoder,
    pub shared: &'a mut Arc<Classes>,
    pub tick: i32,
}

impl Observer for ViewerObserver<'_> {
    #[inline]
    fn observe(&mut self, message: &ServerMessage<'_>) -> Result<(), WireError> {
        match message {
            ServerMessage::Net(NetMessage::Tick(tick)) => self.tick = tick.tick,
            ServerMessage::PacketEntities(entities) => self.decoder.read(self.tick, entities)?,
            ServerMessage::UpdateStringTable(update)
                if Some(update.table) != self.decoder.baseline_table => {}
            ServerMessage::EntityMessage { .. } if self.decoder.user_id.is_some() => {}
            _ => self.observe_rare(message)?,
        }
        Ok(())
    }

    #[inline]
    fn has_snapshot(&self, tick: i32) -> bool {
        self.decoder.ticks.iter().any(|&kept| kept == tick)
    }
}

impl ViewerObserver<'_> {
    fn observe_rare(&mut self, message: &ServerMessage<'_>) -> Result<(), WireError> {
        let level = &mut self.decoder.level;
        match message {
            ServerMessage::ServerInfo(info) => {
                check_server_info(info)?;
                if u16::from(info.player_slot) + 1 != VIEWER {
                    return Err(WireError::Invalid("a light bot must be entity 1"));
                }
                let level =
                    Box::new(SignonData { info: (**info).clone(), ..SignonData::default() });
                *self.decoder = ViewerDecoder { level, ..ViewerDecoder::default() };
            }
            ServerMessage::CreateStringTable(create) => {
                if create.name == BASELINE_TABLE {
                    level.baselines = Some(StringTable::create(create)?);
                    self.decoder.baseline_table = Some(level.table_count);
                }
                level.table_count = level.table_count.saturating_add(1);
            }
            ServerMessage::UpdateStringTable(update) => {
                if let Some(baselines) = &mut level.baselines {
                    baselines.apply(update.body, update.count)?;
                }
            }
            ServerMessage::SendTable { is_root, body } => {
                collect_send_table(&mut level.send_tables, *body, *is_root)?;
            }
            ServerMessage::ClassInfo(ClassInfo::Listed(names)) => self.adopt_classes(names)?,
            ServerMessage::EntityMessage { .. } => {
                if let Some(DistantMessage::NearIds { mut ids, .. }) =
                    DistantMessage::read(message)?
                {
                    let own = ids.find(|&(index, _)| u16::from(index) == VIEWER);
                    self.decoder.user_id = own.map(|(_, user_id)| user_id);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn adopt_classes(&mut self, names: &[ClassName]) -> Result<(), WireError> {
        let tables = std::mem::take(&mut self.decoder.level.send_tables);
        if self.shared.schema.tables() != tables || self.shared.schema.names() != names {
            *self.shared = Arc::new(Classes::new(Schema::new(tables, names.to_vec())?));
        }
        self.decoder.classes = Arc::clone(self.shared);
        self.decoder.class_ids = [None; 2];
        Ok(())
    }
}

impl ViewerDecoder {
    #[inline]
    fn read(&mut self, tick: i32, message: &PacketEntities<'_>) -> Result<(), WireError> {
        let Classes { schema, roles } = &*self.classes;
        let mut body = message.body;
        let mut next_index = 0;
        for _ in 0..message.record_count.min(VIEWER + 1) {
            let (index, kind) = RecordKind::read(&mut body, next_index)?;
            let Some(class_id) = self.class_ids.get_mut(usize::from(index)) else { break };
            let class = match (kind, *class_id) {
                (RecordKind::Changed, Some(id)) => &schema.classes()[usize::from(id)],
                (RecordKind::Enters, _) => {
                    let class = schema.read_class(&mut body)?;
                    body.skip_bits(SERIAL_BITS as usize)?;
                    *class_id = Some(class.id);
                    class
                }
                _ => return Err(WireError::Invalid("the world or the viewer is not in view")),
            };
            if index != VIEWER {
                class.read_props(&mut body, |_, _| {})?;
                next_index = index + 1;
                continue;
            }
            let roles = &roles[usize::from(class.id)];
            let mut set = |index: u16, value| {
                if let Some(role) = roles[usize::from(index)] {
                    self.viewer.set(role, &value);
                }
            };
            if kind == RecordKind::Enters {
                (0..).zip(&class.props).for_each(|(index, prop)| set(index, prop.codec.zero()));
                class
                    .read_props(&mut baseline_of(class, self.level.baselines.as_ref()), &mut set)?;
            }
            class.read_props(&mut body, set)?;
            break;
        }
        self.viewer.tick = tick as u32;
        // Acknowledgements only move forward, so no later delta builds on anything older.
        while self.ticks.len() == MAX_HISTORY
            || self.ticks.front().is_some_and(|&oldest| Some(oldest) < message.from_tick)
        {
            self.ticks.pop_front();
        }
        self.ticks.push_back(tick);
        Ok(())
    }
}
