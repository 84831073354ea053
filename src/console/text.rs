//! Decodes text files however an editor saved them.

/// Windows-1252 from 0x80 to 0x9F; elsewhere it equals Latin-1.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";

/// Decodes UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark, and ends lines with
/// line feeds.
pub fn decode_text(bytes: &[u8]) -> String {
    let text = match bytes {
        // Without a mark, UTF-16 shows by the zero half of its first, ASCII, character.
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes),
        // By line, since a file that passed through two editors can mix encodings.
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            rest.split_inclusive(|&byte| byte == b'\n').map(utf8_or_windows_1252).collect()
        }
    };
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\n') { text.replace("\r\n", "\n") } else { text.replace('\r', "\n") }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

fn utf8_or_windows_1252(line: &[u8]) -> String {
    let legacy = |&byte: &u8| {
        let special = byte.checked_sub(0x80).and_then(|at| WINDOWS_1252.chars().nth(at.into()));
        special.unwrap_or(byte.into())
    };
    str::from_utf8(line).map_or_else(|_| line.iter().map(legacy).collect(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "hostname Café €\nlog on";
        for mark in ["", "\u{feff}"] {
            let saved = format!("{mark}{}", text.replace('\n', "\r\n"));
            assert_eq!(decode_text(saved.as_bytes()), text);
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = saved.encode_utf16().flat_map(order).collect();
                assert_eq!(decode_text(&bytes), text);
            }
        }
        assert_eq!(decode_text(b"hostname Caf\xE9 \x80\rlog on"), text);
    }

    #[test]
    fn a_legacy_line_does_not_spoil_its_utf8_neighbours() {
        assert_eq!(decode_text(b"// \xA9\nsay \xC3\xA9"), "// ©\nsay é");
    }
}
