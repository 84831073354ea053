//! Maps: built-in, VBSP, glTF and made in code, with traces and visibility.
//!
//! A [`Map`] never changes once loaded, so every shard shares one. Whatever its source, its
//! geometry becomes convex solids under one hierarchy of boxes (see [`collision`]).

mod builder;
mod builtin;
pub mod collision;
mod entities;
mod error;
mod floors;
#[cfg(feature = "vbsp")]
mod gltf;
mod roles;
mod spawns;
#[cfg(feature = "vbsp")]
mod vbsp;
mod visibility;

use std::sync::{Arc, OnceLock};

pub use builder::MapBuilder;
pub use builtin::NAMES as BUILTIN_MAPS;
pub use collision::{Collider, Trace};
use collision::{Collision, Hull, Solids};
pub use entities::MapEntity;
pub use error::MapError;
use glam::Vec3;
#[cfg(feature = "vbsp")]
pub use vbsp::MAX_FILE_BYTES;
use visibility::Visibility;

/// No coordinate of a map, or of a player, is further from zero.
pub const MAX_COORDINATE: f32 = 16384.0;

/// The corners of a standing player, from the middle of its feet.
pub const PLAYER_HULL: (Vec3, Vec3) = (Vec3::new(-16.0, -16.0, 0.0), Vec3::new(16.0, 16.0, 72.0));

/// Triangles past this many are not drawn.
const MAX_TRIANGLES: usize = 1 << 21;

/// A place where a standing player fits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SpawnPoint {
    /// The middle of the feet. It may hover above the floor.
    pub origin: Vec3,
    /// Pitch, yaw and roll, in degrees.
    pub angles: Vec3,
}

/// A level's geometry, entities and visibility.
pub struct Map {
    name: String,
    md5: [u8; 16],
    bounds: (Vec3, Vec3),
    submodels: Arc<[Collision]>,
    entities: Arc<[MapEntity]>,
    spawn_points: Vec<SpawnPoint>,
    collision: Collision,
    /// `None` without water and ladders.
    pub(crate) media: Option<Arc<Media>>,
    visibility: Arc<Visibility>,
    /// `None` inside if it would be the same.
    without_dynamic_brushes: OnceLock<Option<Arc<Map>>>,
}

/// Where a player does not walk.
pub(crate) struct Media {
    pub water: Collision,
    /// These are among the map's solids too.
    pub ladders: Collision,
}

#[derive(Default)]
struct MediaSolids {
    water: Solids,
    ladders: Solids,
}

/// What a source of maps provides.
#[derive(Default)]
struct Parts {
    md5: [u8; 16],
    bounds: (Vec3, Vec3),
    /// Each in its own space.
    submodels: Vec<Solids>,
    entities: Vec<MapEntity>,
    solids: Solids,
    media: MediaSolids,
    visibility: Visibility,
    /// Whatever has nothing above it is outside.
    is_sealed: bool,
    /// Triangles whose front is below. Who stands on one is inside a block, or above a ceiling.
    undersides: Vec<[Vec3; 3]>,
}

impl Map {
    /// The built-in map of that name, in any letter case: `arena` or `plains`.
    pub fn builtin(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let parts = builtin::parts(&name)?;
        Some(Self::assemble(&name, parts).expect("built-in maps have spawn points"))
    }

    /// Loads the contents of a `.bsp`, `.bsp.bz2` or `.glb` file, or of a `.gltf` file that holds its
    /// own buffers.
    #[cfg(feature = "vbsp")]
    pub fn from_bytes(name: &str, file: &[u8]) -> Result<Self, MapError> {
        Self::assemble(
            name,
            if gltf::is_gltf(file) { gltf::parts(file)? } else { vbsp::parts(file)? },
        )
    }

    fn assemble(name: &str, parts: Parts) -> Result<Self, MapError> {
        let Parts {
            md5,
            bounds,
            submodels,
            entities,
            solids,
            media,
            visibility,
            is_sealed,
            undersides,
        } = parts;
        let collision = Collision::new(solids);
        let spawn_points = spawns::named(&entities, &collision)
            .or_else(|| floors::spawn_points(&collision, bounds, is_sealed, &undersides))
            .ok_or(MapError::NoSpawnPoint)?;
        let [water, ladders] = [media.water, media.ladders].map(Collision::new);
        let has_media = water.bounds().union(ladders.bounds()) != collision::Aabb::EMPTY;
        Ok(Self {
            name: name.to_owned(),
            md5,
            bounds,
            submodels: submodels.into_iter().map(Collision::new).collect(),
            entities: entities.into(),
            spawn_points,
            collision,
            media: has_media.then(|| Arc::new(Media { water, ladders })),
            visibility: Arc::new(visibility),
            without_dynamic_brushes: OnceLock::new(),
        })
    }

    /// The map as a game has it whose buttons and breakables are entities. It is made once.
    pub fn without_dynamic_brushes(self: &Arc<Self>) -> &Arc<Self> {
        let make = || {
            Some(Arc::new(Self {
                collision: self.collision.without_dynamic()?,
                name: self.name.clone(),
                submodels: Arc::clone(&self.submodels),
                entities: Arc::clone(&self.entities),
                spawn_points: self.spawn_points.clone(),
                media: self.media.clone(),
                visibility: Arc::clone(&self.visibility),
                without_dynamic_brushes: OnceLock::new(),
                ..**self
            }))
        };
        self.without_dynamic_brushes.get_or_init(make).as_ref().unwrap_or(self)
    }

    /// The name that it was loaded under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The digest by which a client checks that it has the same map.
    pub fn md5(&self) -> [u8; 16] {
        self.md5
    }

    /// The lowest and the highest corner of the world.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        self.bounds
    }

    /// How many brush models (`*1`, `*2`, …) there are beside the world.
    #[doc(hidden)]
    pub fn submodel_count(&self) -> usize {
        self.submodels.len()
    }

    fn submodel(&self, number: u16) -> Option<&Collision> {
        self.submodels.get(usize::from(number).checked_sub(1)?)
    }

    /// The entities, in the order of the map's text.
    pub fn entities(&self) -> &[MapEntity] {
        &self.entities
    }

    /// Where players may appear. Never empty.
    pub fn spawn_points(&self) -> &[SpawnPoint] {
        &self.spawn_points
    }

    /// The origin of the `info_landmark` of that name, in any letter case.
    pub fn landmark(&self, name: &str) -> Option<Vec3> {
        self.entities
            .iter()
            .filter(|entity| entity.is_any_of(&["info_landmark"]))
            .find(|entity| entity.get("targetname").is_some_and(|n| n.eq_ignore_ascii_case(name)))
            .map(MapEntity::origin)
    }

    /// Follows a shot from `start` to `end`. Player clips and grates do not stop it.
    pub fn trace_ray(&self, start: Vec3, end: Vec3) -> Trace {
        self.collision.trace(&Hull::SHOT.sweep(start.into(), (end - start).into()))
    }

    /// Moves the box `mins..maxs` from `start` to `end`, against all that stops a player.
    pub fn trace_box(&self, start: Vec3, end: Vec3, mins: Vec3, maxs: Vec3) -> Trace {
        self.collision.trace(&Hull::new(mins, maxs).sweep(start.into(), (end - start).into()))
    }

    /// Whether anything that stops a player touches the box `mins..maxs`, in world coordinates.
    /// One call for each cell of a grid draws a floor plan.
    pub fn is_solid(&self, mins: Vec3, maxs: Vec3) -> bool {
        self.trace_box(Vec3::ZERO, Vec3::ZERO, mins, maxs).start_solid
    }

    /// The surfaces of the map's solids, counter-clockwise as seen from outside, to draw it by.
    /// The sky and player clips are left out.
    pub fn triangles(&self) -> impl Iterator<Item = [Vec3; 3]> {
        self.collision.triangles().take(MAX_TRIANGLES)
    }

    /// Whether the map says which clusters see each other. Without that, all may.
    #[doc(hidden)]
    pub fn has_visibility(&self) -> bool {
        self.cluster_count() > 0
    }

    /// How many clusters the visibility data covers.
    #[doc(hidden)]
    pub fn cluster_count(&self) -> usize {
        self.visibility.cluster_count()
    }

    /// The cluster that holds `point`. `None` in a solid, or without visibility data.
    #[inline]
    #[doc(hidden)]
    pub fn cluster_at(&self, point: Vec3) -> Option<u16> {
        self.visibility.cluster_at(point)
    }

    /// What `cluster` may see: cluster k is bit k % 8 of byte k / 8. Empty for an unknown cluster.
    #[inline]
    #[doc(hidden)]
    pub fn visible_from(&self, cluster: u16) -> &[u8] {
        self.visibility.row(cluster)
    }

    #[doc(hidden)]
    pub fn collision(&self) -> &Collision {
        &self.collision
    }
}

impl std::fmt::Debug for Map {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Map").field("name", &self.name).finish_non_exhaustive()
    }
}
