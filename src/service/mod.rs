//! A whole server as one value: the layers put together, on threads of their own.

pub(crate) mod background;
mod builder;
mod control_loop;
pub(crate) mod demos;
mod program;
mod server;
mod server_key;
mod signals;
mod startup;
mod tv;

pub use builder::Builder;
pub(crate) use program::fail;
pub use program::{read_launch_line, run};
pub use server::Server;
