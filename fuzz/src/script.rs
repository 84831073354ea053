//! An input as a series of steps, each a tag byte and some bytes. A separator rather than a length
//! parts them, so that a mutation may grow one step without spoiling the rest.

const SEPARATOR: &[u8] = b"\xA5\x5A|\n";
const MAX_STEPS: usize = 96;

pub fn steps(input: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut rest = input;
    let step = move || {
        let (&tag, bytes) = rest.split_first()?;
        let end = bytes.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
        let end = end.unwrap_or(bytes.len());
        rest = bytes.get(end + SEPARATOR.len()..).unwrap_or_default();
        Some((tag, &bytes[..end]))
    };
    std::iter::from_fn(step).take(MAX_STEPS)
}

pub fn of(steps: impl IntoIterator<Item = (u8, Vec<u8>)>) -> Vec<u8> {
    let steps = steps.into_iter().map(|(tag, bytes)| [&[tag], &bytes[..]].concat());
    steps.collect::<Vec<_>>().join(SEPARATOR)
}
