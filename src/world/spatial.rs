//! Finds the entities near a point or along a ray.
//!
//! A grid fails where it is needed most: a crowd puts everybody in one cell. So the index cuts the
//! map into rows of equal *population* and sorts each row from west to east. A square is then one
//! run of neighbouring entries in each of a few rows, at any density, and two binary searches tell
//! how long a run is before any of it is examined. Neighbours read the same runs.
//!
//! It is rebuilt every tick by radix sort. That is stable, so equal input gives an equal index.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use headwater_physics::map::MAX_COORDINATE;

const MAX_ROWS: usize = 128;
/// Rows are made of whole bands, which divide the populated part of the y axis evenly.
const BANDS: usize = 1024;

/// Stands for "in no cluster", which sees and is seen by everything.
pub const NO_CLUSTER: u16 = u16::MAX;

/// Where an entity is.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Position {
    /// See [`within_world`].
    pub origin: Vec3,
    /// The visibility cluster that it stands in.
    pub cluster: u16,
    /// Of its hit box; 0 if it has none.
    pub height: u8,
    /// The number of the frame's section that it is in, or one of the last two constants below.
    pub section: u8,
}

impl Position {
    /// Players have this one too.
    pub const SHARED_SECTION: u8 = 0;
    pub const IN_EVERY_VIEW: u8 = u8::MAX - 1;
    pub const IN_NO_VIEW: u8 = u8::MAX;
}

/// A position that indexes and distances can work with, whatever a game has put there.
#[inline]
pub fn within_world(origin: Vec3) -> Vec3 {
    const EDGE: Vec3 = Vec3::splat(MAX_COORDINATE);
    Vec3::select(origin.is_nan_mask(), Vec3::ZERO, origin).clamp(-EDGE, EDGE)
}

#[derive(Clone, Copy)]
struct Point {
    origin: Vec3,
    index: u32,
    cluster: u16,
    height: u8,
}

#[derive(Clone)]
struct Row {
    entries: Range<usize>,
    south: f32,
    north: f32,
}

/// The entries as parallel columns, so that distances are computed several at a time.
#[derive(Default)]
pub struct SpatialIndex {
    pub x: Vec<f32>,
    pub y: Vec<f32>,
    pub z: Vec<f32>,
    pub index: Vec<u32>,
    pub cluster: Vec<u16>,
    pub height: Vec<u8>,
    /// `x` as it was sorted.
    keys: Vec<u16>,
    rows: Vec<Row>,
    extent: f32,
}

/// Collects points, and keeps the memory that sorting them needs.
#[derive(Default)]
pub struct IndexBuilder {
    points: Vec<Point>,
    /// A point's sort key above its place in `points`.
    order: Vec<(u16, u32)>,
    spare: Vec<(u16, u32)>,
}

#[inline]
fn key(x: f32) -> u16 {
    ((x + MAX_COORDINATE) * 2.0) as u16
}

impl IndexBuilder {
    #[inline]
    pub fn push(&mut self, index: u32, Position { origin, cluster, height, .. }: Position) {
        self.points.push(Point { origin, index, cluster, height });
    }

    /// Replaces `index` with the points pushed since the last call.
    pub fn build(&mut self, index: &mut SpatialIndex) {
        self.sort_by_x();
        let count = self.points.len();
        let (south, north) = self.points.iter().fold((f32::MAX, f32::MIN), |(low, high), point| {
            (low.min(point.origin.y), high.max(point.origin.y))
        });
        let bands = count.clamp(1, BANDS);
        let band_height = ((north - south) / bands as f32).max(1.0);
        let per_unit = band_height.recip();
        let band = |point: &Point| (((point.origin.y - south) * per_unit) as usize).min(bands - 1);

        let mut populations = [0; BANDS];
        self.points.iter().for_each(|point| populations[band(point)] += 1);

        // About as high as a view's radius is long, which balances searching against examining.
        let per_row = (2 * count.isqrt()).max(count.div_ceil(MAX_ROWS - 1)).max(32);
        let (mut row_of_band, mut next) = ([0; BANDS], [0; MAX_ROWS]);
        index.rows.clear();
        let (mut start, mut end, mut first_band) = (0, 0, 0);
        for (band, population) in populations[..bands].iter().enumerate() {
            row_of_band[band] = index.rows.len() as u8;
            first_band = if start == end { band } else { first_band };
            end += population;
            if end - start >= per_row || (end == count && start < end) {
                next[index.rows.len()] = start;
                // A unit's margin covers rounding in `band`.
                let edge = |band: usize| south + band as f32 * band_height;
                let (south, north) = (edge(first_band) - 1.0, edge(band + 1) + 1.0);
                index.rows.push(Row { entries: start..end, south, north });
                start = end;
            }
        }

        index.resize(count);
        let edge = |entry: Option<&(u16, u32)>| entry.map_or(0.0, |&(key, _)| f32::from(key) / 2.0);
        index.extent = (edge(self.order.last()) - edge(self.order.first())).max(north - south);
        for &(key, place) in &self.order {
            let point = &self.points[place as usize];
            let at = &mut next[usize::from(row_of_band[band(point)])];
            [index.x[*at], index.y[*at], index.z[*at]] = point.origin.to_array();
            index.index[*at] = point.index;
            index.cluster[*at] = point.cluster;
            index.height[*at] = point.height;
            index.keys[*at] = key;
            *at += 1;
        }
        self.points.clear();
    }

    fn sort_by_x(&mut self) {
        self.order.clear();
        self.order.extend(self.points.iter().zip(0..).map(|(it, place)| (key(it.origin.x), place)));
        self.spare.resize(self.order.len(), (0, 0));
        for shift in [0, 8] {
            let digit = |key: u16| usize::from((key >> shift) as u8);
            let mut next = [0u32; 256];
            self.order.iter().for_each(|&(key, _)| next[digit(key)] += 1);
            next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for &entry in &self.order {
                self.spare[next[digit(entry.0)] as usize] = entry;
                next[digit(entry.0)] += 1;
            }
            std::mem::swap(&mut self.order, &mut self.spare);
        }
    }
}

impl SpatialIndex {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// The longer side of the rectangle that holds every entry.
    pub fn extent(&self) -> f32 {
        self.extent
    }

    #[inline]
    pub fn origin(&self, entry: usize) -> Vec3 {
        Vec3::new(self.x[entry], self.y[entry], self.z[entry])
    }

    /// Runs of entries that hold all those within `radius` of `centre`, seen from above.
    #[inline]
    pub fn around(&self, centre: Vec3, radius: f32) -> impl Iterator<Item = Range<usize>> {
        self.rows_between(centre.y - radius, centre.y + radius).iter().map(move |row| {
            let away = (row.south - centre.y).max(centre.y - row.north).max(0.0);
            let reach = (radius * radius - away * away).max(0.0).sqrt();
            self.run(row, centre.x - reach, centre.x + reach)
        })
    }

    /// The indices of the entities within `radius` of `centre`.
    #[inline]
    pub fn within(&self, centre: Vec3, radius: f32) -> impl Iterator<Item = u32> {
        let is_within =
            move |&entry: &usize| self.origin(entry).distance_squared(centre) <= radius * radius;
        self.around(centre, radius).flatten().filter(is_within).map(|entry| self.index[entry])
    }

    /// Offers `visit` the entries within `margin` of the segment along each axis, and some more,
    /// roughly from `start` on. It returns the fraction of the segment that is still of interest.
    pub fn along(&self, start: Vec3, end: Vec3, margin: f32, mut visit: impl FnMut(usize) -> f32) {
        let span = end - start;
        let rows = self.rows_between(start.y.min(end.y) - margin, start.y.max(end.y) + margin);
        let mut limit = 1.0f32;
        for step in 0..rows.len() {
            let row = &rows[if span.y >= 0.0 { step } else { rows.len() - 1 - step }];
            let (mut enter, mut exit) = (0.0f32, limit);
            if span.y.abs() > 1e-3 {
                let [a, b] =
                    [row.south - margin, row.north + margin].map(|y| (y - start.y) / span.y);
                (enter, exit) = (a.min(b).max(0.0), a.max(b).min(limit));
            }
            if enter > limit {
                return;
            }
            let [a, b] = [enter, exit].map(|fraction| start.x + span.x * fraction);
            let run = self.run(row, a.min(b) - margin, a.max(b) + margin);
            for step in 0..run.len() {
                let entry = if span.x >= 0.0 { run.start + step } else { run.end - 1 - step };
                // Entries are in order only to within the sort key's half unit.
                if (self.x[entry] - start.x) * span.x.signum() > span.x.abs() * limit + margin + 1.0
                {
                    break;
                }
                limit = visit(entry);
            }
        }
    }

    #[inline]
    fn rows_between(&self, south: f32, north: f32) -> &[Row] {
        let rows = &self.rows[self.rows.partition_point(|row| row.north < south)..];
        &rows[..rows.partition_point(|row| row.south <= north)]
    }

    #[inline]
    fn run(&self, row: &Row, west: f32, east: f32) -> Range<usize> {
        let (keys, west, east) = (&self.keys[row.entries.clone()], key(west), key(east));
        let (start, end) =
            (keys.partition_point(|&x| x < west), keys.partition_point(|&x| x <= east));
        row.entries.start + start..row.entries.start + end.max(start)
    }

    fn resize(&mut self, count: usize) {
        self.x.resize(count, 0.0);
        self.y.resize(count, 0.0);
        self.z.resize(count, 0.0);
        self.index.resize(count, 0);
        self.cluster.resize(count, 0);
        self.height.resize(count, 0);
        self.keys.resize(count, 0);
        self.rows.reserve(MAX_ROWS - self.rows.len());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Spread out, in a crowd with stragglers, or all on one spot.
    fn scatter(random: &mut fastrand::Rng) -> (Vec<Vec3>, SpatialIndex) {
        let extent = [16000.0, 2000.0, 100.0, 0.0][random.usize(..4)];
        let count = [0, 1, 40, 3000][random.usize(..4)];
        let origins: Vec<_> = (0..count)
            .map(|n| somewhere(random, if n % 97 == 5 { 16000.0 } else { extent }))
            .collect();
        let (mut builder, mut index) = (IndexBuilder::default(), SpatialIndex::default());
        for (&origin, index) in origins.iter().zip(0..) {
            builder.push(index, Position { origin, ..Position::default() });
        }
        builder.build(&mut index);
        (origins, index)
    }

    fn somewhere(random: &mut fastrand::Rng, extent: f32) -> Vec3 {
        (Vec3::new(random.f32(), random.f32(), 0.5) - 0.5) * 2.0 * extent
    }

    #[test]
    fn finds_what_brute_force_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut checked = 0;
        for _ in 0..300 {
            let (origins, index) = scatter(&mut random);
            let (centre, radius) = (somewhere(&mut random, 300.0), random.f32() * 900.0);
            let end = somewhere(&mut random, 3000.0) * Vec3::new(1.0, random.u8(..2).into(), 0.0);
            let mut found = vec![(false, false); origins.len()];
            for entry in index.around(centre, radius).flatten() {
                found[index.index[entry] as usize].0 = true;
            }
            index.along(centre, centre + end, 16.0, |entry| {
                found[index.index[entry] as usize].1 = true;
                1.0
            });
            for (&origin, (around, along)) in origins.iter().zip(found) {
                let fraction = ((origin - centre).dot(end) / end.length_squared()).clamp(0.0, 1.0);
                let on_ray = origin.distance(centre + end * fraction) <= 16.0;
                assert!(around || origin.distance(centre) > radius);
                assert!(along || !on_ray);
                checked += usize::from(on_ray);
            }
        }
        assert!(checked > 1000, "only {checked} points lay on a ray");
    }
}
