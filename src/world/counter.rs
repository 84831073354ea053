//! A game's own counters.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A number that only rises, which `/metrics` has as `headwater_game_NAME_total` once it is given to
/// [`Setup::counter`](super::setup::Setup::counter). Clones share it, and any thread may add.
#[derive(Clone, Debug)]
pub struct Counter {
    pub(crate) name: &'static str,
    pub(crate) help: &'static str,
    value: Arc<AtomicU64>,
}

impl Counter {
    /// A counter at 0.
    ///
    /// # Panics
    ///
    /// Unless `name` is of small letters, digits and `_`, and `help` is one line without `\` or `"`.
    pub fn new(name: &'static str, help: &'static str) -> Self {
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        assert!(!name.is_empty() && name.bytes().all(is_plain), "{name:?} is no name for a metric");
        assert!(!help.contains(['\n', '\\', '"']), "the help of {name} is not one plain line");
        Self { name, help, value: Arc::default() }
    }

    /// Raises it.
    pub fn add(&self, count: u64) {
        self.value.fetch_add(count, Relaxed);
    }

    /// Its value.
    pub fn get(&self) -> u64 {
        self.value.load(Relaxed)
    }
}
