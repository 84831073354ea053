//! What the fuzz targets share.

pub mod endpoint;
pub mod recording;
pub mod script;

/// Declares a target from `fn run(&[u8])` and `fn seeds() -> Vec<Vec<u8>>`.
///
/// Seeds come from our own encoders, so they follow the formats and need not be kept in git.
#[macro_export]
macro_rules! target {
    ($run:ident, $seeds:ident) => {
        libfuzzer_sys::fuzz_target!(init: $crate::plant($seeds), |input: &[u8]| $run(input));
    };
}

/// Writes the seeds into the directory `$HEADWATER_FUZZ_SEEDS`, if that is set.
pub fn plant(seeds: fn() -> Vec<Vec<u8>>) {
    let Some(dir) = std::env::var_os("HEADWATER_FUZZ_SEEDS") else { return };
    for (index, seed) in seeds().into_iter().enumerate() {
        std::fs::write(std::path::Path::new(&dir).join(format!("seed-{index}")), seed).unwrap();
    }
}

/// The bytes that `write` produces.
pub fn written(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes);
    bytes
}
