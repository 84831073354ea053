//! A TCP stream into an RCON session. Its requests must not depend on how reads cut it up.
#![no_main]

use std::time::Duration;

use headwater::unstable::rcon::{
    LoginToken, RconPacket, RconReply, RconRequest, RconSession, kind,
};
use headwater_fuzz::written;
use headwater_protocol::time::Time;

headwater_fuzz::target!(run, seeds);

const PASSWORD: &[u8] = b"secret";

fn run(input: &[u8]) {
    let Some((&read_size, stream)) = input.split_first() else { return };
    assert_eq!(converse(stream, usize::MAX), converse(stream, usize::from(read_size) + 1));
}

/// Returns the requests, and all that the server wrote.
fn converse(mut stream: &[u8], read_size: usize) -> (Vec<RconRequest>, Vec<u8>) {
    let mut now = Time::ZERO;
    let mut session = RconSession::new(now);
    let (mut requests, mut output, mut logged_in) = (Vec::new(), Vec::new(), false);
    while !session.is_finished(now) {
        if let Some(bytes) = session.poll_output(now) {
            let count = bytes.len().min(read_size);
            output.extend_from_slice(&bytes[..count]);
            session.handle_written(count, now);
        } else if let Some(request) = session.poll_request(now) {
            let reply = match &request {
                RconRequest::Login { password } if password == PASSWORD => {
                    RconReply::LoggedIn(LoginToken(1))
                }
                RconRequest::Command { text, token: Some(_) } => {
                    assert!(logged_in);
                    RconReply::Output(String::from_utf8_lossy(text).repeat(9), 512)
                }
                _ => RconReply::Refused,
            };
            logged_in = reply != RconReply::Refused;
            session.handle_reply(reply, now);
            requests.push(request);
        } else if session.is_replying() || session.input_room() == 0 {
            now += Duration::from_millis(5);
        } else {
            let count = stream.len().min(read_size).min(session.input_room());
            session.handle_input(stream.split_off(..count).unwrap());
        }
    }
    (requests, output)
}

fn seeds() -> Vec<Vec<u8>> {
    let stream = |password| {
        let packets =
            [(kind::LOGIN, password), (kind::COMMAND, &b"status"[..]), (kind::OUTPUT, b"")];
        written(|out| {
            out.push(4);
            (1..)
                .zip(packets)
                .for_each(|(id, (kind, body))| RconPacket { id, kind, body }.encode(out));
        })
    };
    vec![stream(PASSWORD), stream(b"wrong")]
}
