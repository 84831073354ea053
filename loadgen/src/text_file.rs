//! Reading the files that users name.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Its text, however it was saved. The error is a whole message.
pub fn read(path: &Path, max_mib: u64) -> Result<String, String> {
    let failed = |error: io::Error| format!("cannot read {}: {error}", path.display());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((max_mib << 20) + 1).read_to_end(&mut bytes))
        .map_err(failed)?;
    if bytes.len() as u64 > max_mib << 20 {
        return Err(failed(io::Error::other(format!("it is over {max_mib} MiB"))));
    }
    Ok(headwater_protocol::text_file::decode(&bytes))
}
