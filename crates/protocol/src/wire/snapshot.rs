//! Turns `svc_PacketEntities` messages into snapshots.
//!
//! A delta builds on the snapshot of its from-tick, which need not be the latest, so recent ones are
//! kept. They share the entities that did not change. An entity that enters builds on its class's
//! baseline or, in a delta, on its own entry in the named baseline slot.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::WireError;
use super::bits::BitReader;
use super::entities::{INDEX_BITS, PacketEntities, RecordKind, SERIAL_BITS};
use super::entity::{Entity, Props};
use super::prop::PropValue;
use super::schema::{Class, Schema};
use super::string_table::StringTable;

/// The most snapshots kept. Beyond it the oldest is dropped.
pub const MAX_HISTORY: usize = 256;
/// The most prop values in a snapshot. A few bits can copy a large baseline, so memory needs a bound
/// of its own.
const MAX_SNAPSHOT_WEIGHT: usize = 1 << 20;
/// The most prop values in all kept snapshots. Beyond it the oldest is dropped.
const MAX_HISTORY_WEIGHT: usize = 1 << 24;

/// The entities in view at one tick.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The server's tick.
    pub tick: i32,
    /// By rising index.
    pub entities: Vec<Entity>,
    weight: usize,
}

impl Snapshot {
    /// The entity with this index.
    pub fn get(&self, index: u16) -> Option<&Entity> {
        Some(&self.entities[self.entities.binary_search_by_key(&index, Entity::index).ok()?])
    }

    fn push(&mut self, entity: Entity) -> Result<(), WireError> {
        self.weight += entity.weight as usize;
        self.entities.push(entity);
        if self.weight > MAX_SNAPSHOT_WEIGHT {
            return Err(WireError::Invalid("a snapshot holds too many prop values"));
        }
        Ok(())
    }
}

/// Totals of what was decoded, baselines apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DecodeCounts {
    /// Messages.
    pub snapshots: u64,
    /// Records, by [`RecordKind`].
    pub records: [u64; 4],
    /// Entries of deletion lists.
    pub deletions: u64,
    /// Props in records.
    pub props: u64,
    /// The sum of their Int values: a fingerprint to compare decoders by.
    pub int_sum: i64,
}

/// The decoding state of one level of one connection.
#[derive(Debug, Default)]
pub struct SnapshotDecoder {
    schema: Arc<Schema>,
    class_baselines: FxHashMap<u16, Props>,
    baseline_slots: [FxHashMap<u16, Entity>; 2],
    history: VecDeque<Snapshot>,
    merged: Vec<(u16, PropValue)>,
}

impl SnapshotDecoder {
    /// A decoder that has seen no snapshot.
    pub fn new(schema: Arc<Schema>) -> Self {
        Self { schema, ..Self::default() }
    }

    /// The classes that it decodes.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// The kept snapshots, oldest first.
    pub fn history(&self) -> &VecDeque<Snapshot> {
        &self.history
    }

    /// Call this when the table of class baselines has changed.
    pub fn forget_class_baselines(&mut self) {
        self.class_baselines.clear();
    }

    /// Drops the snapshots before the last one that is not after `tick`.
    pub fn forget_before(&mut self, tick: i32) {
        while self.history.get(1).is_some_and(|next| next.tick <= tick) {
            self.history.pop_front();
        }
    }

    /// Decodes the snapshot of `tick`, which becomes the last of the [`history`](Self::history).
    pub fn decode(
        &mut self,
        tick: i32,
        message: &PacketEntities<'_>,
        baselines: Option<&StringTable>,
        decode_counts: &mut DecodeCounts,
    ) -> Result<(), WireError> {
        let Self { schema, class_baselines, baseline_slots, history, merged } = self;
        let from = message.from_tick.map(|from| history.iter().rfind(|old| old.tick == from));
        let before = match from {
            Some(Some(from)) => &from.entities[..],
            Some(None) => return Err(WireError::Invalid("a delta builds on a missing snapshot")),
            None => &[],
        };
        let slot = &baseline_slots[usize::from(message.baseline_slot)];
        let mut next_slot = message.update_baseline.then(|| slot.clone());
        let mut next = Snapshot { tick, entities: Vec::with_capacity(before.len()), weight: 0 };
        let mut before = before.iter().peekable();
        let mut body = message.body;

        let mut next_index = 0;
        for _ in 0..message.record_count {
            let (index, kind) = RecordKind::read(&mut body, next_index)?;
            next_index = index + 1;
            while let Some(unchanged) = before.next_if(|entity| entity.index < index) {
                next.push(unchanged.clone())?;
            }
            let old = before.next_if(|entity| entity.index == index);
            let (class, serial, base) = match kind {
                RecordKind::Leaves | RecordKind::Destroyed => {
                    decode_counts.records[kind as usize] += 1;
                    continue;
                }
                RecordKind::Changed => {
                    let old =
                        old.ok_or(WireError::Invalid("an entity changes before it enters"))?;
                    (&old.class, old.serial, &old.props)
                }
                RecordKind::Enters => {
                    let class = schema.read_class(&mut body)?;
                    let own = slot.get(&index).filter(|own| own.class.id == class.id);
                    let base = match own.filter(|_| message.from_tick.is_some()) {
                        Some(own) => &own.props,
                        None => class_baseline(class_baselines, class, baselines)?,
                    };
                    (class, body.read_bits(SERIAL_BITS)? as u16, base)
                }
            };
            merge(class, base, &mut body, merged, decode_counts)?;
            decode_counts.records[kind as usize] += 1;
            let entity = Entity {
                index,
                serial,
                weight: merged.iter().map(|(_, value)| weight(value)).sum::<usize>() as u32,
                class: Arc::clone(class),
                props: merged.drain(..).collect(),
            };
            if let (RecordKind::Enters, Some(next_slot)) = (kind, &mut next_slot) {
                next_slot.insert(index, entity.clone());
            }
            next.push(entity)?;
        }
        before.try_for_each(|unchanged| next.push(unchanged.clone()))?;

        while message.from_tick.is_some() && body.read_bit()? {
            let index = body.read_bits(INDEX_BITS)? as u16;
            if let Ok(at) = next.entities.binary_search_by_key(&index, Entity::index) {
                next.entities.remove(at);
            }
            decode_counts.deletions += 1;
        }
        if !body.is_empty() {
            return Err(WireError::Invalid("a snapshot is longer than its records"));
        }
        if let Some(next_slot) = next_slot {
            if next_slot.values().map(|own| own.weight as usize).sum::<usize>() > MAX_HISTORY_WEIGHT
            {
                return Err(WireError::Invalid("baselines hold too many prop values"));
            }
            baseline_slots[usize::from(!message.baseline_slot)] = next_slot;
        }
        decode_counts.snapshots += 1;
        self.keep(next);
        Ok(())
    }

    fn keep(&mut self, snapshot: Snapshot) {
        self.history.retain(|old| old.tick < snapshot.tick);
        self.history.push_back(snapshot);
        while self.history.len() > MAX_HISTORY
            || self.history.iter().map(|kept| kept.weight).sum::<usize>() > MAX_HISTORY_WEIGHT
        {
            self.history.pop_front();
        }
    }
}

/// The prop list of `class`'s baseline in `table`. An empty list if it has none.
pub fn baseline_of<'t>(class: &Class, table: Option<&'t StringTable>) -> BitReader<'t> {
    let names_class = |text| str::from_utf8(text).is_ok_and(|id| id.parse() == Ok(class.id));
    let rows = table.map_or(&[][..], StringTable::entries);
    let row = rows.iter().find(|row| !row.data.is_empty() && names_class(&row.text));
    BitReader::new(row.map_or(&[0], |row| &row.data))
}

fn class_baseline<'c>(
    cache: &'c mut FxHashMap<u16, Props>,
    class: &Class,
    table: Option<&StringTable>,
) -> Result<&'c Props, WireError> {
    use std::collections::hash_map::Entry::{Occupied, Vacant};
    Ok(match cache.entry(class.id) {
        Occupied(cached) => cached.into_mut(),
        Vacant(place) => {
            let mut props = Vec::new();
            let mut list = baseline_of(class, table);
            class.read_props(&mut list, |index, value| props.push((index, value)))?;
            place.insert(props.into())
        }
    })
}

/// Fills `merged` with `base`, overlaid with the prop list at `body`.
fn merge(
    class: &Class,
    base: &[(u16, PropValue)],
    body: &mut BitReader<'_>,
    merged: &mut Vec<(u16, PropValue)>,
    decode_counts: &mut DecodeCounts,
) -> Result<(), WireError> {
    merged.clear();
    let mut base = base.iter().peekable();
    class.read_props(body, |index, value| {
        while let Some(kept) = base.next_if(|(kept, _)| *kept < index) {
            merged.push(kept.clone());
        }
        base.next_if(|(replaced, _)| *replaced == index);
        decode_counts.props += 1;
        if let PropValue::Int(value) = value {
            decode_counts.int_sum = decode_counts.int_sum.wrapping_add(value);
        }
        merged.push((index, value));
    })?;
    merged.extend(base.cloned());
    Ok(())
}

fn weight(value: &PropValue) -> usize {
    match value {
        PropValue::String(text) => 1 + text.len() / size_of::<PropValue>(),
        PropValue::Array(values) => 1 + values.iter().map(weight).sum::<usize>(),
        _ => 1,
    }
}
