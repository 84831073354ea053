//! Errors that say nothing about the call that returned them.
//!
//! A server's sockets have `IP_RECVERR`, without which Linux reports a send to a full device queue
//! as a success. The price is that an ICMP error about any earlier datagram fails the next call on
//! the socket, whatever that is, and takes up receive buffer until it is read. Reading one makes the
//! next one fail a call in its turn, so a sender that meets one clears them all.

use std::io;
use std::net::{SocketAddr, UdpSocket};

use rustix::net::{RecvFlags, SendFlags, recv, sendto};

/// Tries at one datagram before an error is taken to be its own.
pub(super) const SEND_ATTEMPTS: usize = 4;
/// ICMP errors read in one go, so that a flood of them cannot hold a reactor up.
pub const ICMP_BATCH: u64 = 256;

/// Whether a call that failed with `error` may simply be made again.
pub(super) fn is_transient(error: &io::Error) -> bool {
    use libc::*;
    let is_shortage = |code| matches!(code, EAGAIN | EBUSY | ECANCELED | EINTR | ENOBUFS | ENOMEM);
    // What Linux's `icmp_err_convert` and `icmpv6_err_convert` make of ICMP's codes.
    let is_icmp = |code| {
        matches!(code, EACCES | ECONNREFUSED | EHOSTDOWN | EHOSTUNREACH | EMSGSIZE)
            || matches!(code, ENETUNREACH | ENONET | ENOPROTOOPT | EOPNOTSUPP | EPROTO)
    };
    error.raw_os_error().is_some_and(|code| is_shortage(code) || is_icmp(code))
}

/// Throws away up to [`ICMP_BATCH`] queued errors, and returns their number. Anybody can forge
/// them, so they are no reason to end a connection.
pub fn discard_icmp_errors(socket: &UdpSocket) -> u64 {
    let discard =
        || recv(socket, &mut [0_u8; 0], RecvFlags::ERRQUEUE | RecvFlags::DONTWAIT).is_ok();
    (0..ICMP_BATCH).take_while(|_| discard()).count() as u64
}

/// Sends one datagram from a server's socket, without waiting.
pub fn send_one(socket: &UdpSocket, datagram: &[u8], peer: SocketAddr) -> io::Result<()> {
    let send = || sendto(socket, datagram, SendFlags::DONTWAIT, &peer);
    (1..SEND_ATTEMPTS).fold(send(), |outcome, _| {
        outcome.or_else(|_| {
            discard_icmp_errors(socket);
            send()
        })
    })?;
    Ok(())
}
