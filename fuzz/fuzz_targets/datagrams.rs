//! Split datagrams and compressed blocks: as input, and as a round trip of any bytes.
#![no_main]

use std::time::Duration;

use headwater_fuzz::{script, written};
use headwater_protocol::time::Time;
use headwater_protocol::wire::compression::{Compressor, decompress};
use headwater_protocol::wire::datagram::{MIN_ROUTABLE, Reassembler, split};

headwater_fuzz::target!(run, seeds);

const MAX_BYTES: usize = 32 << 10;

fn run(input: &[u8]) {
    let mut reassembler = Reassembler::new(2, MAX_BYTES);
    let (mut now, mut plain) = (Time::ZERO, Vec::new());
    for (tag, bytes) in script::steps(input) {
        now += Duration::from_millis(u64::from(tag) * 20);
        if let Ok(Some(whole)) = reassembler.insert(now, bytes) {
            assert!(whole.len() <= MAX_BYTES);
        }
        plain.clear();
        _ = decompress(bytes, MAX_BYTES, &mut plain);
        assert!(plain.len() <= MAX_BYTES);
    }

    let mut packed = Vec::new();
    if Compressor::default().compress(input, &mut packed) {
        plain.clear();
        decompress(&packed, input.len(), &mut plain).unwrap();
        assert_eq!(plain, input);
    }
    if let [first, rest @ ..] = &parts(input)[..]
        && !rest.is_empty()
    {
        let mut reassembler = Reassembler::new(1, input.len());
        rest.iter().for_each(|part| assert_eq!(reassembler.insert(now, part), Ok(None)));
        assert_eq!(reassembler.insert(now, first), Ok(Some(input)));
    }
}

fn parts(datagram: &[u8]) -> Vec<Vec<u8>> {
    let mut parts = Vec::new();
    _ = split(datagram, 1, MIN_ROUTABLE, |part| parts.push(part.to_vec()));
    parts
}

fn seeds() -> Vec<Vec<u8>> {
    let text = b"a line that repeats. ".repeat(60);
    let snappy = written(|out| assert!(Compressor::default().compress(&text, out)));
    // We only read LZSS: two literals, a copy of four bytes from two back, and the end.
    let lzss = b"LZSS\x06\0\0\0\x0cab\0\x13\0\0".to_vec();
    decompress(&lzss, 6, &mut Vec::new()).unwrap();
    let seeds = [vec![snappy], vec![lzss], parts(&text)];
    seeds.map(|steps| script::of(steps.into_iter().map(|bytes| (0, bytes)))).into()
}
