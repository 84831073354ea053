//! Decodes text files however an editor saved them.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Decodes UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark, and ends lines with
/// line feeds.
pub fn decode(bytes: &[u8]) -> String {
    let text = match bytes {
        // Without a mark, UTF-16 shows by the zero half of its first, ASCII, character.
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => UTF_16LE.decode(bytes).0,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => UTF_16BE.decode(bytes).0,
        // By line, since a file that passed through two editors can mix encodings.
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            Cow::Owned(rest.split_inclusive(|&byte| byte == b'\n').map(decode_line).collect())
        }
    };
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\n') { text.replace("\r\n", "\n") } else { text.replace('\r', "\n") }
}

fn decode_line(line: &[u8]) -> Cow<'_, str> {
    let utf8 = UTF_8.decode_without_bom_handling_and_without_replacement(line);
    utf8.unwrap_or_else(|| WINDOWS_1252.decode_without_bom_handling(line).0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "hostname Café €\nlog on";
        for mark in ["", "\u{feff}"] {
            let saved = format!("{mark}{}", text.replace('\n', "\r\n"));
            assert_eq!(decode(saved.as_bytes()), text);
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = saved.encode_utf16().flat_map(order).collect();
                assert_eq!(decode(&bytes), text);
            }
        }
        assert_eq!(decode(b"hostname Caf\xE9 \x80\rlog on"), text);
    }

    #[test]
    fn a_legacy_line_does_not_spoil_its_utf8_neighbours() {
        assert_eq!(decode(b"// \xA9\nsay \xC3\xA9"), "// ©\nsay é");
    }
}
