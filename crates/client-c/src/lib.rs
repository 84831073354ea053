//! The Headwater client behind a C ABI. The page runs it too, compiled to wasm.
//!
//! It is free of I/O: the host owns the socket, the clock and the drawing. `include/headwater.h`
//! is generated from [`exports`] and [`types`], and `docs/bindings.md` is the manual.
//!
//! Handles are numbers that are never given out twice, so a stale one is an error and not a
//! dangling pointer. Only [`exports`] touches the host's memory.

mod error;
mod event;
#[allow(unsafe_code, reason = "it exports symbols and follows the host's pointers")]
pub mod exports;
mod handles;
mod session;
mod settings;
pub mod types;

/// Makes the crate that it is in a client library with a game's own movement. That library has all
/// of this one's functions, and one more, for the host to call on each new client:
///
/// ```c
/// int32_t hw_client_add_game_movement(HwClient client);
/// ```
#[macro_export]
macro_rules! export_movement {
    ($movement:ty) => {
        /// Lets the client predict the game's own movement, from its next connection on.
        #[allow(unsafe_code, reason = "it exports a symbol")]
        #[unsafe(no_mangle)]
        pub extern "C" fn hw_client_add_game_movement(client: $crate::types::HwClient) -> i32 {
            $crate::add_movement::<$movement>(client)
        }
    };
}

#[doc(hidden)]
pub fn add_movement<M: headwater_client::Movement>(client: types::HwClient) -> i32 {
    handles::with_client(client, |session| {
        session.add_movement::<M>();
        Ok(0)
    })
}
