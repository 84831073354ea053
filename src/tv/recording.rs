//! Reads the file of one level. It needs no index at its end, so a crash loses only what was never
//! written.

use std::fmt::Write;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use headwater_protocol::wire::WireError;

use super::header::LevelHeader;
use super::match_frame::MatchFrame;
use super::record::{FORMAT, HEAD_BYTES, Head, Record, RecordKind, StreamError, read_preamble};
use super::stream::Decoder;

/// Seven weeks of them. What comes after is not read.
const MAX_KEYS: usize = 1 << 20;

pub struct Recording<R> {
    source: BufReader<R>,
    decoder: Decoder,
    /// The tick and the offset of each key frame. There is at least one.
    keys: Vec<(u32, u64)>,
    last_tick: u32,
    frames: usize,
    most_players: u16,
    /// The offsets of the next record, and of the end of the last whole frame.
    offset: u64,
    end: u64,
    /// Why there is nothing to read from `end` on, unless that is the recording's proper end.
    fault: Option<StreamError>,
}

impl<R: Read + Seek> Recording<R> {
    /// Reads the level, and the head of every record.
    pub fn open(source: R) -> Result<Self, StreamError> {
        let mut source = BufReader::new(source);
        let length = source.seek(SeekFrom::End(0))?;
        source.rewind()?;
        read_preamble(&mut source)?;
        let decoder = Decoder::new(&Record::read(&mut source)?)?;
        let offset = source.stream_position()?;

        let (keys, last_tick, frames, most_players, fault) = Default::default();
        let mut recording = Self {
            source,
            decoder,
            keys,
            last_tick,
            frames,
            most_players,
            offset,
            end: offset,
            fault,
        };
        recording.fault = recording.index(length).err();
        if recording.keys.is_empty() {
            return Err(recording.fault.unwrap_or(WireError::Invalid("it holds no frame").into()));
        }
        recording.go_to(offset).map(|()| recording)
    }

    fn index(&mut self, length: u64) -> Result<(), StreamError> {
        loop {
            let mut head = [0; HEAD_BYTES];
            self.source.read_exact(&mut head)?;
            let Head { kind, players, tick, body_bytes } = Head::parse(&head)?;
            let next = self.end + (HEAD_BYTES + body_bytes) as u64;
            let is_later = tick > self.last_tick;
            match kind {
                _ if next > length => return Err(StreamError::Cut),
                RecordKind::End => return Ok(()),
                RecordKind::Key if is_later && self.keys.len() < MAX_KEYS => {
                    self.keys.push((tick, self.end))
                }
                RecordKind::Delta if is_later && !self.keys.is_empty() => {}
                _ => return Err(WireError::Invalid("a record is out of place").into()),
            }
            (self.end, self.last_tick, self.frames) = (next, tick, self.frames + 1);
            self.most_players = self.most_players.max(players);
            self.source.seek_relative(body_bytes as i64)?;
        }
    }

    pub fn header(&self) -> &Arc<LevelHeader> {
        self.decoder.header()
    }

    pub fn ticks(&self) -> RangeInclusive<u32> {
        self.keys[0].0..=self.last_tick
    }

    pub fn length(&self) -> Duration {
        self.header().tick_interval * (self.last_tick - self.keys[0].0)
    }

    /// What is wrong with the file's end, if anything.
    pub fn fault(&self) -> Option<&StreamError> {
        self.fault.as_ref()
    }

    /// `None` at the end. After an error, it goes on from the next key frame.
    pub fn next_frame(&mut self) -> Option<Result<Arc<MatchFrame>, StreamError>> {
        self.read_next(|decoder, record| decoder.decode(record))
    }

    /// The first frame from `tick` on, or the last of all. The next one follows it.
    pub fn seek(&mut self, tick: u32) -> Option<Result<Arc<MatchFrame>, StreamError>> {
        let tick = tick.min(self.last_tick);
        let key = self.keys.partition_point(|&(at, _)| at <= tick).saturating_sub(1);
        if let Err(error) = self.go_to(self.keys[key].1) {
            return Some(Err(error));
        }
        std::iter::from_fn(|| self.next_frame())
            .find(|it| !it.as_ref().is_ok_and(|it| it.tick < tick))
    }

    /// What `listmatch` prints. It checks every record.
    pub fn list(mut self) -> String {
        let damaged =
            std::iter::from_fn(|| self.read_next(|_, _| Ok(()))).filter(Result::is_err).count();
        let header = self.header();
        let mut listing = format!(
            "format: {FORMAT}\nmap: {}\ngame: {}\nlength: {}\nticks: {} to {}, of {:?}\nframes: {}\nplayers: {}\nbytes: {}",
            header.map,
            header.folder,
            clock_time(self.length()),
            self.keys[0].0,
            self.last_tick,
            header.tick_interval,
            self.frames,
            self.most_players,
            self.end,
        );
        if damaged > 0 {
            let _ = write!(listing, "\nDamaged stretches, which playing skips: {damaged}");
        }
        if let Some(fault) = &self.fault {
            let _ = write!(listing, "\nIt plays up to there, and then {fault}.");
        }
        listing
    }

    fn read_next<T>(
        &mut self,
        open: impl FnOnce(&mut Decoder, &Record) -> Result<T, WireError>,
    ) -> Option<Result<T, StreamError>> {
        let start = Some(self.offset).filter(|&offset| offset < self.end)?;
        let outcome = Record::read(&mut self.source).and_then(|record| {
            self.offset += record.as_bytes().len() as u64;
            Ok(open(&mut self.decoder, &record)?)
        });
        if outcome.is_err() {
            let next_key = self.keys.get(self.keys.partition_point(|&(_, offset)| offset <= start));
            if next_key.copied().is_none_or(|(_, offset)| self.go_to(offset).is_err()) {
                self.offset = self.end;
            }
        }
        Some(outcome)
    }

    fn go_to(&mut self, offset: u64) -> Result<(), StreamError> {
        self.offset = self.source.seek(SeekFrom::Start(offset))?;
        Ok(())
    }
}

/// Minutes, seconds and tenths, as `match_seek` takes them.
pub fn clock_time(span: Duration) -> String {
    let seconds = span.as_secs();
    format!("{}:{:02}.{}", seconds / 60, seconds % 60, span.subsec_millis() / 100)
}
