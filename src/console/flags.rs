//! What may be done with a command or cvar, and by whom.

use std::fmt;
use std::ops::BitOr;

/// A set of properties of a command or cvar. Combine them with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u8);

impl Flags {
    /// No property.
    pub const NONE: Self = Self(0);
    /// Needs `sv_cheats 1`. A cvar returns to its default when cheats go off.
    pub const CHEAT: Self = Self(1);
    /// The server's value is sent to every client.
    pub const REPLICATED: Self = Self(1 << 1);
    /// Changes are logged, and server browsers see the value.
    pub const NOTIFY: Self = Self(1 << 2);
    /// A secret: shown only to an operator who asks for it by name.
    pub const PROTECTED: Self = Self(1 << 3);
    /// Players may run the command, or read the cvar.
    pub const CLIENT: Self = Self(1 << 4);
    /// Unlisted and refused unless `developer` is set.
    pub const DEVELOPMENT: Self = Self(1 << 5);
    /// Must stay out of demos.
    pub const DONT_RECORD: Self = Self(1 << 6);
    /// Accepted so that existing configs run quietly, but without effect.
    pub const IGNORED: Self = Self(1 << 7);

    const NAMES: [&str; 8] =
        ["cheat", "replicated", "notify", "protected", "client", "devonly", "norecord", "ignored"];

    /// The flags of both sets.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether every flag of `other` is set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let set = (0..).zip(Self::NAMES).filter(|(bit, _)| self.0 >> bit & 1 != 0);
        f.pad(&set.map(|(_, name): (u8, _)| name).collect::<Vec<_>>().join(" "))
    }
}
