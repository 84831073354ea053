//! Making a client, and driving its connection.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::sync::Mutex;

use super::memory;
use crate::error::guard;
use crate::handles::{CLIENTS, with_client};
use crate::session::{Session, time};
use crate::types::{HW_MAX_DATAGRAM_BYTES, HwClient, HwCommand, HwError, HwStatus};

/// Returns the handle of a new client.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_new() -> HwClient {
    guard(|| CLIENTS.add(Mutex::new(Session::new())))
}

/// Frees a client. It does not tell the server: see `hw_client_disconnect`.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_free(client: HwClient) -> i32 {
    guard(|| CLIENTS.remove(client))
}

/// Changes a setting, such as `name` or `password`, for this connection and later ones.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_set(
    client: HwClient,
    name: *const c_char,
    value: *const c_char,
) -> i32 {
    with_client(client, |session| {
        // SAFETY: the module's contract.
        let (name, value) = unsafe { (memory::text(name)?, memory::text(value)?) };
        session.set(name, value).map(|()| 0)
    })
}

/// Begins a connection, in place of any earlier one.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_connect(client: HwClient) -> i32 {
    with_client(client, |session| {
        session.connect();
        Ok(0)
    })
}

/// Ends the connection. The next `hw_client_transmit` tells the server.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_disconnect(client: HwClient) -> i32 {
    with_client(client, |session| {
        session.client()?.disconnect();
        Ok(0)
    })
}

/// Takes a datagram from the server's address. `now` is in seconds, on any clock that only rises.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_receive(
    client: HwClient,
    now: f64,
    datagram: *const u8,
    length: usize,
) -> i32 {
    with_client(client, |session| {
        // SAFETY: the module's contract.
        let (now, datagram) = (time(now)?, unsafe { memory::array(datagram, length) }?);
        session.client()?.handle_datagram(now, datagram);
        Ok(0)
    })
}

/// Writes the next datagram for the server and returns its length, or 0 if there is none. Call it
/// until then, after each command and at least every 100 ms. `capacity` must be at least
/// `HW_MAX_DATAGRAM_BYTES`, or the setting `net_maxroutable`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_transmit(
    client: HwClient,
    now: f64,
    out: *mut u8,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        // SAFETY: the module's contract.
        let (now, out) = (time(now)?, unsafe { memory::room(out, capacity) }?);
        let buffer = &mut [0; HW_MAX_DATAGRAM_BYTES][..capacity.min(HW_MAX_DATAGRAM_BYTES)];
        let length = session.client()?.poll_transmit_slice(now, buffer);
        let length = length.map_err(|error| HwError::Argument.because(error))?.unwrap_or(0);
        out[..length].write_copy_of_slice(&buffer[..length]);
        Ok(length)
    })
}

/// Queues one tick of input, and predicts it. Call it once a tick while the player is in the game.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_input(client: HwClient, now: f64, command: Option<&HwCommand>) -> i32 {
    with_client(client, |session| {
        session.queue_command(time(now)?, memory::present(command)?).map(|()| 0)
    })
}

/// Sends a console command, such as `say hello`, reliably.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_command(client: HwClient, text: *const c_char) -> i32 {
    // SAFETY: the module's contract.
    with_client(client, |session| session.send_command(unsafe { memory::text(text) }?).map(|()| 0))
}

/// Says how the connection is doing.
#[unsafe(no_mangle)]
pub extern "C" fn hw_client_status(
    client: HwClient,
    out: Option<&mut MaybeUninit<HwStatus>>,
) -> i32 {
    with_client(client, |session| memory::write(session.status(), out))
}

/// Gives the text that `which`, an `HwText`, names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_text(
    client: HwClient,
    which: i32,
    out: *mut c_char,
    capacity: usize,
) -> i32 {
    with_client(client, |session| {
        let text = session.text(which)?;
        // SAFETY: the module's contract.
        unsafe { memory::write_text(&text, out, capacity) }
    })
}
