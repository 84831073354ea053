//! Why a server did not start, or did not end well.

use std::io;
use std::net::SocketAddr;

use crate::server::failure::Panic;

/// Why a server did not start, or did not end well. The text names the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option has a value that it cannot take.
    #[error("bad value {value:?} for -{option}: {expected}")]
    #[non_exhaustive]
    BadOption {
        /// Its name on the launch line, without the dash.
        option: &'static str,
        /// What it was given.
        value: String,
        /// What it takes.
        expected: String,
    },
    /// An address could not be bound.
    #[error("cannot listen on {address} ({protocol}): {}", explain_bind(.cause, .protocol))]
    #[non_exhaustive]
    Bind {
        /// `UDP`, `TCP` or `metrics`.
        protocol: &'static str,
        /// The address that was asked for.
        address: SocketAddr,
        /// The kernel's answer.
        cause: io::Error,
    },
    /// io_uring was demanded, and this process cannot have it.
    #[error("-io uring cannot be used: {0}. Allow it, or start with -io mmsg")]
    UringUnavailable(String),
    /// AF_XDP was asked for, and this process or the device cannot have it.
    #[error("-io xdp cannot be used: {0}")]
    XdpUnavailable(String),
    /// The server's key is there, but cannot be read.
    #[error("cannot use the server's key {}: {cause}. Restore it, or delete it for a new key, of which players will be warned", .path.display())]
    #[non_exhaustive]
    Key {
        /// The file.
        path: std::path::PathBuf,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// The system refused something that a server needs.
    #[error("cannot {action}: {cause}")]
    #[non_exhaustive]
    System {
        /// What was being done.
        action: &'static str,
        /// The kernel's answer.
        cause: io::Error,
    },
    /// One of the server's threads panicked, and the others were stopped.
    #[error("thread {thread} panicked: {message}")]
    #[non_exhaustive]
    Panicked {
        /// Such as `shard-0`.
        thread: String,
        /// The panic's message.
        message: String,
    },
    /// A thread did not end when it was told to, and was left behind.
    #[error("thread {0} does not respond; the server stopped without it")]
    Stuck(String),
    /// The game's saves were not done when `sv_savewait` was over.
    #[error(
        "{0} of the game's saves were unfinished after sv_savewait; the server stopped without them"
    )]
    SavesUnfinished(usize),
    /// The server is no longer running.
    #[error("the server has stopped")]
    Stopped,
}

impl Error {
    pub(crate) fn panicked(Panic { thread, message }: Panic) -> Self {
        Self::Panicked { thread, message }
    }

    pub(crate) fn system<E: Into<io::Error>>(action: &'static str) -> impl FnOnce(E) -> Self {
        move |cause| Self::System { action, cause: cause.into() }
    }

    pub(crate) fn bad_option(
        option: &'static str,
        value: impl ToString,
        expected: impl Into<String>,
    ) -> Self {
        Self::BadOption { option, value: value.to_string(), expected: expected.into() }
    }
}

fn explain_bind(cause: &io::Error, protocol: &str) -> String {
    let (ip, port) =
        if protocol == "metrics" { ("-metrics", "-metrics") } else { ("-ip", "-port") };
    match cause.kind() {
        io::ErrorKind::AddrInUse => format!(
            "the port is already in use, perhaps by another server. \
             Stop that one, or choose another port with {port}"
        ),
        io::ErrorKind::AddrNotAvailable => {
            format!("this machine has no such address. Give {ip} one that `ip address` lists")
        }
        io::ErrorKind::PermissionDenied => format!(
            "permission denied. Ports below 1024 need CAP_NET_BIND_SERVICE; \
             choose a higher one with {port}"
        ),
        _ => cause.to_string(),
    }
}
