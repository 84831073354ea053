//! Writes one level's records on a thread of its own. If the disk is too slow, frames are left out.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender, unbounded};

use crate::tv::record::{Record, RecordKind, preamble};

/// What may wait for the disk: over a minute of 5,000 players.
const MAX_WAITING_BYTES: usize = 32 << 20;

/// How a recording has gone.
#[derive(Debug, Default)]
pub struct Written {
    pub frames: usize,
    pub bytes: usize,
    pub error: Option<io::Error>,
}

pub struct Recorder {
    /// `None` once the level is over. The bytes in it are bounded.
    records: Option<Sender<Record>>,
    waiting_bytes: Arc<AtomicUsize>,
    has_level: bool,
    /// Whether the last frame was taken, so that a delta can follow.
    takes_deltas: bool,
    /// Frames that had no room.
    pub dropped: usize,
    thread: JoinHandle<Written>,
}

impl Recorder {
    pub fn start(mut sink: impl Write + Send + 'static) -> io::Result<Self> {
        let ((records, received), waiting_bytes) = (unbounded(), Arc::default());
        let waiting = Arc::clone(&waiting_bytes);
        let thread = thread::Builder::new().name("recorder".into()).spawn(move || {
            let mut written = Written::default();
            written.error = write_all(&mut sink, &received, &waiting, &mut written).err();
            written
        })?;
        Ok(Self {
            records: Some(records),
            waiting_bytes,
            has_level: false,
            takes_deltas: false,
            dropped: 0,
            thread,
        })
    }

    /// Takes a record of `level`. It begins with a key frame, and ends with that one's level.
    /// Returns false if the record is left out for want of room.
    pub fn offer(&mut self, level: &Record, record: &Record) -> bool {
        match record.head.kind {
            RecordKind::Level | RecordKind::End => {
                self.records.take_if(|_| self.has_level);
                return true;
            }
            RecordKind::Key => {
                self.has_level = self.has_level || self.send(level);
                self.takes_deltas = self.has_level && self.send(record);
            }
            RecordKind::Delta => self.takes_deltas = self.takes_deltas && self.send(record),
        }
        let is_dropped = self.has_level && !self.takes_deltas && self.records.is_some();
        self.dropped += usize::from(is_dropped);
        !is_dropped
    }

    fn send(&self, record: &Record) -> bool {
        let has_room = self.waiting_bytes.load(Relaxed) < MAX_WAITING_BYTES;
        self.records.as_ref().filter(|_| has_room).is_some_and(|records| {
            self.waiting_bytes.fetch_add(record.as_bytes().len(), Relaxed);
            records.send(record.clone()).is_ok()
        })
    }

    /// Whether its level has ended, or a write has failed.
    pub fn is_over(&self) -> bool {
        self.records.is_none() || self.has_failed()
    }

    pub fn has_failed(&self) -> bool {
        self.records.is_some() && self.thread.is_finished()
    }

    /// The thread ends once it has written what waits.
    pub fn close(self) -> JoinHandle<Written> {
        self.thread
    }
}

/// Nothing is buffered, so a crash loses only what has yet to come out of the queue.
fn write_all(
    sink: &mut impl Write,
    records: &Receiver<Record>,
    waiting_bytes: &AtomicUsize,
    written: &mut Written,
) -> io::Result<()> {
    let start = preamble();
    sink.write_all(&start)?;
    written.bytes = start.len();
    for record in records.iter().chain([Record::end()]) {
        sink.write_all(record.as_bytes())?;
        written.bytes += record.as_bytes().len();
        written.frames +=
            usize::from(matches!(record.head.kind, RecordKind::Key | RecordKind::Delta));
        waiting_bytes.fetch_sub(record.as_bytes().len(), Relaxed);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_disk_that_stands_still_costs_frames_and_the_file_goes_on_from_a_key_frame() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(1 << 20));
        let [level, key, delta] = [RecordKind::Level, RecordKind::Key, RecordKind::Delta]
            .map(|kind| Record::new(kind, (1, 0), &noise));
        let (mut disk, sink) = io::pipe().unwrap();
        let mut recorder = Recorder::start(sink).unwrap();

        assert!(recorder.offer(&level, &delta) && recorder.offer(&level, &key));
        let taken = (0..100).filter(|_| recorder.offer(&level, &delta)).count();
        assert_eq!((taken, recorder.dropped), (30, 70));

        disk.read_exact(&mut preamble()).unwrap();
        let mut next = || Record::read(&mut disk).unwrap().head.kind as u8;
        let before = Vec::from_iter((0..32).map(|_| next()));
        assert_eq!(before, [&b"LK"[..], &[b'D'; 30]].concat());
        let offers = [&delta, &key, &delta, &Record::end()].map(|it| recorder.offer(&level, it));
        assert_eq!(offers, [false, true, true, true]);
        assert_eq!([next(), next(), next()], *b"KDE");
        assert!(recorder.is_over());
        assert_eq!(recorder.close().join().unwrap().frames, 33);
    }
}
