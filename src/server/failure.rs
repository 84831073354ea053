//! A panic in the game. It ends the server, but in good order: the game can still save, and the
//! clients are told.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;
use std::thread;

/// Where a panic was, and what it said.
#[derive(Clone, Debug)]
pub struct Panic {
    pub thread: String,
    pub message: String,
}

impl Panic {
    /// Of the calling thread.
    pub fn new(payload: &(dyn Any + Send)) -> Self {
        let literal = payload.downcast_ref::<&str>().copied();
        let message = literal.or(payload.downcast_ref::<String>().map(String::as_str));
        Self {
            thread: thread::current().name().unwrap_or("without a name").to_owned(),
            message: message.unwrap_or("no message").to_owned(),
        }
    }
}

/// The first panic. Every shard stops after the tick in which any of them finds one here.
#[derive(Default)]
pub struct Failure(OnceLock<Panic>);

impl Failure {
    /// `None` if `run` has panicked.
    pub fn catch<R>(&self, run: impl FnOnce() -> R) -> Option<R> {
        panic::catch_unwind(AssertUnwindSafe(run)).map_err(|payload| self.note(&*payload)).ok()
    }

    pub fn note(&self, payload: &(dyn Any + Send)) {
        self.0.get_or_init(|| Panic::new(payload));
    }

    #[inline]
    pub fn get(&self) -> Option<&Panic> {
        self.0.get()
    }
}
