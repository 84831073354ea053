//! Records a virtual server into memory, and plays such a recording on one, without threads.

use std::io::Cursor;
use std::sync::Arc;

use headwater::unstable::server::{Extension, Registrar, Server, ServerConsole};
use headwater::unstable::tv::{
    Captured, Encoder, FrameSender, MatchFrame, Record, Recording, ReplaySource, StreamError,
    preamble,
};

use crate::virtual_server::VirtualServer;

pub type Tape = Recording<Cursor<Vec<u8>>>;

#[derive(Default)]
pub struct VirtualRecorder {
    encoder: Encoder,
    records: Vec<Record>,
}

impl VirtualRecorder {
    /// From one of the next ticks on.
    pub fn attach(server: &mut VirtualServer) {
        server.parts.control.extend(Self::default());
    }

    /// The file of all that it has got.
    pub fn file(server: &mut VirtualServer) -> Vec<u8> {
        let records = server.parts.control.extension::<Self>().records.iter().cloned();
        let records = Vec::from_iter(records.chain([Record::end()]));
        preamble().into_iter().chain(records.iter().flat_map(Record::as_bytes).copied()).collect()
    }
}

impl Extension for VirtualRecorder {
    fn register(_: &mut Registrar<'_, Self>) {}

    fn poll(&mut self, server: &mut Server, _: &mut ServerConsole) {
        server.set_capturing(true);
        let queue = &server.shared().captures;
        for captured in queue.receiver().try_iter() {
            match captured {
                Captured::Frame(header, frame) => {
                    queue
                        .give_back(self.encoder.encode(&header, frame, |it| self.records.push(it)));
                }
                Captured::LevelEnded => self.records.push(Record::end()),
            }
        }
    }
}

/// It stands still at the first frame until it is given a speed.
pub struct VirtualPlayback {
    pub source: ReplaySource,
    tape: Tape,
    sender: FrameSender,
    next: Option<Result<Arc<MatchFrame>, StreamError>>,
    is_shown: bool,
}

impl VirtualPlayback {
    /// Returns once `server` shows `tape`. `groups` replaces those that spectators are in.
    pub fn attach(server: &mut VirtualServer, mut tape: Tape, groups: Option<u64>) {
        let (mut source, sender) = ReplaySource::new(tape.header(), false);
        source.groups = groups.unwrap_or(source.groups);
        source.controls.set_speed(0.0);
        let next = tape.next_frame();
        server.parts.control.extend(Self { source, tape, sender, next, is_shown: false });
        (0..10).for_each(|_| _ = server.tick());
    }

    pub fn of(server: &mut VirtualServer) -> &mut Self {
        server.parts.control.extension()
    }

    pub fn seek(&mut self, tick: u32) {
        self.source.controls.begin_seek();
        self.next = self.tape.seek(tick);
    }
}

impl Extension for VirtualPlayback {
    fn register(_: &mut Registrar<'_, Self>) {}

    fn poll(&mut self, server: &mut Server, _: &mut ServerConsole) {
        if !std::mem::replace(&mut self.is_shown, true) {
            server.show(self.source.clone());
        }
        while !self.sender.frames.is_full()
            && let Some(next) = self.next.take()
        {
            if let Ok(frame) = next {
                self.sender.frames.send((frame, self.source.controls.seeks())).unwrap();
            }
            self.next = self.tape.next_frame();
        }
    }
}
