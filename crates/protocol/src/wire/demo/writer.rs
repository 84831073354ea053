//! Writing a demo.

use std::io::{self, Seek, Write};

use super::{DemoHeader, VIEW_BYTES, command};
use crate::wire::bits::BitBuffer;
use crate::wire::schema::Schema;

/// Writes sign-on frames and the data tables, then [`sync`](Self::sync), then packets, and last
/// [`finish`](Self::finish). A file that was never finished is readable up to its last whole frame.
#[derive(Debug)]
pub struct DemoWriter<W> {
    sink: W,
    header: DemoHeader,
    synced: bool,
}

impl<W: Write + Seek> DemoWriter<W> {
    /// Writes `header`, whose totals should be zero, to an empty, buffered `sink`.
    pub fn new(mut sink: W, header: DemoHeader) -> io::Result<Self> {
        sink.write_all(&header.to_bytes())?;
        Ok(Self { sink, header, synced: false })
    }

    /// Writes server messages of the sign-on.
    pub fn signon(&mut self, messages: &[u8]) -> io::Result<()> {
        self.frame(command::SIGNON, &[&[0; VIEW_BYTES], &length_of(messages), messages])
    }

    /// Writes the send tables and classes.
    pub fn data_tables(&mut self, schema: &Schema) -> io::Result<()> {
        let blob = BitBuffer::build(|writer| {
            for table in schema.tables() {
                writer.write_bit(true);
                writer.write_bit(table.is_root);
                table.write(writer);
            }
            writer.write_bit(false);
            writer.write_u16(schema.names().len() as u16);
            schema.names().iter().for_each(|class| class.write(writer, 16));
        });
        self.frame(command::DATA_TABLES, &[&length_of(blob.as_bytes()), blob.as_bytes()])
    }

    /// Ends the sign-on and starts the clock.
    pub fn sync(&mut self) -> io::Result<()> {
        self.synced = true;
        self.frame(command::SYNC, &[])
    }

    /// Writes the server messages of a packet that came `tick` ticks after the sync frame.
    pub fn packet(&mut self, tick: i32, messages: &[u8]) -> io::Result<()> {
        self.header.ticks = tick;
        self.header.packets = self.header.packets.saturating_add(1);
        self.frame(command::PACKET, &[&[0; VIEW_BYTES], &length_of(messages), messages])
    }

    /// Writes the stop frame and fills in the header's totals.
    pub fn finish(mut self, tick_interval: f32) -> io::Result<DemoHeader> {
        self.frame(command::STOP, &[])?;
        self.header.seconds = self.header.ticks as f32 * tick_interval;
        self.sink.rewind()?;
        self.sink.write_all(&self.header.to_bytes())?;
        self.sink.flush()?;
        Ok(self.header)
    }

    fn frame(&mut self, command: u8, payload: &[&[u8]]) -> io::Result<()> {
        let head: [&[u8]; 2] = [&[command], &self.header.ticks.to_le_bytes()];
        for part in head.iter().chain(payload) {
            self.sink.write_all(part)?;
            if !self.synced {
                self.header.signon_bytes += part.len() as i32;
            }
        }
        Ok(())
    }
}

fn length_of(blob: &[u8]) -> [u8; 4] {
    (blob.len() as u32).to_le_bytes()
}
