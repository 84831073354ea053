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
    let after = |at: usize, set: &[u8], most: usize| {
        at + text.bytes().skip(at).take(most).take_while(|byte| set.contains(byte)).count()
    };
    let digits = |at| after(at, b"0123456789", usize::MAX);
    let plain = digits(after(digits(after(0, b"+-", 1)), b".", 1));
    let with_exponent = digits(after(after(plain, b"eE", 1), b"+-", 1));
    let up_to = |end: usize| Some((text[..end].parse().ok()?, end));
    let (number, end) = up_to(with_exponent).or_else(|| up_to(plain))?;
    (f64::abs(number) <= f32::MAX.into()).then(|| (number, &text[end..]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(5000) })]

        #[test]
        fn the_leading_number_is_the_longest_prefix_that_parses(text in "[01.eE+x-]{0,8}") {
            let prefix = |end: usize| Some((text[..end].parse::<f64>().ok()?, &text[end..]));
            let longest = (1..=text.len()).rev().find_map(prefix);
            prop_assert_eq!(leading_number(&text), longest.filter(|it| it.0.abs() <= f32::MAX.into()));
        }
    }
}
