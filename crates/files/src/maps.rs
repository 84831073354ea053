//! Maps' files. Loading, listing and serving a map all go by these rules.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use headwater_protocol::text::plain_text;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{FileError, GameDir, strip_suffix};

/// How a map's file may end, in the order of preference.
const EXTENSIONS: [&str; 4] = [".bsp", ".bsp.bz2", ".glb", ".gltf"];
/// With `maps/` and `.bsp` it must fit the model precache table's longest string.
const MAX_NAME_BYTES: usize = 96;
const MAX_FILE_BYTES: u64 = 512 << 20;
/// A `.gltf` file itself, which takes many times that to parse, and the buffers that it names.
const MAX_JSON_BYTES: u64 = 32 << 20;
const MAX_BUFFER_BYTES: u64 = 128 << 20;
const MAX_BUFFERS: usize = 1024;
const MAX_URI_BYTES: usize = 1024;

#[derive(Deserialize)]
struct Gltf<'a> {
    #[serde(borrow, default)]
    buffers: Vec<Buffer<'a>>,
}

#[derive(Deserialize)]
struct Buffer<'a> {
    #[serde(borrow)]
    uri: Option<&'a RawValue>,
}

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
    let Gltf { buffers } = serde_json::from_str(&text)
        .map_err(|error| plain_text(&format!("it is not glTF: {error}"), 200))?;
    if buffers.len() > MAX_BUFFERS {
        return Err(format!("it has more than {MAX_BUFFERS} buffers"));
    }
    let (folder, mut room) = (GameDir::new(file.parent().unwrap_or(file)), MAX_BUFFER_BYTES);
    // The rest of the text stays as it is, so that a later error names the right line.
    let (mut joined, mut copied) = (String::new(), 0);
    for uri in buffers.iter().filter_map(|buffer| Some(buffer.uri?.get())) {
        let name = serde_json::from_str::<String>(uri).ok();
        let Some(name) = name.filter(|it| !it.starts_with("data:")) else { continue };
        let name = percent_decode_str(&name).decode_utf8_lossy();
        let bytes = read_buffer(&folder, &name, room)
            .map_err(|cause| format!("its buffer {}: {cause}", plain_text(&name, 128)))?;
        room -= bytes.len() as u64;
        let start = uri.as_ptr().addr() - text.as_ptr().addr();
        joined.extend([
            &text[copied..start],
            "\"data:;base64,",
            &BASE64_STANDARD.encode(bytes),
            "\"",
        ]);
        copied = start + uri.len();
    }
    Ok((joined + &text[copied..]).into_bytes())
}

fn read_buffer(folder: &GameDir, name: &str, limit: u64) -> Result<Vec<u8>, String> {
    if name.len() > MAX_URI_BYTES {
        return Err(format!("its name is longer than {MAX_URI_BYTES} bytes"));
    }
    match folder.find(name) {
        Ok(path) => read_up_to(&path, limit),
        Err(FileError::Outside) => Err("it must be in the map's own folder, or below".into()),
        Err(other) => Err(other.to_string()),
    }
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
