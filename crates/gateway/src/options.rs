//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::{Parser, value_parser};

use crate::limits::Limit;

/// Serves Headwater's page, and carries its datagrams to one server.
///
/// The server must have this machine's address in `sv_proxy_addresses`.
#[derive(Parser)]
#[command(version)]
pub struct Options {
    /// The game server
    #[arg(long, value_name = "HOST:PORT", value_parser = headwater_client::unstable::resolve)]
    pub server: SocketAddr,
    /// TCP for the page, maps and WebSocket, and UDP for WebTransport. Port 0 picks a free one
    #[arg(long, value_name = "ADDR:PORT")]
    pub listen: SocketAddr,
    /// The built page [default: web or ../share/headwater/web beside this program, or web/dist]
    #[arg(long, value_name = "DIR")]
    web: Option<PathBuf>,
    /// The server's game directory, whose maps are served [default: only built-in maps are drawn]
    #[arg(long, value_name = "DIR")]
    pub game: Option<PathBuf>,
    /// A certificate chain in PEM, for HTTPS and WebTransport. It is read again every minute
    #[arg(long, value_name = "FILE", requires = "key")]
    pub cert: Option<PathBuf>,
    /// Its private key in PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub key: Option<PathBuf>,
    /// Serves /metrics and /healthz here
    #[arg(long, value_name = "ADDR:PORT")]
    pub metrics: Option<SocketAddr>,
    /// Players at one time
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u16).range(1..))]
    pub max_sessions: u16,
    /// Players from one IPv4 address or IPv6 /64
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
    pub max_sessions_per_address: u16,
    /// Ends a session in which the browser or the server has been silent for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u16).range(1..))]
    pub idle_timeout: u16,
}

impl Options {
    pub fn page_dir(&self) -> anyhow::Result<PathBuf> {
        let has_page = |dir: &PathBuf| dir.join("index.html").is_file();
        if let Some(dir) = &self.web {
            ensure!(has_page(dir), "--web {} has no index.html", dir.display());
            return Ok(dir.clone());
        }
        let program = std::env::current_exe()?;
        let [packed, installed] =
            ["web", "../share/headwater/web"].map(|it| program.with_file_name(it));
        let found = [packed, installed, "web/dist".into()].into_iter().find(has_page);
        found.context("the page is missing: run scripts/build-web, or name its folder with --web")
    }

    pub fn session_limit(&self) -> Limit {
        Limit::new(self.max_sessions.into(), self.max_sessions_per_address.into())
    }

    /// For connections that fetch files, or have yet to become sessions. A browser opens up to six,
    /// for a few seconds.
    pub fn connection_limit(&self) -> Limit {
        let per_address = 8 * usize::from(self.max_sessions_per_address);
        Limit::new(usize::from(self.max_sessions) + 256, per_address)
    }
}
