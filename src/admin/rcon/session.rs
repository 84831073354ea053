//! One RCON connection, free of I/O: requests out of a byte stream, and paced replies into one.
//!
//! A session takes up its next request only when the last reply has been written. That keeps
//! replies in order, and makes a peer that does not read hold up nobody but itself.

use std::collections::VecDeque;
use std::time::Duration;

use headwater_protocol::time::Time;

use super::bodies::bodies;
use super::packet::{BadSize, MAX_PACKET_SIZE, REFUSED_ID, RconPacket, kind};

/// Several clients lose the login result if it arrives in one read with the empty packet before it.
const LOGIN_PACKET_GAP: Duration = Duration::from_millis(30);

/// Some clients take each read for one packet.
const OUTPUT_PACKET_GAP: Duration = Duration::from_millis(2);

/// A peer has this long to log in.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(30);

/// A peer that takes nothing of its reply for this long is dropped.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

/// Room for the largest packet and its size field.
const MAX_INPUT_BYTES: usize = MAX_PACKET_SIZE + size_of::<i32>();

/// The body of the second answer to an end marker, as srcds sends it.
const END_MARKER_BODY: &[u8] = &[0, 1, 0, 0];

/// Proof of a login. It holds the version of the password, so a new password revokes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoginToken(pub u64);

/// What a peer asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RconRequest {
    /// To log in.
    Login {
        /// The password offered.
        password: Vec<u8>,
    },
    /// To run console text.
    Command {
        /// The text, as it was sent.
        text: Vec<u8>,
        /// From this connection's last login, if that succeeded.
        token: Option<LoginToken>,
    },
}

/// The server's decision on a [`RconRequest`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RconReply {
    /// The password is right.
    LoggedIn(LoginToken),
    /// The password or token is wrong. The connection stays open.
    Refused,
    /// What the command printed, and the length of the bodies that it is to be cut into.
    Output(String, usize),
    /// Close the connection without a reply.
    Close,
}

/// Bytes for one `write`, and how long to stay silent after them.
struct PacedWrite {
    bytes: Vec<u8>,
    gap: Duration,
}

/// Feed it with [`handle_input`](Self::handle_input), answer each
/// [`poll_request`](Self::poll_request) with one [`handle_reply`](Self::handle_reply), and drain
/// [`poll_output`](Self::poll_output) until it [`is_finished`](Self::is_finished).
pub struct RconSession {
    input: Vec<u8>,
    input_ended: bool,
    /// The id and kind of the request that awaits its reply.
    pending: Option<(i32, i32)>,
    output: VecDeque<PacedWrite>,
    silent_until: Time,
    token: Option<LoginToken>,
    login_deadline: Time,
    last_active: Time,
    closed: bool,
    /// The peer has gone, but what it sent before is still to be run.
    is_deaf: bool,
}

impl RconSession {
    /// A connection accepted at `now`.
    pub fn new(now: Time) -> Self {
        Self {
            input: Vec::new(),
            input_ended: false,
            pending: None,
            output: VecDeque::new(),
            silent_until: now,
            token: None,
            login_deadline: now + LOGIN_TIMEOUT,
            last_active: now,
            closed: false,
            is_deaf: false,
        }
    }

    /// How many bytes [`handle_input`](Self::handle_input) may be given now.
    pub fn input_room(&self) -> usize {
        if self.input_ended { 0 } else { MAX_INPUT_BYTES.saturating_sub(self.input.len()) }
    }

    /// Takes the result of a read. An empty one ends the input; what came before is still answered.
    pub fn handle_input(&mut self, bytes: &[u8]) {
        self.input.extend_from_slice(bytes);
        self.input_ended |= bytes.is_empty();
    }

    /// The next request, if it is whole and all before it are answered.
    pub fn poll_request(&mut self, now: Time) -> Option<RconRequest> {
        while !self.closed && !self.is_replying() {
            let (packet, length) = match RconPacket::decode(&self.input) {
                Ok(Some(decoded)) => decoded,
                Ok(None) if !self.input_ended => break,
                Ok(None) | Err(BadSize(_)) => {
                    self.closed = true;
                    break;
                }
            };
            let RconPacket { id, kind, body } = packet;
            let request = match kind {
                kind::LOGIN => Some(RconRequest::Login { password: body.to_vec() }),
                kind::COMMAND => {
                    Some(RconRequest::Command { text: body.to_vec(), token: self.token })
                }
                _ => None,
            };
            self.input.drain(..length);
            self.last_active = now;
            if request.is_some() {
                self.pending = Some((id, kind));
                return request;
            }
            if kind == kind::OUTPUT {
                // In one write: sent apart, the second spoils the next command of Python's `rcon`.
                let marker = |body| RconPacket { id, kind, body };
                self.queue(&[marker(b""), marker(END_MARKER_BODY)], Duration::ZERO);
            }
        }
        None
    }

    /// Answers the request that was last polled.
    pub fn handle_reply(&mut self, reply: RconReply, now: Time) {
        let Some((id, asked)) = self.pending.take() else { return };
        self.last_active = now;
        let output = |body| RconPacket { id, kind: kind::OUTPUT, body };
        let login_result = |id| RconPacket { id, kind: kind::LOGIN_RESULT, body: b"" };
        if asked == kind::LOGIN && reply != RconReply::Close {
            self.queue(&[output(b"")], LOGIN_PACKET_GAP);
        }
        match &reply {
            RconReply::LoggedIn(token) => {
                self.token = Some(*token);
                self.queue(&[login_result(id)], OUTPUT_PACKET_GAP);
            }
            RconReply::Refused => {
                if self.token.take().is_some() {
                    self.login_deadline = now + LOGIN_TIMEOUT;
                }
                self.queue(&[login_result(REFUSED_ID)], OUTPUT_PACKET_GAP);
            }
            RconReply::Output(text, body_bytes) => {
                for body in bodies(text, *body_bytes) {
                    self.queue(
                        &[RconPacket { id, kind: kind::OUTPUT, body: body.as_bytes() }],
                        OUTPUT_PACKET_GAP,
                    );
                }
            }
            RconReply::Close => self.closed = true,
        }
    }

    /// The bytes to write now. Report how many were taken to
    /// [`handle_written`](Self::handle_written).
    pub fn poll_output(&self, now: Time) -> Option<&[u8]> {
        self.output.front().filter(|_| now >= self.silent_until).map(|write| &write.bytes[..])
    }

    /// Drops `count` bytes from the front of the output.
    pub fn handle_written(&mut self, count: usize, now: Time) {
        let Some(write) = self.output.front_mut() else { return };
        self.last_active = now;
        write.bytes.drain(..count);
        if write.bytes.is_empty() {
            self.silent_until = now + write.gap;
            self.output.pop_front();
        }
    }

    /// When time alone next changes something.
    pub fn next_wake(&self, now: Time) -> Option<Time> {
        let paused = !self.output.is_empty() && now < self.silent_until;
        self.deadline().into_iter().chain(paused.then_some(self.silent_until)).min()
    }

    /// Drops all output, now and from now on.
    pub fn handle_write_error(&mut self) {
        self.is_deaf = true;
        self.output.clear();
    }

    /// The bytes that wait to be written.
    pub fn unwritten_bytes(&self) -> usize {
        self.output.iter().map(|write| write.bytes.len()).sum()
    }

    /// Whether to hang up.
    pub fn is_finished(&self, now: Time) -> bool {
        self.closed || self.deadline().is_some_and(|deadline| now >= deadline)
    }

    /// Whether a request has been taken up and its reply is not yet written.
    pub fn is_replying(&self) -> bool {
        self.pending.is_some() || !self.output.is_empty()
    }

    /// Whether the peer's last login succeeded.
    pub fn is_logged_in(&self) -> bool {
        self.token.is_some()
    }

    /// When a request or a reply last moved.
    pub fn last_active(&self) -> Time {
        self.last_active
    }

    fn deadline(&self) -> Option<Time> {
        match self.token {
            None => Some(self.login_deadline),
            Some(_) => (!self.output.is_empty()).then(|| self.last_active + WRITE_TIMEOUT),
        }
    }

    fn queue(&mut self, packets: &[RconPacket], gap: Duration) {
        if self.is_deaf {
            return;
        }
        let mut bytes = Vec::new();
        for packet in packets {
            packet.encode(&mut bytes);
        }
        self.output.push_back(PacedWrite { bytes, gap });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Time = Time::ZERO;

    fn bytes(id: i32, kind: i32, body: &[u8]) -> Vec<u8> {
        let mut stream = Vec::new();
        RconPacket { id, kind, body }.encode(&mut stream);
        stream
    }

    /// Each write, with the time at which the session allows it.
    fn drain(session: &mut RconSession) -> Vec<(Time, Vec<u8>)> {
        let mut writes = Vec::new();
        while !session.output.is_empty() {
            let now = session.silent_until;
            writes.push((now, session.poll_output(now).unwrap().to_vec()));
            session.handle_written(writes[writes.len() - 1].1.len(), now);
        }
        writes
    }

    fn answer(session: &mut RconSession, request: &[u8], reply: RconReply) {
        session.handle_input(request);
        assert!(session.poll_request(NOW).is_some());
        session.handle_reply(reply, NOW);
    }

    fn logged_in() -> RconSession {
        let mut session = RconSession::new(NOW);
        answer(&mut session, &bytes(1, kind::LOGIN, b"pw"), RconReply::LoggedIn(LoginToken(7)));
        drain(&mut session);
        session
    }

    #[test]
    fn the_two_login_packets_are_written_apart() {
        let mut session = RconSession::new(NOW);
        answer(&mut session, &bytes(1, kind::LOGIN, b"pw"), RconReply::LoggedIn(LoginToken(7)));
        assert_eq!(session.poll_output(NOW), Some(&b"\x0a\0\0\0\x01\0\0\0\0\0\0\0\0\0"[..]));
        session.handle_written(14, NOW);
        assert_eq!(session.poll_output(NOW), None);
        let later = session.next_wake(NOW).unwrap();
        assert_eq!(later - NOW, LOGIN_PACKET_GAP);
        assert_eq!(session.poll_output(later), Some(&b"\x0a\0\0\0\x01\0\0\0\x02\0\0\0\0\0"[..]));
    }

    #[test]
    fn long_output_is_cut_at_4096_bytes_and_paced() {
        let mut session = logged_in();
        answer(
            &mut session,
            &bytes(2, kind::COMMAND, b"x"),
            RconReply::Output("y".repeat(8200), 4096),
        );
        let writes = drain(&mut session);
        let lengths: Vec<_> = writes.iter().map(|(_, bytes)| bytes.len() - 14).collect();
        assert_eq!(lengths, [4096, 4096, 8]);
        assert_eq!(writes[2].0 - writes[0].0, 2 * OUTPUT_PACKET_GAP);
    }

    #[test]
    fn an_end_marker_waits_for_the_reply_before_it_and_is_answered_in_one_write() {
        let mut session = logged_in();
        session
            .handle_input(&[bytes(2, kind::COMMAND, b"x"), bytes(3, kind::OUTPUT, b"")].concat());
        let command = RconRequest::Command { text: b"x".to_vec(), token: Some(LoginToken(7)) };
        assert_eq!(session.poll_request(NOW), Some(command));
        assert_eq!(session.poll_request(NOW), None);
        assert!(drain(&mut session).is_empty());

        session.handle_reply(RconReply::Output(String::new(), 4096), NOW);
        assert_eq!(drain(&mut session)[0].1, bytes(2, kind::OUTPUT, b""));
        assert_eq!(session.poll_request(NOW), None);
        let both = b"\x0a\0\0\0\x03\0\0\0\0\0\0\0\0\0\x0e\0\0\0\x03\0\0\0\0\0\0\0\0\x01\0\0\0\0";
        assert_eq!(drain(&mut session)[0].1, both);
    }

    #[test]
    fn a_silent_stranger_times_out_and_an_idle_operator_does_not() {
        assert!(!RconSession::new(NOW).is_finished(NOW));
        assert!(RconSession::new(NOW).is_finished(NOW + LOGIN_TIMEOUT));
        assert!(!logged_in().is_finished(NOW + Duration::from_secs(86_400)));
    }

    #[test]
    fn an_operator_who_stops_reading_times_out() {
        let mut session = logged_in();
        answer(&mut session, &bytes(2, kind::COMMAND, b"x"), RconReply::Output("y".into(), 4096));
        assert!(!session.is_finished(NOW + WRITE_TIMEOUT / 2));
        assert!(session.is_finished(NOW + WRITE_TIMEOUT));
    }

    #[test]
    fn a_request_sent_before_the_end_of_input_is_still_answered() {
        let mut session = logged_in();
        session.handle_input(&bytes(2, kind::COMMAND, b"x"));
        answer(&mut session, b"", RconReply::Output("y".into(), 4096));
        assert_eq!(session.poll_request(NOW), None);
        assert!(!session.is_finished(NOW));
        assert_eq!(drain(&mut session).len(), 1);
        assert_eq!(session.poll_request(NOW), None);
        assert!(session.is_finished(NOW));
    }
}
