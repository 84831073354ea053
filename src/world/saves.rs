//! Work on other threads that a server waits for before it exits.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// How many [`PendingSave`]s exist.
#[derive(Debug, Default)]
pub struct Saves {
    count: Mutex<usize>,
    finished: Condvar,
}

impl Saves {
    pub fn begin(self: &Arc<Self>) -> PendingSave {
        *self.lock() += 1;
        PendingSave(Arc::clone(self))
    }

    pub fn pending(&self) -> usize {
        *self.lock()
    }

    /// Returns how many are still pending after `limit`.
    pub fn wait(&self, limit: Duration) -> usize {
        let waited = self.finished.wait_timeout_while(self.lock(), limit, |count| *count > 0);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }

    fn lock(&self) -> MutexGuard<'_, usize> {
        self.count.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Stands for a save that is under way. Hand it on with the data, and drop it once that is stored.
/// A server that ends waits up to `sv_savewait` seconds for all of them.
#[derive(Debug)]
#[must_use = "dropping it says that the save is done"]
pub struct PendingSave(Arc<Saves>);

impl Drop for PendingSave {
    fn drop(&mut self) {
        let mut count = self.0.lock();
        *count -= 1;
        if *count == 0 {
            self.0.finished.notify_all();
        }
    }
}
