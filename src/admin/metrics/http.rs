//! As much HTTP as a scraper or a probe needs: one `GET` or `HEAD` to a connection.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// One more closes the oldest, so idle connections cannot keep a probe out.
const MAX_CONNECTIONS: usize = 32;
const MAX_REQUEST_BYTES: usize = 8192;
const MAX_HEADERS: usize = 64;
/// For the whole exchange.
const TIMEOUT: Duration = Duration::from_secs(10);
/// How soon the end of the server is noticed.
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
/// The pause after a failed `accept`, whose likely cause is a lack of descriptors.
const RETRY_PAUSE: Duration = Duration::from_millis(50);

pub struct Response {
    /// Code and phrase.
    pub status: &'static str,
    pub content_type: &'static str,
    pub body: String,
}

impl Response {
    pub fn plain(status: &'static str, line: &str) -> Self {
        Self { status, content_type: "text/plain; charset=utf-8", body: format!("{line}\n") }
    }

    fn encode(&self, with_body: bool) -> Vec<u8> {
        let Self { status, content_type, body } = self;
        let text = format!(
            "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\n\
             Allow: GET, HEAD\r\nConnection: close\r\n\r\n{}",
            body.len(),
            if with_body { body } else { "" }
        );
        text.into_bytes()
    }
}

/// Answers each request with what `route` makes of its path and its `Accept` header, for as long as `running`.
/// The listener must not block.
pub fn serve(
    listener: &TcpListener,
    running: impl Fn() -> bool,
    route: impl Fn(&str, &str) -> Response,
) {
    let mut connections = VecDeque::<HttpConnection>::new();
    while running() {
        let mut sources: Vec<_> = connections.iter().map(HttpConnection::interest).collect();
        sources.push(PollFd::new(listener, PollFlags::IN));
        let _ = poll(&mut sources, Some(&POLL_INTERVAL));

        match listener.accept().and_then(|(stream, _)| HttpConnection::new(stream)) {
            Ok(connection) => connections.push_back(connection),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => std::thread::sleep(RETRY_PAUSE),
        }
        connections.retain_mut(|connection| {
            let blocked =
                connection.advance(&route).is_err_and(|e| e.kind() == ErrorKind::WouldBlock);
            blocked && connection.opened.elapsed() < TIMEOUT
        });
        if connections.len() > MAX_CONNECTIONS {
            connections.pop_front();
        }
    }
}

struct HttpConnection {
    stream: TcpStream,
    opened: Instant,
    request: Vec<u8>,
    /// What is left to write, once the request is complete.
    response: Option<VecDeque<u8>>,
}

impl HttpConnection {
    fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Ok(Self { stream, opened: Instant::now(), request: Vec::new(), response: None })
    }

    fn interest(&self) -> PollFd<'_> {
        PollFd::new(
            &self.stream,
            if self.response.is_some() { PollFlags::OUT } else { PollFlags::IN },
        )
    }

    /// Goes on until the exchange is over or the socket would block.
    fn advance(&mut self, route: impl Fn(&str, &str) -> Response) -> io::Result<()> {
        loop {
            match &mut self.response {
                Some(rest) if rest.is_empty() => return Ok(()),
                Some(rest) => drop(rest.drain(..self.stream.write(rest.as_slices().0)?)),
                None => {
                    let mut buffer = [0; 2048];
                    let count = self.stream.read(&mut buffer)?;
                    if count == 0 {
                        return Ok(());
                    }
                    self.request.extend(&buffer[..count]);
                    self.response = respond(&self.request, &route).map(VecDeque::from);
                }
            }
        }
    }
}

/// `None` while the request is incomplete.
fn respond(bytes: &[u8], route: impl Fn(&str, &str) -> Response) -> Option<Vec<u8>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let response = match (request.parse(bytes), request.method, request.path) {
        (Ok(httparse::Status::Partial), ..) if bytes.len() < MAX_REQUEST_BYTES => return None,
        (Ok(httparse::Status::Complete(_)), Some("GET" | "HEAD"), Some(target)) => {
            let accept = request.headers.iter().find(|it| it.name.eq_ignore_ascii_case("accept"));
            let accept = accept.and_then(|it| str::from_utf8(it.value).ok()).unwrap_or_default();
            route(target.split_once('?').map_or(target, |(path, _)| path), accept)
        }
        (Ok(httparse::Status::Complete(_)), ..) => {
            Response::plain("405 Method Not Allowed", "use GET")
        }
        _ => Response::plain("400 Bad Request", "the request is malformed or too long"),
    };
    Some(response.encode(request.method != Some("HEAD")))
}
