//! Finding the server, and making sure that it is there before any client is started.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use headwater_protocol::DEFAULT_PORT;
use headwater_protocol::wire::connectionless::Request;
use headwater_protocol::wire::datagram::MAX_ROUTABLE;

use super::open::AddressPlan;

/// Long enough for a server that was started at the same moment.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(250);

/// Reads `HOST` or `HOST:PORT`. IPv4 is preferred, since its loopback has addresses for everybody.
pub fn resolve(text: &str) -> Result<SocketAddr> {
    let host = text.trim_matches(['[', ']']);
    let has_port = text.contains(':') && host.parse::<IpAddr>().is_err();
    let found =
        if has_port { text.to_socket_addrs() } else { (host, DEFAULT_PORT).to_socket_addrs() };
    let unknown =
        || format!("cannot find the server {text:?}; write HOST:PORT, as in 127.0.0.1:27015");
    let mut server =
        found.with_context(unknown)?.min_by_key(SocketAddr::is_ipv6).with_context(unknown)?;
    // A server on all addresses says that it listens on 0.0.0.0 or [::], and people paste that.
    server.set_ip(match server.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) | IpAddr::V6(Ipv6Addr::UNSPECIFIED) => {
            Ipv4Addr::LOCALHOST.into()
        }
        ip => ip,
    });
    Ok(server)
}

/// Asks for a challenge until anything comes back. The socket is connected, since only then is a
/// closed port reported. Returns the round trip.
pub fn await_answer(plan: &AddressPlan) -> Result<Duration> {
    let server = plan.server;
    let unreachable = || format!("cannot reach {server}");
    let socket = UdpSocket::bind(plan.own_address(0)).with_context(unreachable)?;
    socket.connect(server).with_context(unreachable)?;
    socket.set_read_timeout(Some(RETRY))?;

    let (start, mut closed) = (Instant::now(), false);
    // The answer to a request may come after the next has been sent, so each has its own number.
    let (first, mut sent_at, mut answer) = (fastrand::u32(..), Vec::new(), [0; MAX_ROUTABLE]);
    let number = |index: usize| first.wrapping_add(index as u32);
    while start.elapsed() < ANSWER_TIMEOUT {
        let mut request = Vec::new();
        Request::Challenge { client_challenge: number(sent_at.len()) }.write(&mut request);
        sent_at.push(Instant::now());
        match socket
            .send(&request)
            .and_then(|_| socket.recv(&mut answer))
            .map_err(|error| (error.kind(), error))
        {
            Ok(length) => {
                let echoes = |&index: &usize| {
                    answer[..length].windows(4).any(|it| it == number(index).to_le_bytes())
                };
                return Ok(
                    sent_at[(0..sent_at.len()).find(echoes).unwrap_or(sent_at.len() - 1)].elapsed()
                );
            }
            Err((ErrorKind::WouldBlock | ErrorKind::Interrupted, _)) => {}
            Err((ErrorKind::ConnectionRefused, _)) => {
                closed = true;
                std::thread::sleep(RETRY);
            }
            Err((_, error)) => return Err(error).with_context(unreachable),
        }
    }
    if closed {
        bail!("nothing is listening on {server}. Start the server, or name another as HOST:PORT");
    }
    bail!(
        "no answer from {server} in {ANSWER_TIMEOUT:?}. Check that the server is running and that no \
         firewall drops UDP; if it limits this address, add that to sv_trusted_addresses"
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_in_every_usual_form() {
        for (text, expected) in [
            ("127.0.0.1", "127.0.0.1:27015"),
            ("localhost:5", "127.0.0.1:5"),
            ("0.0.0.0:5", "127.0.0.1:5"),
            ("[::]:5", "127.0.0.1:5"),
            ("::1", "[::1]:27015"),
            ("[::1]", "[::1]:27015"),
            ("[::1]:5", "[::1]:5"),
        ] {
            assert_eq!(resolve(text).unwrap().to_string(), expected);
        }
        assert!(resolve("127.0.0.1:99999").is_err());
    }
}
