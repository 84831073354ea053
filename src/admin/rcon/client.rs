//! A blocking RCON client, for the `rcon` command. It also talks to srcds.

use std::io::{
    ErrorKind, Read, Write, {self},
};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use super::frame::{BadSize, Frame, MAX_FRAME_SIZE, OVERHEAD, REFUSED_ID, kind};

/// The longest reply that is read.
const MAX_REPLY_BYTES: usize = 16 << 20;

/// Why a login or a command failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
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

impl From<io::Error> for Error {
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
pub struct Client {
    stream: TcpStream,
    input: Vec<u8>,
    last_id: i32,
    timeout: Duration,
}

impl Client {
    /// Connects and logs in. `timeout` bounds each of the two, and later each command.
    pub fn connect(
        server: impl ToSocketAddrs,
        password: &str,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let mut stream = Err(ErrorKind::AddrNotAvailable.into());
        for address in server.to_socket_addrs()? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&address, timeout));
        }
        let mut client = Self { stream: stream?, input: Vec::new(), last_id: 0, timeout };
        client.stream.set_nodelay(true)?;
        client.stream.set_write_timeout(Some(timeout))?;
        client.send(&[(kind::LOGIN, password)])?;
        client.receive_until(|frame| Ok(frame.kind == kind::LOGIN_RESULT))?;
        Ok(client)
    }

    /// Runs `command` and returns all that it printed. The text is the server's: clean it before
    /// it goes to a terminal.
    pub fn run(&mut self, command: &str) -> Result<String, Error> {
        // Nothing marks a reply's last frame, but the answer to a second request comes after it.
        self.send(&[(kind::COMMAND, command), (kind::OUTPUT, "")])?;
        let (command_id, marker_id) = (self.last_id - 1, self.last_id);
        let (mut output, mut answered) = (Vec::new(), false);
        let ended = self.receive_until(|frame| {
            if frame.id == command_id {
                answered = true;
                output.extend_from_slice(frame.body);
            }
            match output.len() {
                0..=MAX_REPLY_BYTES => Ok(frame.id == marker_id),
                _ => Err(Error::ReplyTooLong),
            }
        });
        match ended {
            // After `quit` the marker may find nobody there.
            Err(Error::Closed) if answered => {}
            ended => ended?,
        }
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    fn send(&mut self, requests: &[(i32, &str)]) -> Result<(), Error> {
        let mut bytes = Vec::new();
        self.last_id %= i32::MAX / 2;
        for &(kind, body) in requests {
            if body.len() + OVERHEAD > MAX_FRAME_SIZE {
                return Err(Error::RequestTooLong);
            }
            self.last_id += 1;
            Frame { id: self.last_id, kind, body: body.as_bytes() }.encode(&mut bytes);
        }
        Ok(self.stream.write_all(&bytes)?)
    }

    fn receive_until(
        &mut self,
        mut is_last: impl FnMut(Frame) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let started = Instant::now();
        loop {
            while let Some((frame, length)) = Frame::decode(&self.input)? {
                let last =
                    if frame.id == REFUSED_ID { Err(Error::Refused) } else { is_last(frame) };
                self.input.drain(..length);
                if last? {
                    return Ok(());
                }
            }
            let left = self.timeout.saturating_sub(started.elapsed());
            if left.is_zero() {
                return Err(Error::TimedOut);
            }
            self.stream.set_read_timeout(Some(left))?;
            let mut buffer = [0; 8192];
            match self.stream.read(&mut buffer) {
                Ok(0) => return Err(Error::Closed),
                Ok(count) => self.input.extend_from_slice(&buffer[..count]),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
    }
}
