//! The RCON thread. It moves bytes between TCP and [`RconSession`]s, and decides nothing: every
//! request goes to the control thread as a [`RconCall`].

use std::cmp::Reverse;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TryRecvError};
use headwater_protocol::time::Time;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec};

use super::session::{RconReply, RconRequest, RconSession};

/// Connections that have not logged in. One more closes the oldest of the address that holds most.
const MAX_STRANGERS: usize = 64;

/// Connections that have logged in. One more closes the one that has been idle longest.
const MAX_OPERATORS: usize = 64;

/// A connection has one call open at most; the rest is for those that were closed meanwhile.
const MAX_OPEN_CALLS: usize = 2 * (MAX_STRANGERS + MAX_OPERATORS);

/// New connections get their first request read before later ones can push them out.
const ACCEPTS_PER_PASS: usize = MAX_STRANGERS / 4;

/// How long replies under way, such as that to `quit`, may delay the exit.
const LINGER: Duration = Duration::from_millis(500);

/// The pause after a failed system call, whose likely cause is a lack of descriptors or memory.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Wakes the thread from its `poll`.
struct ListenerWaker {
    eventfd: OwnedFd,
    stopping: AtomicBool,
}

impl ListenerWaker {
    fn wake(&self) {
        // Fails only when the counter is full, and then a wake-up is pending already.
        let _ = rustix::io::write(&self.eventfd, &1u64.to_ne_bytes());
    }

    fn clear(&self) {
        let _ = rustix::io::read(&self.eventfd, &mut [0; 8]);
    }
}

/// A request that awaits the control thread's decision. Dropping it closes the connection.
pub struct RconCall {
    /// Who asks.
    pub peer: SocketAddr,
    /// What for.
    pub request: RconRequest,
    reply: Sender<RconReply>,
    waker: Arc<ListenerWaker>,
}

impl RconCall {
    /// Sends the reply on its way, without blocking.
    pub fn answer(self, reply: RconReply) {
        // The peer may have gone.
        let _ = self.reply.try_send(reply);
    }
}

impl Drop for RconCall {
    fn drop(&mut self) {
        // The channel holds one reply, so this is sent only if the call was not answered.
        let _ = self.reply.try_send(RconReply::Close);
        self.waker.wake();
    }
}

/// Serves RCON until it is dropped.
pub struct RconListener {
    calls: Receiver<RconCall>,
    waker: Arc<ListenerWaker>,
    unwritten_bytes: Arc<AtomicUsize>,
    thread: Option<JoinHandle<()>>,
}

impl RconListener {
    /// Starts the thread on a bound socket.
    pub fn spawn(socket: TcpListener) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let waker = Arc::new(ListenerWaker {
            eventfd: rustix::event::eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?,
            stopping: AtomicBool::new(false),
        });
        let (sender, calls) = crossbeam_channel::bounded(MAX_OPEN_CALLS);
        let unwritten_bytes = Arc::default();
        let acceptor = Acceptor {
            unwritten_bytes: Arc::clone(&unwritten_bytes),
            socket,
            connections: Vec::new(),
            calls: sender,
            waker: Arc::clone(&waker),
            started: Instant::now(),
        };
        let thread = thread::Builder::new().name("rcon".into()).spawn(|| acceptor.run())?;
        Ok(Self { calls, waker, unwritten_bytes, thread: Some(thread) })
    }

    /// What all connections together have yet to read of their replies.
    pub fn unwritten_bytes(&self) -> usize {
        self.unwritten_bytes.load(Ordering::Relaxed)
    }

    /// Where requests arrive.
    pub fn calls(&self) -> &Receiver<RconCall> {
        &self.calls
    }
}

impl Drop for RconListener {
    fn drop(&mut self) {
        self.waker.stopping.store(true, Ordering::Release);
        self.calls.try_iter().for_each(drop);
        self.waker.wake();
        if let Some(thread) = self.thread.take() {
            // A panic there has been printed already.
            let _ = thread.join();
        }
    }
}

struct RconConnection {
    stream: TcpStream,
    peer: SocketAddr,
    session: RconSession,
    awaited: Option<Receiver<RconReply>>,
}

impl RconConnection {
    /// Takes the reply if it has come, then writes and reads what the socket allows.
    fn exchange(&mut self, now: Time) {
        match self.awaited.as_ref().map(Receiver::try_recv) {
            None | Some(Err(TryRecvError::Empty)) => {}
            Some(reply) => {
                self.awaited = None;
                self.session.handle_reply(reply.unwrap_or(RconReply::Close), now);
            }
        }
        match self.session.poll_output(now).map(|bytes| unless_blocked(self.stream.write(bytes))) {
            Some(Ok(Some(count))) => self.session.handle_written(count, now),
            Some(Err(_)) => self.session.handle_write_error(),
            Some(Ok(None)) | None => {}
        }
        let mut buffer = [0; 4096];
        let room = self.session.input_room().min(buffer.len());
        // A reset ends the input as a close does.
        if room > 0
            && let Some(count) =
                unless_blocked(self.stream.read(&mut buffer[..room])).unwrap_or(Some(0))
        {
            self.session.handle_input(&buffer[..count]);
        }
    }

    /// What to wait for. Nothing at all for a connection that only waits for its reply, since
    /// `poll` would report its peer's hang-up over and over.
    fn interest(&self, now: Time) -> Option<PollFd<'_>> {
        let mut flags = PollFlags::empty();
        flags.set(PollFlags::IN, self.session.input_room() > 0);
        flags.set(PollFlags::OUT, self.session.poll_output(now).is_some());
        (!flags.is_empty()).then(|| PollFd::new(&self.stream, flags))
    }
}

struct Acceptor {
    socket: TcpListener,
    /// Oldest first.
    connections: Vec<RconConnection>,
    calls: Sender<RconCall>,
    waker: Arc<ListenerWaker>,
    unwritten_bytes: Arc<AtomicUsize>,
    started: Instant,
}

impl Acceptor {
    fn run(mut self) {
        while !self.waker.stopping.load(Ordering::Acquire) {
            self.accept();
            self.serve();
            self.evict();
            let unwritten = self.connections.iter().map(|it| it.session.unwritten_bytes());
            self.unwritten_bytes.store(unwritten.sum(), Ordering::Relaxed);
            self.wait(None);
        }
        let deadline = self.now() + LINGER;
        loop {
            self.serve();
            self.connections.retain(|connection| connection.session.is_replying());
            if self.connections.is_empty() || self.now() >= deadline {
                return;
            }
            self.wait(Some(deadline));
        }
    }

    fn now(&self) -> Time {
        Time::ZERO + self.started.elapsed()
    }

    fn accept(&mut self) {
        for _ in 0..ACCEPTS_PER_PASS {
            let (stream, mut peer) = match unless_blocked(self.socket.accept()) {
                Ok(Some(accepted)) => accepted,
                Ok(None) => return,
                Err(_) => return thread::sleep(RETRY_PAUSE),
            };
            peer.set_ip(peer.ip().to_canonical());
            if configure(&stream).is_ok() {
                let session = RconSession::new(self.now());
                self.connections.push(RconConnection { stream, peer, session, awaited: None });
            }
        }
    }

    fn serve(&mut self) {
        for index in 0..self.connections.len() {
            let now = self.now();
            let connection = &mut self.connections[index];
            connection.exchange(now);
            if let Some(request) = connection.session.poll_request(now) {
                let (reply, awaited) = crossbeam_channel::bounded(1);
                connection.awaited = Some(awaited);
                let waker = Arc::clone(&self.waker);
                // A call that finds no room is dropped, which closes its connection.
                let _ =
                    self.calls.try_send(RconCall { peer: connection.peer, request, reply, waker });
            }
        }
        let now = self.now();
        self.connections.retain(|connection| !connection.session.is_finished(now));
    }

    fn evict(&mut self) {
        while let Some(index) = self.surplus_stranger().or_else(|| self.surplus_operator()) {
            self.connections.remove(index);
        }
    }

    fn by_login_state(&self, logged_in: bool) -> impl Iterator<Item = (usize, &RconConnection)> {
        let all = self.connections.iter().enumerate();
        all.filter(move |(_, connection)| connection.session.is_logged_in() == logged_in)
    }

    fn surplus_stranger(&self) -> Option<usize> {
        self.by_login_state(false).nth(MAX_STRANGERS)?;
        let held_by =
            |ip| self.by_login_state(false).filter(|(_, other)| other.peer.ip() == ip).count();
        let (index, _) =
            self.by_login_state(false).min_by_key(|(_, it)| Reverse(held_by(it.peer.ip())))?;
        Some(index)
    }

    fn surplus_operator(&self) -> Option<usize> {
        self.by_login_state(true).nth(MAX_OPERATORS)?;
        let (index, _) =
            self.by_login_state(true).min_by_key(|(_, it)| it.session.last_active())?;
        Some(index)
    }

    /// Sleeps until there is work. With an `exit` deadline, new connections are not work.
    fn wait(&self, exit: Option<Time>) {
        let now = self.now();
        let mut watched = vec![PollFd::new(&self.waker.eventfd, PollFlags::IN)];
        watched.extend(exit.is_none().then(|| PollFd::new(&self.socket, PollFlags::IN)));
        watched.extend(self.connections.iter().filter_map(|connection| connection.interest(now)));
        let wakes = self.connections.iter().filter_map(|it| it.session.next_wake(now));
        let timeout = wakes.chain(exit).min().and_then(|wake| Timespec::try_from(wake - now).ok());
        if rustix::event::poll(&mut watched, timeout.as_ref()).is_err() {
            thread::sleep(RETRY_PAUSE);
        }
        self.waker.clear();
    }
}

fn configure(stream: &TcpStream) -> io::Result<()> {
    stream.set_nonblocking(true)?;
    // The gaps between packets must survive on the wire.
    stream.set_nodelay(true)?;
    // Operators may idle for ever, so only keep-alive detects a dead peer.
    socket2::SockRef::from(stream).set_keepalive(true)
}

fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}
