//! Finds and loads maps: `maps/NAME.bsp`, `maps/NAME.bsp.bz2`, or a built-in one.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use headwater_files::MAP_EXTENSIONS;
use headwater_physics::map::{BUILTIN_MAPS, MAX_FILE_BYTES, Map};

use crate::console::{FileError, GameDir, strip_suffix};

/// With `maps/` and `.bsp` it must fit the model precache table's longest string.
const MAX_NAME_BYTES: usize = 96;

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
    dir: &GameDir,
    name: &str,
    prepare: impl FnOnce(&str, PathBuf) -> Result<PathBuf, String>,
) -> Result<Map, LoadError> {
    let name = MAP_EXTENSIONS.iter().find_map(|end| strip_suffix(name, end)).unwrap_or(name);
    let plain = |c: char| c.is_alphanumeric() || "_-.+/$@!~[]()".contains(c);
    if name.len() > MAX_NAME_BYTES || !name.chars().all(plain) {
        let rule = format!("a name is up to {MAX_NAME_BYTES} letters, digits and plain signs");
        return Err(LoadError::Invalid(rule));
    }
    let invalid = |error: FileError| LoadError::Invalid(error.to_string());
    dir.path(name).map_err(invalid)?;
    let usual = match dir.find_map(name) {
        Some(installed) => installed,
        None => dir.path(&format!("maps/{name}.bsp")).map_err(invalid)?,
    };
    let file = prepare(name, usual.clone()).map_err(LoadError::Invalid)?;
    if file == usual && !file.exists() {
        return Map::builtin(name).ok_or_else(|| LoadError::Missing(name.to_owned()));
    }
    let in_file = |cause: String| LoadError::Invalid(format!("{}: {cause}", file.display()));
    let bytes = read(&file).map_err(in_file)?;
    Map::from_bytes(spelling(name, &usual), &bytes).map_err(|error| in_file(error.to_string()))
}

/// The name in the letter case of its file, which is what clients will look for.
fn spelling<'a>(name: &'a str, file: &'a Path) -> &'a str {
    let path = file.to_str().unwrap_or_default();
    let stem = MAP_EXTENSIONS.iter().find_map(|end| strip_suffix(path, end)).unwrap_or_default();
    let end = strip_suffix(stem, name).map(|folder| &stem[folder.len()..]);
    end.unwrap_or(name)
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let found = path.metadata().map_err(|error| error.to_string())?;
    if !found.is_file() {
        return Err(FileError::NotAFile.to_string());
    }
    if found.len() > MAX_FILE_BYTES as u64 {
        return Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20));
    }
    let mut bytes = Vec::with_capacity(found.len() as usize);
    let read = File::open(path).and_then(|file| file.take(found.len()).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| error.to_string())
}

/// Every map that could be loaded, by name.
pub(super) fn installed(dir: &GameDir) -> Vec<String> {
    let files = MAP_EXTENSIONS.iter().flat_map(|end| dir.list("maps", end));
    let mut names: Vec<_> = files.chain(BUILTIN_MAPS.iter().map(|&name| name.to_owned())).collect();
    names.sort();
    names.dedup();
    names
}
