//! Writes a small VBSP file that uses every lump a server reads.
//!
//! A floor with its top at z = 0, a player clip at x = 200..232, a 128 by 32 by 64 brush model,
//! and terrain over x, y = -512..-256 with one vertex raised. x = 0 parts two clusters.

use std::io::Write;

pub const ENTITIES: usize = 0;
pub const PLANES: usize = 1;
pub const VISIBILITY: usize = 4;
pub const NODES: usize = 5;
pub const LEAFS: usize = 10;
pub const MODELS: usize = 14;
pub const LEAF_BRUSHES: usize = 17;
pub const BRUSHES: usize = 18;
pub const BRUSH_SIDES: usize = 19;
pub const DISPLACEMENTS: usize = 26;
pub const DISPLACEMENT_VERTICES: usize = 33;

#[derive(Clone)]
pub struct Vbsp {
    pub version: i32,
    pub lumps: [Vec<u8>; 64],
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn integers(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

impl Vbsp {
    pub fn sample() -> Self {
        let mut map = Self { version: 20, lumps: std::array::from_fn(|_| Vec::new()) };
        map.lumps[ENTITIES] = b"{\n\"classname\" \"worldspawn\"\n}\n".to_vec();
        map.add_entity(&[("classname", "info_player_start"), ("origin", "64 0 0")]);

        map.lumps[PLANES] = floats(&[1.0, 0.0, 0.0, 0.0, 0.0]);
        map.add_box([-1024.0, -1024.0, -64.0], [1024.0, 1024.0, 0.0], 0x1);
        map.add_box([200.0, -64.0, 0.0], [232.0, 64.0, 128.0], 0x1_0000);
        map.add_box([0.0, 0.0, 0.0], [128.0, 32.0, 64.0], 0x1);
        map.lumps[LEAF_BRUSHES] = vec![0, 0, 1, 0, 2, 0];
        for (cluster, first_brush, brushes) in [(0, 0, 2), (1, 0, 1), (0xffff, 2, 1)] {
            map.lumps[LEAFS].extend(integers(&[
                0,
                cluster,
                0,
                0,
                0,
                0,
                first_brush | brushes << 16,
                0,
            ]));
        }
        map.lumps[NODES] = integers(&[0, -1, -2, 0, 0, 0, 0, 0]);
        for root in [0, -3] {
            let bounds = [-1024.0, -1024.0, -64.0, 1024.0, 1024.0, 512.0, 0.0, 0.0, 0.0];
            map.lumps[MODELS].extend([floats(&bounds), integers(&[root, 0, 0])].concat());
        }
        // Cluster 0 sees both; cluster 1's row is a run of zeros.
        map.lumps[VISIBILITY] = [integers(&[2, 20, 20, 21, 21]), vec![0b11, 0, 1]].concat();
        map.add_terrain();
        map
    }

    pub fn add_entity(&mut self, pairs: &[(&str, &str)]) {
        let pairs: Vec<_> =
            pairs.iter().map(|(key, value)| format!("\"{key}\" \"{value}\"")).collect();
        self.lumps[ENTITIES].extend(format!("{{\n{}\n}}\n", pairs.join("\n")).bytes());
    }

    fn add_box(&mut self, min: [f32; 3], max: [f32; 3], contents: i32) {
        let first_side = self.lumps[BRUSH_SIDES].len() as i32 / 8;
        self.lumps[BRUSHES].extend(integers(&[first_side, 6, contents]));
        for axis in 0..3 {
            for (sign, distance) in [(-1.0, -min[axis]), (1.0, max[axis])] {
                let mut plane = [0.0, 0.0, 0.0, distance, 0.0];
                plane[axis] = sign;
                let index = self.lumps[PLANES].len() as i32 / 20;
                self.lumps[BRUSH_SIDES].extend(integers(&[index, 0]));
                self.lumps[PLANES].extend(floats(&plane));
            }
        }
    }

    /// Starts at the face's second corner. Rows then run along +x and columns along -y.
    fn add_terrain(&mut self) {
        let corners = [[-512.0, -512.0], [-512.0, -256.0], [-256.0, -256.0], [-256.0, -512.0]];
        self.lumps[3] = corners.iter().flat_map(|&[x, y]| floats(&[x, y, 8.0])).collect();
        self.lumps[12] = integers(&[0, 1 << 16, 2 | 1 << 16, 2 | 3 << 16, 3]);
        self.lumps[13] = integers(&[1, -2, 3, 4]);
        self.lumps[7] = integers(&[0, 0, 4]);
        self.lumps[7].resize(56, 0);
        let fields = integers(&[0, 0, 2, i32::MIN, 0, 0x1, 0]);
        self.lumps[DISPLACEMENTS] = [floats(&[-512.0, -256.0, 8.0]), fields].concat();
        self.lumps[DISPLACEMENTS].resize(176, 0);
        for vertex in 0..25 {
            let height = if vertex == 7 { 32.0 } else { 0.0 };
            self.lumps[DISPLACEMENT_VERTICES].extend(floats(&[0.0, 0.0, 1.0, height, 0.0]));
        }
    }

    pub fn plain(&self) -> Vec<u8> {
        self.write(|lump| (lump.to_vec(), 0))
    }

    /// With every lump in LZMA.
    pub fn packed(&self) -> Vec<u8> {
        self.write(|mut lump| {
            let (length, mut lzma) = (lump.len() as i32, Vec::new());
            lzma_rs::lzma_compress(&mut lump, &mut lzma).unwrap();
            let (properties, stream) = (&lzma[..5], &lzma[13..]);
            let lengths = integers(&[length, stream.len() as i32]);
            ([b"LZMA", &lengths[..], properties, stream].concat(), length)
        })
    }

    fn write(&self, store: impl Fn(&[u8]) -> (Vec<u8>, i32)) -> Vec<u8> {
        let mut header = [&b"VBSP"[..], &self.version.to_le_bytes()].concat();
        let mut body = Vec::new();
        for (index, lump) in self.lumps.iter().enumerate() {
            let (stored, plain_length) =
                if lump.is_empty() { Default::default() } else { store(lump) };
            let (offset, version) = (1036 + body.len() as i32, i32::from(index == LEAFS));
            header.extend(integers(&[offset, stored.len() as i32, version, plain_length]));
            body.extend(stored);
        }
        [header, integers(&[1]), body].concat()
    }
}

pub fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}
