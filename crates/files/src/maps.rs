//! Maps' files. Loading, listing and serving a map all go by these rules.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use headwater_protocol::text::plain_text;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::{FileError, GameDir, strip_suffix};

/// How a map's file may end, in the order of preference.
const EXTENSIONS: [&str; 4] = [".bsp", ".bsp.bz2", ".glb", ".gltf"];
/// With `maps/` and `.bsp` it must fit the model precache table's longest string.
const MAX_NAME_BYTES: usize = 96;
const MAX_FILE_BYTES: u64 = 512 << 20;
/// A `.gltf` file itself, which takes many times that to parse, and the buffers that it names.
const MAX_JSON_BYTES: u64 = 32 << 20;
const MAX_BUFFER_BYTES: u64 = 128 << 20;

/// The name of a map as it was typed or listed: without its extension, and with forward slashes.
pub fn name_of(typed: &str) -> Result<String, String> {
    let name = stem(typed).unwrap_or(typed).replace('\\', "/");
    let is_plain = |c: char| c.is_alphanumeric() || "_-.+/$@!~[]()".contains(c);
    if name.len() > MAX_NAME_BYTES || !name.chars().all(is_plain) {
        return Err(format!("a name is up to {MAX_NAME_BYTES} letters, digits and plain signs"));
    }
    if name.starts_with('/') || name.split('/').any(|part| part == "..") {
        return Err(FileError::Outside.to_string());
    }
    Ok(name)
}

/// `file` without its extension, if that is a map's.
pub fn stem(file: &str) -> Option<&str> {
    EXTENSIONS.iter().find_map(|end| strip_suffix(file, end))
}

/// Maps may also be in `download/`, which no config is taken from.
fn search_path(dir: &GameDir) -> impl Iterator<Item = GameDir> + use<> {
    dir.search_path().into_iter().chain(dir.path("download").ok().map(GameDir::new))
}

/// The file of a map, if one is installed.
pub fn find(dir: &GameDir, typed: &str) -> Option<PathBuf> {
    let name = name_of(typed).ok()?;
    let in_dir = |dir: GameDir| {
        EXTENSIONS.iter().find_map(|end| dir.find(&format!("maps/{name}{end}")).ok())
    };
    search_path(dir).find_map(in_dir)
}

/// The names that [`find`] finds, in no order and perhaps twice.
pub fn installed(dir: &GameDir) -> Vec<String> {
    let files = search_path(dir).flat_map(|dir| dir.list_below("maps"));
    files.filter_map(|file| name_of(&file).ok().filter(|name| stem(&file) == Some(name))).collect()
}

/// Whether [`read`] gives the file as it is.
pub fn is_whole(file: &Path) -> bool {
    !file.extension().is_some_and(|it| it.eq_ignore_ascii_case("gltf"))
}

/// A map's bytes. A `.gltf` gets the buffers that it names put into it, from its folder or below.
pub fn read(file: &Path) -> Result<Vec<u8>, String> {
    if is_whole(file) {
        return read_up_to(file, MAX_FILE_BYTES);
    }
    let text = headwater_protocol::text_file::decode(&read_up_to(file, MAX_JSON_BYTES)?);
    let mut json: Value =
        serde_json::from_str(&text).map_err(|error| format!("it is not JSON: {error}"))?;
    let (folder, mut room) = (GameDir::new(file.parent().unwrap_or(file)), MAX_BUFFER_BYTES);
    let buffers = json.get_mut("buffers").and_then(Value::as_array_mut).into_iter().flatten();
    for uri in buffers.filter_map(|buffer| buffer.get_mut("uri")) {
        let Some(name) = uri.as_str().filter(|it| !it.starts_with("data:")) else { continue };
        let name = percent_decode_str(name).decode_utf8_lossy();
        let found = folder.find(&name).map_err(|error| match error {
            FileError::Outside => "it must be in the map's own folder, or below".to_owned(),
            other => other.to_string(),
        });
        let bytes = found
            .and_then(|path| read_up_to(&path, room))
            .map_err(|cause| format!("its buffer {}: {cause}", plain_text(&name, 128)))?;
        room -= bytes.len() as u64;
        *uri = format!("data:;base64,{}", BASE64_STANDARD.encode(bytes)).into();
    }
    Ok(json.to_string().into_bytes())
}

fn read_up_to(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let found = path.metadata().map_err(|error| error.to_string())?;
    if !found.is_file() {
        return Err(FileError::NotAFile.to_string());
    }
    if found.len() > limit {
        return Err(format!("it is larger than {} MiB", limit >> 20));
    }
    let mut bytes = Vec::with_capacity(found.len() as usize);
    let read = File::open(path).and_then(|file| file.take(found.len()).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| error.to_string())
}
