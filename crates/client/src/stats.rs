//! How a connection is doing.

use std::time::Duration;

/// Totals and gauges of a connection.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct NetStats {
    /// The smoothed time from sending a packet to hearing its acknowledgement.
    pub ping: Duration,
    /// The share of the server's recent packets that were lost, 0 to 1.
    pub loss: f32,
    /// Packets accepted from the server.
    pub packets_received: u64,
    /// Packets from the server that never came, or came too late.
    pub packets_lost: u64,
    /// Packets sent since the handshake.
    pub packets_sent: u64,
    /// UDP payload bytes received since the handshake.
    pub bytes_received: u64,
    /// UDP payload bytes sent since the handshake.
    pub bytes_sent: u64,
    /// Snapshots received.
    pub snapshots: u64,
    /// Entity records in them.
    pub records: u64,
    /// Deltas that built on a snapshot which the client no longer had. Each costs a full update.
    pub unusable_snapshots: u64,
}
