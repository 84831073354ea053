//! Which cluster a point is in, and which clusters it may see.

use glam::Vec3;

/// A fork of the world's BSP tree.
pub(super) struct Fork {
    pub normal: Vec3,
    pub distance: f32,
    /// In front of the plane, then behind it.
    pub sides: [Side; 2],
}

#[derive(Clone, Copy, Default)]
pub(super) enum Side {
    Fork(u16),
    Cluster(u16),
    #[default]
    Solid,
}

/// The default is that of a map without visibility data.
#[derive(Default)]
pub(super) struct Visibility {
    pub root: Side,
    /// No path from `root` has a cycle.
    pub forks: Vec<Fork>,
    /// `row_bytes` for each cluster.
    pub rows: Vec<u8>,
    pub row_bytes: usize,
}

impl Visibility {
    pub fn cluster_count(&self) -> usize {
        self.rows.len().checked_div(self.row_bytes).unwrap_or(0)
    }

    #[inline]
    pub fn cluster_at(&self, point: Vec3) -> Option<u16> {
        let mut side = self.root;
        loop {
            match side {
                Side::Fork(index) => {
                    let fork = &self.forks[usize::from(index)];
                    side = fork.sides[usize::from(fork.normal.dot(point) < fork.distance)];
                }
                Side::Cluster(cluster) => return Some(cluster),
                Side::Solid => return None,
            }
        }
    }

    #[inline]
    pub fn row(&self, cluster: u16) -> &[u8] {
        let start = usize::from(cluster) * self.row_bytes;
        self.rows.get(start..start + self.row_bytes).unwrap_or_default()
    }
}
