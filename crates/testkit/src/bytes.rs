//! Bytes and times for tests of the wire.

use std::time::Duration;

use headwater_protocol::time::Time;

pub fn at_ms(millis: u64) -> Time {
    Time::ZERO + Duration::from_millis(millis)
}

/// Spaces are for the reader.
pub fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<u8> = text.chars().filter_map(|c| c.to_digit(16)).map(|d| d as u8).collect();
    digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()
}

/// The datagrams of a capture, one to a line.
pub fn captured(file: &str) -> Option<Vec<Vec<u8>>> {
    let text =
        std::fs::read_to_string(crate::data::shared_data()?.join("wire").join(file)).unwrap();
    Some(text.lines().map(hex).collect())
}

/// Bytes that do not compress.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}
