//! Keeps players' names apart from each other and from the operator's, as a reader would see them.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use unicode_normalization::UnicodeNormalization;
use unicode_width::UnicodeWidthChar;

use crate::world::profile::Profile;

/// They take up room, and show nothing: the Braille blank and the Hangul choseong filler.
const BLANKS: [char; 2] = ['\u{2800}', '\u{115f}'];

/// The same for two names that look alike. Case, spaces, accents and invisible characters go, and
/// letters become their prototypes in Unicode's table of confusables (UTS #39).
pub fn appearance(name: &str) -> String {
    let is_visible = |c: &char| !c.is_whitespace() && c.width() > Some(0) && !BLANKS.contains(c);
    let plain: String = name.nfkd().filter(is_visible).collect();
    // The table tells the cases apart, and has look-alikes in both. It takes I for l, but not i.
    let fold = |text: String| unicode_security::skeleton(&text).collect::<String>().to_lowercase();
    fold(fold(plain)).chars().filter(is_visible).map(|c| if c == 'i' { 'l' } else { c }).collect()
}

/// Whether a line of chat from `name` could be taken for the operator's, or for nobody's.
fn is_misleading(name: &str) -> bool {
    let seen = appearance(name);
    let speaker = seen.split(':').find(|part| !part.is_empty()).unwrap_or_default();
    seen.is_empty() || speaker.trim_matches(|c: char| !c.is_alphanumeric()) == "console"
}

/// The names in use, one for each client. A shard takes the lock only when a client joins, leaves
/// or is renamed, and then for a look-up.
#[derive(Default)]
pub struct Names(Mutex<HashMap<String, Holder>>);

#[derive(Clone, Copy)]
struct Holder {
    user_id: u16,
    address: SocketAddr,
}

impl Names {
    /// `wanted` with a name that is now its own. One that another has gets the user id after it.
    /// [`release`](Self::release) it in the end.
    pub fn claim(&self, mut wanted: Profile) -> Profile {
        let stem = if is_misleading(&wanted.name) { "unnamed".to_owned() } else { wanted.name };
        let own = Holder { user_id: wanted.user_id, address: wanted.address };
        for attempt in 0.. {
            let suffix = match attempt {
                0 => String::new(),
                1 => format!(" ({})", own.user_id),
                _ => format!(" ({}.{attempt})", own.user_id),
            };
            let room = stem.floor_char_boundary(Profile::MAX_NAME_BYTES - suffix.len());
            wanted.name = format!("{}{suffix}", stem[..room].trim_end());
            if self.take(appearance(&wanted.name), own) {
                return wanted;
            }
        }
        unreachable!("there are more suffixes than players")
    }

    fn take(&self, appearance: String, own: Holder) -> bool {
        let mut names = self.lock();
        let holder = names.entry(appearance).or_insert(own);
        // One from the same port has just replaced the holder, which has yet to leave.
        let is_free = holder.user_id == own.user_id || holder.address == own.address;
        if is_free {
            *holder = own;
        }
        is_free
    }

    /// Frees the name of `player`, unless it looks like that of `kept`.
    pub fn release(&self, player: &Profile, kept: Option<&Profile>) {
        let seen = appearance(&player.name);
        if kept.is_none_or(|kept| appearance(&kept.name) != seen) {
            let mut names = self.lock();
            if names.get(&seen).is_some_and(|holder| holder.user_id == player.user_id) {
                names.remove(&seen);
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Holder>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(names: &Names, name: &str, user_id: u16) -> Profile {
        names.claim(Profile::new(name, user_id, 0, ([10, 0, 0, 1], user_id).into()))
    }

    #[test]
    fn names_that_look_alike_are_told_apart() {
        for twin in ["Ann Lil", "ann lil", "AnnLil", "\u{410}nn Lil", "Ann\u{200b} L1I", "Ａnn Lil"]
        {
            let names = Names::default();
            assert_eq!(claim(&names, "Ann Lil", 1).name, "Ann Lil");
            assert_eq!(claim(&names, twin, 2).name, format!("{twin} (2)"));
        }
    }

    #[test]
    fn a_suffix_fits_and_is_unique_too() {
        let (names, long) = (Names::default(), "é".repeat(15));
        claim(&names, &long, 1);
        assert_eq!(claim(&names, &long, 65535).name, "é".repeat(11) + " (65535)");
        claim(&names, "Bo", 2);
        claim(&names, "Bo (4)", 3);
        assert_eq!(claim(&names, "Bo", 4).name, "Bo (4.2)");
    }

    #[test]
    fn nobody_is_the_console_or_invisible() {
        for name in [
            "Console",
            "CONSOLE",
            "C0nso1e",
            "[Console]",
            "Console: hi",
            "Со\u{200d}nsole",
            "\u{3164}",
            "\u{2800}\u{200b}",
            "\u{301}",
            "\u{115f}\u{e0041}",
        ] {
            assert_eq!(claim(&Names::default(), name, 1).name, "unnamed", "{name:?}");
        }
        for name in ["Console gamer", "張偉", "👩\u{200d}🚀", ":)"] {
            assert_eq!(claim(&Names::default(), name, 1).name, name);
        }
    }

    #[test]
    fn only_its_holder_frees_a_name() {
        let names = Names::default();
        let ghost = claim(&names, "Ann", 1);
        let successor = names.claim(Profile { user_id: 2, ..ghost.clone() });
        assert_eq!(successor.name, "Ann");
        names.release(&ghost, None);
        assert_eq!(claim(&names, "Ann", 3).name, "Ann (3)");
        names.release(&successor, None);
        assert_eq!(claim(&names, "Ann", 4).name, "Ann");
    }
}
