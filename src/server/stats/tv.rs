//! What recordings and feeds count. Each counter has one writer, or is written under one lock.

use super::counter::Counter;

#[derive(Debug, Default)]
pub struct TvStats {
    /// Gauge: 1 while a recording is under way.
    pub is_recording: Counter,
    /// Gauge: relays that this server feeds.
    pub relays: Counter,
    /// Gauge: 1 while this relay is being fed.
    pub is_fed: Counter,
    /// Of the stream, once, however many get it.
    pub bytes: Counter,
    /// Connections to `tv_port` that got no feed.
    pub refused_relays: Counter,
    /// Events, messages and chat lines that are missing from the stream.
    pub notices_dropped: Counter,
    /// Frames that are missing: since the encoder was behind, or they were beyond a frame's limits.
    pub uncaptured: Counter,
    pub unrecorded: Counter,
    pub unheld: Counter,
    pub skipped_for_relays: Counter,
}

impl TvStats {
    pub fn dropped_frames(&self) -> [(&'static str, &Counter); 4] {
        [
            ("capture", &self.uncaptured),
            ("slow_disk", &self.unrecorded),
            ("delay_full", &self.unheld),
            ("slow_relay", &self.skipped_for_relays),
        ]
    }
}
