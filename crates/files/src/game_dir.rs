//! The game directory, which holds `cfg/`, `maps/` and `logs/`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use headwater_protocol::text_file;

/// The largest config or map cycle. A list of 250,000 bans fits.
pub const MAX_TEXT_BYTES: u64 = 8 << 20;
/// The names that one listing looks at. Symbolic links could make it endless.
const MAX_LISTED: usize = 1 << 16;

/// Why a file of the game directory cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// The path is absolute or holds `..`.
    #[error("the path leads outside the game directory")]
    Outside,
    /// Nothing has that name.
    #[error("no such file")]
    Missing,
    /// A directory, pipe or device, which could block its reader.
    #[error("it is not a regular file")]
    NotAFile,
    /// Too large for a text file.
    #[error("it is larger than {} MiB", MAX_TEXT_BYTES >> 20)]
    TooLarge,
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The directory to which every path given in a command is confined.
///
/// Symbolic links are followed: only the operator can make them, and shared map folders are common.
#[derive(Clone, Debug)]
pub struct GameDir(PathBuf);

impl GameDir {
    /// The directory need not exist.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self(root.into())
    }

    /// The directory itself.
    pub fn root(&self) -> &Path {
        &self.0
    }

    /// Where `relative` is, or would be created. Configs come from Windows too, so either slash
    /// separates, and a name that exists only in another letter case means that one.
    pub fn path(&self, relative: &str) -> Result<PathBuf, FileError> {
        if relative.starts_with(['/', '\\']) || relative.contains(':') {
            return Err(FileError::Outside);
        }
        relative.split(['/', '\\']).try_fold(self.0.clone(), |dir, name| match name {
            ".." => Err(FileError::Outside),
            "" | "." => Ok(dir),
            _ if dir.join(name).exists() => Ok(dir.join(name)),
            _ => {
                let respelt = names_in(&dir).filter(|other| other.eq_ignore_ascii_case(name)).min();
                Ok(dir.join(respelt.as_deref().unwrap_or(name)))
            }
        })
    }

    /// Like [`path`](Self::path), for a regular file that must exist.
    pub fn find(&self, relative: &str) -> Result<PathBuf, FileError> {
        use io::ErrorKind::{NotADirectory, NotFound};
        let path = self.path(relative)?;
        match fs::metadata(&path) {
            Ok(found) if found.is_file() => Ok(path),
            Ok(_) => Err(FileError::NotAFile),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {
                Err(FileError::Missing)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Where content is looked for, in srcds's order: each folder in `custom/`, and then this one.
    pub fn search_path(&self) -> Vec<Self> {
        let custom = self.path("custom").unwrap_or_default();
        let mut packs = Vec::from_iter(names_in(&custom).take(MAX_LISTED));
        // One that cannot be opened, such as `lost+found`, would fail every search.
        packs.retain(|name| fs::read_dir(custom.join(name)).is_ok());
        packs.sort_by_key(|name| name.to_lowercase());
        packs.into_iter().map(|name| Self(custom.join(name))).chain([self.clone()]).collect()
    }

    /// Like [`find`](Self::find), along the [search path](Self::search_path).
    pub fn search(&self, relative: &str) -> Result<PathBuf, FileError> {
        let mut results = self.search_path().into_iter().map(|dir| dir.find(relative));
        results.find(|it| !matches!(it, Err(FileError::Missing))).unwrap_or(Err(FileError::Missing))
    }

    /// Reads and [decodes](text_file::decode) a text file.
    pub fn read_text(&self, relative: &str) -> Result<String, FileError> {
        read_text(&self.find(relative)?)
    }

    /// The same along the search path.
    pub fn search_text(&self, relative: &str) -> Result<String, FileError> {
        read_text(&self.search(relative)?)
    }

    /// Reads a file that a cvar names: from `cfg/`, or else from the directory itself.
    pub fn read_setting(&self, name: &str) -> Result<String, FileError> {
        self.path(name)?;
        match self.search_text(&format!("cfg/{name}")) {
            Err(FileError::Missing) => self.search_text(name),
            read => read,
        }
    }

    /// The names in the folder `relative` that end in `suffix`, without it.
    pub fn list(&self, relative: &str, suffix: &str) -> Vec<String> {
        let Ok(dir) = self.path(relative) else { return Vec::new() };
        names_in(&dir).filter_map(|name| Some(strip_suffix(&name, suffix)?.to_owned())).collect()
    }

    /// The files in the folder `relative` and below it, as paths from there.
    pub fn list_below(&self, relative: &str) -> Vec<String> {
        let Ok(top) = self.path(relative) else { return Vec::new() };
        let mut names = Vec::from_iter(names_in(&top).take(MAX_LISTED));
        for next in 0..MAX_LISTED {
            let Some(folder) = names.get(next).cloned() else { break };
            let inside = names_in(&top.join(&folder)).take(MAX_LISTED - names.len());
            names.extend(inside.map(|name| format!("{folder}/{name}")));
        }
        names.retain(|name| top.join(name).is_file());
        names
    }

    /// The configs that `exec` finds, by name.
    pub fn configs(&self) -> Vec<String> {
        let files = self.search_path().into_iter().flat_map(|dir| dir.list_below("cfg"));
        let names = files.filter_map(|file| Some(strip_suffix(&file, ".cfg")?.to_owned()));
        BTreeSet::from_iter(names).into_iter().collect()
    }
}

fn read_text(file: &Path) -> Result<String, FileError> {
    let mut bytes = Vec::new();
    File::open(file)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(FileError::TooLarge);
    }
    Ok(text_file::decode(&bytes))
}

/// `name` less `suffix`, in any letter case.
pub fn strip_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

fn names_in(dir: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}
