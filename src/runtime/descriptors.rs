//! Checks at start-up that the process may open the files that a server needs.
//!
//! Otherwise the limit would strike at some arbitrary step, and glommio panics when it does, with
//! a message that blames the kernel.

use std::io;

use rustix::event::{EventfdFlags, eventfd};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::Error;
use super::layout::ThreadLayout;

/// A socket and its duplicate, two rings of ours, and glommio's three rings, waker and probe.
const PER_REACTOR: usize = 10;
/// A ring.
const PER_SHARD: usize = 1;
/// Listeners and their wakers, and room for a map, a config, a log and an operator's connection.
const FOR_THE_REST: usize = 16;

/// Opens as many descriptors as a server with this layout will, and closes them again.
pub fn check(layout: &ThreadLayout) -> Result<(), Error> {
    let needed = FOR_THE_REST + PER_REACTOR * layout.reactors + PER_SHARD * layout.shards;
    let mut opened = Vec::with_capacity(needed);
    while opened.len() < needed {
        match eventfd(0, EventfdFlags::CLOEXEC) {
            Ok(descriptor) => opened.push(descriptor),
            Err(Errno::MFILE) => return Err(too_few(needed - opened.len())),
            Err(error) => return Err(Error::system("open a file")(error)),
        }
    }
    Ok(())
}

fn too_few(missing: usize) -> Error {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let least = limit.saturating_add(missing as u64);
    let cause = format!("the limit (ulimit -n) is {limit}. Raise it to {least} or more");
    Error::system("open enough files")(io::Error::other(cause))
}
