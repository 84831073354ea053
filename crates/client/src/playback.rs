//! Plays a demo into a [`World`].

use std::io::Read;
use std::sync::Arc;

use headwater_protocol::text::plain_text;
use headwater_protocol::wire::demo::{self, DemoError, DemoHeader, DemoReader, Payload};
use headwater_protocol::wire::message::ServerMessage;
use headwater_protocol::wire::snapshot::{DecodeCounts, SnapshotDecoder};

use super::{Event, World};

/// Plays a demo, frame by frame, into a [`World`].
///
/// ```no_run
/// use std::{fs::File, io::BufReader};
///
/// let mut demo = headwater_client::Playback::new(BufReader::new(File::open("match.dem")?))?;
/// while demo.step()? {
///     println!("tick {}: {} players", demo.tick(), demo.world().players().count());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Playback<R> {
    reader: DemoReader<R>,
    world: World,
    frames: u64,
    tick: i32,
    synced: bool,
    stopped: bool,
}

impl<R: Read> Playback<R> {
    /// Reads the header from a buffered source.
    pub fn new(source: R) -> Result<Self, DemoError> {
        let (reader, world) = (DemoReader::new(source)?, World::default());
        Ok(Self { reader, world, frames: 0, tick: 0, synced: false, stopped: false })
    }

    /// Applies one frame. False once that was the stop frame.
    pub fn step(&mut self) -> Result<bool, DemoError> {
        if self.stopped {
            return Ok(false);
        }
        let frame = self.reader.next_frame()?;
        match frame.payload {
            Payload::Signon(mut messages) | Payload::Packet(mut messages) => {
                while let Some(message) = ServerMessage::read(&mut messages)? {
                    self.world.apply(&message)?;
                }
                if self.synced {
                    self.tick = frame.tick;
                }
            }
            Payload::DataTables(blob) => {
                self.world.decoder = SnapshotDecoder::new(Arc::new(demo::read_data_tables(blob)?));
            }
            Payload::StringTables(blob) => {
                demo::read_string_tables(blob, &mut self.world.tables)?;
                self.world.decoder.forget_class_baselines();
            }
            Payload::Sync => self.synced = true,
            Payload::Stop => self.stopped = true,
            Payload::Console(_) | Payload::UserCommand(_) => {}
        }
        self.frames += 1;
        Ok(!self.stopped)
    }

    /// The demo's header.
    pub fn header(&self) -> &DemoHeader {
        self.reader.header()
    }

    /// The world so far.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The oldest event not yet polled.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.world.events.pop()
    }

    /// Ticks played since the demo's clock started.
    pub fn tick(&self) -> i32 {
        self.tick
    }

    /// Frames applied.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// What has been decoded.
    #[doc(hidden)]
    pub fn decode_counts(&self) -> &DecodeCounts {
        &self.world.decode_counts
    }

    /// Says where [`step`](Self::step) met `error`.
    #[doc(hidden)]
    pub fn locate(&self, error: &DemoError) -> String {
        let (frame, offset) = (self.frames + 1, self.reader.frame_offset());
        format!("stopped at frame {frame}, byte {offset}, after tick {}: {error}", self.tick)
    }

    /// Plays to the end. Returns the lines of `listdemo` and, for a damaged demo, where it stopped.
    #[doc(hidden)]
    pub fn list(mut self) -> (String, Option<String>) {
        let damage = loop {
            match self.step() {
                Ok(true) => {}
                Ok(false) => break None,
                Err(error) => break Some(self.locate(&error)),
            }
        };
        let (header, decode_counts) = (self.header(), self.decode_counts());
        let text = |text: &str| plain_text(text, text.len());
        let lines = [
            ("demo protocol", demo::DEMO_PROTOCOL.to_string()),
            ("network protocol", demo::NETWORK_PROTOCOL.to_string()),
            ("server", text(&header.server)),
            ("client", text(&header.client)),
            ("map", text(&header.map)),
            ("game", text(&header.game_folder)),
            ("seconds", format!("{:.2}", header.seconds)),
            ("ticks", header.ticks.to_string()),
            ("packets", header.packets.to_string()),
            ("sign-on bytes", header.signon_bytes.to_string()),
            ("frames", self.frames.to_string()),
            ("snapshots", decode_counts.snapshots.to_string()),
            ("entity records", decode_counts.records.iter().sum::<u64>().to_string()),
            ("props", decode_counts.props.to_string()),
        ];
        (lines.map(|(name, value)| format!("{name}: {value}")).join("\n"), damage)
    }
}
