//! Writes small glTF levels whose only mesh is a cube of 1 m, from the origin along each axis.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Gltf {
    pub json: Value,
    pub buffer: Vec<u8>,
}

impl Gltf {
    pub fn empty() -> Self {
        let corners =
            (0..8_u8).flat_map(|corner| [0, 1, 2].map(|axis| f32::from(corner >> axis & 1)));
        let faces =
            [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
        let indices = faces.into_iter().flat_map(|[a, b, c, d]: [u16; 4]| [a, b, c, a, c, d]);
        let buffer =
            corners.flat_map(f32::to_le_bytes).chain(indices.flat_map(u16::to_le_bytes)).collect();
        let json = json!({
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": []}],
            "nodes": [],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
            "accessors": [
                {"bufferView": 0, "componentType": 5126, "count": 8, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 1]},
                {"bufferView": 1, "componentType": 5123, "count": 36, "type": "SCALAR"},
            ],
            "bufferViews": [{"buffer": 0, "byteLength": 96}, {"buffer": 0, "byteOffset": 96, "byteLength": 72}],
            "buffers": [{"byteLength": 168}],
        });
        Self { json, buffer }
    }

    /// A floor of 2,048 units square at height 0, with a spawn point at its middle.
    pub fn yard() -> Self {
        let mut level = Self::empty();
        level.block("Floor", [-1024, -1024, -16], [1024, 1024, 0], Value::Null);
        level.point("info_player_deathmatch", [0, 0, 1]);
        level
    }

    /// Adds a node to the scene.
    pub fn node(&mut self, node: Value) -> &mut Self {
        let nodes = self.json["nodes"].as_array_mut().unwrap();
        let index = nodes.len();
        nodes.push(node);
        self.json["scenes"][0]["nodes"].as_array_mut().unwrap().push(index.into());
        self
    }

    /// A box between two corners in the world's units. The first is the node's origin.
    pub fn block(&mut self, name: &str, a: [i32; 3], b: [i32; 3], extras: Value) -> &mut Self {
        let scale = metres([0, 1, 2].map(|axis| b[axis] - a[axis]));
        self.node(json!({"name": name, "mesh": 0, "translation": metres(a), "scale": scale, "extras": extras}))
    }

    pub fn point(&mut self, name: &str, at: [i32; 3]) -> &mut Self {
        self.node(json!({"name": name, "translation": metres(at)}))
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut json = self.json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let word = |value: usize| (value as u32).to_le_bytes();
        let header = [
            *b"glTF",
            word(2),
            word(28 + json.len() + self.buffer.len()),
            word(json.len()),
            *b"JSON",
        ];
        [header.as_flattened(), &json, &word(self.buffer.len()), b"BIN\0", &self.buffer].concat()
    }

    /// As a `.gltf` whose buffer is at `uri`.
    pub fn naming(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        json["buffers"][0]["uri"] = uri.into();
        format!("{json:#}")
    }

    /// As a `.gltf` that holds its buffer.
    pub fn embedded(&self) -> String {
        self.naming(&format!(
            "data:application/octet-stream;base64,{}",
            BASE64_STANDARD.encode(&self.buffer)
        ))
    }
}

fn metres([x, y, z]: [i32; 3]) -> [f64; 3] {
    [x, z, -y].map(|units| f64::from(units) * 0.0254)
}
