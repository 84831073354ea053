//! The way out for datagrams: a socket, or a test.

use headwater_udp::Path;

use super::stats::Bottleneck;

/// Takes outgoing datagrams.
pub trait Outbox {
    /// Queues a copy of `datagram`, and submits the queue when it is a batch long.
    fn send(&mut self, path: &Path, datagram: &[u8]);
    /// What has run out, if the time for sending was up when the last batch was submitted.
    fn bottleneck(&self) -> Option<Bottleneck> {
        None
    }
}
