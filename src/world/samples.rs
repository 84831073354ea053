//! Finds out which of an entity's props have changed, and encodes it once for all who see it.

use std::hash::BuildHasher;
use std::hint::select_unpredictable;
use std::time::Duration;

use headwater_protocol::wire::bits::{BitWriter, MAX_FIELD_BITS, Snippet};
use headwater_protocol::wire::entities::{HANDLE_BITS, SERIAL_BITS};
use headwater_protocol::wire::prop::{prop_header, write_string};
use headwater_protocol::wire::send_table::SendProp;
use rustc_hash::FxBuildHasher;

use super::class::{Class, Prop, Reader};
use super::encoding::{Arena, Delta, Encoded, Encoding, Enter, Handle};
use super::entity::Player;
use super::id::EntityId;
use super::number_props::NumberProps;
use super::player_props;
use super::targets::Targets;

/// A prop's last value, and the tick in which it got that value.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Sample {
    /// See [`digest`].
    value: u64,
    changed: u32,
}

impl Sample {
    /// For an entity that is new in `tick`.
    pub fn new(tick: u32) -> Self {
        Self { value: 0, changed: tick }
    }

    #[inline(always)]
    fn update(&mut self, value: u64, tick: u32) {
        let is_same = value == { self.value };
        (self.value, self.changed) = (value, select_unpredictable(is_same, self.changed, tick));
    }
}

/// Updates a player's samples as its built-in props are declared to it. Calling each prop's reader
/// through a pointer would cost twice as much.
struct Sampler<'a, S> {
    list: &'a mut [Sample],
    state: &'a S,
    tick: u32,
    /// The places of the next prop for all, and of the next for the owner.
    next: [usize; 2],
}

impl<S> NumberProps<S> for Sampler<'_, S> {
    #[inline(always)]
    fn add_bits(
        &mut self,
        _: impl FnOnce() -> SendProp,
        (_, owner_only): (u32, bool),
        read: impl Fn(&S) -> u64,
    ) {
        let next = &mut self.next[usize::from(owner_only)];
        self.list[*next].update(read(self.state), self.tick);
        *next += 1;
    }
}

#[inline(always)]
fn update_all<S>(list: &mut [Sample], props: &[Prop<S>], state: &S, tick: u32) {
    for (sample, prop) in list.iter_mut().zip(props) {
        // Nearly all props are bits, and a further call for each would show in the cost of a tick.
        let value = match &prop.reader {
            Reader::Bits { read, .. } => read(state),
            reader => digest(reader, state),
        };
        sample.update(value, tick);
    }
}

/// What is the same for every entity that a tick encodes.
#[derive(Clone, Copy)]
pub struct EncodingTick {
    pub tick: u32,
    /// Changes after this tick are recent.
    pub recent_after: u32,
    pub class_bits: u32,
}

impl EncodingTick {
    pub fn new(tick: u32, interval: Duration, class_bits: u32) -> Self {
        /// A change is recent for this long: most clients have acknowledged it by then.
        const RECENT_SECONDS: f32 = 0.25;
        let recent_after =
            tick.saturating_sub((RECENT_SECONDS / interval.as_secs_f32()) as u32 + 1);
        Self { tick, recent_after, class_bits }
    }
}

/// An entity's state, with a sample of each of its props as they are now.
pub struct Samples<'a, S> {
    list: &'a [Sample],
    class: &'a Class<S>,
    state: &'a S,
}

impl<'a, D> Samples<'a, Player<D>> {
    /// As [`take`](Self::take), and quicker.
    #[inline]
    pub fn take_of_player(
        list: &'a mut [Sample],
        class: &'a Class<Player<D>>,
        state: &'a Player<D>,
        tick: u32,
    ) -> Self {
        let mut sampler = Sampler { list, state, tick, next: [0, class.shared] };
        player_props::declare(&mut sampler);
        let [shared, own] = sampler.next;
        update_all(&mut list[shared..class.shared], &class.props[shared..], state, tick);
        update_all(&mut list[own..], &class.props[own..], state, tick);
        Self { list, class, state }
    }
}

impl<'a, S> Samples<'a, S> {
    /// Brings `list` up to `tick`.
    #[inline]
    pub fn take(list: &'a mut [Sample], class: &'a Class<S>, state: &'a S, tick: u32) -> Self {
        update_all(list, &class.props, state, tick);
        Self { list, class, state }
    }

    /// Encodes what everybody may see of the entity `id`, whose class has `class_id`.
    #[inline]
    pub fn encode(
        &self,
        id: EntityId,
        class_id: u16,
        now: EncodingTick,
        arena: &mut Arena,
    ) -> Encoded {
        let (class, tick) = (self.class, now.tick);
        // Whoever has the entity has the values that it was born with.
        let recent_after = now.recent_after.max(id.born);
        let (mut recent_props, mut changed, mut recent_from) = (0, 0, 0);
        for (index, sample) in self.list[..class.shared].iter().enumerate() {
            let is_recent = sample.changed > recent_after;
            recent_props |= u64::from(is_recent) << index;
            changed = sample.changed.max(changed);
            recent_from = if is_recent { recent_from } else { sample.changed.max(recent_from) };
        }
        let shared_props = u64::MAX >> (u64::BITS as usize - class.shared);
        let all = arena.append(class.max_bytes, |out| self.write(shared_props, out));
        let short_all = arena.snippet(all);
        let recent = arena.append(class.max_bytes, |out| self.write(recent_props, out));
        let short_recent = arena.snippet(recent);

        let first_handle = arena.handles.len();
        let (mut targets, mut retargeted, mut handle_bits) = (Targets::default(), 0, 0);
        for handle in self.handles() {
            arena.handles.push(handle);
            if !handle.owner_only {
                if handle.target != EntityId::NOBODY {
                    targets.add(handle.target.index);
                }
                retargeted = handle.changed.max(retargeted);
                handle_bits += prop_header(0).1 + HANDLE_BITS;
            }
        }

        let enter_bits = now.class_bits + SERIAL_BITS + all.bit_len + handle_bits + 1;
        Encoded {
            delta: Delta {
                props: short_recent.unwrap_or(Snippet::EMPTY),
                reach: short_recent.map_or(0, |_| Delta::span(tick - recent_from.max(retargeted))),
                still_for: Delta::span(tick - changed.max(retargeted)),
                targets,
            },
            enter: Enter {
                props: short_all.unwrap_or(Snippet::EMPTY),
                identity: u32::from(class_id) | u32::from(id.serial()) << now.class_bits,
                bit_len: enter_bits.try_into().unwrap_or(u16::MAX),
                is_ready: (short_all.is_some() && handle_bits == 0).into(),
            },
            recent,
            all,
            recent_from,
            changed,
            first_handle: first_handle as u32,
            handle_count: (arena.handles.len() - first_handle) as u8,
        }
    }

    /// Encodes exactly the props that changed after `tick`, with the owner's but without handles.
    #[inline]
    pub fn encode_changes(&self, tick: u32, arena: &mut Arena) -> Encoding {
        let samples = self.list[..self.class.first_handle].iter().rev();
        let changed = samples.fold(0, |set, it| set << 1 | u64::from(it.changed > tick));
        arena.append(self.class.max_bytes, |out| self.write(changed, out))
    }

    #[inline]
    fn handles(&self) -> impl Iterator<Item = Handle> {
        (self.class.first_handle..self.list.len()).map(|index| {
            let Sample { value, changed } = self.list[index];
            Handle {
                target: EntityId::from_word(value),
                changed,
                prop: index as u8,
                owner_only: self.class.props[index].owner_only,
            }
        })
    }

    #[inline(always)]
    fn write(&self, mut props: u64, out: &mut BitWriter<'_>) -> u8 {
        let mut next = 0;
        while props != 0 {
            let index = props.trailing_zeros();
            props &= props - 1;
            let (header, header_bits) = prop_header(index - next);
            let value = self.list[index as usize].value;
            next = index + 1;
            match &self.class.props[index as usize].reader {
                Reader::Bits { count, .. } if header_bits + count <= MAX_FIELD_BITS => {
                    out.write_bits(header | value << header_bits, header_bits + count);
                }
                Reader::Bits { count, .. } => {
                    out.write_bits(header | value << header_bits, header_bits + 32);
                    out.write_bits(value >> 32, count - 32);
                }
                reader => {
                    out.write_bits(header, header_bits);
                    out.apart(|out| self.write_text_or_bytes(reader, out));
                }
            }
        }
        next as u8
    }

    #[cold]
    fn write_text_or_bytes(&self, reader: &Reader<S>, out: &mut BitWriter<'_>) {
        match reader {
            Reader::Text(read) => write_string(out, read(self.state)),
            Reader::Bytes { read, count_bits } => {
                let bytes = read(self.state);
                out.write_bits(bytes.len() as u64, *count_bits);
                out.write_bytes(bytes);
            }
            _ => unreachable!("each snapshot writes its own handles"),
        }
    }
}

/// A word that changes when the prop's value does: its bits on the wire, the hash of a text or of
/// bytes, or the id that a handle refers to.
#[inline(never)]
pub fn digest<S>(reader: &Reader<S>, state: &S) -> u64 {
    match reader {
        Reader::Bits { read, .. } => read(state),
        Reader::Text(read) => FxBuildHasher.hash_one(read(state)),
        Reader::Bytes { read, .. } => FxBuildHasher.hash_one(read(state)),
        Reader::Handle(read) => read(state).unwrap_or(EntityId::NOBODY).to_word(),
    }
}
