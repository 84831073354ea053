//! The handle by which a program runs and stops a server.

use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::control_loop::ControlHandle;
use crate::runtime::{Error, Lifecycle, Runtime};

/// How often a start in progress is looked at.
const START_POLL: Duration = Duration::from_millis(2);

/// A running server. Dropping it stops it.
///
/// It takes no signals and no standard input, and prints nothing, so several can share a process.
///
/// ```
/// use headwater::{Server, deathmatch::Deathmatch};
///
/// let builder = Server::builder(Deathmatch::default()).ip([127, 0, 0, 1]).port(0);
/// let server = builder.max_players(16).command("map plains").start()?;
/// println!("players can join at {}", server.local_addr());
/// assert!(server.command("status")?.contains("plains"));
/// server.stop()?;
/// # Ok::<(), headwater::Error>(())
/// ```
pub struct Server {
    pub(super) address: SocketAddr,
    pub(super) metrics_address: Option<SocketAddr>,
    pub(super) runtime: Arc<Runtime>,
    pub(super) control_handle: ControlHandle,
    pub(super) supervisor: Option<JoinHandle<Result<(), Error>>>,
}

impl Server {
    /// The address of play, queries and RCON, with the port that was picked for port 0.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// The address of `/metrics`, if that was asked for.
    pub fn metrics_addr(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Runs console commands, waits for them, and returns what they printed.
    pub fn command(&self, text: &str) -> Result<String, Error> {
        self.control_handle.command(text)
    }

    /// Queues console commands, whose output goes to [`on_output`](crate::Builder::on_output).
    pub fn submit(&self, text: &str) -> Result<(), Error> {
        self.control_handle.submit(text)
    }

    /// Goes up with every change of map.
    #[doc(hidden)]
    pub fn map_changes(&self) -> Result<u32, Error> {
        self.control_handle.map_changes()
    }

    /// False once the server has begun to end, for whatever reason.
    pub fn is_running(&self) -> bool {
        self.runtime.lifecycle() < Lifecycle::Stopping
    }

    /// Tells every client, as `quit` does, and then waits for the end.
    pub fn stop(self) -> Result<(), Error> {
        self.runtime.reach(Lifecycle::Stopping);
        self.wait()
    }

    /// Waits until the server ends. `Ok` means that it was told to, and did so cleanly.
    pub fn wait(mut self) -> Result<(), Error> {
        let outcome = self.supervisor.take().map_or(Ok(Ok(())), JoinHandle::join);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// The value of `sv_password`.
    pub(crate) fn password(&self) -> Result<String, Error> {
        self.control_handle.password()
    }

    pub(super) fn until_serving(self) -> Result<Self, Error> {
        while self.runtime.lifecycle() == Lifecycle::Starting {
            thread::sleep(START_POLL);
        }
        if self.is_running() { Ok(self) } else { self.wait().and(Err(Error::Stopped)) }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.runtime.reach(Lifecycle::Stopping);
        let _ = self.supervisor.take().map(JoinHandle::join);
    }
}
