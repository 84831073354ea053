//! A blocking RCON client, for the `rcon` command. It also talks to srcds.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use super::bodies::unpadded;
use super::packet::{BadSize, MAX_PACKET_SIZE, OVERHEAD, REFUSED_ID, RconPacket, kind};

/// The longest reply that is read.
const MAX_REPLY_BYTES: usize = 16 << 20;

/// Why a login or a command failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RconError {
    #[error("wrong RCON password, or the server has no rcon_password")]
    Refused,
    #[error("the server closed the RCON connection; it may have banned this address")]
    Closed,
    #[error("the server did not answer in time")]
    TimedOut,
    #[error("the request is too long for one RCON frame")]
    RequestTooLong,
    #[error("the reply is longer than {MAX_REPLY_BYTES} bytes")]
    ReplyTooLong,
    #[error(transparent)]
    NotRcon(#[from] BadSize),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for RconError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Self::TimedOut,
            ErrorKind::ConnectionReset | ErrorKind::BrokenPipe => Self::Closed,
            _ => Self::Io(error),
        }
    }
}

/// A connection that has logged in.
#[derive(Debug)]
pub struct RconClient {
    stream: TcpStream,
    input: Vec<u8>,
    last_id: i32,
    timeout: Duration,
}

impl RconClient {
    /// Connects and logs in. `timeout` bounds each of the two, and later each command.
    pub fn connect(
        server: impl ToSocketAddrs,
        password: &str,
        timeout: Duration,
    ) -> Result<Self, RconError> {
        let mut stream = Err(ErrorKind::AddrNotAvailable.into());
        for address in server.to_socket_addrs()? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&address, timeout));
        }
        let mut client = Self { stream: stream?, input: Vec::new(), last_id: 0, timeout };
        client.stream.set_nodelay(true)?;
        client.stream.set_write_timeout(Some(timeout))?;
        client.send(&[(kind::LOGIN, password)])?;
        client.receive_until(|packet| Ok(packet.kind == kind::LOGIN_RESULT))?;
        Ok(client)
    }

    /// Runs `command` and returns all that it printed. The text is the server's: clean it before
    /// it goes to a terminal.
    pub fn run(&mut self, command: &str) -> Result<String, RconError> {
        // Nothing marks a reply's last packet, but the answer to a second request comes after it.
        self.send(&[(kind::COMMAND, command), (kind::OUTPUT, "")])?;
        let (command_id, marker_id) = (self.last_id - 1, self.last_id);
        let (mut output, mut answered) = (Vec::new(), false);
        let ended = self.receive_until(|packet| {
            if packet.id == command_id {
                // Only now is it known that the body before was not the last.
                output.truncate(unpadded(&output).len());
                answered = true;
                output.extend_from_slice(packet.body);
            }
            match output.len() {
                0..=MAX_REPLY_BYTES => Ok(packet.id == marker_id),
                _ => Err(RconError::ReplyTooLong),
            }
        });
        match ended {
            // After `quit` the server may close before it answers the marker.
            Err(RconError::Closed) if answered => {}
            ended => ended?,
        }
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    fn send(&mut self, requests: &[(i32, &str)]) -> Result<(), RconError> {
        let mut bytes = Vec::new();
        self.last_id %= i32::MAX / 2;
        for &(kind, body) in requests {
            if body.len() + OVERHEAD > MAX_PACKET_SIZE {
                return Err(RconError::RequestTooLong);
            }
            self.last_id += 1;
            RconPacket { id: self.last_id, kind, body: body.as_bytes() }.encode(&mut bytes);
        }
        Ok(self.stream.write_all(&bytes)?)
    }

    fn receive_until(
        &mut self,
        mut is_last: impl FnMut(RconPacket) -> Result<bool, RconError>,
    ) -> Result<(), RconError> {
        let started = Instant::now();
        loop {
            while let Some((packet, length)) = RconPacket::decode(&self.input)? {
                let last =
                    if packet.id == REFUSED_ID { Err(RconError::Refused) } else { is_last(packet) };
                self.input.drain(..length);
                if last? {
                    return Ok(());
                }
            }
            let left = self.timeout.saturating_sub(started.elapsed());
            if left.is_zero() {
                return Err(RconError::TimedOut);
            }
            self.stream.set_read_timeout(Some(left))?;
            let mut buffer = [0; 8192];
            match self.stream.read(&mut buffer) {
                Ok(0) => return Err(RconError::Closed),
                Ok(count) => self.input.extend_from_slice(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}
