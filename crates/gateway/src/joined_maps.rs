//! `.gltf` maps with their buffers put into them, as the page needs them. All downloads of one
//! share its bytes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use headwater_files::maps;
use tokio::sync::Mutex;

/// After this long a map is read again, since any of its files may have changed.
const FRESH: Duration = Duration::from_secs(5);

/// It holds one entry at most for each installed map.
#[derive(Default)]
pub struct JoinedMaps(Mutex<HashMap<PathBuf, (Instant, Option<Bytes>)>>);

impl JoinedMaps {
    /// `None` for a map that cannot be read. Only one is read at a time.
    pub async fn get(self: Arc<Self>, file: PathBuf) -> Option<Bytes> {
        // A task of its own, so that a browser that hangs up does not release the lock early.
        let task = tokio::spawn(async move {
            let mut kept = self.0.lock().await;
            let old = match kept.get(&file) {
                Some((read_at, bytes)) if read_at.elapsed() < FRESH => return bytes.clone(),
                entry => entry.and_then(|(_, bytes)| bytes.clone()),
            };
            let path = file.clone();
            let read = move || {
                let new = maps::read(&path).ok()?;
                Some(old.filter(|old| *old == new).unwrap_or_else(|| new.into()))
            };
            let bytes = tokio::task::spawn_blocking(read).await.ok()?;
            kept.insert(file, (Instant::now(), bytes.clone()));
            bytes
        });
        task.await.ok()?
    }
}
