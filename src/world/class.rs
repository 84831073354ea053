//! Entity classes: which of a game's values travel, and in what form. Send tables, baselines
//! and deltas all come from this one declaration.

use std::ops::RangeInclusive;
use std::sync::Arc;

use glam::Vec3;
use headwater_physics::map::Collider;
use headwater_physics::map::collision::{Obstacle, ROTATION_SCALE};
use headwater_protocol::props;
use headwater_protocol::wire::bits::bits_for;
use headwater_protocol::wire::entities::HANDLE_BITS;
use headwater_protocol::wire::prop::{FixedFloat, MAX_STRING_BYTES, Scale};
use headwater_protocol::wire::send_table::{PropType, SendProp, flags};

use super::groups::EVERYONE;
use super::id::EntityId;
use super::number_props::NumberProps;

/// Props in one class, the server's own included: a set of them is one word.
pub const MAX_PROPS: usize = u64::BITS as usize;

/// The classes that can have a view quota, and the most that their quotas may add up to.
pub const MAX_QUOTAS: usize = 8;
pub const MAX_QUOTA_PLACES: usize = 64;

type Getter<S, V> = Box<dyn Fn(&S) -> V + Send + Sync>;
type TextGetter<S> = Box<dyn Fn(&S) -> &str + Send + Sync>;
type BytesGetter<S> = Box<dyn Fn(&S) -> &[u8] + Send + Sync>;
type Projection<S, T> = Arc<dyn Fn(&S) -> Option<&T> + Send + Sync>;

/// Reads a prop's value out of an entity's state `S`.
pub enum Reader<S> {
    /// Gives the bits that go on the wire.
    Bits {
        read: Getter<S, u64>,
        count: u32,
    },
    Text(TextGetter<S>),
    Bytes {
        read: BytesGetter<S>,
        /// The width of their number.
        count_bits: u32,
    },
    Handle(Getter<S, Option<EntityId>>),
}

pub struct Prop<S> {
    /// Its line in the class's send table.
    pub wire: SendProp,
    pub owner_only: bool,
    pub reader: Reader<S>,
}

impl<S> Prop<S> {
    /// The line that goes before its own, if it is an array.
    pub fn element(&self) -> Option<SendProp> {
        matches!(self.reader, Reader::Bytes { .. }).then(|| {
            let byte = SendProp::int(&format!("{}[0]", self.wire.name), u8::BITS, false);
            SendProp { flags: byte.flags | flags::ARRAY_ELEMENT, ..byte }
        })
    }

    fn is_handle(&self) -> bool {
        matches!(self.reader, Reader::Handle(_))
    }
}

/// A class whose entities have the state `S`.
pub struct Class<S> {
    pub name: &'static str,
    /// In wire order: those that all viewers get, those for the owner alone, then handles.
    pub props: Vec<Prop<S>>,
    /// How many props are encoded once for all viewers.
    pub shared: usize,
    /// Where the handles start. They are translated for each viewer.
    pub first_handle: usize,
    /// No encoding of its props is longer.
    pub max_bytes: usize,
    /// The groups that have its entities in view wherever they are.
    pub always_for: u64,
    /// The places that it has to itself in every view.
    pub view_quota: Option<usize>,
    pub has_angles: bool,
    pub can_be_solid: bool,
    pub includes: Getter<S, bool>,
}

impl<S: 'static> Class<S> {
    pub fn new(name: &'static str, includes: impl Fn(&S) -> bool + Send + Sync + 'static) -> Self {
        let includes = Box::new(includes);
        Self {
            name,
            props: Vec::new(),
            shared: 0,
            first_handle: 0,
            max_bytes: 0,
            always_for: 0,
            view_quota: None,
            has_angles: false,
            can_be_solid: false,
            includes,
        }
    }

    fn add(&mut self, wire: SendProp, owner_only: bool, reader: Reader<S>) {
        let (class, name) = (self.name, &wire.name);
        assert!(self.props.len() < MAX_PROPS, "{class} has more than {MAX_PROPS} props");
        assert!(
            self.props.iter().all(|prop| prop.wire.name != *name),
            "{class} has {name} already"
        );
        // A header, and a value of up to 64 bits, a text or an array's bytes.
        self.max_bytes += 10 + usize::from(wire.elements);
        self.max_bytes += if matches!(reader, Reader::Text(_)) { MAX_STRING_BYTES } else { 0 };
        self.props.push(Prop { wire, owner_only, reader });
        self.props.sort_by_key(|prop| (prop.is_handle(), prop.owner_only));
        self.first_handle = self.props.partition_point(|prop| !prop.is_handle());
        self.shared = self.props[..self.first_handle].partition_point(|prop| !prop.owner_only);
    }
}

impl<S: 'static> NumberProps<S> for Class<S> {
    fn add_bits(
        &mut self,
        wire: impl FnOnce() -> SendProp,
        (count, owner_only): (u32, bool),
        read: impl Fn(&S) -> u64 + Send + Sync + 'static,
    ) {
        self.add(wire(), owner_only, Reader::Bits { read: Box::new(read), count });
    }
}

/// Declares the networked props of a class. Each takes a name and a function that reads the value
/// from `T`; a prop is sent whenever that value has changed.
///
/// # Panics
///
/// On a name that the class already has, a width out of range, or more than 64 props in a class.
pub struct Props<'a, S, T> {
    pub(crate) class: &'a mut Class<S>,
    pub(crate) select: Projection<S, T>,
    pub(crate) owner_only: bool,
}

impl<S: 'static, T: 'static> Props<'_, S, T> {
    /// A signed integer, clamped to 1 to 32 `bits`.
    pub fn int(
        self,
        name: &str,
        bits: u32,
        value: impl Fn(&T) -> i32 + Send + Sync + 'static,
    ) -> Self {
        let value = self.of_state(move |part| value(part).into());
        self.class.add_int(name, (bits, true), self.owner_only, value);
        self
    }

    /// An unsigned integer, clamped to 1 to 32 `bits`.
    pub fn uint(
        self,
        name: &str,
        bits: u32,
        value: impl Fn(&T) -> u32 + Send + Sync + 'static,
    ) -> Self {
        let value = self.of_state(move |part| value(part).into());
        self.class.add_int(name, (bits, false), self.owner_only, value);
        self
    }

    /// One bit.
    pub fn bool(self, name: &str, value: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.uint(name, 1, move |part| value(part).into())
    }

    /// An exact float.
    pub fn float(self, name: &str, value: impl Fn(&T) -> f32 + Send + Sync + 'static) -> Self {
        let value = self.of_state(value);
        self.class.add_float(name, FixedFloat::Unscaled, self.owner_only, value);
        self
    }

    /// A float rounded to one of the values that 1 to 24 `bits` spread evenly over `range`.
    pub fn scaled(
        self,
        name: &str,
        bits: u32,
        range: RangeInclusive<f32>,
        value: impl Fn(&T) -> f32 + Send + Sync + 'static,
    ) -> Self {
        let (low, high) = range.into_inner();
        assert!((1..=24).contains(&bits) && low < high, "{name} needs 1 to 24 bits and a range");
        let value = self.of_state(value);
        self.class.add_float(
            name,
            FixedFloat::Scaled(Scale::new(low, high, bits)),
            self.owner_only,
            value,
        );
        self
    }

    /// An exact vector, as the two props `name` (x and y) and `name[2]`.
    pub fn vector(self, name: &str, value: impl Fn(&T) -> Vec3 + Send + Sync + 'static) -> Self {
        let value = Arc::new(self.of_state(value));
        self.class
            .add_vector(name, FixedFloat::Unscaled, self.owner_only, move |state| value(state));
        self
    }

    /// Text, cut to 511 bytes.
    pub fn text(self, name: &str, value: impl Fn(&T) -> &str + Send + Sync + 'static) -> Self {
        let select = Arc::clone(&self.select);
        let reader = Reader::Text(Box::new(move |state| {
            let text = select(state).map_or("", &value);
            &text[..text.floor_char_boundary(MAX_STRING_BYTES)]
        }));
        self.class.add(SendProp::new(name, PropType::String), self.owner_only, reader);
        self
    }

    /// Bytes, cut to `max_len`, which is from 1 to 511. All are sent when any has changed.
    pub fn bytes(
        self,
        name: &str,
        max_len: usize,
        value: impl Fn(&T) -> &[u8] + Send + Sync + 'static,
    ) -> Self {
        assert!(
            (1..=MAX_STRING_BYTES).contains(&max_len),
            "{name} takes 1 to 511 bytes, not {max_len}"
        );
        let select = Arc::clone(&self.select);
        let read: BytesGetter<S> = Box::new(move |state| {
            let bytes = select(state).map_or(&[][..], &value);
            &bytes[..bytes.len().min(max_len)]
        });
        let wire = SendProp { elements: max_len as u16, ..SendProp::new(name, PropType::Array) };
        self.class.add(
            wire,
            self.owner_only,
            Reader::Bytes { read, count_bits: bits_for(max_len) },
        );
        self
    }

    /// A reference to an entity. Each client gets its own handle for it, or none while it is out
    /// of view. So it is also sent when that entity comes into view or leaves it.
    pub fn handle(
        self,
        name: &str,
        value: impl Fn(&T) -> Option<EntityId> + Send + Sync + 'static,
    ) -> Self {
        let reader = Reader::Handle(Box::new(self.of_state(value)));
        self.class.add(SendProp::int(name, HANDLE_BITS, false), self.owner_only, reader);
        self
    }

    fn of_state<V: Default, F: Fn(&T) -> V>(&self, value: F) -> impl Fn(&S) -> V + use<S, T, V, F> {
        let select = Arc::clone(&self.select);
        move |state| select(state).map(&value).unwrap_or_default()
    }
}

impl<D, T> Props<'_, super::entity::Entity<D>, T> {
    /// Puts the class's entities in every client's view, wherever they are: at most 32 of them.
    pub fn always_in_view(self) -> Self {
        self.always_in_view_for(EVERYONE)
    }

    /// Puts the class's entities in the views of these groups, wherever they are: at most 16 of
    /// them in one view. Other players get them by distance, as far as `seen_by` allows.
    pub fn always_in_view_for(self, groups: u64) -> Self {
        self.class.always_for = groups;
        self
    }

    /// Gives the class `places` of its own in every view, for its nearest entities. They then
    /// neither push out others nor are pushed out. The classes without a quota share 48 places.
    ///
    /// # Panics
    ///
    /// If more than 8 classes have a quota, or their quotas add up to more than 64.
    pub fn view_quota(self, places: usize) -> Self {
        self.class.view_quota = Some(places);
        self
    }
}

impl<D: 'static, T> Props<'_, super::entity::Entity<D>, T> {
    /// Sends the entities' `angles`, as `m_angRotation`. That takes two props.
    pub fn with_angles(self) -> Self {
        if !std::mem::replace(&mut self.class.has_angles, true) {
            let scale = FixedFloat::Scaled(ROTATION_SCALE);
            self.class.add_vector(props::ROTATION, scale, false, |it| Obstacle::wrap(it.angles));
        }
        self
    }

    /// Sends the entities' `solid` and `angles`, so that clients predict and draw with them. That
    /// takes eight props.
    pub fn with_solid(self) -> Self {
        let this = self.with_angles();
        let (class, exact) = (&mut *this.class, FixedFloat::Unscaled);
        class.can_be_solid = true;
        class.add_int(props::SOLID_TYPE, (2, false), false, |it| {
            Collider::to_props(it.solid).0.into()
        });
        class.add_int(props::SOLID_MODEL, (16, false), false, |it| {
            Collider::to_props(it.solid).1.into()
        });
        class.add_vector(props::MINS, exact, false, |it| Collider::to_props(it.solid).2.0);
        class.add_vector(props::MAXS, exact, false, |it| Collider::to_props(it.solid).2.1);
        this
    }
}

impl<D, T> Props<'_, super::entity::Player<D>, T> {
    /// Sends the props that follow only to the player's own client.
    pub fn owner_only(self) -> Self {
        Self { owner_only: true, ..self }
    }
}
