//! Game events, typed by the tuple of their values.

use std::marker::PhantomData;

use headwater_protocol::wire::bits::BitWriter;
use headwater_protocol::wire::game_event::KeyType;

/// A kind of game event whose values have the types in the tuple `V`.
///
/// A value may be a `String` (given as `&str`), `f32`, `i32`, `u16`, `u8` or `bool`.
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
    const TYPES: &'static [KeyType];
    #[doc(hidden)]
    fn write(values: Self::Borrowed<'_>, out: &mut BitWriter<'_>);
}

mod sealed {
    pub trait Sealed {}

    pub trait Value {
        type Borrowed<'a>;
        const TYPE: super::KeyType;
        fn write(value: Self::Borrowed<'_>, out: &mut super::BitWriter<'_>);
    }
}

macro_rules! values {
    ($($owned:ty, $borrowed:ty, $type:ident, $write:ident;)*) => {$(
        impl sealed::Value for $owned {
            type Borrowed<'a> = $borrowed;
            const TYPE: KeyType = KeyType::$type;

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

macro_rules! tuples {
    ($(($($value:ident $position:tt),*))*) => {$(
        impl<$($value: sealed::Value),*> sealed::Sealed for ($($value,)*) {}

        impl<$($value: sealed::Value),*> EventValues for ($($value,)*) {
            type Borrowed<'a> = ($($value::Borrowed<'a>,)*);
            const TYPES: &'static [KeyType] = &[$($value::TYPE),*];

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
