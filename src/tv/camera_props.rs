//! Encodes a camera as the viewer's own entity, which is of the players' class. So a spectator needs
//! no class of its own, and any client finds its place where it finds a player's.

use headwater_protocol::props;
use headwater_protocol::wire::prop::prop_header;

use super::camera::Camera;
use super::layout::{ClassLayout, Kind};
use crate::world::encoding::{Arena, Encoding};
use crate::world::number_props::COORDINATE;
use crate::world::player_props::{PITCH, YAW};

/// Gives up to two numbers, as they go on the wire.
type Read = fn(&Camera) -> [u32; 2];

/// Each of a camera's props takes at most this.
const MAX_PROP_BYTES: usize = 10;

const READERS: [(&str, Read); 9] = [
    (props::ORIGIN, |it| [it.origin.x, it.origin.y].map(|axis| COORDINATE.pack(axis))),
    (props::HEIGHT, |it| [COORDINATE.pack(it.origin.z), 0]),
    (props::PITCH, |it| [PITCH.pack(it.angles.x), 0]),
    (props::YAW, |it| [YAW.pack(it.angles.y), 0]),
    // As for Source's observers. With none, a client would take itself for dead.
    (props::HEALTH, |_| [1, 0]),
    (props::LAST_COMMAND, |it| [it.last_command, 0]),
    (props::EXACT_ORIGIN, |it| [it.origin.x, it.origin.y].map(f32::to_bits)),
    (props::EXACT_HEIGHT, |it| [it.origin.z.to_bits(), 0]),
    (props::PACKETS_LOST, |it| [it.packets_lost.into(), 0]),
];

/// The index of each prop that a camera has. The others stay zero.
pub struct CameraProps(Vec<(u32, Kind, Read)>);

impl CameraProps {
    pub fn new(players: &ClassLayout) -> Self {
        let found = players.props.iter().zip(0..).filter_map(|(prop, index)| {
            let (_, read) = READERS.iter().find(|(name, _)| *name == prop.name)?;
            matches!(prop.kind, Kind::Number(_) | Kind::Pair(_))
                .then_some((index, prop.kind, *read))
        });
        Self(found.collect())
    }

    #[inline]
    pub fn encode(&self, camera: &Camera, arena: &mut Arena) -> Encoding {
        arena.append(MAX_PROP_BYTES * self.0.len(), |out| {
            let mut next = 0;
            for &(index, kind, read) in &self.0 {
                let ((header, header_bits), (count, bits)) =
                    (prop_header(index - next), kind.numbers());
                out.write_bits(header, header_bits);
                read(camera)[..count as usize]
                    .iter()
                    .for_each(|&it| out.write_bits(it.into(), bits));
                next = index + 1;
            }
            next as u8
        })
    }
}
