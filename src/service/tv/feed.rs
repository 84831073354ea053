//! `tv_port`: takes relays' connections, and feeds each on a thread of its own.

use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crossbeam_channel::Sender;
use headwater_udp::socket;

use super::outputs::{Outputs, Wait};
use super::sealed_stream::{FeedKey, KEEP_ALIVE, SealedStream};
use crate::server::gate::SourcePrefix;
use crate::tv::delay::Cursor;
use crate::tv::record::preamble;

/// More spectators than these can hold are served by relays of relays.
pub const MAX_RELAYS: usize = 16;
/// Connections that have yet to prove the password: in all, and from one address or /64.
const MAX_UNPROVEN: usize = 16;
const MAX_UNPROVEN_PER_ADDRESS: usize = 4;
/// A wrong guess keeps its place for this long, which bounds the rate of guessing.
const PENALTY: Duration = Duration::from_secs(1);

/// Dropping it closes the port. Its relays go on until [`cut_off`](Self::cut_off).
pub struct Feed {
    pub address: SocketAddr,
    listener: TcpListener,
    relays: Arc<Relays>,
}

struct Relays {
    outputs: Arc<Outputs>,
    notes: Sender<String>,
    /// Each with whether it has proved the password.
    connections: Mutex<Vec<(SocketAddr, bool)>>,
    is_closed: AtomicBool,
    is_cut_off: AtomicBool,
}

impl Feed {
    pub fn open(
        address: SocketAddr,
        password: String,
        outputs: &Arc<Outputs>,
        notes: &Sender<String>,
    ) -> io::Result<Self> {
        let listener = socket::listen(address)?;
        listener.set_nonblocking(false)?;
        let (connections, is_closed, is_cut_off) = Default::default();
        let (outputs, notes) = (Arc::clone(outputs), notes.clone());
        let relays = Arc::new(Relays { outputs, notes, connections, is_closed, is_cut_off });
        let (theirs, accepted) = (listener.try_clone()?, Arc::clone(&relays));
        let accept = move || accepted.accept_all(&theirs, FeedKey::of(&password));
        thread::Builder::new().name("feed".into()).spawn(accept)?;
        Ok(Self { address: listener.local_addr()?, listener, relays })
    }

    pub fn relays(&self) -> Vec<SocketAddr> {
        self.relays
            .lock()
            .iter()
            .filter(|(_, is_fed)| *is_fed)
            .map(|(address, _)| *address)
            .collect()
    }

    pub fn cut_off(self) {
        self.relays.is_cut_off.store(true, Relaxed);
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.relays.is_closed.store(true, Relaxed);
        // This frees the port at once, and wakes the thread that waits on it.
        let _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both);
    }
}

impl Relays {
    fn lock(&self) -> MutexGuard<'_, Vec<(SocketAddr, bool)>> {
        self.connections.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn accept_all(self: Arc<Self>, listener: &TcpListener, key: FeedKey) {
        while !self.is_closed.load(Relaxed) {
            let Ok((socket, peer)) = listener.accept() else {
                // Descriptors may have run out.
                thread::sleep(Duration::from_millis(100));
                continue;
            };
            let relays = Arc::clone(&self);
            let serve = move || {
                relays.serve(socket, peer, key);
                relays.forget(peer);
            };
            if !self.find_place(peer) {
                self.count_refusal();
            } else if thread::Builder::new().name("feed".into()).spawn(serve).is_err() {
                self.forget(peer);
                self.count_refusal();
            }
        }
    }

    fn find_place(&self, peer: SocketAddr) -> bool {
        let mut connections = self.lock();
        let has_room = has_room_to_prove(&connections, peer);
        connections.extend(has_room.then_some((peer, false)));
        has_room
    }

    fn forget(&self, peer: SocketAddr) {
        self.lock().retain(|(other, _)| *other != peer);
    }

    fn admit(&self, peer: SocketAddr) -> bool {
        let mut connections = self.lock();
        let has_room = connections.iter().filter(|(_, is_fed)| *is_fed).count() < MAX_RELAYS;
        connections
            .iter_mut()
            .filter(|(other, _)| *other == peer)
            .for_each(|(_, is_fed)| *is_fed = has_room);
        has_room
    }

    fn serve(&self, socket: TcpStream, peer: SocketAddr, key: FeedKey) {
        let Some(mut stream) = SealedStream::accept(socket, key).ok().filter(|_| self.admit(peer))
        else {
            self.count_refusal();
            return thread::sleep(PENALTY);
        };
        self.count_relays(1);
        let _ = self.notes.try_send(format!("The relay at {peer} has connected."));
        let cause = self.send_all(&mut stream).err().map(|error| format!(": {error}"));
        let _ = self
            .notes
            .try_send(format!("The relay at {peer} has gone{}.", cause.unwrap_or_default()));
        self.count_relays(-1);
    }

    fn send_all(&self, stream: &mut SealedStream) -> io::Result<()> {
        stream.send(&preamble())?;
        let (mut cursor, mut level) = (Cursor::default(), None);
        loop {
            match self.outputs.wait_for_next(&mut cursor, KEEP_ALIVE) {
                // What has come meanwhile is for those who know the new password.
                _ if self.is_cut_off.load(Relaxed) => return Ok(()),
                Wait::Over => return Ok(()),
                Wait::Quiet => stream.send(&[])?,
                Wait::Due(entry) => {
                    if level.as_ref() != Some(&entry.level) {
                        stream.send(level.insert(entry.level).as_bytes())?;
                    }
                    stream.send(entry.record.as_bytes())?;
                }
            }
        }
    }

    /// The outputs' lock keeps the writers of a counter apart.
    fn count_relays(&self, change: i64) {
        let _guard = self.outputs.lock();
        self.outputs.stats().relays.add(change as u64);
    }

    fn count_refusal(&self) {
        let _guard = self.outputs.lock();
        self.outputs.stats().refused_relays.add(1);
    }
}

fn has_room_to_prove(connections: &[(SocketAddr, bool)], peer: SocketAddr) -> bool {
    let unproven = connections.iter().filter(|(_, is_fed)| !is_fed);
    let sources = unproven.map(|(other, _)| SourcePrefix::of(other.ip()));
    sources.clone().count() < MAX_UNPROVEN
        && sources.filter(|it| *it == SourcePrefix::of(peer.ip())).count()
            < MAX_UNPROVEN_PER_ADDRESS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_addresses_of_one_ipv6_network_share_their_places() {
        let address =
            |network, host| SocketAddr::from(([0x2001, 0xdb8, 0, network, 0, 0, 0, host], 1));
        let mut connections = [1, 2, 3, 4].map(|host| (address(0, host), false));
        assert!(!has_room_to_prove(&connections, address(0, 5)));
        assert!(has_room_to_prove(&connections, address(1, 5)));
        connections[0].1 = true;
        assert!(has_room_to_prove(&connections, address(0, 5)));
    }
}
