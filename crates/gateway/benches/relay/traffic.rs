//! The datagrams, each with the time at which it was sent, and how long they took.

use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

/// A client among 1,000 players with the distant layer, at 66.67 ticks a second.
pub const TICK: Duration = Duration::from_millis(15);
pub const COMMAND_BYTES: usize = 62;
pub const SNAPSHOT_BYTES: usize = 1062;

/// Microseconds on the way, to the server and to the browsers.
#[derive(Clone, Default)]
pub struct Delays(Arc<[Mutex<Vec<f64>>; 2]>);

impl Delays {
    /// `arrived` is by [`now`].
    pub fn note(&self, direction: usize, datagram: &[u8], arrived: Duration) {
        let sent = Duration::from_nanos(u64::from_le_bytes(*datagram.last_chunk().unwrap()));
        self.0[direction].lock().unwrap().push(arrived.saturating_sub(sent).as_secs_f64() * 1e6);
    }

    pub fn take(&self) -> [Vec<f64>; 2] {
        self.0.each_ref().map(|delays| std::mem::take(&mut *delays.lock().unwrap()))
    }
}

/// The clock that the kernel stamps datagrams with.
pub fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap()
}

pub fn stamped<const N: usize>(is_timed: bool) -> [u8; N] {
    let mut datagram = [is_timed.into(); N];
    *datagram.last_chunk_mut().unwrap() = (now().as_nanos() as u64).to_le_bytes();
    datagram
}
