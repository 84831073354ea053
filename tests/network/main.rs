//! Datagrams, the net channel and the gate, on a virtual clock and without a shard behind them.

#[path = "../support/allocations.rs"]
mod allocations;
#[path = "../support/data.rs"]
mod data;
#[path = "../support/forge.rs"]
mod forge;

mod admission;
mod channel_bytes;
mod channel_faults;
mod channel_flow;
mod datagrams;
mod floods;
mod front;
mod handshake;
mod pair;
mod queries;

use std::time::Duration;

use headwater::unstable::time::Time;

fn at_ms(millis: u64) -> Time {
    Time::ZERO + Duration::from_millis(millis)
}

/// Spaces are for the reader.
fn hex(text: &str) -> Vec<u8> {
    let digits: Vec<u8> = text.chars().filter_map(|c| c.to_digit(16)).map(|d| d as u8).collect();
    digits.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect()
}

/// The datagrams of a capture, one to a line.
fn captured(file: &str) -> Option<Vec<Vec<u8>>> {
    let text = std::fs::read_to_string(data::shared_data()?.join("wire").join(file)).unwrap();
    Some(text.lines().map(hex).collect())
}

/// Bytes that do not compress.
fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}
