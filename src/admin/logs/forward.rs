//! Log lines over UDP, one to a datagram, sent on a thread of their own since names need resolving.
//!
//! ```text
//! FF FF FF FF  'R'          line, with its line feed  00
//! FF FF FF FF  'S'  secret  line, with its line feed  00
//! ```
//!
//! Without a secret a receiver knows the server by its source port, so they leave by the game
//! socket.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;

use crossbeam_channel::Receiver;
use headwater_udp::errors::send_one;

use super::worker::Warnings;

/// Who gets the lines.
#[derive(Clone, Default)]
pub struct Destinations {
    /// Each `HOST:PORT`.
    pub addresses: Vec<String>,
    /// `sv_logsecret`, or empty.
    pub secret: String,
}

/// Each entry names its destinations, so that no change is lost when the queue overflows.
pub struct ForwardEntry {
    pub destinations: Arc<Destinations>,
    pub line: String,
}

/// The thread's work.
pub fn send(socket: &UdpSocket, entries: Receiver<ForwardEntry>, mut warnings: Warnings) {
    let mut resolved_for = Arc::default();
    let mut targets = Vec::new();
    for ForwardEntry { destinations, line } in entries {
        if !Arc::ptr_eq(&destinations, &resolved_for) {
            targets = resolve_all(socket, &destinations, &warnings);
            resolved_for = destinations;
        }
        let datagram = datagram(&resolved_for.secret, &line);
        for &target in &targets {
            if let Err(error) = send_one(socket, &datagram, target) {
                warnings.warn(|| format!("Cannot send the log to {target}: {error}"));
            }
        }
    }
}

fn resolve_all(
    socket: &UdpSocket,
    destinations: &Destinations,
    warnings: &Warnings,
) -> Vec<SocketAddr> {
    let mut targets = Vec::new();
    for address in &destinations.addresses {
        match resolve(socket, address) {
            Ok(target) if targets.contains(&target) => {}
            Ok(target) => targets.push(target),
            Err(error) => warnings.inform(format!("Cannot send the log to {address}: {error}")),
        }
    }
    targets
}

/// Prefers IPv4, which is what log receivers listen on.
fn resolve(socket: &UdpSocket, address: &str) -> io::Result<SocketAddr> {
    let local = socket.local_addr()?;
    let dual_stack = local.is_ipv6() && local.ip().is_unspecified();
    let reachable = |target: &SocketAddr| dual_stack || target.is_ipv4() == local.is_ipv4();
    address.to_socket_addrs()?.filter(reachable).min_by_key(SocketAddr::is_ipv6).ok_or_else(|| {
        io::Error::new(ErrorKind::Unsupported, "the game port is bound to the other IP version")
    })
}

fn datagram(secret: &str, line: &str) -> Vec<u8> {
    let letter = if secret.is_empty() { b"R" } else { b"S" };
    [&[0xff; 4][..], letter, secret.as_bytes(), line.as_bytes(), &[0]].concat()
}
