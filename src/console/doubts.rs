//! Values that are valid, but probably not what their writer meant.

use super::cvar::Cvar;
use super::flags::Flags;

/// What to warn of when `cvar` has been set by `tail`, which `rest` follows in its script.
/// The warning never holds the value.
pub(super) fn about_value(cvar: &Cvar, tail: &str, rest: &str) -> Option<&'static str> {
    let is_secret = cvar.flags().contains(Flags::PROTECTED);
    let is_quoted = tail.starts_with('"');
    let has_equals_sign = tail.strip_prefix('=').is_some_and(|value| {
        is_secret || value.starts_with(|c: char| c.is_whitespace() || c == '"')
    });
    Some(match tail {
        // Word processors and web pages curl quotes.
        _ if tail.starts_with(['“', '”', '„', '‘', '’']) => {
            "curly quotes are part of the value; use \" instead"
        }
        _ if has_equals_sign => "the = is part of the value; leave it out, or quote the value",
        _ if !cvar.is_numeric() && !tail.ends_with('"') && rest.starts_with("//") => {
            "the value ends at //, which starts a comment; quote the value"
        }
        _ if !is_secret => return None,
        _ if tail.len() > 1 && tail.starts_with('\'') && tail.ends_with('\'') => {
            "single quotes are part of the value; use \" instead"
        }
        _ if is_quoted && (tail.matches('"').count() != 2 || !tail.ends_with('"')) => {
            "the quotes do not enclose the value, so the rest of the line is part of it"
        }
        _ if !is_quoted && tail.contains(char::is_whitespace) => {
            "the spaces and all that follows them are part of the value; quote it if that is meant"
        }
        _ => return None,
    })
}

/// Whether `rest` goes straight on from an unquoted value, with a semicolon.
pub(super) fn is_cut_by_semicolon(tail: &str, rest: &str) -> bool {
    let next = rest.strip_prefix(';').and_then(|rest| rest.chars().next());
    !tail.ends_with('"') && next.is_some_and(|next| !next.is_whitespace())
}
