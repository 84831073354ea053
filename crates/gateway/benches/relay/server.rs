//! The stand-in for a game server.

use std::collections::BTreeSet;
use std::io::IoSliceMut;
use std::net::{SocketAddrV4, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Instant;

use nix::sys::socket::{ControlMessageOwned, MsgFlags, SockaddrIn, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;

use crate::scheduling::schedule;
use crate::traffic::{COMMAND_BYTES, Delays, SNAPSHOT_BYTES, TICK, stamped};

/// When the server sends a client its snapshot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    /// With all others in one burst, as a server does whose players all come by the gateway.
    Burst,
    /// At a moment of its own in the tick, as a busy server does with 200 among its thousands.
    Spread,
}

pub fn open_socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    setsockopt(&socket, sockopt::ReceiveTimestampns, &true).unwrap();
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20).unwrap();
    socket
}

/// Notes the commands that wait, and who sent them.
fn read_commands(socket: &UdpSocket, peers: &mut BTreeSet<SocketAddrV4>, delays: &[Delays; 2]) {
    let (mut buffer, mut control) = ([0; 2048], nix::cmsg_space!(TimeSpec));
    loop {
        let parts = &mut [IoSliceMut::new(&mut buffer)];
        let (descriptor, flags) = (socket.as_raw_fd(), MsgFlags::MSG_DONTWAIT);
        let Ok(message) = recvmsg::<SockaddrIn>(descriptor, parts, Some(&mut control), flags)
        else {
            return;
        };
        let Some(ControlMessageOwned::ScmTimestampns(arrived)) = message.cmsgs().unwrap().next()
        else {
            panic!("a datagram has no time of arrival");
        };
        let (from, length) = (message.address.unwrap(), message.bytes);
        // The gateway's own queries are shorter.
        if let Some(command) = buffer[..length].last_chunk::<COMMAND_BYTES>() {
            delays[usize::from(command[0])].note(0, command, arrived.into());
            peers.insert(from.into());
        }
    }
}

/// `delays` are those of the untimed sessions, and of the timed.
pub fn serve(socket: &UdpSocket, pace: Pace, delays: &[Delays; 2], is_over: &AtomicBool) {
    schedule("--fifo", 1);
    let wait_for = |due: Instant| thread::sleep(due.saturating_duration_since(Instant::now()));
    let (mut peers, mut tick) = (BTreeSet::new(), Instant::now());
    while !is_over.load(Ordering::Relaxed) {
        read_commands(socket, &mut peers, delays);
        for (number, peer) in peers.iter().enumerate() {
            if pace == Pace::Spread {
                wait_for(tick + TICK * number as u32 / peers.len() as u32);
            }
            socket.send_to(&stamped::<SNAPSHOT_BYTES>(true), peer).unwrap();
        }
        tick += TICK;
        wait_for(tick);
    }
}
