//! Finds out where a snapshot's bits go, by reading it back. Snapshots are put together from
//! ready-made runs of bits, so the code that writes them does not know.

use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitBuffer, BitReader};
use headwater_protocol::wire::entities::{PacketEntities, RecordKind, SERIAL_BITS};
use headwater_protocol::wire::message::ServerMessage;
use headwater_protocol::wire::schema::Schema;
use headwater_protocol::wire::user_message::SayText2;

use crate::replication::view::View;
use crate::replication::{VIEWER_INDEX, notice_message, tables};
use crate::world::frame::Frame;
use crate::world::game::Game;
use crate::world::id::EntityId;
use crate::world::notice_log::NoticeId;
use crate::world::setup::{PLAYER_CLASS, Setup};
use crate::world::tally::Tally;

/// A shard reads back the snapshots of about this many of its clients.
const SAMPLE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Use {
    /// By class id and prop index.
    Prop(u16, usize),
    /// The start and end of an entity's record.
    Record(u16),
    Event(u16),
    UserMessage(u8),
    Other(&'static str),
}

pub struct BitMeter {
    schema: Schema,
    events: Vec<&'static str>,
    tally: Tally<Use>,
}

impl BitMeter {
    pub fn new<G: Game>(setup: &Setup<G>) -> Self {
        let (tables, names) = tables::send_tables(setup);
        Self {
            schema: Schema::new(tables, names).unwrap_or_default(),
            events: setup.events.iter().map(|event| event.name).collect(),
            tally: Tally::default(),
        }
    }

    /// Whether the client at `place` among `count` is in the sample.
    pub fn samples(place: usize, count: usize) -> bool {
        place.is_multiple_of(count.div_ceil(SAMPLE))
    }

    /// Counts the snapshot of `view`, and the reliable `notices` that were picked up with it.
    pub fn count(
        &mut self,
        snapshot: BitReader<'_>,
        notices: &[NoticeId],
        view: &View,
        frame: &Frame,
    ) {
        let reliable = BitBuffer::build(|out| {
            notices
                .iter()
                .for_each(|&id| notice_message::write(frame.notices.read(id), |_| None, out));
        });
        let class_of = |index| {
            let identity = |id: EntityId| frame.enters[id.index as usize].identity;
            let class = view.holder(index).map(|id| identity(id) % (1 << frame.class_bits));
            if index == VIEWER_INDEX { PLAYER_CLASS } else { class.unwrap_or(0) as u16 }
        };
        for messages in [snapshot, reliable.reader()] {
            if self.count_messages(messages, class_of).is_err() {
                self.tally.add(Use::Other("unreadable"), 0);
            }
        }
        self.tally.end_round();
    }

    fn count_messages(
        &mut self,
        mut reader: BitReader<'_>,
        class_of: impl Fn(u16) -> u16,
    ) -> Result<(), WireError> {
        loop {
            let start = reader.position();
            let Some(message) = ServerMessage::read(&mut reader)? else { return Ok(()) };
            let mut bits = reader.position() - start;
            let purpose = match message {
                ServerMessage::PacketEntities(entities) => {
                    bits -= self.count_records(&entities, &class_of)?;
                    Use::Other("headers")
                }
                ServerMessage::GameEvent(mut body) => Use::Event(body.read_bits(9)? as u16),
                ServerMessage::UserMessage { kind, .. } => Use::UserMessage(kind),
                ServerMessage::EntityMessage { .. } => Use::Other("distant players"),
                ServerMessage::UpdateStringTable(_) => Use::Other("names"),
                ServerMessage::Print(_) => Use::Other("console text"),
                _ => Use::Other("headers"),
            };
            self.tally.add(purpose, bits as u64);
        }
    }

    /// Returns the bits that it has counted.
    fn count_records(
        &mut self,
        entities: &PacketEntities<'_>,
        class_of: impl Fn(u16) -> u16,
    ) -> Result<usize, WireError> {
        let (mut body, mut next_index) = (entities.body, 0);
        for _ in 0..entities.record_count {
            let mut start = body.position();
            let (index, kind) = RecordKind::read(&mut body, next_index)?;
            next_index = index + 1;
            let class = match kind {
                RecordKind::Changed => self.schema.classes().get(usize::from(class_of(index))),
                RecordKind::Enters => {
                    let class = self.schema.read_class(&mut body)?;
                    body.skip_bits(SERIAL_BITS as usize)?;
                    Some(class)
                }
                RecordKind::Leaves | RecordKind::Destroyed => {
                    self.tally
                        .add(Use::Other("leaving the view"), (body.position() - start) as u64);
                    continue;
                }
            };
            let (class, mut next_prop) = (class.ok_or(WireError::Overflow)?, 0);
            // With the bit that closes the props.
            self.tally.add(Use::Record(class.id), (body.position() - start) as u64 + 1);
            start = body.position();
            while body.read_bit()? {
                let place = next_prop + body.read_ubitvar()? as usize;
                class.props.get(place).ok_or(WireError::Overflow)?.codec.read(&mut body)?;
                self.tally.add(Use::Prop(class.id, place), (body.position() - start) as u64);
                (next_prop, start) = (place + 1, body.position());
            }
        }
        Ok(body.position() - entities.body.position())
    }

    pub fn finish(self) -> Tally<(String, String)> {
        let class = |id: u16| &self.schema.classes()[usize::from(id)];
        let mut named = Tally::default();
        named.merge(self.tally, |purpose| match purpose {
            Use::Prop(id, place) => {
                (class(id).name.clone(), class(id).props[place].name.to_string())
            }
            Use::Record(id) => (class(id).name.clone(), "(record)".to_owned()),
            Use::Event(id) => ("event".to_owned(), self.events[usize::from(id)].to_owned()),
            Use::UserMessage(SayText2::KIND) => ("other".to_owned(), "chat".to_owned()),
            Use::UserMessage(kind) => ("user message".to_owned(), kind.to_string()),
            Use::Other(what) => ("other".to_owned(), what.to_owned()),
        });
        named
    }
}
