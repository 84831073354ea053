//! Suggestions for misspelt names.

/// The candidate that `typed` is most likely a misspelling of, if one is near.
pub(crate) fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_ascii_lowercase();
    let most_edits = (typed.len() / 4).clamp(1, 2);
    known
        .filter(|name| name.len().abs_diff(typed.len()) <= most_edits)
        .map(|name| (strsim::osa_distance(&typed, name), name))
        .filter(|&(edits, _)| edits <= most_edits)
        .min()
        .map(|(_, name)| name)
}
