//! The gateway's binary, over real sockets. `web/tests` has it under a real browser.

mod certificates;
mod files;
mod rig;
mod sessions;

use std::net::{SocketAddr, UdpSocket};

/// A socket of our own, so that the gateway's probes reach nobody else.
fn silent_server() -> (UdpSocket, SocketAddr) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}
