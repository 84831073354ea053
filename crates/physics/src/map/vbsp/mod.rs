//! Compiled Source maps, versions 19 and 20: only the lumps that a server needs.
//!
//! Nothing in the file is trusted. Each size is checked before memory is taken for it, each index
//! before it is followed, and work that indices could multiply has a budget of its own.

mod brushes;
mod displacements;
mod file;
mod lump;
mod tree;

pub use file::MAX_FILE_BYTES;
use file::{File, unpack_bzip2};
use headwater_protocol::text_file;
use tree::Tree;

use super::collision::Stops;
use super::{MapError, Parts, entities};

pub(super) fn parts(bytes: &[u8]) -> Result<Parts, MapError> {
    let bytes = unpack_bzip2(bytes)?;
    let file = File::open(&bytes)?;
    let entities = entities::parse(file.read(lump::ENTITIES)?.bytes(), text_file::decode)?;
    let tree = Tree::read(&file)?;
    let visibility = tree.visibility(file.read(lump::VISIBILITY)?.bytes())?;
    let (md5, bounds) = (file.md5(), tree.models[0].bounds);
    let mut parts =
        Parts { md5, bounds, entities, visibility, is_sealed: true, ..Parts::default() };
    brushes::add(&file, &tree, &mut parts)?;
    displacements::add(&file, &mut parts.solids)?;
    Ok(parts)
}

// The contents bits of a brush or a displacement.
const SOLID: i32 = 0x1;
const WINDOW: i32 = 0x2;
const GRATE: i32 = 0x8;
/// Slime and water.
const LIQUID: i32 = 0x10 | 0x20;
const MOVEABLE: i32 = 0x4000;
const PLAYER_CLIP: i32 = 0x1_0000;
const MONSTER: i32 = 0x200_0000;
const LADDER: i32 = 0x2000_0000;
const SHOTS: i32 = SOLID | WINDOW | MOVEABLE | MONSTER;

/// What a solid with these contents keeps out.
fn stops(contents: i32) -> Option<Stops> {
    Stops::new(contents & (SHOTS | GRATE | PLAYER_CLIP) != 0, contents & SHOTS != 0)
}

fn is_visible(contents: i32) -> bool {
    contents & (SHOTS | GRATE) != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The counts and leafs are those of an independent reader.
    #[test]
    fn real_maps_have_the_known_records() {
        let Some(data) = headwater_testkit::data::shared_data() else { return };
        for (name, counts, point, leaf) in [
            ("test2", [160, 128, 131, 75, 454, 3], [608.0, -960.0, -151.0], 57),
            ("gg_aim_47th_v2", [840, 460, 464, 348, 2246, 0], [995.0, -931.0, -119.0], 182),
            (
                "koth_zythesnow_a10",
                [3870, 2021, 2078, 1243, 8690, 102],
                [3328.0, -768.0, 18.0],
                204,
            ),
        ] {
            let bytes = std::fs::read(data.join(format!("maps/{name}.bsp"))).unwrap();
            let file = File::open(&bytes).unwrap();
            let read = |kind| file.read(kind).unwrap();
            let (nodes, leafs) = (read(lump::NODES), file.leafs().unwrap());
            let (brushes, sides) = (read(lump::BRUSHES), read(lump::BRUSH_SIDES));
            let lumps =
                [&read(lump::PLANES), &nodes, &leafs, &brushes, &sides, &read(lump::DISPLACEMENTS)];
            assert_eq!(lumps.map(|lump| lump.records().len()), counts, "{name}");

            let tree = Tree::read(&file).unwrap();
            let mut child = 0;
            while let Ok(node) = nodes.get(child) {
                let plane = tree.plane(node.size(0)).unwrap();
                child =
                    node.i32(if plane.normal.dot(point.into()) >= plane.distance { 4 } else { 8 });
            }
            assert_eq!(-1 - child, leaf, "{name}");
        }
    }
}
