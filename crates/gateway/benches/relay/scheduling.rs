//! Which thread runs before which.

use std::process::Command;

use rustix::thread::gettid;

pub fn chrt(words: &str) {
    assert!(
        Command::new("chrt").args(words.split(' ')).status().unwrap().success(),
        "this needs root"
    );
}

/// For this thread alone. What it starts has the usual policy.
pub fn schedule(policy: &str, priority: u8) {
    chrt(&format!("{policy} --reset-on-fork --pid {priority} {}", gettid().as_raw_nonzero()));
}
