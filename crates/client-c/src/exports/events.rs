//! Polling events, and reading the last one polled.

use std::ffi::c_char;

use super::memory;
use crate::handles::with_client;
use crate::types::HwClient;

/// Takes the oldest event and returns its `HwEvent`, which is 0 if none waits. Its keys can be read
/// until the next call.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_poll_event(client: HwClient) -> i32 {
    with_client(client, |session| Ok(session.poll_event() as usize))
}

/// Gives the name of the event's key at `position`, counting from 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_event_key(
    client: HwClient,
    position: u32,
    out: *mut c_char,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        let key = session.event.key(position as usize)?;
        // SAFETY: the module's contract.
        unsafe { memory::write_text(key, out, capacity) }
    })
}

/// Gives the numbers of the event's `key`, as many as fit, and returns how many it has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_event_numbers(
    client: HwClient,
    key: *const c_char,
    out: *mut f64,
    capacity: usize,
) -> i32 {
    // SAFETY: the module's contract.
    with_client(client, |session| unsafe {
        let numbers = session.event.get(memory::text(key)?)?.as_numbers()?;
        memory::write_all(numbers.iter().copied(), out, capacity)
    })
}

/// Gives the text of the event's `key`, as the server sent it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_event_text(
    client: HwClient,
    key: *const c_char,
    out: *mut c_char,
    capacity: usize,
) -> i32 {
    // SAFETY: the module's contract.
    with_client(client, |session| unsafe {
        memory::write_text(session.event.get(memory::text(key)?)?.as_text()?, out, capacity)
    })
}
