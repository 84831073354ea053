//! Datagrams on their way from the bots to the sockets.

use headwater_client::MAX_DATAGRAM_BYTES;
use headwater_client::unstable::Bot;
use headwater_protocol::time::Time;

use super::impairment::DelayLine;
use crate::measure::Meter;

pub struct Outbox {
    ready: Datagrams,
    line: Option<DelayLine>,
    /// When the commands in the waiting packets should have left, and how many at each time.
    planned: Vec<(Time, u64)>,
    packet: [u8; MAX_DATAGRAM_BYTES],
}

#[derive(Default)]
struct Datagrams {
    bytes: Vec<u8>,
    /// Each one's endpoint and length.
    index: Vec<(usize, usize)>,
}

impl Datagrams {
    #[inline]
    fn push(&mut self, endpoint: usize, datagram: &[u8]) {
        self.bytes.extend_from_slice(datagram);
        self.index.push((endpoint, datagram.len()));
    }
}

impl Outbox {
    pub fn new(line: Option<DelayLine>) -> Self {
        Self { ready: Datagrams::default(), line, planned: Vec::new(), packet: [0; _] }
    }

    /// Takes a packet from `bot`, if it has one.
    #[inline]
    pub fn collect(&mut self, now: Time, endpoint: usize, bot: &mut Bot, meter: &mut Meter) {
        let Some(length) = bot.poll_transmit(now, &mut self.packet) else { return };
        let packet = &self.packet[..length];
        match &mut self.line {
            // A disconnect is never dropped: the server would hold the slot into the next run.
            Some(line) if bot.disconnect_reason().is_none() => line.push(now, endpoint, packet),
            _ => self.ready.push(endpoint, packet),
        }
        if let Some(stats) = meter.at(now) {
            stats.counters.datagrams_up += 1;
            stats.counters.bytes_up += length as u64;
        }
    }

    /// Bypasses the simulated network.
    pub fn push_directly(&mut self, endpoint: usize, datagram: &[u8]) {
        self.ready.push(endpoint, datagram);
    }

    #[inline]
    pub fn note_command(&mut self, planned: Time) {
        match self.planned.last_mut() {
            Some((last, count)) if *last == planned => *count += 1,
            _ => self.planned.push((planned, 1)),
        }
    }

    pub fn next_due(&self) -> Option<Time> {
        self.line.as_ref()?.next_due()
    }

    pub fn release(&mut self, now: Time) {
        if let Some(line) = &mut self.line {
            line.release(now, |held| self.ready.push(held.endpoint, &held.bytes));
        }
    }

    pub fn datagrams(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let mut rest = &self.ready.bytes[..];
        self.ready
            .index
            .iter()
            .map_while(move |&(endpoint, length)| Some((endpoint, rest.split_off(..length)?)))
    }

    /// Every command of a batch is charged the lateness of its last.
    pub fn confirm(&mut self, now: Time, refused: u64, meter: &mut Meter) {
        self.ready.bytes.clear();
        self.ready.index.clear();
        for (planned, count) in self.planned.drain(..) {
            if let Some(stats) = meter.at(planned) {
                stats.generator_lag.record_many(now - planned, count);
            }
        }
        if let Some(stats) = meter.at(now) {
            stats.counters.send_failures += refused;
        }
    }
}
