//! A secret key in a file that only its owner can read.
//!
//! ```text
//! headwater-key 1
//! 43 characters of base64url
//! ```

use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use headwater_protocol::seal::KeyPair;
use headwater_protocol::text_file;

const FORMAT: &str = "headwater-key";
const VERSION: &str = "1";
const MAX_BYTES: u64 = 4096;

/// `None` if there is no such file, or its folder is closed to us. An error never quotes the file,
/// which may hold a secret.
pub fn read(path: &Path) -> io::Result<Option<KeyPair>> {
    let invalid = |problem| io::Error::new(ErrorKind::InvalidData, problem);
    match fs::metadata(path) {
        // A link whose target is gone is a key that was lost, not one that was never made.
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {
            return if path.is_symlink() { Err(error) } else { Ok(None) };
        }
        found => {
            found?.is_file().then_some(()).ok_or_else(|| invalid("it is not a regular file"))?
        }
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    match text_file::decode(&bytes).split_whitespace().collect::<Vec<_>>()[..] {
        [FORMAT, VERSION, secret] => {
            KeyPair::from_secret_text(secret).map(Some).map_err(|_| invalid("its key is damaged"))
        }
        [FORMAT, version, ..] if version != VERSION => Err(invalid("it is from a newer Headwater")),
        _ => Err(invalid("it is not a line \"headwater-key 1\" and then a key")),
    }
}

/// Makes a new key at `path`. If another process is quicker, the result is that one's key.
pub fn create(path: &Path) -> io::Result<KeyPair> {
    let (pair, folder) = (KeyPair::generate()?, path.parent().ok_or(ErrorKind::InvalidInput)?);
    fs::create_dir_all(folder)?;
    // It has mode 0600 from the start.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{FORMAT} {VERSION}\n{}", pair.secret_text())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Ok(_) => Ok(pair),
        Err(failure) => read(path)?.ok_or(failure.error),
    }
}

/// The key at `path`, which is made if there is none.
pub fn read_or_create(path: &Path) -> io::Result<KeyPair> {
    read(path)?.map_or_else(|| create(path), Ok)
}
