//! The server as commands and extensions see it.

use std::collections::VecDeque;
use std::sync::Arc;

use arc_swap::ArcSwap;
use crossbeam_channel::{Sender, TrySendError};
use headwater_physics::map::Map;
use headwater_protocol::time::Time;

use super::level_state::Levels;
use super::maps::{LoadError, load_map};
use super::measurements::Measurement;
use super::{shard_settings, spectating};
use crate::console::{Cvars, GameDir, JobId};
use crate::server::gate::GateSettings;
use crate::server::link::{ConnectionId, ORDER_QUEUE, Order};
use crate::server::rules::Rules;
use crate::server::settings::Settings;
use crate::server::shared::Shared;
use crate::world::chat::PlayerSet;
use crate::world::setup::MadeMap;
use crate::world::tally::Stopwatch;

/// Game commands on their way, oldest first. Each holds a job, so the command buffer bounds them.
#[derive(Default)]
pub(super) struct PendingCommands {
    pub tickets: u64,
    pub waiting: VecDeque<(u64, JobId, Time)>,
}

/// The state that every command can reach.
pub struct Server {
    pub(super) rules: Arc<dyn Rules>,
    /// The secret behind the game's chance.
    pub(super) seed: u64,
    pub(super) measurements: Vec<Measurement>,
    pub(super) dir: GameDir,
    pub(super) levels: Levels,
    pub(super) pending_commands: PendingCommands,
    /// Times what falls within one frame.
    pub(super) stopwatch: Stopwatch,
    shared: Arc<Shared>,
    now: Time,
    orders: Sender<Order>,
    /// Orders that the queue had no room for.
    backlog: VecDeque<Order>,
    /// What the shards were last told, and whether a cvar has changed since.
    settings: Option<Arc<Settings>>,
    settings_stale: bool,
    /// The settings that are no cvars.
    motd: Arc<str>,
    /// Each job that waits in `bot_kick`, and the bots that it waits for.
    pub(super) bot_kickers: Vec<(JobId, Vec<ConnectionId>)>,
    muted: Arc<PlayerSet>,
    is_capturing: bool,
    gate: Arc<ArcSwap<GateSettings>>,
    gate_draft: Option<GateSettings>,
}

impl Server {
    pub(super) fn new(
        (rules, seed): (Arc<dyn Rules>, u64),
        shared: Arc<Shared>,
        dir: GameDir,
        orders: Sender<Order>,
        gate: Arc<ArcSwap<GateSettings>>,
    ) -> Self {
        Self {
            rules,
            seed,
            measurements: Vec::new(),
            dir,
            levels: Levels::default(),
            pending_commands: PendingCommands::default(),
            stopwatch: Arc::new(|| Time::ZERO),
            shared,
            now: Time::ZERO,
            orders,
            backlog: VecDeque::new(),
            settings: None,
            settings_stale: false,
            motd: Arc::default(),
            bot_kickers: Vec::new(),
            muted: Arc::default(),
            is_capturing: false,
            gate,
            gate_draft: None,
        }
    }

    /// The time of this frame.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The roster, the counters and the fixed sizes.
    pub fn shared(&self) -> &Arc<Shared> {
        &self.shared
    }

    /// The game directory.
    pub fn dir(&self) -> &GameDir {
        &self.dir
    }

    /// The game's name for itself.
    pub fn description(&self) -> &str {
        self.rules.description()
    }

    /// The map of the level that runs or is starting.
    pub fn map(&self) -> Option<&Arc<Map>> {
        self.levels.current.as_ref().map(|level| &level.map)
    }

    /// Levels spawned after the first.
    pub fn map_changes(&self) -> u32 {
        (self.levels.host.spawn_count() - 1).try_into().unwrap_or(0)
    }

    /// Sends the shards an order. They obey all orders in the order given.
    pub fn order(&mut self, order: Order) {
        self.backlog.push_back(order);
        self.send_backlog();
    }

    /// Asks for the end, as `quit` does.
    pub fn quit(&mut self) {
        self.levels.host.quit();
    }

    /// As [`quit`](Self::quit), and tells the clients to come back.
    pub fn quit_for_restart(&mut self) {
        self.shared.stats.control.is_restarting.set(1);
        self.quit();
    }

    /// Says whose chat the shards are to refuse.
    pub fn set_muted(&mut self, muted: PlayerSet) {
        (self.muted, self.settings_stale) = (Arc::new(muted), true);
    }

    /// Says whether a recording or a feed has a use for frames.
    pub fn set_capturing(&mut self, is_capturing: bool) {
        self.settings_stale |=
            std::mem::replace(&mut self.is_capturing, is_capturing) != is_capturing;
    }

    pub(super) fn set_motd(&mut self, text: &str) {
        (self.motd, self.settings_stale) = (text.into(), true);
    }

    /// The gates' settings, to change. The gates see all of a frame's changes at once.
    pub fn gate_mut(&mut self) -> &mut GateSettings {
        self.gate_draft.get_or_insert_with(|| GateSettings::clone(&self.gate.load()))
    }

    /// Loads a map beside the running one.
    pub(super) fn load(&mut self, name: &str) -> Result<Arc<Map>, LoadError> {
        let began = (self.stopwatch)();
        let map =
            load_map(self.map_sources(), name, |name, file| self.rules.prepare_level(name, file))?;
        let map = Arc::new(map);
        let played = if self.rules.features().has_dynamic_brushes {
            map.without_dynamic_brushes()
        } else {
            &map
        };
        self.levels.read_time = (self.stopwatch)() - began;
        Ok(Arc::clone(played))
    }

    pub(super) fn map_sources(&self) -> (&GameDir, &[MadeMap]) {
        (&self.dir, self.rules.maps())
    }

    pub(super) fn set_paused(&mut self, paused: bool) {
        if std::mem::replace(&mut self.levels.paused, paused) != paused {
            self.order(Order::Pause(paused));
        }
    }

    pub(super) fn set_time(&mut self, now: Time) {
        self.levels.rotation.elapse(now - self.now, self.levels.paused);
        self.now = now;
    }

    pub(super) fn cvars_changed(&mut self) {
        self.settings_stale = true;
    }

    /// The present settings. If the shards lack them, they get them before any later order.
    pub(super) fn sync_settings(&mut self, cvars: &Cvars) -> Arc<Settings> {
        let stale = std::mem::take(&mut self.settings_stale);
        let fresh = match &self.settings {
            Some(sent) if !stale => return Arc::clone(sent),
            _ => Arc::new(Settings {
                tv: spectating::shard_settings(cvars, self.is_capturing),
                ..shard_settings::from_cvars(cvars, &*self.rules, &self.motd, &self.muted)
            }),
        };
        self.sync_spectator_access(cvars);
        if self.settings.as_ref() != Some(&fresh) {
            self.order(Order::Settings(Arc::clone(&fresh)));
        }
        Arc::clone(self.settings.insert(fresh))
    }

    /// Hands this frame's changes to the shards and the gates.
    pub(super) fn publish(&mut self, cvars: &Cvars) {
        self.send_backlog();
        if self.map().is_some() && !self.is_swamped() {
            self.sync_settings(cvars);
        }
        self.publish_gate();
    }

    /// Hands the gates their changes without waiting for the end of the frame.
    pub fn publish_gate(&mut self) {
        if let Some(draft) = self.gate_draft.take() {
            self.gate.store(Arc::new(draft));
        }
    }

    pub(super) fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Whether so many orders wait that commands must, too.
    pub(super) fn is_swamped(&self) -> bool {
        self.backlog.len() >= ORDER_QUEUE
    }

    fn send_backlog(&mut self) {
        while let Some(order) = self.backlog.pop_front() {
            if let Err(TrySendError::Full(order)) = self.orders.try_send(order) {
                self.backlog.push_front(order);
                break;
            }
        }
    }
}
