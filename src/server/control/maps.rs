//! Finds and loads maps: a file under `maps/`, one that the game makes, or a built-in one.

use std::path::{Path, PathBuf};

use headwater_files::maps::{self, stem};
use headwater_physics::map::{BUILTIN_MAPS, Map};

use crate::console::{GameDir, strip_suffix};
use crate::world::setup::MadeMap;

/// Why a map cannot be played.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// It is not installed.
    #[error("there is no maps/{0}.bsp")]
    Missing(String),
    /// Its name or its file is bad, or the game could not prepare it.
    #[error("{0}")]
    Invalid(String),
}

/// Loads the map `name`. `prepare` sees the file first, present or not, and may name another.
pub fn load_map(
    (dir, made): (&GameDir, &[MadeMap]),
    name: &str,
    prepare: impl FnOnce(&str, PathBuf) -> Result<PathBuf, String>,
) -> Result<Map, LoadError> {
    let name = &maps::name_of(name).map_err(LoadError::Invalid)?;
    let usual = maps::find(dir, name).map_or_else(|| dir.path(&format!("maps/{name}.bsp")), Ok);
    let usual = usual.map_err(|error| LoadError::Invalid(error.to_string()))?;
    let file = prepare(name, usual.clone()).map_err(LoadError::Invalid)?;
    if file == usual && !file.exists() {
        return match made.iter().find(|map| map.name.eq_ignore_ascii_case(name)) {
            Some(map) => map.build().map_err(|error| LoadError::Invalid(error.to_string())),
            None => Map::builtin(name).ok_or_else(|| LoadError::Missing(name.to_owned())),
        };
    }
    let in_file = |cause: String| LoadError::Invalid(format!("{}: {cause}", file.display()));
    let bytes = maps::read(&file).map_err(in_file)?;
    Map::from_bytes(spelling(name, &usual), &bytes).map_err(|error| in_file(error.to_string()))
}

/// The name in the letter case of its file, which is what clients will look for.
fn spelling<'a>(name: &'a str, file: &'a Path) -> &'a str {
    let stem = file.to_str().and_then(stem).unwrap_or_default();
    let end = strip_suffix(stem, name).map(|folder| &stem[folder.len()..]);
    end.unwrap_or(name)
}

fn without_file(made: &[MadeMap]) -> impl Iterator<Item = &'static str> {
    made.iter().map(|map| map.name).chain(BUILTIN_MAPS)
}

pub(super) fn is_installed((dir, made): (&GameDir, &[MadeMap]), name: &str) -> bool {
    maps::find(dir, name).is_some() || without_file(made).any(|it| it.eq_ignore_ascii_case(name))
}

/// Every map that could be loaded, by name.
pub(super) fn installed((dir, made): (&GameDir, &[MadeMap])) -> Vec<String> {
    let mut names = maps::installed(dir);
    names.extend(without_file(made).map(str::to_owned));
    names.sort();
    names.dedup();
    names
}
