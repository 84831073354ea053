//! A class whose props are read from a stream's words, so that the game's own encoder serves it.

use headwater_protocol::props;
use headwater_protocol::wire::bits::bits_for;
use headwater_protocol::wire::prop::MAX_STRING_BYTES;
use headwater_protocol::wire::send_table::{PropType, SendProp};

use super::entity_coding::difference;
use super::layout::{ClassLayout, Kind, MAX_WORDS_OF_CLASS, word};
use super::match_frame::MatchFrame;
use crate::world::class::{Class, Prop, Reader};
use crate::world::id::EntityId;

/// One entity at the moment that is shown.
pub struct Values {
    pub words: [u64; MAX_WORDS_OF_CLASS],
    /// By word, for those that are texts or bytes.
    texts: [Vec<u8>; MAX_WORDS_OF_CLASS],
}

impl Values {
    pub fn new() -> Self {
        Self { words: [0; _], texts: std::array::from_fn(|_| Vec::new()) }
    }
}

pub struct ReplayedClass {
    pub class: Class<Values>,
    /// The words that move smoothly from frame to frame, and whether each is an angle that wraps.
    smooth: Vec<(usize, bool)>,
    /// The words that are more than numbers.
    indirect: Vec<(usize, Kind)>,
    yaw: Option<usize>,
    kinds: Vec<Kind>,
}

impl ReplayedClass {
    pub fn new(layout: &ClassLayout) -> Self {
        let rotation_z = format!("{}[2]", props::ROTATION);
        let smooth = [
            (props::ORIGIN, false),
            (props::HEIGHT, false),
            (props::PITCH, false),
            (props::YAW, true),
            (props::ROTATION, true),
            (&rotation_z, true),
        ];
        let kinds = layout.words.clone();
        let indirect = kinds.iter().copied().enumerate();
        Self {
            class: class_of(layout),
            smooth: smooth
                .iter()
                .filter_map(|&(name, wraps)| Some((layout.word_of(name)?, wraps)))
                .collect(),
            indirect: indirect
                .filter(|(_, it)| !matches!(it, Kind::Number(_) | Kind::Pair(_)))
                .collect(),
            yaw: layout.word_of(props::YAW),
            kinds,
        }
    }

    /// `translate` gives the id that an entity of the stream has here.
    #[inline]
    pub fn load(
        &self,
        (frame, words): (&MatchFrame, &[u64]),
        translate: impl Fn(EntityId) -> EntityId,
        values: &mut Values,
    ) {
        values.words[..words.len()].copy_from_slice(words);
        for &(place, kind) in &self.indirect {
            match kind {
                Kind::Handle => {
                    values.words[place] = translate(EntityId::from_word(words[place])).to_word()
                }
                _ => frame.text(words[place]).clone_into(&mut values.texts[place]),
            }
        }
    }

    /// Moves its place and its angles this `share` of the way to those of `next`.
    #[inline]
    pub fn blend(&self, values: &mut Values, next: &[u64], share: f32) {
        for &(place, wraps) in &self.smooth {
            let (count, bits) = self.kinds[place].numbers();
            let blend = |shift: u32| {
                let [from, to] =
                    [values.words[place], next[place]].map(|it| (it >> shift) % (1 << bits));
                let way = match wraps {
                    true => difference(from as u32, to as u32, bits).into(),
                    false => to as i64 - from as i64,
                };
                (from.wrapping_add_signed((way as f32 * share) as i64) % (1 << bits)) << shift
            };
            values.words[place] = (0..count).map(|number| blend(number * bits)).sum();
        }
    }

    /// In degrees.
    #[inline]
    pub fn yaw(&self, values: &Values) -> f32 {
        let degrees = |place: usize| {
            values.words[place] as f32 * 360.0 / (1_u64 << self.kinds[place].numbers().1) as f32
        };
        self.yaw.map_or(0.0, degrees)
    }
}

/// The owner's props only keep the places of the handles that come after them.
fn class_of(layout: &ClassLayout) -> Class<Values> {
    let used = layout.props.iter().rposition(|prop| !prop.owner_only).map_or(0, |last| last + 1);
    let (props, mut places) = (&layout.props[..used], word::ORIGIN..);
    let mut class = Class::new("", |_| true);
    for prop in props {
        let reader = match prop.owner_only {
            true => Reader::Bits { read: Box::new(|_| 0), count: 1 },
            false => reader_of(prop.kind, places.next().expect("the range has no end")),
        };
        let wire = SendProp::new(&prop.name, PropType::Int);
        class.props.push(Prop { wire, owner_only: prop.owner_only, reader });
        class.max_bytes += 10 + if prop.kind.numbers().0 == 0 { MAX_STRING_BYTES } else { 0 };
    }
    class.first_handle = props.partition_point(|prop| prop.kind != Kind::Handle);
    class.shared = props[..class.first_handle].partition_point(|prop| !prop.owner_only);
    class
}

fn reader_of(kind: Kind, place: usize) -> Reader<Values> {
    match kind {
        Kind::Number(_) | Kind::Pair(_) => {
            let (count, bits) = kind.numbers();
            Reader::Bits { read: Box::new(move |it| it.words[place]), count: count * bits }
        }
        Kind::Text => {
            Reader::Text(Box::new(move |it| str::from_utf8(&it.texts[place]).unwrap_or_default()))
        }
        Kind::Bytes(most) => Reader::Bytes {
            read: Box::new(move |it| &it.texts[place]),
            count_bits: bits_for(most as usize),
        },
        Kind::Handle => {
            Reader::Handle(Box::new(move |it| Some(EntityId::from_word(it.words[place]))))
        }
    }
}
