//! Axis-aligned boxes.

use glam::Vec3A;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aabb {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Aabb {
    /// Contains nothing, and is the identity of [`Self::union`].
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    pub fn around(points: impl IntoIterator<Item = Vec3A>) -> Self {
        points
            .into_iter()
            .fold(Self::EMPTY, |all, point| all.union(Self { min: point, max: point }))
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }

    #[inline]
    pub fn grown(self, margin: Vec3A) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    /// All that the box covers while it moves by `delta`.
    #[inline]
    pub fn swept(self, delta: Vec3A) -> Self {
        self.union(Self { min: self.min + delta, max: self.max + delta })
    }

    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.min.cmple(other.max) & other.min.cmple(self.max)).all()
    }

    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        (self.min.cmple(other.min) & other.max.cmple(self.max)).all()
    }

    /// Cut back on one side so that it stays out of `obstacle`, with the most room left for
    /// `point`. `None` if that is over or under the obstacle.
    pub fn avoiding(mut self, obstacle: &Self, point: Vec3A) -> Option<Self> {
        if self.overlaps(obstacle) {
            let room = (obstacle.min - point).max(point - obstacle.max);
            let axis = usize::from(room.y > room.x);
            if room[axis] <= 0.0 {
                return None;
            } else if point[axis] < obstacle.min[axis] {
                self.max[axis] = obstacle.min[axis];
            } else {
                self.min[axis] = obstacle.max[axis];
            }
        }
        Some(self)
    }

    pub fn centre(&self) -> Vec3A {
        (self.min + self.max) * 0.5
    }

    pub fn size(&self) -> Vec3A {
        self.max - self.min
    }
}
