//! The index table against a plain model, which keeps a copy of every snapshot.

use std::collections::BTreeMap;

use super::index_table::{Admission, IndexTable};
use crate::world::id::EntityId;

/// By place: the entity.
type Snapshot = BTreeMap<u8, EntityId>;

/// What a client makes of the table's records, on top of the snapshot `base`.
fn decode(table: &IndexTable, base: &Snapshot) -> Snapshot {
    let mut decoded = base.clone();
    assert!(table.entries().is_sorted_by(|a, b| a.place() < b.place()));
    assert_eq!(table.is_settled(), !table.entries().iter().any(|entry| entry.is_unsettled()));
    for entry in table.entries() {
        if entry.is_leaving() {
            assert_eq!(decoded.remove(&entry.place()).is_none(), entry.is_entering());
        } else if entry.is_entering() {
            assert_eq!(decoded.insert(entry.place(), table.holder(entry.place())), None);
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
        let mut table = IndexTable::new(capacity);
        let (mut snapshots, mut ack) = (vec![Snapshot::new()], 0);
        let mut last_holders = Snapshot::new();
        for tick in 1..300 {
            ack = if random.u8(..3) == 0 { random.u32(ack..tick) } else { ack };
            table.settle(ack);
            let mut present = snapshots[tick as usize - 1].clone();
            let is_selection = random.bool();
            for _ in 0..random.usize(..5) {
                // Indices that share their tag, and successors that share their serial.
                let index = random.u32(..capacity as u32) + (random.u32(..2) << 16);
                let id = EntityId { index, born: tick / 30 * 512 };
                if let Some((&place, _)) = present.iter().find(|(_, it)| it.index == id.index) {
                    if snapshots[tick as usize - 1].contains_key(&place) {
                        let position = table.entries().iter().position(|it| it.place() == place);
                        match is_selection {
                            true => table.remove_at(position.unwrap(), tick, random.bool()),
                            false => table.remove(place, tick, random.bool()),
                        }
                        let gone = present.remove(&place).unwrap();
                        assert_eq!(table.had_until(gone), tick);
                    }
                    continue;
                }
                let assign =
                    if is_selection { IndexTable::assign_unsorted } else { IndexTable::assign };
                let (outcome, place) = match assign(&mut table, id, tick) {
                    Admission::New { place } => (0, Some(place)),
                    Admission::Returned { place, .. } => (1, Some(place)),
                    Admission::TooSoon => (2, None),
                    Admission::NoIndex => (3, None),
                };
                outcomes[outcome] += 1;
                let Some(place) = place else { continue };
                if let Some(last) = last_holders.insert(place, id) {
                    let is_same = (last == id, last.serial() == id.serial());
                    assert_eq!(is_same, (outcome == 1, outcome == 1));
                }
                assert!(snapshots[ack as usize..].iter().all(|it| !it.contains_key(&place)));
                present.insert(place, id);
            }
            if is_selection {
                table.sort();
            }
            assert_eq!(decode(&table, &snapshots[ack as usize]), present, "seed {seed}");
            for place in 0..capacity as u8 {
                assert_eq!(table.is_in_view(place), present.contains_key(&place));
                assert_eq!(
                    table.places_in_view().moved_up().contains(place + 1),
                    table.is_in_view(place)
                );
            }
            assert_eq!(table.member_count(), present.len());
            for (&place, id) in &present {
                assert_eq!(table.entry(id.index).map(|entry| entry.place()), Some(place));
                assert_eq!(
                    (table.slot_at(place), table.had_until(*id)),
                    (id.index as u16, u32::MAX)
                );
            }
            snapshots.push(present);
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}
