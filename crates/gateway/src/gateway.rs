//! What all of the gateway's tasks share.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use arc_swap::ArcSwap;
use headwater_files::GameDir;

use crate::certificate::Certificate;
use crate::joined_maps::JoinedMaps;
use crate::limits::{Limit, Permit};
use crate::metrics::{Metrics, Refusal};
use crate::options::Options;
use crate::probe::ServerState;

pub struct Gateway {
    pub server: SocketAddr,
    pub server_state: ArcSwap<ServerState>,
    pub game_dir: Option<GameDir>,
    pub joined_maps: Arc<JoinedMaps>,
    pub certificate: Arc<Certificate>,
    pub sessions: Limit,
    /// QUIC connections that have yet to ask for a session.
    pub handshakes: Limit,
    pub idle_timeout: Duration,
    /// Where sessions are opened. Browsers let any site open one, but only our own page can read
    /// this path. So another site cannot simply make its visitors join.
    pub session_path: String,
    pub metrics: Metrics,
}

impl Gateway {
    pub fn new(options: &Options) -> anyhow::Result<Self> {
        if let Some(dir) = &options.game {
            ensure!(dir.is_dir(), "--game {} is not a directory", dir.display());
        }
        let mut secret = [0; _];
        getrandom::fill(&mut secret).context("the system has no random numbers")?;
        let files = options.cert.clone().zip(options.key.clone());
        Ok(Self {
            server: options.server,
            server_state: ArcSwap::from_pointee(ServerState::Silent),
            game_dir: options.game.as_ref().map(GameDir::new),
            joined_maps: Arc::default(),
            certificate: Arc::new(Certificate::new(files, SystemTime::now())?),
            sessions: options.session_limit(),
            handshakes: options.connection_limit(),
            idle_timeout: Duration::from_secs(options.idle_timeout.into()),
            session_path: format!("/play/{:032x}", u128::from_le_bytes(secret)),
            metrics: Metrics::new(),
        })
    }

    /// A place for the session that `address` has asked for at `path`.
    pub fn admit(&self, address: IpAddr, path: &str) -> Result<Permit, Refusal> {
        let verdict = match path == self.session_path {
            true => self.sessions.take(address),
            false => Err(Refusal::WrongPath),
        };
        verdict.inspect_err(|&refusal| self.metrics.count_refusal(refusal))
    }

    /// Why `address` cannot play now, in words for the player. A browser does not tell a page why
    /// a session was refused, so the page asks first.
    pub fn obstacle(&self, address: IpAddr) -> Option<&'static str> {
        if **self.server_state.load() == ServerState::Distrusting {
            return Some(
                "The game server does not trust this gateway. \
                 Its operator has to add the gateway to sv_proxy_addresses.",
            );
        }
        let refusal = self.sessions.take(address).err()?;
        self.metrics.count_refusal(refusal);
        Some(match refusal {
            Refusal::AddressFull => "Too many players are connected from your address.",
            _ => "The gateway is full.",
        })
    }
}
