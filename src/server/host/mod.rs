//! The host state machine: which level runs, and the steps between two of them.
//!
//! ```text
//!           map                     changelevel
//!  Idle ──► NewGame ──────► Run ◄───────────────► ChangeLevel
//!              ▲             │ map, quit
//!              └──── GameShutdown ──► Shutdown
//! ```
//!
//! It touches nothing. Make a request, carry out each [`HostAction`] that [`Host::poll`] returns, and
//! say when the two that take time are done.

pub mod cycle;

/// Where the host is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostState {
    /// No level has been asked for yet.
    Idle,
    /// A level is starting, with no players from before.
    NewGame,
    /// A level runs.
    Run,
    /// A level is starting, with the players of the last one.
    ChangeLevel,
    /// The level has ended, and its players are about to go.
    GameShutdown,
    /// The server is ending, for good.
    Shutdown,
}

/// What the host's owner must do next. `L` is a level that is already loaded and checked, so
/// nothing here can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostAction<L> {
    /// Tell the game that its level is over.
    EndLevel,
    /// Disconnect everybody.
    DropPlayers,
    /// Spawn the level, and call [`Host::spawned`] once every shard runs it.
    Spawn {
        /// As it was requested.
        level: L,
        /// Goes up by one with every level.
        spawn_count: i32,
    },
    /// Run the server's config, then call [`Host::configured`].
    Configure,
    /// The level is ready for players.
    Open,
    /// Tell every client, and stop the shards.
    Stop,
}

/// How far a starting level has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum StartStep {
    Spawning,
    Spawned,
    Configuring,
    Configured,
}

/// The state machine. A request made while a level starts waits for it; the latest one wins.
#[derive(Debug)]
pub struct Host<L> {
    state: HostState,
    /// `None` until the starting level is spawned, and again once it is open.
    step: Option<StartStep>,
    next: Option<L>,
    next_is_new_game: bool,
    quitting: bool,
    has_level: bool,
    spawn_count: i32,
}

impl<L> Default for Host<L> {
    fn default() -> Self {
        Self {
            state: HostState::Idle,
            step: None,
            next: None,
            next_is_new_game: false,
            quitting: false,
            has_level: false,
            spawn_count: 0,
        }
    }
}

impl<L> Host<L> {
    /// Where the host is.
    pub fn state(&self) -> HostState {
        self.state
    }

    /// How many levels have been spawned.
    pub fn spawn_count(&self) -> i32 {
        self.spawn_count
    }

    /// Whether a request is waiting to be acted on.
    pub fn has_request(&self) -> bool {
        self.next.is_some() || self.quitting
    }

    /// Whether the end has been asked for.
    pub fn is_quitting(&self) -> bool {
        self.quitting
    }

    /// Asks for `level`, without the present players.
    pub fn new_game(&mut self, level: L) {
        self.next = Some(level);
        self.next_is_new_game = true;
    }

    /// Asks for `level`, with the present players, unless a new game was about to drop them.
    pub fn change_level(&mut self, level: L) {
        self.next = Some(level);
    }

    /// Asks for the end. It overrides every other request, and waits for no starting level.
    pub fn quit(&mut self) {
        self.quitting = true;
    }

    /// Every shard runs the level with this count.
    pub fn spawned(&mut self, spawn_count: i32) {
        if self.step == Some(StartStep::Spawning) && spawn_count == self.spawn_count {
            self.step = Some(StartStep::Spawned);
        }
    }

    /// The server's config has run.
    pub fn configured(&mut self) {
        if self.step == Some(StartStep::Configuring) {
            self.step = Some(StartStep::Configured);
        }
    }

    /// Takes one step.
    pub fn poll(&mut self) -> Option<HostAction<L>> {
        use HostState::*;
        let (state, action) = match (self.state, self.step) {
            (Shutdown, _) => return None,
            _ if self.quitting && self.has_level => (GameShutdown, self.end_level()),
            _ if self.quitting => (Shutdown, HostAction::Stop),
            (Idle | Run, _) if self.next.is_none() => return None,
            (Idle, _) => (NewGame, self.spawn()?),
            (Run, _) if self.next_is_new_game => (GameShutdown, self.end_level()),
            (Run, _) => (ChangeLevel, self.end_level()),
            (GameShutdown, _) => (NewGame, HostAction::DropPlayers),
            (starting, None) => (starting, self.spawn()?),
            (_, Some(StartStep::Spawning | StartStep::Configuring)) => return None,
            (starting, Some(StartStep::Spawned)) => {
                self.step = Some(StartStep::Configuring);
                (starting, HostAction::Configure)
            }
            (_, Some(StartStep::Configured)) => {
                self.step = None;
                (Run, HostAction::Open)
            }
        };
        self.state = state;
        Some(action)
    }

    fn end_level(&mut self) -> HostAction<L> {
        self.has_level = false;
        HostAction::EndLevel
    }

    fn spawn(&mut self) -> Option<HostAction<L>> {
        let level = self.next.take()?;
        self.next_is_new_game = false;
        self.has_level = true;
        self.step = Some(StartStep::Spawning);
        self.spawn_count += 1;
        Some(HostAction::Spawn { level, spawn_count: self.spawn_count })
    }
}

#[cfg(test)]
mod tests;
