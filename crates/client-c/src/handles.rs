//! The objects that hosts hold by number.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use headwater_client::Map;

use crate::error::{Error, Result};
use crate::session::Session;
use crate::types::{HwClient, HwError};

/// Of each kind. It turns a host's leak into an error.
const MAX_OBJECTS: usize = 65_536;

/// Each client has a lock of its own, so threads wait for each other only to look one up.
pub static CLIENTS: Handles<Mutex<Session>> = Handles::new("client");
pub static MAPS: Handles<Map> = Handles::new("map");

/// Shared by all kinds, so that a map's handle is never a client's.
static NEXT_HANDLE: AtomicI32 = AtomicI32::new(1);

pub struct Handles<T> {
    kind: &'static str,
    objects: Mutex<BTreeMap<i32, Arc<T>>>,
}

impl<T> Handles<T> {
    const fn new(kind: &'static str) -> Self {
        Self { kind, objects: Mutex::new(BTreeMap::new()) }
    }

    pub fn add(&self, object: impl Into<Arc<T>>) -> Result<usize> {
        let mut objects = self.lock();
        let next = |handle: i32| handle.checked_add(1).filter(|_| objects.len() < MAX_OBJECTS);
        let handle = NEXT_HANDLE.try_update(Ordering::Relaxed, Ordering::Relaxed, next);
        let handle = handle
            .map_err(|_| HwError::Full.because(format!("There are too many {}s.", self.kind)))?;
        objects.insert(handle, object.into());
        Ok(handle as usize)
    }

    pub fn get(&self, handle: i32) -> Result<Arc<T>> {
        self.lock().get(&handle).cloned().ok_or_else(|| self.unknown(handle))
    }

    pub fn remove(&self, handle: i32) -> Result<usize> {
        self.lock().remove(&handle).map(|_| 0).ok_or_else(|| self.unknown(handle))
    }

    fn unknown(&self, handle: i32) -> Error {
        HwError::Handle.because(format!("{handle} is no {}, or it was freed.", self.kind))
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<i32, Arc<T>>> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs `work` on a client, and returns its result or an error code.
pub fn with_client(handle: HwClient, work: impl FnOnce(&mut Session) -> Result<usize>) -> i32 {
    crate::error::guard(|| {
        let session = CLIENTS.get(handle)?;
        let broken = |_| HwError::Internal.because("An earlier fault has broken this client.");
        work(&mut *session.lock().map_err(broken)?)
    })
}
