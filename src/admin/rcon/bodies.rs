//! Cuts output into the bodies of a reply.
//!
//! Some clients parse each body by itself, so it holds whole lines. Others read on only after a
//! full one, so all but the last are filled up with a line of spaces.

/// At least one body. A line that is longer than `size` is cut between two characters.
pub fn bodies(mut text: &str, size: usize) -> Vec<String> {
    let mut bodies = Vec::new();
    while text.len() > size {
        let most = text.floor_char_boundary(size);
        let (body, rest) = text.split_at(text[..most].rfind('\n').map_or(most, |end| end + 1));
        let end = if body.ends_with('\n') && body.len() < size { "\n" } else { "" };
        bodies.push([body, &" ".repeat(size - body.len() - end.len()), end].concat());
        text = rest;
    }
    bodies.push(text.to_owned());
    bodies
}

/// `body` without the line that fills it up.
pub fn unpadded(body: &[u8]) -> &[u8] {
    let Some(lines) = body.strip_suffix(b"\n") else { return body };
    let lines =
        &lines[..lines.len() - lines.iter().rev().take_while(|&&byte| byte == b' ').count()];
    if lines.ends_with(b"\n") { lines } else { body }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bodies_are_full_and_cut_no_line_or_character() {
        assert_eq!(bodies("", 8), [""]);
        assert_eq!(
            bodies("ab\ncd\nefghijk\nlmnopq\nrs\n", 8),
            ["ab\ncd\n \n", "efghijk\n", "lmnopq\n\n", "rs\n"]
        );
        assert_eq!(bodies("張偉張偉\n", 8), ["張偉  ", "張偉\n"]);
        assert_eq!(
            [&b"ab\n \n"[..], b"ab\n\n", b"ab \n"].map(unpadded),
            [&b"ab\n"[..], b"ab\n", b"ab \n"]
        );
    }
}
