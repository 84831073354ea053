//! The maps that need no file. Their floors are at height 0.

use std::f32::consts::FRAC_1_SQRT_2;
use std::fmt::Write;

use glam::{Vec2, Vec3, Vec3A, vec2};
use md5::{Digest, Md5};

use super::collision::{Aabb, Plane, Solids, Stops};
use super::{MAX_COORDINATE, Parts, entities};

/// The names that [`Map::builtin`](super::Map::builtin) knows.
pub const NAMES: [&str; 2] = ["arena", "plains"];

/// The thickness of the floor, the outer walls and the sky.
const SHELL: f32 = 64.0;

/// A quarter turn each: multiplying by one with [`Vec2::rotate`] is exact.
const QUARTERS: [Vec2; 4] = [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y];

pub(super) fn parts(name: &str) -> Option<Parts> {
    match name {
        "arena" => Some(arena().finish()),
        "plains" => Some(plains().finish()),
        _ => None,
    }
}

/// A square yard around a platform, the same in each quarter. Nothing encloses or traps.
fn arena() -> Draft {
    let mut map = Draft::room(2048.0, 1024.0);
    map.block(vec2(-256.0, -256.0), vec2(256.0, 256.0), 0.0, 64.0);
    map.landmark(Vec3::new(0.0, 0.0, 64.0));
    map.entity("item_healthkit", Vec3::new(0.0, 0.0, 65.0), 0);

    for (quarter, turn) in QUARTERS.into_iter().enumerate() {
        let at = |x: f32, y: f32| turn.rotate(vec2(x, y));
        // Up to the platform: ramps from east and west, stairs from north and south.
        if quarter % 2 == 0 {
            map.ramp(at(256.0, -128.0), at(512.0, 128.0), -turn, 64.0);
        } else {
            for step in 1..8 {
                let (edge, top) = (256.0 + 24.0 * step as f32, 64.0 - 8.0 * step as f32);
                map.block(at(edge - 24.0, -128.0), at(edge, 128.0), 0.0, top);
            }
        }
        // A terrace in the corner.
        map.block(at(1792.0, 1792.0), at(2048.0, 2048.0), 0.0, 128.0);
        map.ramp(at(1472.0, 1920.0), at(1792.0, 2048.0), turn, 128.0);
        map.entity("item_healthkit", at(1920.0, 1920.0).extend(129.0), 0);
        // Cover: a wall, pillars, a crate to jump on and a slab to duck under.
        map.block(at(1264.0, -192.0), at(1296.0, 192.0), 0.0, 160.0);
        map.entity("item_healthkit", at(1360.0, 0.0).extend(1.0), 0);
        map.pillar(at(768.0, 768.0), 48.0, 320.0);
        map.pillar(at(1536.0, 1024.0), 48.0, 320.0);
        map.block(at(992.0, 1504.0), at(1056.0, 1568.0), 0.0, 40.0);
        map.block(at(1984.0, -64.0), at(2048.0, 64.0), 48.0, 64.0);
    }
    map.spawn_grid(6, 640.0);
    map
}

/// The whole coordinate range, with one piece of cover in each square of 1024 units.
fn plains() -> Draft {
    let mut map = Draft::room(MAX_COORDINATE - SHELL, 4096.0);
    map.landmark(Vec3::ZERO);
    for (index, cell) in grid(32, 1024.0).enumerate() {
        // Not a random crate's stream, which may change: clients must build the very same map.
        let [x, y, kind, ..] = <[u8; 16]>::from(Md5::digest((index as u32).to_le_bytes()));
        let centre = cell + vec2(x.into(), y.into()) * 2.0 - 255.0;
        let turn = QUARTERS[usize::from(kind >> 6)];
        let at = |x: f32, y: f32| centre + turn.rotate(vec2(x, y));
        match kind % 4 {
            0 => map.block(at(-128.0, -16.0), at(128.0, 16.0), 0.0, 128.0),
            1 => map.block(at(-32.0, -32.0), at(32.0, 32.0), 0.0, 40.0),
            2 => map.ramp(at(-128.0, -64.0), at(128.0, 64.0), turn, 96.0),
            _ => map.pillar(centre, 64.0, 384.0),
        }
    }
    // Both grids fall on the corners of the squares, which cover never reaches.
    for place in grid(4, 8192.0) {
        map.entity("item_healthkit", place.extend(1.0), 0);
    }
    map.spawn_grid(8, 4096.0);
    map
}

/// `count` by `count` points, `spacing` apart, around the origin.
fn grid(count: u16, spacing: f32) -> impl Iterator<Item = Vec2> {
    let offset = move |index: u16| (f32::from(index) - f32::from(count - 1) / 2.0) * spacing;
    (0..count * count).map(move |index| vec2(offset(index % count), offset(index / count)))
}

/// A map being built. The digest follows the geometry, so a client of another version notices.
struct Draft {
    bounds: (Vec3, Vec3),
    solids: Solids,
    text: String,
    digest: Md5,
}

impl Draft {
    /// A closed room that reaches `half` to each side.
    fn room(half: f32, height: f32) -> Self {
        let outer = half + SHELL;
        let mut map = Self {
            bounds: (Vec3::new(-half, -half, 0.0), Vec3::new(half, half, height)),
            solids: Solids::default(),
            text: "{\n\"classname\" \"worldspawn\"\n}\n".to_owned(),
            digest: Md5::new(),
        };
        map.block(Vec2::splat(-outer), Vec2::splat(outer), -SHELL, 0.0);
        map.sky(Vec2::splat(-outer).extend(height), Vec2::splat(outer).extend(height + SHELL));
        for turn in QUARTERS {
            map.block(
                turn.rotate(vec2(half, -outer)),
                turn.rotate(Vec2::splat(outer)),
                0.0,
                height,
            );
        }
        map
    }

    fn block(&mut self, a: Vec2, b: Vec2, bottom: f32, top: f32) {
        self.brush(a.extend(bottom), b.extend(top), &[]);
    }

    /// Rises from the floor to `height` in the direction `uphill`, which is along an axis.
    fn ramp(&mut self, a: Vec2, b: Vec2, uphill: Vec2, height: f32) {
        let (foot, run) = (a.dot(uphill).min(b.dot(uphill)), (a - b).dot(uphill).abs());
        let normal = Vec3A::from((-uphill * height).extend(run)).normalize();
        let slope = Plane { normal, distance: normal.truncate().dot(uphill) * foot };
        self.brush(a.extend(0.0), b.extend(height), &[slope]);
    }

    /// An eight-sided column.
    fn pillar(&mut self, centre: Vec2, radius: f32, height: f32) {
        let corners = QUARTERS.map(|turn| {
            let normal = turn.rotate(Vec2::splat(FRAC_1_SQRT_2));
            Plane { normal: normal.extend(0.0).into(), distance: normal.dot(centre) + radius }
        });
        self.brush((centre - radius).extend(0.0), (centre + radius).extend(height), &corners);
    }

    fn brush(&mut self, a: Vec3, b: Vec3, planes: &[Plane]) {
        let bounds = self.note(a, b, planes);
        self.solids.push_brush(bounds, planes, Stops::ALL);
    }

    fn sky(&mut self, a: Vec3, b: Vec3) {
        let bounds = self.note(a, b, &[]);
        self.solids.push_invisible(|solids| solids.push_brush(bounds, &[], Stops::ALL));
    }

    /// Takes a brush into the digest, and returns its box.
    fn note(&mut self, a: Vec3, b: Vec3, planes: &[Plane]) -> Aabb {
        let slants = planes.iter().flat_map(|plane| plane.normal.extend(plane.distance).to_array());
        for value in a.to_array().into_iter().chain(b.to_array()).chain(slants) {
            self.digest.update(value.to_le_bytes());
        }
        Aabb::around([a.into(), b.into()])
    }

    fn spawn_grid(&mut self, count: u16, spacing: f32) {
        for (index, place) in grid(count, spacing).enumerate() {
            self.entity("info_player_deathmatch", place.extend(1.0), index * 135 % 360);
        }
    }

    fn landmark(&mut self, origin: Vec3) {
        self.entity_with("info_landmark", origin, "targetname", "centre");
    }

    fn entity(&mut self, class: &str, origin: Vec3, yaw: usize) {
        self.entity_with(class, origin, "angles", &format!("0 {yaw} 0"));
    }

    fn entity_with(&mut self, class: &str, Vec3 { x, y, z }: Vec3, key: &str, value: &str) {
        let keys = format!("\"classname\" \"{class}\"\n\"origin\" \"{x} {y} {z}\"");
        writeln!(self.text, "{{\n{keys}\n\"{key}\" \"{value}\"\n}}").expect("a String grows");
    }

    fn finish(self) -> Parts {
        Parts {
            md5: self.digest.finalize().into(),
            bounds: self.bounds,
            entities: entities::parse(self.text.as_bytes(), |it| {
                String::from_utf8_lossy(it).into()
            })
            .expect("well-formed text"),
            solids: self.solids,
            ..Parts::default()
        }
    }
}
