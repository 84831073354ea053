//! The container, its buffers, and the triangles in them.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use glam::Vec3;
use gltf::Glb;
use gltf::json::accessor::{ComponentType, GenericComponentType, Type};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use gltf::json::{Accessor, Asset, Buffer, Index, Mesh, Node, buffer, deserialize};
use headwater_protocol::text::plain_text;
use serde::Deserialize;

use crate::map::builder::MAX_SHAPES;
use crate::map::error::check_limit;
use crate::map::{MAX_FILE_BYTES, MapError};

/// Each can become a record of some hundred bytes.
const MAX_JSON_VALUES: usize = 1 << 20;
/// Extensions that start like this change only how a level looks.
const COSMETIC: [&str; 5] =
    ["KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_", "EXT_lights_"];
/// A file may call this optional, but a level without its copies has holes.
const INSTANCING: &str = "EXT_mesh_gpu_instancing";

/// The parts of a file that a level needs. The crate's own root refuses valid files for what is in
/// their other parts, such as an empty scene or a newer kind of animation.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Root {
    asset: Option<Asset>,
    extensions_used: Vec<String>,
    extensions_required: Vec<String>,
    buffers: Vec<Buffer>,
    buffer_views: Vec<buffer::View>,
    accessors: Vec<Accessor>,
    pub meshes: Vec<Mesh>,
    pub nodes: Vec<Node>,
    pub scenes: Vec<Scene>,
    pub scene: usize,
}

#[derive(Deserialize)]
pub struct Scene {
    #[serde(default)]
    pub nodes: Vec<Index<Node>>,
}

pub struct File<'a> {
    pub root: Root,
    /// `None` for one that is in another file, which matters only if a mesh is in it.
    buffers: Vec<Option<Cow<'a, [u8]>>>,
}

pub fn damaged(fault: &'static str) -> MapError {
    MapError::Damaged { part: "glTF", fault }
}

pub fn get<T>(list: &[T], index: Index<T>) -> Result<&T, MapError> {
    list.get(index.value()).ok_or(damaged("an index leads nowhere"))
}

pub fn without_mark(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)
}

impl<'a> File<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, MapError> {
        check_limit("bytes in the file", bytes.len(), MAX_FILE_BYTES)?;
        let (json, mut chunk) = split(bytes)?;
        let values = json.iter().filter(|byte| matches!(byte, b'{' | b'[' | b',')).count();
        check_limit("JSON values", values, MAX_JSON_VALUES)?;
        let root: Root = deserialize::from_slice(without_mark(&json))
            .map_err(|error| MapError::Json(plain_text(&error.to_string(), 200)))?;
        if !root.asset.as_ref().is_some_and(|asset| asset.version.starts_with("2.")) {
            return Err(MapError::Unsupported("only version 2 of glTF is supported"));
        }
        check_extensions(&root)?;
        let contents = |buffer: &Buffer| match buffer.uri.as_deref() {
            None => Ok(chunk.take()),
            Some(uri) if uri.starts_with("data:") => uri
                .split_once(";base64,")
                .and_then(|(_, text)| BASE64_STANDARD.decode(text).ok())
                .map(|bytes| Some(bytes.into()))
                .ok_or(damaged("a buffer's data is not Base64")),
            Some(_) => Ok(None),
        };
        let buffers = root.buffers.iter().map(contents).collect::<Result<_, _>>()?;
        Ok(Self { root, buffers })
    }

    /// Points and lines have none.
    pub fn add_triangles(
        &self,
        primitive: &Primitive,
        room: usize,
        faces: &mut Vec<[Vec3; 3]>,
    ) -> Result<(), MapError> {
        let Valid(mode @ (Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan)) =
            primitive.mode
        else {
            return Ok(());
        };
        let Some(&positions) = primitive.attributes.get(&Valid(Semantic::Positions)) else {
            return Ok(());
        };
        let positions = self.elements(positions, |format| {
            matches!(format, (Type::Vec3, ComponentType::F32)).then_some(12)
        })?;
        let index_bytes = |format| match format {
            (
                Type::Scalar,
                kind @ (ComponentType::U8 | ComponentType::U16 | ComponentType::U32),
            ) => Some(kind.size()),
            _ => None,
        };
        let indices = primitive.indices.map(|it| self.elements(it, index_bytes)).transpose()?;
        let corners = indices.as_ref().unwrap_or(&positions).count;
        let count = if mode == Mode::Triangles { corners / 3 } else { corners.saturating_sub(2) };
        check_limit("triangles and boxes", (MAX_SHAPES - room).saturating_add(count), MAX_SHAPES)?;

        let corner = |at: usize| {
            let little_endian =
                |bytes: &[u8]| bytes.iter().rfold(0, |all, &it| all << 8 | usize::from(it));
            let index = indices.as_ref().map_or(Some(at), |it| it.get(at).map(little_endian));
            let (parts, _) = positions.get(index?)?.as_chunks();
            Some(Vec3::from_array([0, 1, 2].map(|axis| f32::from_le_bytes(parts[axis]))))
        };
        for face in 0..count {
            let at = match mode {
                Mode::TriangleStrip => [face, face + 1 + face % 2, face + 2 - face % 2],
                Mode::TriangleFan => [0, face + 1, face + 2],
                _ => [3 * face, 3 * face + 1, 3 * face + 2],
            };
            match at.map(corner) {
                [Some(a), Some(b), Some(c)] if (a + b + c).is_finite() => faces.push([a, b, c]),
                _ => return Err(damaged("a triangle's corner is missing, or is no number")),
            }
        }
        Ok(())
    }

    /// `size_of` gives an element's bytes, for a format that is wanted.
    fn elements(
        &self,
        index: Index<Accessor>,
        size_of: impl Fn((Type, ComponentType)) -> Option<usize>,
    ) -> Result<Elements<'_>, MapError> {
        let accessor = get(&self.root.accessors, index)?;
        let size = match (accessor.type_, accessor.component_type) {
            (Valid(kind), Valid(GenericComponentType(part))) => size_of((kind, part)),
            _ => None,
        };
        let size = size.ok_or(damaged("positions are not floats, or indices not integers"))?;
        let view = accessor.buffer_view.filter(|_| accessor.sparse.is_none());
        let view = view.ok_or(MapError::Unsupported("a mesh has a sparse or empty accessor"))?;
        let view = get(&self.root.buffer_views, view)?;
        get(&self.root.buffers, view.buffer)?;
        let buffer = self.buffers[view.buffer.value()].as_deref();
        let buffer = buffer
            .ok_or(MapError::Unsupported("a mesh is in a buffer that the file does not hold"))?;

        let narrow = |wide: u64| usize::try_from(wide).unwrap_or(usize::MAX);
        let [start, skip] =
            [view.byte_offset, accessor.byte_offset].map(|it| narrow(it.map_or(0, |it| it.0)));
        let bytes = buffer.get(start..).and_then(|it| it.get(skip..narrow(view.byte_length.0)));
        Ok(Elements {
            bytes: bytes.ok_or(MapError::Truncated("buffer"))?,
            count: narrow(accessor.count.0),
            stride: view.byte_stride.map_or(size, |it| it.0),
            size,
        })
    }
}

struct Elements<'a> {
    bytes: &'a [u8],
    count: usize,
    stride: usize,
    size: usize,
}

impl Elements<'_> {
    fn get(&self, index: usize) -> Option<&[u8]> {
        let rest = self.bytes.get(index.checked_mul(self.stride)?..)?;
        rest.get(..self.size).filter(|_| index < self.count)
    }
}

type Chunk<'a> = Cow<'a, [u8]>;

/// The JSON, and the binary chunk of a `.glb`.
fn split(bytes: &[u8]) -> Result<(Chunk<'_>, Option<Chunk<'_>>), MapError> {
    const HEADER_BYTES: usize = 12;
    if !bytes.starts_with(b"glTF") {
        return Ok((bytes.into(), None));
    }
    let length = bytes.get(8..).and_then(|it| it.first_chunk()).map(|&it| u32::from_le_bytes(it));
    let whole =
        length.and_then(|it| bytes.get(..it as usize)).filter(|it| it.len() >= HEADER_BYTES);
    let glb = Glb::from_slice(whole.ok_or(MapError::Truncated("chunks"))?);
    glb.map(|glb| (glb.json, glb.bin)).map_err(|_| damaged("its chunks are not those of version 2"))
}

fn check_extensions(root: &Root) -> Result<(), MapError> {
    let instancing = root.extensions_used.iter().filter(|name| *name == INSTANCING);
    let mut needed = root.extensions_required.iter().chain(instancing);
    let Some(name) = needed.find(|name| !COSMETIC.iter().any(|start| name.starts_with(start)))
    else {
        return Ok(());
    };
    let plain = name.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_');
    Err(MapError::Extension(plain.take(64).collect()))
}
