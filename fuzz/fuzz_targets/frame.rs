//! Ethernet frames, as an AF_XDP ring hands them over.
#![no_main]

use std::net::SocketAddr;

use headwater_udp::Path;
use headwater_udp::queue::MAX_SEND_BYTES;
use headwater_udp::xdp::frame::parse;
use headwater_udp::xdp::{Headers, MAX_FRAME_BYTES};

headwater_fuzz::target!(run, seeds);

fn run(input: &[u8]) {
    let Some(asked) = parse(input) else { return };
    let server = SocketAddr::new(asked.path.local().expect("a frame names it"), asked.port);
    let payload = &asked.payload[..asked.payload.len().min(MAX_SEND_BYTES)];
    let bytes = frame(server, &asked.path, payload);
    let answer = parse(&bytes).expect("our own frame");
    let to = SocketAddr::new(answer.path.local().expect("a frame names it"), answer.port);
    assert_eq!((answer.path.peer(), to, answer.payload), (server, asked.path.peer(), payload));
    assert_eq!(bytes[..6], input[6..12]);
}

fn frame(from: SocketAddr, to: &Path, payload: &[u8]) -> Vec<u8> {
    let mut out = [0; MAX_FRAME_BYTES];
    let len = Headers::new([2, 0, 0, 0, 0, 1], from).write(to, payload, &mut out);
    out[..len].to_vec()
}

fn seeds() -> Vec<Vec<u8>> {
    let ends = [["192.0.2.1:27005", "192.0.2.2:27015"], ["[fd00::1]:27005", "[fd00::2]:27015"]];
    let ends = ends.map(|pair| pair.map(|address| address.parse().unwrap()));
    ends.map(|[from, to]| frame(from, &Path::to(to), b"a command")).into()
}
