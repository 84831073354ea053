//! Real maps, configs and captures, which are not ours to ship.

use std::io::Write;
use std::path::PathBuf;

/// The directory of real data: `$HEADWATER_TEST_DATA`, or `../shared/data` beside the project.
///
/// Where it is absent the caller skips its test, except under `CI`, where that is a failure.
pub fn shared_data() -> Option<PathBuf> {
    let beside = crate::tools::in_project("../shared/data");
    let dir = std::env::var_os("HEADWATER_TEST_DATA").map_or(beside, PathBuf::from);
    if dir.is_dir() {
        return Some(dir);
    }
    assert!(std::env::var_os("CI").is_none(), "CI needs the real data in {}", dir.display());
    // Not by `eprintln!`, which the test harness would swallow.
    let notice = format!("SKIPPED: no real data in {}\n", dir.display());
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
    None
}
