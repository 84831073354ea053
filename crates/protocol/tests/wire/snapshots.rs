//! The entity decoder, on snapshots spelt out field by field.

use std::sync::Arc;

use headwater_protocol::wire::WireError;
use headwater_protocol::wire::entities::PacketEntities;
use headwater_protocol::wire::snapshot::{DecodeCounts, SnapshotDecoder};
use headwater_protocol::wire::string_table::{CreateStringTable, StringTable, TableShape};

use crate::fields::Fields;
use crate::tables::{int, schema, table_from};

/// A class with the props `a` and `b`, whose baseline sets `b` to 100.
struct Receiver(SnapshotDecoder, StringTable);

impl Receiver {
    fn new() -> Self {
        let schema = schema(vec![("t", vec![int("a", 0), int("b", 0)])]).unwrap();
        let baseline = Fields::new().u(1, 1).u(6, 1 << 2).u(8, 100).u(1, 0);
        let table = CreateStringTable::encode("t", TableShape::new(4), [("0", baseline.bytes())]);
        Self(SnapshotDecoder::new(Arc::new(schema)), table_from(&table).0)
    }

    /// The index, `a` and `b` of each entity of the snapshot.
    fn take(
        &mut self,
        tick: i32,
        header: PacketEntities<'_>,
        body: &Fields,
    ) -> Result<Vec<(u16, i64, i64)>, WireError> {
        let message = PacketEntities { body: body.reader(), ..header };
        self.0.decode(tick, &message, Some(&self.1), &mut DecodeCounts::default())?;
        let entities = self.0.history().back().unwrap().entities.iter();
        Ok(entities.map(|e| (e.index(), e.int("a").unwrap(), e.int("b").unwrap())).collect())
    }
}

fn header(from_tick: Option<i32>, record_count: u16) -> PacketEntities<'static> {
    PacketEntities { from_tick, record_count, ..PacketEntities::default() }
}

impl Fields {
    fn record(self, skipped: u8, kind: u8) -> Self {
        self.u(2, 0).u(4, skipped).u(2, kind)
    }

    fn enters(self, skipped: u8) -> Self {
        self.record(skipped, 2).u(1, 0).u(10, 5)
    }

    fn set_a(self, value: u8) -> Self {
        self.u(1, 1).u(6, 0).u(8, value).u(1, 0)
    }

    fn end(self) -> Self {
        self.u(1, 0)
    }
}

#[test]
fn a_delta_builds_on_its_from_tick_and_not_on_the_latest_snapshot() {
    let mut receiver = Receiver::new();
    let full = Fields::new().enters(1).set_a(1).enters(2).end();
    assert_eq!(receiver.take(10, header(None, 2), &full).unwrap(), [(1, 1, 100), (4, 0, 100)]);

    let change_and_leave = Fields::new().record(1, 0).set_a(2).record(2, 1).end();
    assert_eq!(receiver.take(11, header(Some(10), 2), &change_and_leave).unwrap(), [(1, 2, 100)]);

    let nothing = Fields::new().end();
    assert_eq!(
        receiver.take(12, header(Some(10), 0), &nothing).unwrap(),
        [(1, 1, 100), (4, 0, 100)]
    );

    let deletion = Fields::new().u(1, 1).u(11, 1).end();
    assert_eq!(receiver.take(13, header(Some(12), 0), &deletion).unwrap(), [(4, 0, 100)]);
}

#[test]
fn a_baseline_slot_serves_deltas_that_name_it_and_nothing_else() {
    let mut receiver = Receiver::new();
    let store = PacketEntities { update_baseline: true, ..header(None, 1) };
    receiver.take(1, store, &Fields::new().enters(1).set_a(9)).unwrap();

    let bare = Fields::new().enters(1).end();
    let in_slot = |from| PacketEntities { baseline_slot: true, ..header(from, 1) };
    assert_eq!(receiver.take(2, in_slot(Some(1)), &bare.clone().end()).unwrap(), [(1, 9, 100)]);
    assert_eq!(receiver.take(3, header(Some(1), 1), &bare.clone().end()).unwrap(), [(1, 0, 100)]);
    assert_eq!(receiver.take(4, in_slot(None), &bare).unwrap(), [(1, 0, 100)]);
}

#[test]
fn a_snapshot_that_makes_no_sense_is_refused_by_name() {
    let mut receiver = Receiver::new();
    receiver.take(1, header(None, 0), &Fields::new()).unwrap();
    let f = Fields::new;
    let cases = [
        (header(Some(0), 0), f().end(), "a delta builds on a missing snapshot"),
        (header(Some(1), 1), f().record(1, 0).end().end(), "an entity changes before it enters"),
        (header(None, 1), f().u(2, 2).u(12, 2048).u(2, 1), "an entity index is out of range"),
        (header(None, 1), f().record(0, 2).u(1, 1), "an entity's class is unknown"),
        (header(None, 1), f().enters(0).u(1, 1).u(6, 2 << 2), "a prop index is out of range"),
        (header(None, 0), f().end(), "a snapshot is longer than its records"),
    ];
    for (header, body, cause) in cases {
        assert_eq!(receiver.take(2, header, &body), Err(WireError::Invalid(cause)));
    }
}
