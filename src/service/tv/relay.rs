//! `tv_relay`: the thread that reads another server's feed, and connects again whenever it is lost.

use std::io;
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use headwater_protocol::wire::WireError;

use super::feed::MAX_RELAYS;
use super::outputs::{Origin, Outputs};
use super::sealed_stream::{FeedKey, SealedStream};
use crate::tv::record::{Record, RecordKind, StreamError, read_preamble};
use crate::tv::replay::{FrameSender, ReplaySource};
use crate::tv::stream::Decoder;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The wait after a failure doubles from the first of these to the second.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_WAIT: Duration = Duration::from_secs(4);
/// The thread waits while so many do.
const MAX_EVENTS: usize = 4;

pub enum RelayEvent {
    Connected,
    /// It is told once for each cause in a row.
    Failed(String),
    Level(ReplaySource),
}

/// Dropping it ends the thread.
pub struct Relay {
    /// As it was typed.
    pub server: String,
    pub events: Receiver<RelayEvent>,
    link: Arc<Mutex<Link>>,
    _alive: Sender<()>,
}

#[derive(Default)]
struct Link {
    password: Option<String>,
    /// So that the thread can be woken from a read.
    socket: Option<TcpStream>,
    is_over: bool,
}

fn lock(link: &Mutex<Link>) -> MutexGuard<'_, Link> {
    link.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Relay {
    /// It waits for [`set_password`](Self::set_password).
    pub fn start(server: &str, outputs: &Arc<Outputs>) -> io::Result<Self> {
        let ((events_in, events), (alive, ended), link) =
            (bounded(MAX_EVENTS), bounded(0), Arc::default());
        let reader = FeedReader {
            server: server.to_owned(),
            outputs: Arc::clone(outputs),
            events: events_in,
            link: Arc::clone(&link),
            ended,
            level: None,
        };
        thread::Builder::new().name("relay".into()).spawn(|| reader.run())?;
        Ok(Self { server: server.to_owned(), events, link, _alive: alive })
    }

    /// For the next connection.
    pub fn set_password(&self, password: Option<&str>) {
        lock(&self.link).password = password.map(str::to_owned);
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let mut link = lock(&self.link);
        link.is_over = true;
        link.socket.take().inspect(|socket| _ = socket.shutdown(Shutdown::Both));
    }
}

/// It outlasts a connection, so that spectators need no new sign-on after a short loss.
struct Level {
    record: Record,
    decoder: Decoder,
    sender: FrameSender,
    last_tick: u32,
}

struct FeedReader {
    server: String,
    outputs: Arc<Outputs>,
    events: Sender<RelayEvent>,
    link: Arc<Mutex<Link>>,
    /// Disconnects when the [`Relay`] is dropped.
    ended: Receiver<()>,
    level: Option<Level>,
}

impl FeedReader {
    fn run(mut self) {
        let (mut wait, mut last_cause) = (Duration::ZERO, None);
        while self.ended.recv_timeout(wait).is_err_and(|error| error.is_timeout()) {
            let Some(password) = lock(&self.link).password.clone() else {
                wait = FIRST_WAIT / 5;
                continue;
            };
            let cause = match self.connect(FeedKey::of(&password)) {
                Err(cause) => cause,
                Ok(mut stream) => {
                    (wait, last_cause) = (Duration::ZERO, None);
                    let _ = self.events.send(RelayEvent::Connected);
                    let mut outcomes =
                        std::iter::repeat_with(|| self.take(&Record::read(&mut stream)?));
                    match outcomes.find_map(Result::err) {
                        Some(StreamError::Cut) | None => "the server has closed it".to_owned(),
                        Some(error) => error.to_string(),
                    }
                }
            };
            lock(&self.link).socket = None;
            wait = (wait * 2).clamp(FIRST_WAIT, MAX_WAIT);
            if last_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                let _ = self.events.send(RelayEvent::Failed(cause));
            }
        }
    }

    fn connect(&self, key: FeedKey) -> Result<SealedStream, String> {
        let open = || -> io::Result<TcpStream> {
            let mut outcome = Err(io::ErrorKind::NotFound.into());
            for address in self.server.to_socket_addrs()? {
                outcome =
                    outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
            }
            let (socket, mut link) = (outcome?, lock(&self.link));
            link.socket = Some(socket.try_clone()?);
            if link.is_over { Err(io::ErrorKind::Interrupted.into()) } else { Ok(socket) }
        };
        let socket = open().map_err(|error| {
            format!("{error}. It needs tv_enable 1, that tv_port and a tv_relaypassword")
        })?;
        let mut stream = SealedStream::connect(socket, key).map_err(|error| {
            format!("{error}. That has to be the server's tv_port, and not its game port")
        })?;
        match read_preamble(&mut stream) {
            Ok(()) => Ok(stream),
            Err(StreamError::Cut) => Err(format!(
                "the server has another tv_relaypassword, or its {MAX_RELAYS} relays already"
            )),
            Err(error) => Err(error.to_string()),
        }
    }

    fn take(&mut self, record: &Record) -> Result<(), StreamError> {
        match (record.head.kind, &mut self.level) {
            (RecordKind::Level, Some(level)) if level.record == *record => return Ok(()),
            (RecordKind::Level, level) => {
                let decoder = Decoder::new(record)?;
                let (source, sender) = ReplaySource::new(decoder.header(), true);
                *level = Some(Level { record: record.clone(), decoder, sender, last_tick: 0 });
                self.events.send(RelayEvent::Level(source)).map_err(|_| StreamError::Cut)?;
            }
            (RecordKind::End, _) => {}
            (RecordKind::Key | RecordKind::Delta, Some(level)) => {
                let frame = level.decoder.decode(record)?;
                // A new connection starts from a key frame that may have been shown already.
                if frame.tick <= level.last_tick {
                    return Ok(());
                }
                level.last_tick = frame.tick;
                level.sender.deliver((frame, 0), &self.ended).or(Err(StreamError::Cut))?;
            }
            (_, None) => return Err(WireError::Invalid("a record is out of place").into()),
        }
        self.outputs.push(Origin::Feed, record);
        Ok(())
    }
}
