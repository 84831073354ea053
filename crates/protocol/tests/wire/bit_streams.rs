use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::{BitBuffer, BitReader, BitWriter, ubitvar};

use crate::fields::Fields;

#[test]
fn random_writes_patches_and_rewinds_agree_with_a_list_of_bits() {
    let (mut fitted, mut overflowed) = (0, 0);
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut buffer = vec![0xa5; random.usize(..64)];
        let mut writer = BitWriter::new(&mut buffer);
        let mut model = Fields::new();
        let mut mark = (writer.mark(), 0);
        for _ in 0..random.usize(..24) {
            let (value, width) = (random.u64(..), random.u32(..=56));
            let bytes: Vec<u8> = (0..random.usize(..20)).map(|_| random.u8(..)).collect();
            let len = model.bits.len();
            match random.u8(..8) {
                0 => mark = (writer.mark(), len),
                1 => {
                    writer.rewind(mark.0);
                    model = Fields::new().then(&model.bits[..mark.1]);
                }
                2 if len >= width as usize => {
                    let at = random.usize(..=len - width as usize);
                    writer.patch_bits(at, value, width);
                    let (head, tail) = (&model.bits[..at], &model.bits[at + width as usize..]);
                    model = Fields::new().then(head).u(width, value).then(tail);
                }
                3 => {
                    writer.write_bytes(&bytes);
                    model = model.raw(&bytes);
                }
                4 => {
                    let bit_len = random.usize(..=bytes.len() * 8);
                    writer.write_run(&bytes, bit_len);
                    model = model.then(&Fields::new().raw(&bytes).bits[..bit_len]);
                }
                _ => {
                    writer.write_bits(value, width);
                    model = model.u(width, value);
                }
            }
            assert_eq!(writer.bit_len(), model.bits.len(), "seed {seed}");
        }
        match writer.finish() {
            Ok(len) => {
                assert_eq!(&buffer[..len], model.bytes(), "seed {seed}");
                fitted += 1;
            }
            Err(_) => {
                assert!(model.bytes().len() > buffer.len(), "seed {seed}");
                overflowed += 1;
            }
        }
    }
    assert!(fitted > 500 && overflowed > 500, "{fitted} fitted, {overflowed} overflowed");
}

#[test]
fn random_reads_agree_with_a_list_of_bits_and_stop_at_the_end() {
    for seed in 0..1000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let bytes: Vec<u8> = (0..random.usize(..40)).map(|_| random.u8(..)).collect();
        let bit_len = random.usize(..=bytes.len() * 8);
        let all = Fields::new().raw(&bytes).bits;
        let mut left = &all[..bit_len];
        let mut reader = BitReader::new(&bytes).take(bit_len).unwrap();
        loop {
            let width = random.u32(..=56);
            let Some(bits) = left.split_off(..width as usize) else {
                assert_eq!(reader.read_bits(width), Err(WireError::Truncated));
                break;
            };
            let value = bits.iter().rfold(0, |value, &bit| value << 1 | u64::from(bit));
            assert_eq!(reader.read_bits(width), Ok(value), "seed {seed}");
        }
        assert_eq!(reader.read_vec(left.len() / 8 + 1), Err(WireError::Truncated));
        let rest = Fields::new().then(&left[..left.len() / 8 * 8]);
        assert_eq!(reader.read_vec(left.len() / 8).unwrap(), rest.bytes());
    }
}

#[test]
fn variable_length_numbers_change_width_at_their_limits() {
    let limits = [(15, 0, 4), (16, 1, 8), (255, 1, 8), (256, 2, 12), (4095, 2, 12), (4096, 3, 32)];
    for (value, selector, width) in limits {
        let fields = Fields::new().u(2, selector).u(width, value);
        let (bits, count) = ubitvar(value);
        fields.assert_written_by(|writer| writer.write_bits(bits, count));
        assert_eq!(fields.reader().read_ubitvar(), Ok(value));
    }
    let varints: [(u32, &[u8]); 3] =
        [(127, &[0x7f]), (300, &[0xac, 0x02]), (u32::MAX, &[0xff, 0xff, 0xff, 0xff, 0x0f])];
    for (value, bytes) in varints {
        Fields::new().raw(bytes).assert_written_by(|writer| writer.write_varint(value));
        assert_eq!(BitReader::new(bytes).read_varint(), Ok(value));
    }
    assert_eq!(BitReader::new(&[0x81, 0x80, 0x00]).read_varint(), Ok(1), "over-long is legal");
}

#[test]
fn text_cannot_forge_the_next_field() {
    Fields::new().str("a").assert_written_by(|writer| writer.write_str("a\0b"));
    assert_eq!(BitReader::new(b"caf\xe9\0").read_string().unwrap(), "caf\u{fffd}");
    assert_eq!(BitReader::new(b"endless").read_string(), Err(WireError::Truncated));
}

#[test]
fn a_buffer_keeps_its_partial_byte_while_it_grows() {
    let (mut buffer, mut model) = (BitBuffer::new(), Fields::new());
    for round in 0..200_u64 {
        buffer.append(|writer| writer.write_bits(round * 77, 13));
        model = model.u(13, round * 77);
    }
    assert_eq!(buffer.as_bytes(), model.bytes());
}
