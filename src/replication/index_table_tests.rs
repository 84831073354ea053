//! The index table against a plain model, which keeps a copy of every snapshot.

use std::collections::BTreeMap;

use super::index_table::{Admission, IndexTable};
use crate::world::id::EntityId;

const FIRST_INDEX: u16 = 2;

/// By place: the entity, its serial and the tick in which it entered.
type Snapshot = BTreeMap<u8, (EntityId, u16, u32)>;

/// What a client makes of the table's records, on top of the snapshot `ack`.
fn decode(table: &IndexTable, base: &Snapshot, ack: u32) -> Snapshot {
    let mut decoded = base.clone();
    assert!(table.entries.is_sorted_by(|a, b| a.place() < b.place()));
    for entry in &table.entries {
        let (place, it) = (entry.place(), table.assignment(entry.place()));
        assert_eq!(entry.is_unsettled(), it.entered > ack || !it.is_in_view());
        if !it.is_in_view() {
            assert_eq!(decoded.remove(&place).is_some(), it.entered <= ack);
        } else if it.entered > ack {
            assert_eq!(decoded.insert(place, (it.id, it.serial, it.entered)), None);
        }
    }
    decoded
}

#[test]
fn a_delta_from_any_acknowledged_snapshot_gives_the_present_one() {
    let mut outcomes = [0; 4];
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let capacity = [3, 20, 254][random.usize(..3)];
        let mut table = IndexTable::new(FIRST_INDEX, capacity);
        let (mut snapshots, mut ack) = (vec![Snapshot::new()], 0);
        let mut last_holders = Snapshot::new();
        for tick in 1..300 {
            ack = if random.u8(..3) == 0 { random.u32(ack..tick) } else { ack };
            table.settle(ack);
            let mut present = snapshots[tick as usize - 1].clone();
            for _ in 0..random.usize(..5) {
                let id = EntityId { index: random.u32(..2 * capacity as u32), born: tick / 100 };
                if let Some((&place, _)) = present.iter().find(|(_, it)| it.0.index == id.index) {
                    if present[&place].2 < tick {
                        let position = table.entries.iter().position(|it| it.place() == place);
                        table.remove(position.unwrap(), tick, random.bool());
                        present.remove(&place);
                    }
                    continue;
                }
                let (outcome, place) = match table.assign(id, tick, ack) {
                    Admission::New { place } => (0, Some(place)),
                    Admission::Returned { place, .. } => (1, Some(place)),
                    Admission::TooSoon => (2, None),
                    Admission::NoIndex => (3, None),
                };
                outcomes[outcome] += 1;
                let Some(place) = place else { continue };
                let serial = table.assignment(place).serial;
                if let Some(last) = last_holders.insert(place, (id, serial, tick)) {
                    assert_eq!((last.0 == id, last.1 == serial), (outcome == 1, outcome == 1));
                }
                assert!(snapshots[ack as usize..].iter().all(|it| !it.contains_key(&place)));
                present.insert(place, (id, serial, tick));
            }
            assert_eq!(decode(&table, &snapshots[ack as usize], ack), present, "seed {seed}");
            for (&place, &(id, serial, _)) in &present {
                assert_eq!(table.find(id), Some((FIRST_INDEX + u16::from(place), serial)));
            }
            snapshots.push(present);
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
