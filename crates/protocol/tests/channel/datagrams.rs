//! Compressed blocks and split datagrams.

use headwater_protocol::wire::compression::{CompressionError, Compressor, decompress};
use headwater_protocol::wire::datagram::{Reassembler, SplitError, split};
use headwater_testkit::bytes::{at_ms, captured, hex, noise};

fn parts_of(whole: &[u8], group: u16) -> Vec<Vec<u8>> {
    let mut parts = Vec::new();
    split(whole, group, 1260, |part| parts.push(part.to_vec())).unwrap();
    parts
}

fn lzss(size: u32, stream: &str) -> Result<Vec<u8>, CompressionError> {
    let mut plain = Vec::new();
    decompress(&[&b"LZSS"[..], &size.to_le_bytes(), &hex(stream)].concat(), 1000, &mut plain)?;
    Ok(plain)
}

#[test]
fn lzss_copies_may_overlap_and_must_end_at_the_declared_size() {
    // Three literals, 7 bytes from 3 back, a literal, the end.
    let stream = "28 61 62 63 0026 21 0000";
    assert_eq!(lzss(11, stream).unwrap(), b"abcabcabca!");
    // A second control byte, and a distance that needs both of its bytes.
    let far = "fe 61 000f 000f 000f 000f 000f 000f 000f  06 62 0711 0000";
    assert_eq!(lzss(116, far).unwrap(), [&[b'a'; 113][..], b"baa"].concat());
    for (size, stream) in
        [(10, stream), (12, stream), (11, "28 61 62 63 0036 21 0000"), (3, "00 616263")]
    {
        assert_eq!(lzss(size, stream), Err(CompressionError::Corrupt));
    }
    assert_eq!(lzss(1001, stream), Err(CompressionError::TooLarge));
}

#[test]
fn snappy_is_written_only_where_it_saves_and_its_best_ratio_is_readable() {
    let (mut compressor, mut block, mut plain) = (Compressor::default(), vec![9], Vec::new());
    assert!(!compressor.compress(&noise(500), &mut block));
    assert_eq!(block, [9]);
    assert!(compressor.compress(&vec![0; 1 << 20], &mut block));
    decompress(&block[1..], 1 << 20, &mut plain).unwrap();
    assert_eq!(plain, vec![0; 1 << 20]);
    assert_eq!(decompress(&block, 1 << 20, &mut plain), Err(CompressionError::UnknownFormat));
}

#[test]
fn splitting_a_captured_reply_again_gives_the_captured_parts() {
    let Some(parts) = captured("tf2_rules_split.hex") else { return };
    let mut reassembler = Reassembler::new(1, 1 << 16);
    for index in [5, 2, 2, 0, 4, 3] {
        assert_eq!(reassembler.insert(at_ms(0), &parts[index]), Ok(None));
    }
    let whole = reassembler.insert(at_ms(0), &parts[1]).unwrap().unwrap();
    assert_eq!(whole.len(), 6610);
    assert_eq!(parts_of(whole, 343), parts);
}

#[test]
fn groups_interleave_expire_and_give_way_oldest_first() {
    let groups = [1, 2, 3].map(|group| parts_of(&noise(2000 + usize::from(group)), group));
    let mut reassembler = Reassembler::new(2, 4096);
    let mut insert = |ms, group: usize, part: usize| {
        reassembler.insert(at_ms(ms), &groups[group][part]).unwrap().map(<[u8]>::to_vec)
    };
    assert_eq!([insert(0, 0, 0), insert(1, 1, 0), insert(2, 2, 1)], [None, None, None]);
    assert_eq!(insert(3, 1, 1), Some(noise(2002)));
    assert_eq!(insert(4, 0, 1), None);
    assert_eq!(insert(5002, 2, 0), None);
}

#[test]
fn parts_that_contradict_themselves_or_their_group_are_refused() {
    let mut reassembler = Reassembler::new(1, 4096);
    let mut insert = |part: &str| reassembler.insert(at_ms(0), &hex(part)).err();
    assert_eq!(insert("feffffff 01000000 02 00 0200 aaaa"), None);
    for part in [
        "00 00 0200 aaaa",
        "02 02 0200 aaaa",
        "02 00 0200 aa",
        "02 01 0200 aaaaaa",
        "03 01 0200 aaaa",
    ] {
        assert_eq!(insert(&format!("feffffff 01000000 {part}")), Some(SplitError::Malformed));
    }
    assert_eq!(insert("feffffff 02000000 81 80 0100 aa"), Some(SplitError::TooLarge));
    assert_eq!(insert("feffffff 02000000 7f 7e ffff aa"), Some(SplitError::TooLarge));
    assert_eq!(split(&vec![0; 128 * 1248 + 1], 0, 1260, |_| panic!()), Err(SplitError::TooLarge));
}
