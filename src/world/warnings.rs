//! A game's slips that show only while it runs. The console names each once.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// They are about constants of the game, so real ones are few. Further ones are not named.
const MAX_SLIPS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Slip {
    UndeclaredEvent(&'static str),
    UnregisteredCvar(&'static str),
}

/// The slips so far, and how many of them have been taken.
#[derive(Default)]
pub struct Warnings(Mutex<(Vec<Slip>, usize)>);

impl Warnings {
    #[cold]
    pub fn note(&self, slip: Slip) {
        let (slips, _) = &mut *self.lock();
        if !slips.contains(&slip) && slips.len() < MAX_SLIPS {
            slips.push(slip);
        }
    }

    /// A line for each that is new since the last call.
    pub fn take(&self) -> Vec<String> {
        let (slips, taken) = &mut *self.lock();
        let line = |slip: &Slip| match slip {
            Slip::UndeclaredEvent(name) => format!(
                "Warning: the game fires the event {name}, but never declared it, so nobody gets it. \
                 Call Setup::event in Game::init."
            ),
            Slip::UnregisteredCvar(name) => format!(
                "Warning: the game reads the cvar {name}, but never registered it, so gets 0. \
                 Call Setup::cvar in Game::init."
            ),
        };
        slips[std::mem::replace(taken, slips.len())..].iter().map(line).collect()
    }

    fn lock(&self) -> MutexGuard<'_, (Vec<Slip>, usize)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
