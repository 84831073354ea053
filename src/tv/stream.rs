//! Turns frames into records, and back.
//!
//! ```text
//! level  the header
//! key    entities, notices
//! delta  u32 the tick that it builds on, entities, notices
//! ```

use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitBuffer, BitReader};

use super::fields::check;
use super::header::LevelHeader;
use super::match_frame::MatchFrame;
use super::record::{Record, RecordKind};
use super::{entity_coding, notice_coding};

/// A seek, a new relay and a recording that has lost frames all go on from a key frame.
const KEY_INTERVAL: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Encoder {
    header: Option<Arc<LevelHeader>>,
    before: Box<MatchFrame>,
    /// The tick from which the next key frame is due.
    next_key: u32,
    buffer: BitBuffer,
}

impl Encoder {
    /// Has the next frame be a key frame.
    pub fn force_key(&mut self) {
        self.next_key = 0;
    }

    /// Emits the record of `frame`, and before it that of `header` if that is a new one. Returns a
    /// frame that it no longer needs.
    pub fn encode(
        &mut self,
        header: &Arc<LevelHeader>,
        frame: Box<MatchFrame>,
        mut emit: impl FnMut(Record),
    ) -> Box<MatchFrame> {
        if self.header.replace(Arc::clone(header)).is_none_or(|old| !Arc::ptr_eq(&old, header)) {
            let contents = BitBuffer::build(|out| header.write(out));
            emit(Record::new(RecordKind::Level, (0, 0), contents.as_bytes()));
            self.force_key();
        }

        let kind = if frame.tick >= self.next_key { RecordKind::Key } else { RecordKind::Delta };
        if kind == RecordKind::Key {
            self.before.reset(0);
            self.next_key = frame.tick + header.ticks_in(KEY_INTERVAL);
        }
        self.buffer.clear();
        self.buffer.append(|out| {
            if kind == RecordKind::Delta {
                out.write_u32(self.before.tick);
            }
            entity_coding::write(header, &self.before, &frame, out);
            notice_coding::write(&frame, out);
        });
        emit(Record::new(kind, (frame.tick, frame.player_count() as u16), self.buffer.as_bytes()));
        std::mem::replace(&mut self.before, frame)
    }
}

/// Reads the frames of one level.
pub struct Decoder {
    header: Arc<LevelHeader>,
    before: Option<Arc<MatchFrame>>,
}

impl Decoder {
    pub fn new(level: &Record) -> Result<Self, WireError> {
        check(level.head.kind == RecordKind::Level, "it does not start with a level")?;
        let header = LevelHeader::read(&mut BitReader::new(&level.contents()?))?;
        Ok(Self { header: Arc::new(header), before: None })
    }

    pub fn header(&self) -> &Arc<LevelHeader> {
        &self.header
    }

    /// Takes a key frame or a delta. After an error, only a key frame will do.
    pub fn decode(&mut self, record: &Record) -> Result<Arc<MatchFrame>, WireError> {
        let (contents, before) = (record.contents()?, self.before.take());
        let reader = &mut BitReader::new(&contents);
        let before = match record.head.kind {
            RecordKind::Key => Some(Arc::default()),
            RecordKind::Delta => {
                let base = reader.read_u32()?;
                before.filter(|it| it.tick == base && base < record.head.tick)
            }
            RecordKind::Level | RecordKind::End => None,
        };
        let before = before.ok_or(WireError::Invalid("a record is out of place"))?;

        let mut frame = MatchFrame::default();
        frame.reset(record.head.tick);
        entity_coding::read(&self.header, &before, reader, &mut frame)?;
        notice_coding::read(self.header.ids, reader, &mut frame)?;
        Ok(Arc::clone(self.before.insert(Arc::new(frame))))
    }
}
