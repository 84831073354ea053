//! A program written against release 9aed1e0. It has to keep compiling, and is never edited.
//!
//! It uses every public item outside `headwater::unstable`, with each type written out. An error
//! here means that somebody's game or client would break too, so fix the library.

#![allow(clippy::all, dead_code, deprecated, unused)]

/// Compiles only if the type has all the traits.
macro_rules! has {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<Subject: $($bounds)+>() {}
        check::<$type>();
    }};
}

mod client;
mod deathmatch;
mod game;
mod hidden;
mod rules;
mod server;

use std::panic::RefUnwindSafe;
use std::panic::UnwindSafe;

/// All the auto traits. A change to a private field can take one away unnoticed.
trait Auto: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}

impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> Auto for T {}

/// For iterators whose type has no name. Their auto traits show through, so they count too.
fn yields<T>(_: impl Iterator<Item = T> + Send + Sync + Unpin) {}
