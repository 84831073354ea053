//! Records what a client receives as a demo.
//!
//! A recording can start at any time, so its sign-on is written from what the client knows by then,
//! and its packets begin with the next full update. It ends with the level.

use std::io::{self, BufWriter, Seek, Write};

use headwater_protocol::wire::bits::BitBuffer;
use headwater_protocol::wire::demo::{DemoHeader, DemoWriter};
use headwater_protocol::wire::game_event;
use headwater_protocol::wire::message::{ClassInfo, NetMessage, ServerMessage, SignonState, Tick};

use super::World;

pub(super) trait Sink: Write + Seek + Send {}
impl<T: Write + Seek + Send> Sink for T {}

type Writer = DemoWriter<BufWriter<Box<dyn Sink>>>;

enum Recording {
    Waiting(Box<dyn Sink>),
    Running(Box<Writer>),
    Ended(io::Result<DemoHeader>),
}

pub(super) struct Recorder {
    /// `None` only while it passes from one state to the next.
    recording: Option<Recording>,
    player_name: String,
    tick_interval: f32,
    first_tick: i32,
    tick: i32,
    packet: BitBuffer,
}

impl Recorder {
    pub fn new(sink: Box<dyn Sink>, player_name: String) -> Self {
        let recording = Some(Recording::Waiting(sink));
        Self {
            recording,
            player_name,
            tick_interval: 0.0,
            first_tick: 0,
            tick: 0,
            packet: BitBuffer::new(),
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.recording, Some(Recording::Ended(_)))
    }

    /// Takes a message that `world` has applied.
    pub fn note(&mut self, message: &ServerMessage<'_>, world: &World) {
        match (message, &self.recording) {
            (ServerMessage::Net(NetMessage::Tick(tick)), _) => self.tick = tick.tick,
            (ServerMessage::PacketEntities(entities), Some(Recording::Waiting(_)))
                if entities.from_tick.is_none() =>
            {
                self.begin(world);
            }
            (ServerMessage::Net(NetMessage::SignonState { .. }), _) => self.end_level(),
            _ => {}
        }
        // Other programs refuse a demo with these in it.
        let foreign = matches!(
            message,
            ServerMessage::CrosshairAngle(_) | ServerMessage::SetPauseTimed { .. }
        );
        if matches!(self.recording, Some(Recording::Running(_))) && !foreign {
            self.packet.append(|writer| message.write(writer));
        }
    }

    /// A demo holds one level.
    pub fn end_level(&mut self) {
        if matches!(self.recording, Some(Recording::Running(_))) {
            self.end_packet();
            self.recording = Some(Recording::Ended(self.finish()));
        }
    }

    pub fn end_packet(&mut self) {
        if let (Some(Recording::Running(demo)), false) =
            (&mut self.recording, self.packet.is_empty())
            && let Err(error) =
                demo.packet(self.tick.saturating_sub(self.first_tick), self.packet.as_bytes())
        {
            self.recording = Some(Recording::Ended(Err(error)));
        }
        self.packet.clear();
    }

    pub fn finish(&mut self) -> io::Result<DemoHeader> {
        match self.recording.take() {
            Some(Recording::Running(demo)) => demo.finish(self.tick_interval),
            Some(Recording::Ended(result)) => result,
            _ => Err(io::Error::other("no snapshot arrived, so nothing was recorded")),
        }
    }

    fn begin(&mut self, world: &World) {
        let Some(Recording::Waiting(sink)) = self.recording.take() else { return };
        (self.first_tick, self.tick_interval) = (self.tick, world.info.tick_interval);
        self.packet.append(|writer| Tick::new(self.tick).write(writer));
        self.recording = Some(match self.write_signon(sink, world) {
            Ok(demo) => Recording::Running(Box::new(demo)),
            Err(error) => Recording::Ended(Err(error)),
        });
    }

    /// The three batches of a sign-on, in the order that retail demos have them.
    fn write_signon(&self, sink: Box<dyn Sink>, world: &World) -> io::Result<Writer> {
        let World { info, tables, decoder, event_kinds, cvars, .. } = world;
        let mut header = DemoHeader::default();
        header.server.clone_from(&info.host_name);
        header.client.clone_from(&self.player_name);
        header.map.clone_from(&info.map);
        header.game_folder.clone_from(&info.game_folder);
        let mut demo = DemoWriter::new(BufWriter::new(sink), header)?;
        let step = |demo: &mut Writer, mut batch: BitBuffer, state| {
            let state = NetMessage::SignonState { state, spawn_count: info.spawn_count };
            batch.append(|writer| state.write(writer));
            demo.signon(batch.as_bytes())
        };

        let tables: Vec<_> = tables.iter().map(|table| table.encode()).collect();
        let cvars = NetMessage::SetConVar(cvars.clone().into_iter().collect());
        let batch = BitBuffer::build(|writer| {
            info.write(writer);
            Tick::new(self.tick).write(writer);
            tables.iter().for_each(|table| writer.write_remaining(table.reader()));
            cvars.write(writer);
        });
        step(&mut demo, batch, SignonState::New)?;

        demo.data_tables(decoder.schema())?;
        let classes = ClassInfo::BuiltIn(decoder.schema().classes().len() as u16);
        let mut batch = BitBuffer::build(|writer| classes.write(writer));
        batch
            .append(|writer| {
                game_event::write_list(writer, event_kinds.0.iter().map(|kind| &**kind))
            })
            .map_err(io::Error::other)?;
        step(&mut demo, batch, SignonState::Prespawn)?;

        let view = ServerMessage::SetView(u16::from(info.player_slot) + 1);
        step(&mut demo, BitBuffer::build(|writer| view.write(writer)), SignonState::Spawn)?;
        demo.sync()?;
        Ok(demo)
    }
}

/// A client that is dropped while it records still leaves a whole demo.
impl Drop for Recorder {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recorder").field("tick", &self.tick).finish_non_exhaustive()
    }
}
