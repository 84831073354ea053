//! Game events, typed by the tuple of their values.

use std::marker::PhantomData;

use glam::Vec3;
use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::game_event::{AXIS_SUFFIXES, KeyType};

/// A kind of game event whose values have the types in the tuple `V`.
///
/// A value may be a `String` (given as `&str`), `f32`, `i32`, `u16`, `u8`, `bool` or `Vec3`. A `Vec3`
/// travels as three floats, whose keys end in `_x`, `_y` and `_z`.
///
/// ```
/// # use headwater::game::Event;
/// const CAPTURED: Event<(u16, String)> = Event::new("flag_captured", &["userid", "flag"]);
/// ```
pub struct Event<V> {
    pub(crate) name: &'static str,
    pub(crate) keys: &'static [&'static str],
    values: PhantomData<fn(V)>,
}

impl<V: EventValues> Event<V> {
    /// An event with one key for each value.
    ///
    /// # Panics
    ///
    /// If the counts differ, or the name is over 31 bytes: in a `const`, at compile time.
    pub const fn new(name: &'static str, keys: &'static [&'static str]) -> Self {
        assert!(keys.len() == V::TYPES.len(), "an event needs one key for each value");
        assert!(name.len() < 32, "an event's name has at most 31 bytes");
        Self { name, keys, values: PhantomData }
    }
}

/// A tuple of up to eight values that an [`Event`] can carry.
pub trait EventValues: sealed::Sealed {
    /// The same tuple, with `&str` for each `String`.
    type Borrowed<'a>;
    #[doc(hidden)]
    const TYPES: &'static [ValueType];
    #[doc(hidden)]
    fn write(values: Self::Borrowed<'_>, out: &mut BitWriter<'_>);
}

#[derive(Clone, Copy)]
pub enum ValueType {
    Plain(KeyType),
    Vector,
}

impl ValueType {
    /// The keys under which a value of this type travels.
    pub fn wire_keys(self, key: &str) -> Vec<(String, KeyType)> {
        match self {
            Self::Plain(key_type) => vec![(key.to_owned(), key_type)],
            Self::Vector => AXIS_SUFFIXES.map(|axis| ([key, axis].concat(), KeyType::Float)).into(),
        }
    }
}

mod sealed {
    pub trait Sealed {}

    pub trait Value {
        type Borrowed<'a>;
        const TYPE: super::ValueType;
        fn write(value: Self::Borrowed<'_>, out: &mut super::BitWriter<'_>);
    }
}

macro_rules! values {
    ($($owned:ty, $borrowed:ty, $type:ident, $write:ident;)*) => {$(
        impl sealed::Value for $owned {
            type Borrowed<'a> = $borrowed;
            const TYPE: ValueType = ValueType::Plain(KeyType::$type);

            fn write(value: Self::Borrowed<'_>, out: &mut BitWriter<'_>) {
                out.$write(value);
            }
        }
    )*};
}

values! {
    String, &'a str, String, write_str;
    f32, f32, Float, write_f32;
    i32, i32, Long, write_i32;
    u16, u16, Short, write_u16;
    u8, u8, Byte, write_u8;
    bool, bool, Bool, write_bit;
}

impl sealed::Value for Vec3 {
    type Borrowed<'a> = Self;
    const TYPE: ValueType = ValueType::Vector;

    fn write(value: Self, out: &mut BitWriter<'_>) {
        value.to_array().into_iter().for_each(|axis| out.write_f32(axis));
    }
}

macro_rules! tuples {
    ($(($($value:ident $position:tt),*))*) => {$(
        impl<$($value: sealed::Value),*> sealed::Sealed for ($($value,)*) {}

        impl<$($value: sealed::Value),*> EventValues for ($($value,)*) {
            type Borrowed<'a> = ($($value::Borrowed<'a>,)*);
            const TYPES: &'static [ValueType] = &[$($value::TYPE),*];

            #[allow(unused_variables, reason = "the empty tuple")]
            fn write(values: Self::Borrowed<'_>, out: &mut BitWriter<'_>) {
                $($value::write(values.$position, out);)*
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
