//! Compiled Source maps, versions 19 and 20: only the lumps that a server needs.
//!
//! Nothing in the file is trusted. Each size is checked before memory is taken for it, each index
//! before it is followed, and work that indices could multiply has a budget of its own.

mod brushes;
mod displacements;
mod file;
mod lump;
mod tree;

use super::collision::{Solids, Stops};
use super::{MapError, Parts, entities};
pub use file::MAX_FILE_BYTES;
use file::{File, unpack_bzip2};
use tree::Tree;

pub(super) fn parts(bytes: &[u8]) -> Result<Parts, MapError> {
    let bytes = unpack_bzip2(bytes)?;
    let file = File::open(&bytes)?;
    let entities = entities::parse(file.read(lump::ENTITIES)?.bytes())?;
    let tree = Tree::read(&file)?;
    let visibility = tree.visibility(file.read(lump::VISIBILITY)?.bytes())?;
    let mut solids = Solids::default();
    brushes::add(&file, &tree, &entities, &mut solids)?;
    displacements::add(&file, &mut solids)?;
    let bounds = tree.models[0].bounds;
    let submodel_count = tree.models.len() - 1;
    Ok(Parts { md5: file.md5(), bounds, submodel_count, entities, solids, visibility })
}

/// What a brush or displacement with these contents bits keeps out.
fn stops(contents: i32) -> Option<Stops> {
    const SOLID: i32 = 0x1;
    const WINDOW: i32 = 0x2;
    const GRATE: i32 = 0x8;
    const MOVEABLE: i32 = 0x4000;
    const PLAYER_CLIP: i32 = 0x1_0000;
    const MONSTER: i32 = 0x200_0000;
    const SHOTS: i32 = SOLID | WINDOW | MOVEABLE | MONSTER;
    Stops::new(contents & (SHOTS | GRATE | PLAYER_CLIP) != 0, contents & SHOTS != 0)
}
