//! All that stays the same in a level, and that a spectator's sign-on needs.

use std::time::Duration;

use glam::Vec3;
use headwater_files::maps;
use headwater_physics::map::Map;
use headwater_protocol::text::plain_text;
use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitBuffer, BitReader, BitWriter, bits_for};
use headwater_protocol::wire::schema::MAX_CLASSES;

use super::fields::{
    check, read_array, read_count, read_groups, read_point, read_run, write_groups, write_point,
    write_run,
};
use super::layout::ClassLayout;
use crate::replication::tables;
use crate::world::class::{MAX_QUOTA_PLACES, MAX_QUOTAS};
use crate::world::game::Game;
use crate::world::id::IdSpace;
use crate::world::level::World;
use crate::world::setup::PLAYER_CLASS;
use crate::world::spatial::within_world;

/// Of the string tables, and of the declarations.
const MAX_MESSAGES_BYTES: usize = 16 << 20;
const MAX_FOLDER_BYTES: usize = 259;

#[derive(Debug)]
pub struct LevelHeader {
    pub map: String,
    pub map_md5: [u8; 16],
    /// The game folder that clients are told.
    pub folder: String,
    /// Tells it from all other levels, also those of the same server after a restart.
    pub id: u64,
    pub tick_interval: Duration,
    pub ids: IdSpace,
    /// The groups that spectators see the world as.
    pub spectator_groups: u64,
    /// The corners of the box around the spawn points.
    pub area: (Vec3, Vec3),
    /// From the players' on. The world's has no entity here.
    classes: Vec<ClassLayout>,
    /// The sign-on's messages.
    pub string_tables: BitBuffer,
    pub declarations: BitBuffer,
}

impl LevelHeader {
    pub fn of<G: Game>(world: &World<G>, declarations: BitBuffer, folder: &str, id: u64) -> Self {
        let setup = &world.rules.setup;
        let mut string_tables = BitBuffer::new();
        for table in tables::string_tables(&world.precache, setup) {
            string_tables.append(|out| out.write_remaining(table.reader()));
        }
        let players = std::iter::once(ClassLayout::of(&setup.player_class));
        Self {
            map: world.map.name().to_owned(),
            map_md5: world.map.md5(),
            folder: folder.to_owned(),
            id,
            tick_interval: world.dimensions.tick_interval,
            ids: world.dimensions.ids(),
            spectator_groups: setup.spectator_groups,
            area: area_of(&world.map),
            classes: players.chain(setup.classes.iter().map(ClassLayout::of)).collect(),
            string_tables,
            declarations,
        }
    }

    /// With the world's.
    pub fn class_count(&self) -> usize {
        usize::from(PLAYER_CLASS) + self.classes.len()
    }

    pub fn class_bits(&self) -> u32 {
        bits_for(self.class_count())
    }

    /// By id, from the players' on.
    pub fn classes(&self) -> &[ClassLayout] {
        &self.classes
    }

    /// For an id that an entity of this level has.
    #[inline]
    pub fn class(&self, id: u16) -> &ClassLayout {
        &self.classes[usize::from(id - PLAYER_CLASS)]
    }

    /// Of each class that has one, in order.
    pub fn quotas(&self) -> impl Iterator<Item = usize> {
        self.classes[1..].iter().filter_map(|class| class.view_quota)
    }

    /// The whole ticks in `span`.
    pub fn ticks_in(&self, span: Duration) -> u32 {
        span.div_duration_f64(self.tick_interval) as u32
    }

    pub fn write(&self, out: &mut BitWriter<'_>) {
        out.write_str(&self.map);
        out.write_bytes(&self.map_md5);
        out.write_str(&self.folder);
        out.write_bytes(&self.id.to_le_bytes());
        out.write_u32(self.tick_interval.subsec_nanos());
        out.write_u16(self.ids.players as u16);
        write_groups(out, self.spectator_groups);
        write_point(out, self.area.0);
        write_point(out, self.area.1);
        out.write_varint(self.classes.len() as u32);
        self.classes.iter().for_each(|class| class.write(out));
        for messages in [&self.string_tables, &self.declarations] {
            write_run(out, messages.as_bytes(), messages.bit_len());
        }
    }

    pub fn read(reader: &mut BitReader<'_>) -> Result<Self, WireError> {
        let header = Self {
            map: reader.read_string()?,
            map_md5: read_array(reader)?,
            folder: plain_text(&reader.read_string()?, MAX_FOLDER_BYTES),
            id: u64::from_le_bytes(read_array(reader)?),
            tick_interval: Duration::from_nanos(reader.read_u32()?.into()),
            ids: IdSpace { players: reader.read_u16()?.into() },
            spectator_groups: read_groups(reader)?,
            area: (read_point(reader)?, read_point(reader)?),
            classes: (0..read_count(reader, MAX_CLASSES - 1)?)
                .map(|_| ClassLayout::read(reader))
                .collect::<Result<_, _>>()?,
            string_tables: read_run(reader, MAX_MESSAGES_BYTES)?,
            declarations: read_run(reader, MAX_MESSAGES_BYTES)?,
        };
        // The name goes into the log, and into the name of a config.
        let is_name =
            !header.map.is_empty() && maps::name_of(&header.map).as_ref() == Ok(&header.map);
        check(is_name, "the map's name is none")?;
        check((1..=100).contains(&header.tick_interval.as_millis()), "the tick is out of range")?;
        check(!header.classes.is_empty(), "there is no class of players")?;
        let fits = header.quotas().count() <= MAX_QUOTAS
            && header.quotas().sum::<usize>() <= MAX_QUOTA_PLACES;
        check(fits, "the view quotas are beyond their limits").map(|()| header)
    }
}

/// A map's own bounds may take in a sky and scenery that nobody goes to.
fn area_of(map: &Map) -> (Vec3, Vec3) {
    let points = map.spawn_points().iter().map(|point| within_world(point.origin));
    points.fold((Vec3::MAX, Vec3::MIN), |(low, high), point| (low.min(point), high.max(point)))
}
