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
//! say when the three that take time are done.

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
    /// The level is ending, and its players go.
    GameShutdown,
    /// The server is ending, for good.
    Shutdown,
}

/// What becomes of the players when a level ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Handover {
    /// They are disconnected.
    Drop,
    /// Their clients stay, and get new players.
    #[default]
    Keep,
    /// They go on in the next level as they are.
    Carry,
}

/// What the host's owner must do next. `L` is a level that is already loaded and checked, so
/// nothing here can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostAction<L> {
    /// Have the shards leave the level, and call [`Host::ended`] once they all have.
    EndLevel(Handover),
    /// Tell the game that its level is over.
    ShutDownLevel,
    /// Disconnect the clients that a level's end has kept.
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

/// How far the way from one open level to the next has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Ending,
    Ended,
    Spawning,
    Spawned,
    Configuring,
    Configured,
}

/// The state machine. A request made while a level starts waits for it; the latest one wins.
#[derive(Debug)]
pub struct Host<L> {
    state: HostState,
    step: Option<Step>,
    next: Option<L>,
    handover: Handover,
    /// Players that are carried need a level to be dropped in, so nothing overrides this one.
    promised: Option<L>,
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
            handover: Handover::Keep,
            promised: None,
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
        self.next.is_some() || self.promised.is_some() || self.quitting
    }

    /// Whether the end has been asked for.
    pub fn is_quitting(&self) -> bool {
        self.quitting
    }

    /// Asks for `level`, without the present players.
    pub fn new_game(&mut self, level: L) {
        self.next = Some(level);
        self.handover = Handover::Drop;
    }

    /// Asks for `level`, with the present players, unless a new game was about to drop them.
    pub fn change_level(&mut self, level: L) {
        self.ask(level, Handover::Keep);
    }

    /// The same, and the players keep their state.
    pub fn carry_to(&mut self, level: L) {
        self.ask(level, Handover::Carry);
    }

    fn ask(&mut self, level: L, handover: Handover) {
        self.next = Some(level);
        self.handover = if self.handover == Handover::Drop { Handover::Drop } else { handover };
    }

    /// Every shard has left the level.
    pub fn ended(&mut self) {
        if self.step == Some(Step::Ending) {
            self.step = Some(Step::Ended);
        }
    }

    /// Asks for the end. It overrides every other request, and waits for no starting level.
    pub fn quit(&mut self) {
        self.quitting = true;
    }

    /// Every shard runs the level with this count.
    pub fn spawned(&mut self, spawn_count: i32) {
        if self.step == Some(Step::Spawning) && spawn_count == self.spawn_count {
            self.step = Some(Step::Spawned);
        }
    }

    /// The server's config has run.
    pub fn configured(&mut self) {
        if self.step == Some(Step::Configuring) {
            self.step = Some(Step::Configured);
        }
    }

    /// Takes one step.
    pub fn poll(&mut self) -> Option<HostAction<L>> {
        use HostState::*;
        let (state, action) = match (self.state, self.step) {
            (Shutdown, _) | (_, Some(Step::Ending)) => return None,
            (state, Some(Step::Ended)) => {
                self.step = None;
                (state, HostAction::ShutDownLevel)
            }
            _ if self.promised.is_some() => (ChangeLevel, self.spawn()?),
            _ if self.quitting && self.has_level => (GameShutdown, self.end_level(Handover::Drop)),
            _ if self.quitting => (Shutdown, HostAction::Stop),
            (Idle | Run, _) if self.next.is_none() => return None,
            (Idle | GameShutdown, _) => (NewGame, self.spawn()?),
            (Run, _) if self.handover == Handover::Drop => {
                (GameShutdown, self.end_level(Handover::Drop))
            }
            (Run, _) => (ChangeLevel, self.end_level(self.handover)),
            (ChangeLevel, None) if self.handover == Handover::Drop => {
                (NewGame, HostAction::DropPlayers)
            }
            (starting, None) => (starting, self.spawn()?),
            (_, Some(Step::Spawning | Step::Configuring)) => return None,
            (starting, Some(Step::Spawned)) => {
                self.step = Some(Step::Configuring);
                (starting, HostAction::Configure)
            }
            (_, Some(Step::Configured)) => {
                self.step = None;
                (Run, HostAction::Open)
            }
        };
        self.state = state;
        Some(action)
    }

    fn end_level(&mut self, handover: Handover) -> HostAction<L> {
        (self.has_level, self.step) = (false, Some(Step::Ending));
        if handover == Handover::Carry {
            (self.promised, self.handover) = (self.next.take(), Handover::Keep);
        }
        HostAction::EndLevel(handover)
    }

    fn spawn(&mut self) -> Option<HostAction<L>> {
        let level = self.promised.take().or_else(|| {
            self.handover = Handover::Keep;
            self.next.take()
        })?;
        self.has_level = true;
        self.step = Some(Step::Spawning);
        self.spawn_count += 1;
        Some(HostAction::Spawn { level, spawn_count: self.spawn_count })
    }
}

#[cfg(test)]
mod tests;
