//! A hierarchy of bounding boxes over the solids.
//!
//! Nodes lie in depth-first order and each knows where its subtree ends, so a walk only ever
//! moves forward through one array and needs no stack.

use std::ops::Range;

use glam::{Vec3A, Vec3Swizzles};

use super::Aabb;
use super::solid::Solid;

const MAX_LEAF_SOLIDS: usize = 4;

/// Deeper nodes are simply halved, which bounds the depth whatever the geometry.
const MAX_CHOSEN_DEPTH: u32 = 32;

struct Node {
    bounds: Aabb,
    /// The first node after this one's subtree.
    after: u32,
    /// Empty unless this is a leaf.
    solids: Range<u32>,
}

pub(super) struct Hierarchy {
    nodes: Vec<Node>,
}

impl Hierarchy {
    /// Reorders `solids` so that each leaf holds a run of them.
    pub fn new(solids: &mut [Solid]) -> Self {
        let mut hierarchy = Self { nodes: Vec::new() };
        hierarchy.add_subtree(solids, 0, 0);
        hierarchy
    }

    fn add_subtree(&mut self, solids: &mut [Solid], first: u32, depth: u32) {
        let index = self.nodes.len();
        let bounds = solids.iter().fold(Aabb::EMPTY, |all, solid| all.union(solid.bounds));
        self.nodes.push(Node { bounds, after: 0, solids: 0..0 });
        if solids.len() <= MAX_LEAF_SOLIDS {
            self.nodes[index].solids = first..first + solids.len() as u32;
        } else {
            let chosen = (depth < MAX_CHOSEN_DEPTH).then(|| divide(solids, &bounds)).flatten();
            let count = chosen.unwrap_or(solids.len() / 2);
            let (left, right) = solids.split_at_mut(count);
            self.add_subtree(left, first, depth + 1);
            self.add_subtree(right, first + count as u32, depth + 1);
        }
        self.nodes[index].after = self.nodes.len() as u32;
    }

    pub fn bounds(&self) -> Aabb {
        self.nodes[0].bounds
    }

    pub fn walk(&self) -> Walk<'_> {
        Walk { nodes: &self.nodes, next: 0 }
    }
}

pub(super) struct Walk<'a> {
    nodes: &'a [Node],
    next: usize,
}

impl Walk<'_> {
    /// The solids of the next leaf whose box, and every box above it, is `wanted`.
    #[inline]
    pub fn next_leaf(&mut self, wanted: impl Fn(&Aabb) -> bool) -> Option<Range<usize>> {
        loop {
            let node = self.nodes.get(self.next)?;
            if !wanted(&node.bounds) {
                self.next = node.after as usize;
                continue;
            }
            self.next += 1;
            if !node.solids.is_empty() {
                return Some(node.solids.start as usize..node.solids.end as usize);
            }
        }
    }
}

/// Sorts `solids` into two groups and returns the size of the first.
///
/// It tries the middle of each axis, and long solids against short ones, since a floor or a sky
/// would swell every box it shared. The least surface per solid wins.
fn divide(solids: &mut [Solid], bounds: &Aabb) -> Option<usize> {
    let middle = Aabb::around(solids.iter().map(|solid| solid.bounds.centre())).centre();
    let long = Vec3A::splat(bounds.size().max_element() / 2.0);
    let group = |solid: &Solid, way: usize| {
        let beyond = solid.bounds.centre().cmpgt(middle).bitmask();
        let is_long = u32::from(solid.bounds.size().cmpgt(long).any());
        ((beyond | is_long << 3) >> way & 1) as usize
    };

    let mut ways = [[(Aabb::EMPTY, 0_usize); 2]; 4];
    for solid in &*solids {
        for (way, groups) in ways.iter_mut().enumerate() {
            let (bounds, count) = &mut groups[group(solid, way)];
            (*bounds, *count) = (bounds.union(solid.bounds), *count + 1);
        }
    }
    let cost = |way: usize| -> f32 {
        let surface = |size: Vec3A| size.dot(size.yzx());
        ways[way].iter().map(|(bounds, count)| surface(bounds.size()) * *count as f32).sum()
    };
    let best = (0..ways.len())
        .filter(|&way| ways[way].iter().all(|&(_, count)| count > 0))
        .min_by(|&a, &b| cost(a).total_cmp(&cost(b)))?;

    let mut count = 0;
    for index in 0..solids.len() {
        if group(&solids[index], best) == 0 {
            solids.swap(count, index);
            count += 1;
        }
    }
    Some(count)
}
