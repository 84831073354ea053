//! The BSP tree of each model, and the visibility of the world's.
//!
//! ```text
//! plane       vec normal, f32 distance, …
//! node        i32 plane, i32 front child, i32 back child, …     a negative child c is leaf -1 - c
//! leaf        i16 cluster at 4, u16 first leaf brush at 24, u16 leaf brushes at 26
//! model       vec mins, vec maxs, vec origin, i32 root node, …  model 0 is the world
//! visibility  i32 clusters, (i32 offset of the visible row, i32 of the audible row) for each
//! row         a byte that is not zero stands for itself; 0, n stands for n zero bytes
//! ```

use glam::Vec3;

use super::file::File;
use super::lump::{self, Lump, Record};
use crate::map::MAX_COORDINATE;
use crate::map::collision::Plane;
use crate::map::error::{MapError, check_limit};
use crate::map::visibility::{Fork, Side, Visibility};

/// Their rows take 32 MiB.
const MAX_CLUSTERS: usize = 16_384;

/// Over all leafs. Real ones never share a run of leaf brushes, but a file could.
const MAX_BRUSH_REFERENCES: usize = 1 << 20;

pub struct Model {
    pub bounds: (Vec3, Vec3),
    root: i32,
    /// Sorted, without repeats.
    pub brushes: Vec<u16>,
}

pub struct Tree<'a> {
    planes: Vec<Plane>,
    nodes: Lump<'a>,
    leafs: Lump<'a>,
    /// Never empty.
    pub models: Vec<Model>,
}

impl<'a> Tree<'a> {
    pub fn read(file: &File<'a>) -> Result<Self, MapError> {
        let planes = file.read(lump::PLANES)?.records().map(plane).collect::<Result<_, _>>()?;
        let (nodes, leafs) = (file.read(lump::NODES)?, file.leafs()?);
        let leaf_brushes = file.read(lump::LEAF_BRUSHES)?;
        let mut visited = vec![false; nodes.records().len()];
        let mut references = 0;
        let mut models = Vec::new();
        for model in file.read(lump::MODELS)?.records() {
            let root = model.i32(36);
            let mut brushes = Vec::new();
            for leaf in leafs_under(root, &nodes, &mut visited)? {
                let leaf = leafs.get(leaf)?;
                let (first, count) = (u32::from(leaf.u16(24)), leaf.u16(26));
                references += usize::from(count);
                check_limit("references to brushes", references, MAX_BRUSH_REFERENCES)?;
                for index in first..first + u32::from(count) {
                    brushes.push(leaf_brushes.get(index)?.u16(0));
                }
            }
            brushes.sort_unstable();
            brushes.dedup();
            models.push(Model { bounds: bounds(model)?, root, brushes });
        }
        if models.is_empty() {
            return Err(lump::MODELS.damaged("there is no world"));
        }
        Ok(Self { planes, nodes, leafs, models })
    }

    pub fn plane(&self, index: usize) -> Result<Plane, MapError> {
        self.planes.get(index).copied().ok_or(lump::PLANES.missing())
    }

    pub fn visibility(&self, data: &[u8]) -> Result<Visibility, MapError> {
        let damaged = |fault| MapError::Damaged { part: "visibility data", fault };
        let clusters = data.get(..4).map_or(0, |count| Record(count).size(0));
        if clusters == 0 {
            return Ok(Visibility::default());
        }
        check_limit("clusters", clusters, MAX_CLUSTERS)?;
        let offsets = data.get(4..4 + 8 * clusters).ok_or(damaged("the offsets are cut short"))?;
        let row_bytes = clusters.div_ceil(8);
        let mut rows = vec![0; clusters * row_bytes];
        for (row, offsets) in rows.chunks_mut(row_bytes).zip(offsets.chunks(8)) {
            data.get(Record(offsets).size(0)..)
                .and_then(|packed| expand_row(packed, row))
                .ok_or(damaged("a row does not decode"))?;
        }

        let side = |child: i32| {
            if child >= 0 {
                return self.nodes.get(child).map(|_| Side::Fork(child as u16));
            }
            match self.leafs.get(-1 - child)?.u16(4) {
                u16::MAX => Ok(Side::Solid),
                cluster if usize::from(cluster) < clusters => Ok(Side::Cluster(cluster)),
                _ => Err(damaged("a leaf's cluster has no row")),
            }
        };
        let fork = |node: Record| {
            let Plane { normal, distance } = self.plane(node.size(0))?;
            let sides = [side(node.i32(4))?, side(node.i32(8))?];
            Ok(Fork { normal: normal.into(), distance, sides })
        };
        let forks = self.nodes.records().map(fork).collect::<Result<_, MapError>>()?;
        Ok(Visibility { root: side(self.models[0].root)?, forks, rows, row_bytes })
    }
}

fn plane(record: Record) -> Result<Plane, MapError> {
    let plane = Plane { normal: record.vector(0).into(), distance: record.f32(12) };
    let is_sound = (plane.normal.length() - 1.0).abs() < 0.01 && plane.distance.is_finite();
    is_sound.then_some(plane).ok_or(lump::PLANES.damaged("one has no direction or no place"))
}

fn bounds(model: Record) -> Result<(Vec3, Vec3), MapError> {
    let (a, b) = (model.vector(0), model.vector(12));
    if !a.is_finite() || !b.is_finite() {
        return Err(lump::MODELS.damaged("the bounds of one are not numbers"));
    }
    let reach = Vec3::splat(MAX_COORDINATE);
    Ok((a.min(b).clamp(-reach, reach), a.max(b).clamp(-reach, reach)))
}

/// No node is visited twice, by this call or another, so all the walks together are linear.
fn leafs_under(root: i32, nodes: &Lump, visited: &mut [bool]) -> Result<Vec<i32>, MapError> {
    let (mut leafs, mut pending) = (Vec::new(), vec![root]);
    while let Some(child) = pending.pop() {
        let Ok(index) = usize::try_from(child) else {
            leafs.push(-1 - child);
            continue;
        };
        let node = nodes.get(child)?;
        if std::mem::replace(&mut visited[index], true) {
            return Err(MapError::Cycle(index));
        }
        pending.extend([node.i32(4), node.i32(8)]);
    }
    Ok(leafs)
}

/// `row` starts as zeros.
fn expand_row(packed: &[u8], row: &mut [u8]) -> Option<()> {
    let mut packed = packed.iter().copied();
    let mut filled = 0;
    while filled < row.len() {
        row[filled] = packed.next()?;
        filled += match row[filled] {
            0 => usize::from(packed.next().filter(|&zeros| zeros > 0)?),
            _ => 1,
        };
    }
    Some(())
}
