//! Each kind of bad file is refused with its cause.

use glam::Vec3;
use headwater_physics::map::{Map, MapError};
use headwater_testkit::vbsp::*;

fn refusal(file: &[u8]) -> String {
    Map::from_bytes("bad", file).unwrap_err().to_string()
}

fn patch(bytes: &mut [u8], offset: usize, value: i32) {
    bytes[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
}

fn refusal_with(lump: usize, offset: usize, value: i32) -> String {
    let mut sample = Vbsp::sample();
    patch(&mut sample.lumps[lump], offset, value);
    refusal(&sample.plain())
}

#[test]
fn other_files_and_other_versions() {
    for file in [&b""[..], b"<html>404</html>", &bzip2(b"<html>404</html>")] {
        assert_eq!(Map::from_bytes("bad", file).unwrap_err(), MapError::NotVbsp);
    }
    for version in [18, 21, 25] {
        let file = Vbsp { version, ..Vbsp::sample() }.plain();
        assert_eq!(
            refusal(&file),
            format!("VBSP version {version} is not supported, only 19 and 20")
        );
    }
}

#[test]
fn a_file_cut_anywhere() {
    let plain = Vbsp::sample().plain();
    for file in [bzip2(&plain), plain] {
        for length in 4..file.len() {
            let error = Map::from_bytes("bad", &file[..length]).unwrap_err();
            assert!(matches!(error, MapError::Truncated(_)), "at {length}: {error}");
        }
    }
}

#[test]
fn a_tree_that_leads_back_to_its_root() {
    assert_eq!(refusal_with(NODES, 8, 0), "the BSP tree has a cycle at node 0");
}

#[test]
fn indices_that_point_nowhere() {
    for (lump, offset, value, part) in [
        (NODES, 0, 9999, "planes"),
        (NODES, 4, 1, "nodes"),
        (NODES, 4, i32::MIN, "leafs"),
        (LEAFS, 24, 2 | 2 << 16, "leaf brushes"),
        (LEAF_BRUSHES, 0, 3, "brushes"),
        (BRUSHES, 0, i32::MAX, "brush sides"),
        (BRUSH_SIDES, 0, 9999, "planes"),
        (DISPLACEMENTS, 12, -1, "displacement vertices"),
        (DISPLACEMENTS, 36, 1, "faces"),
    ] {
        let expected = format!("damaged {part}: the map refers to one that is not there");
        assert_eq!(refusal_with(lump, offset, value), expected);
    }
}

#[test]
fn records_that_make_no_sense() {
    let nan = f32::NAN.to_bits() as i32;
    for (lump, offset, value, cause) in [
        (PLANES, 0, nan, "no direction"),
        (MODELS, 0, nan, "not numbers"),
        (LEAFS, 4, 2, "cluster has no row"),
        (VISIBILITY, 4, 9999, "row does not decode"),
        (DISPLACEMENTS, 20, 31, "not 2, 3 or 4"),
        (DISPLACEMENT_VERTICES, 12, nan, "outside the world"),
        (ENTITIES, 2, 0x7b7b_7b7b, "line 2 of the entity text"),
    ] {
        let refusal = refusal_with(lump, offset, value);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn sizes_are_refused_before_they_are_believed() {
    assert_eq!(refusal_with(VISIBILITY, 0, i32::MAX), "too many clusters: the limit is 16384");
    assert_eq!(refusal_with(BRUSHES, 4, -1), "too many placed brush sides: the limit is 1048576");

    let mut lzma_bomb = Vbsp::sample().packed();
    patch(&mut lzma_bomb, 1036 + 4, i32::MAX);
    assert_eq!(refusal(&lzma_bomb), "too many bytes of entity text: the limit is 8388608");

    let mut bzip2_bomb = Vbsp::sample().plain();
    patch(&mut bzip2_bomb, 8 + 16 * 40 + 4, i32::MAX);
    assert_eq!(refusal(&bzip2(&bzip2_bomb)), "too many bytes in the file: the limit is 536870912");
}

#[test]
fn small_files_cannot_multiply_into_much_work() {
    let mut terrain = Vbsp::sample();
    patch(&mut terrain.lumps[DISPLACEMENTS], 20, 4);
    terrain.lumps[DISPLACEMENTS] = terrain.lumps[DISPLACEMENTS].repeat(1025);
    assert_eq!(refusal(&terrain.plain()), "too many terrain triangles: the limit is 524288");

    let mut shared_leaf = Vbsp::sample();
    shared_leaf.lumps[LEAF_BRUSHES] = vec![0; 1 << 17];
    patch(&mut shared_leaf.lumps[LEAFS], 2 * 32 + 24, -1 << 16);
    let model = shared_leaf.lumps[MODELS][48..].repeat(20);
    shared_leaf.lumps[MODELS].extend(model);
    assert!(refusal(&shared_leaf.plain()).starts_with("too many references to brushes"));

    let mut overlapping = Vbsp::sample().plain();
    for lump in 40..64 {
        patch(&mut overlapping, 8 + 16 * lump, 0);
        patch(&mut overlapping, 8 + 16 * lump + 4, 2000);
    }
    assert_eq!(refusal(&overlapping), "damaged header: the lumps overlap");
}

#[test]
fn damaged_compression() {
    let mut lzma = Vbsp::sample().packed();
    lzma[1036 + 12] = 0xff;
    assert_eq!(
        refusal(&lzma),
        "cannot unpack the bytes of entity text: the compressed data is damaged"
    );
    let mut bz2 = bzip2(&Vbsp::sample().plain());
    bz2[10] ^= 1;
    assert_eq!(refusal(&bz2), "cannot unpack the bzip2 file: the compressed data is damaged");
}

#[test]
fn any_one_word_may_be_wrong() {
    let plain = Vbsp::sample().plain();
    let [mut loaded, mut refused] = [0; 2];
    for offset in 0..plain.len() - 4 {
        for value in [0, -1, i32::MAX, i32::MIN, f32::MAX.to_bits() as i32] {
            let mut file = plain.clone();
            patch(&mut file, offset, value);
            let Ok(map) = Map::from_bytes("bad", &file) else {
                refused += 1;
                continue;
            };
            loaded += 1;
            let start = map.spawn_points()[0].origin;
            assert!(map.trace_ray(start, Vec3::splat(-400.0)).end.is_finite());
            assert!(map.cluster_at(start).is_none_or(|c| !map.visible_from(c).is_empty()));
        }
    }
    assert!(loaded > 1000 && refused > 1000, "{loaded} loaded, {refused} refused");
}
