//! Changes a text file so that a crash or a full disk leaves the old one or the new, never a part.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::time::Duration;

use headwater_files::MAX_TEXT_BYTES;

use crate::console::{FileError, GameDir};

/// How often, a millisecond apart, another server's lock on the folder is tried.
const LOCK_ATTEMPTS: usize = 1000;

/// Replaces the text of the file `name` with what `edit` makes of it. `None` is no file.
pub fn edit_file(
    dir: &GameDir,
    name: &str,
    edit: impl FnOnce(Option<&str>) -> io::Result<String>,
) -> Result<(), FileError> {
    // Several servers may share one file through links, which a rename would cut.
    let path = dir.path(name)?;
    let path = fs::canonicalize(&path).unwrap_or(path);
    let folder = path.parent().ok_or(FileError::Outside)?;
    fs::create_dir_all(folder)?;
    let _lock = lock(folder)?;
    let before = match dir.read_text(name) {
        Err(FileError::Missing) => None,
        read => Some(read?),
    };
    let after = edit(before.as_deref())?;
    // An unchanged file is not written: configs do this at every map, often in a read-only folder.
    if before.is_some_and(|before| before.trim_end() == after.trim_end()) {
        return Ok(());
    }
    if after.len() as u64 > MAX_TEXT_BYTES {
        let cause =
            format!("it would be over {} MiB, and could not be read again", MAX_TEXT_BYTES >> 20);
        return Err(io::Error::other(cause).into());
    }
    remove_leftovers(folder);
    Ok(replace(&path, folder, &after)?)
}

/// Keeps other servers from writing there. A file system without locks goes without.
fn lock(folder: &Path) -> io::Result<File> {
    let folder = File::open(folder)?;
    for _ in 0..LOCK_ATTEMPTS {
        if !matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
            return Ok(folder);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Err(io::Error::other("another program has locked its folder"))
}

/// Removes what a server that was killed in [`replace`] has left: `.tmp` and six letters or digits.
fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.as_encoded_bytes().strip_prefix(b".tmp");
        if random.is_some_and(|it| it.len() == 6 && it.iter().all(u8::is_ascii_alphanumeric)) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn replace(path: &Path, folder: &Path, text: &str) -> io::Result<()> {
    let everyone = Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(everyone).tempfile_in(folder)?;
    if let Ok(old) = fs::metadata(path) {
        // Only root may change a file's owner, so this may fail.
        let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file_mut().write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
