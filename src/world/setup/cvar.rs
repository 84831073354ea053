//! A game's console variables.

use crate::world::settings::CvarSpec;

/// A game's console variable. Declare it as a `const`, register it with [`Setup::cvar`](super::Setup::cvar) and read
/// it with [`Context::cvar`](super::Context::cvar). A name that the server already has reads the server's cvar.
#[derive(Clone, Debug)]
pub struct Cvar(pub(crate) CvarSpec);

impl Cvar {
    /// A cvar without flags or bounds.
    pub const fn new(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Self(CvarSpec {
            name,
            default,
            help,
            bounds: None,
            notify: false,
            replicated: false,
            cheat: false,
            protected: false,
        })
    }

    /// Clamps its value.
    pub const fn bounded(mut self, min: f32, max: f32) -> Self {
        self.0.bounds = Some((min, max));
        self
    }

    /// Logs its changes and lists it in the server's rules.
    pub const fn notify(mut self) -> Self {
        self.0.notify = true;
        self
    }

    /// Sends its value to clients.
    pub const fn replicated(mut self) -> Self {
        self.0.replicated = true;
        self
    }

    /// Lets it change only under `sv_cheats`.
    pub const fn cheat(mut self) -> Self {
        self.0.cheat = true;
        self
    }

    /// Keeps its value out of logs and rules.
    pub const fn protected(mut self) -> Self {
        self.0.protected = true;
        self
    }
}
