//! Text from a peer, made safe to show and read as Source reads it.

/// Whether a terminal would show `c` rather than obey it.
pub fn printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A peer's text without anything that could break or reorder a line, cut to `max_bytes`.
pub fn plain_text(text: &str, max_bytes: usize) -> String {
    let plain: String = text.chars().filter(|&c| printable(c)).collect();
    let plain = plain.trim();
    plain[..plain.floor_char_boundary(max_bytes)].trim_end().to_owned()
}

/// The longest prefix of `text` that is a finite number, and the rest.
pub fn leading_number(text: &str) -> Option<(f64, &str)> {
    let text = text.trim_start();
    let span = text.bytes().take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
    let (number, end) = (1..=span).rev().find_map(|end| Some((text[..end].parse().ok()?, end)))?;
    (f64::abs(number) <= f32::MAX.into()).then(|| (number, &text[end..]))
}
