//! Why a map was refused.

/// Why a map was refused. What it quotes of the file is short and plain, so it is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MapError {
    /// Some other kind of file.
    #[error("neither a compiled Source map, which starts with VBSP, nor glTF")]
    NotVbsp,
    /// A map of a later game.
    #[error("VBSP version {0} is not supported, only 19 and 20")]
    Version(i32),
    /// The file ends inside the named part.
    #[error("the file ends inside its {0}: was the download cut short?")]
    Truncated(&'static str),
    /// One of the limits in `docs/limits.md`.
    #[error("too many {what}: the limit is {limit}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
    /// The named part's bzip2 or LZMA data does not unpack.
    #[error("cannot unpack the {0}: the compressed data is damaged")]
    Compression(&'static str),
    /// A walk from a model's root reaches this node twice.
    #[error("the BSP tree has a cycle at node {0}")]
    Cycle(usize),
    /// A record makes no sense.
    #[error("damaged {part}: {fault}")]
    Damaged {
        /// The lump's name.
        part: &'static str,
        /// What is wrong with it.
        fault: &'static str,
    },
    /// The entity text breaks its syntax.
    #[error("line {line} of the entity text: expected {expected}")]
    EntityText {
        /// Counted from 1.
        line: usize,
        /// What should have come.
        expected: &'static str,
    },
    /// Nobody could play on it.
    #[error("no spawn point (info_player_*) and no floor has room for a player")]
    NoSpawnPoint,
    /// A glTF file's JSON breaks its syntax, or lacks a field.
    #[error("the JSON is not valid glTF: {0}")]
    Json(String),
    /// A glTF file's geometry needs this extension.
    #[error("the glTF extension {0} is not supported: export without it")]
    Extension(String),
    /// A glTF file uses something that a level may not.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The geometry or an entity is too far out.
    #[error("the level reaches beyond the world, which ends 16,384 units (416 m) from the origin")]
    BeyondWorld,
}

/// Refuses a `count` above `limit`.
pub(super) fn check_limit(what: &'static str, count: usize, limit: usize) -> Result<(), MapError> {
    if count > limit { Err(MapError::TooLarge { what, limit }) } else { Ok(()) }
}
