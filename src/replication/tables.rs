//! The tables that a client gets at sign-on, with which it can decode any game.

use std::iter::empty;

use headwater_protocol::wire::bits::BitBuffer;
use headwater_protocol::wire::features;
use headwater_protocol::wire::game_event::{self, EventKind};
use headwater_protocol::wire::message::{ClassInfo, ClassName};
use headwater_protocol::wire::send_table::{SendProp, SendTable};
use headwater_protocol::wire::string_table::{
    BASELINE_TABLE, CreateStringTable, TableShape, USER_INFO_TABLE,
};

use super::MAX_CLIENTS;
use crate::world::class::Class;
use crate::world::game::Game;
use crate::world::level::{Precache, PrecacheTable};
use crate::world::setup::Setup;

/// Its place among [`string_tables`], which is where Source has it.
pub const USER_INFO_ID: u8 = 7;
pub const USER_INFO_SHAPE: TableShape = TableShape::new(256);

/// One svc_CreateStringTable for each table: Source's in their order, and then the game's features.
pub fn string_tables<G: Game>(precache: &[PrecacheTable; 4], setup: &Setup<G>) -> Vec<BitBuffer> {
    const NO_DATA: &[u8] = &[];
    /// Entering entities bring all their props, so the baseline is the empty prop list.
    const EMPTY_BASELINE: &[u8] = &[0];
    let map_file = &precache[Precache::Model as usize].entries[1];
    let numbered = |count: usize, data| (0..count).map(move |number| (number.to_string(), data));

    let mut tables = vec![CreateStringTable::encode(
        "downloadables",
        TableShape::new(8192),
        [(map_file, NO_DATA)],
    )];
    tables.extend(precache.iter().map(|table| {
        let shape = TableShape { max_entries: table.capacity, fixed_data_bits: Some(2) };
        CreateStringTable::encode(
            table.name,
            shape,
            table.entries.iter().map(|file| (file, NO_DATA)),
        )
    }));
    tables.extend([
        CreateStringTable::encode(
            BASELINE_TABLE,
            TableShape::new(1024),
            numbered(setup.class_count(), EMPTY_BASELINE),
        ),
        CreateStringTable::encode("lightstyles", TableShape::new(64), empty::<(&str, &[u8])>()),
        CreateStringTable::encode(
            USER_INFO_TABLE,
            USER_INFO_SHAPE,
            numbered(MAX_CLIENTS.into(), NO_DATA),
        ),
    ]);
    let rows = setup.features().rows();
    if !rows.is_empty() {
        let (shape, rows) =
            (TableShape::new(features::MAX_ROWS), rows.iter().map(|it| (it, NO_DATA)));
        tables.push(CreateStringTable::encode(features::TABLE, shape, rows));
    }
    tables
}

/// The send tables, svc_ClassInfo and svc_GameEventList.
///
/// # Panics
///
/// If the game's names are so long that a message cannot hold them.
pub fn declarations<G: Game>(setup: &Setup<G>) -> BitBuffer {
    let ((tables, classes), mut messages) = (send_tables(setup), BitBuffer::new());
    for table in tables {
        messages.append(|out| table.write_message(out)).expect("a class's names fit in 4 KiB");
    }
    let classes = ClassInfo::Listed(classes);
    messages.append(|out| classes.write(out));

    let events = setup.events.iter().map(|event| EventKind {
        name: event.name.to_owned(),
        keys: event.keys.iter().zip(event.types).flat_map(|(key, of)| of.wire_keys(key)).collect(),
    });
    let events: Vec<_> = events.collect();
    messages.append(|out| game_event::write_list(out, &events)).expect("events fit in 128 KiB");
    messages
}

/// Each class's table and name, by id.
pub fn send_tables<G: Game>(setup: &Setup<G>) -> (Vec<SendTable>, Vec<ClassName>) {
    let props = [Vec::new(), send_props(&setup.player_class)].into_iter();
    let props = props.chain(setup.classes.iter().map(send_props));
    let (mut tables, mut classes) = (Vec::new(), Vec::new());
    for ((name, props), id) in setup.class_names().zip(props).zip(0..) {
        let mut table = format!("DT_{}", name.strip_prefix('C').unwrap_or(name));
        if classes.iter().any(|class: &ClassName| class.table == table) {
            table = format!("{table}_{id}");
        }
        tables.push(SendTable { name: table.clone(), is_root: true, props });
        classes.push(ClassName { id, name: name.to_owned(), table });
    }
    (tables, classes)
}

/// One flat table without changes-often flags, so that flattening keeps the class's order.
fn send_props<S>(class: &Class<S>) -> Vec<SendProp> {
    let lines =
        class.props.iter().flat_map(|prop| prop.element().into_iter().chain([prop.wire.clone()]));
    lines.collect()
}
