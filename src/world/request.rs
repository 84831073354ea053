//! Requests from clients, typed by the tuple of their values.

use std::marker::PhantomData;

use glam::Vec3;
use headwater_protocol::wire::request::{RequestKind, RequestType, RequestValue};

use super::id::EntityId;

/// Values that suit their request's keys.
pub type Values = Vec<RequestValue<EntityId>>;

/// A kind of request whose values have the types in the tuple `V`.
///
/// A value may be a `String`, `f32`, `i32`, `u16`, `u8`, `bool`, `Vec3` or `Option<EntityId>`.
/// Floats are finite. An entity is `None` unless the sender has it in view. Nothing else is
/// checked: the values are the client's to choose.
///
/// ```
/// # use headwater::game::{EntityId, Request};
/// const BUY: Request<(u8, Option<EntityId>)> = Request::new("buy", &["item", "for"]);
/// ```
pub struct Request<V> {
    pub(crate) name: &'static str,
    keys: &'static [&'static str],
    values: PhantomData<fn(V)>,
}

impl<V: RequestValues> Request<V> {
    /// A request with one key for each value.
    ///
    /// # Panics
    ///
    /// If the counts differ, or the name or a key is not 1 to 31 letters, digits and `_`: in a
    /// `const`, at compile time.
    pub const fn new(name: &'static str, keys: &'static [&'static str]) -> Self {
        assert!(keys.len() == V::TYPES.len(), "a request needs one key for each value");
        check_word(name);
        let mut place = 0;
        while place < keys.len() {
            check_word(keys[place]);
            place += 1;
        }
        Self { name, keys, values: PhantomData }
    }

    pub(crate) fn kind(&self) -> RequestKind {
        let keys = self.keys.iter().map(|&key| key.to_owned()).zip(V::TYPES.iter().copied());
        RequestKind { name: self.name.to_owned(), keys: keys.collect() }
    }
}

const fn check_word(word: &str) {
    let mut rest = word.as_bytes();
    while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_', others @ ..] = rest {
        rest = others;
    }
    let is_word = rest.is_empty() && !word.is_empty() && word.len() < 32;
    assert!(is_word, "a request's name and keys are 1 to 31 letters, digits and _");
}

/// A tuple of up to eight values that a [`Request`] can carry.
pub trait RequestValues: sealed::Sealed + Sized + 'static {
    #[doc(hidden)]
    const TYPES: &'static [RequestType];
    #[doc(hidden)]
    fn from_values(values: Values) -> Option<Self>;
}

mod sealed {
    pub trait Sealed {}

    pub trait Value: Sized + 'static {
        const TYPE: super::RequestType;
        fn from_value(value: super::RequestValue<super::EntityId>) -> Option<Self>;
    }
}

macro_rules! values {
    ($($type:ty, $key_type:ident, $variant:ident($it:ident) => $value:expr;)*) => {$(
        impl sealed::Value for $type {
            const TYPE: RequestType = RequestType::$key_type;

            fn from_value(value: RequestValue<EntityId>) -> Option<Self> {
                if let RequestValue::$variant($it) = value { Some($value) } else { None }
            }
        }
    )*};
}

values! {
    String, String, Text(it) => it;
    f32, Float, Float(it) => it;
    i32, Long, Int(it) => it as i32;
    u16, Short, Int(it) => it as u16;
    u8, Byte, Int(it) => it as u8;
    bool, Bool, Int(it) => it != 0;
    Vec3, Vector, Vector(it) => it;
    Option<EntityId>, Entity, Entity(it) => it;
}

macro_rules! tuples {
    ($(($($value:ident)*))*) => {$(
        impl<$($value: sealed::Value),*> sealed::Sealed for ($($value,)*) {}

        impl<$($value: sealed::Value),*> RequestValues for ($($value,)*) {
            const TYPES: &'static [RequestType] = &[$($value::TYPE),*];

            #[allow(unused_variables, reason = "the empty tuple")]
            fn from_values(values: Values) -> Option<Self> {
                let values = &mut values.into_iter();
                Some(($($value::from_value(values.next()?)?,)*))
            }
        }
    )*};
}

tuples! { () (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) (A B C D E F G H) }
