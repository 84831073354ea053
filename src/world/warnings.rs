//! A game's slips that show only while it runs, which the console names once each, and the lines
//! that it prints as a level starts.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// They are about constants of the game, so real ones are few. Further ones are not named, and
/// neither are more lines than this from one level.
const MAX_SLIPS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Slip {
    UndeclaredEvent(&'static str),
    UnregisteredCvar(&'static str),
}

#[derive(Default)]
pub struct Warnings(Mutex<Noted>);

#[derive(Default)]
struct Noted {
    slips: Vec<Slip>,
    /// For the console to take.
    lines: Vec<String>,
}

impl Warnings {
    #[cold]
    pub fn note(&self, slip: Slip) {
        let Noted { slips, lines } = &mut *self.lock();
        if slips.contains(&slip) || slips.len() == MAX_SLIPS {
            return;
        }
        slips.push(slip);
        lines.push(match slip {
            Slip::UndeclaredEvent(name) => format!(
                "Warning: the game fires the event {name}, but never declared it, so nobody gets it. \
                 Call Setup::event in Game::init."
            ),
            Slip::UnregisteredCvar(name) => format!(
                "Warning: the game reads the cvar {name}, but never registered it, so gets 0. \
                 Call Setup::cvar in Game::init."
            ),
        });
    }

    pub fn print(&self, line: String) {
        let lines = &mut self.lock().lines;
        lines.extend((lines.len() < MAX_SLIPS).then_some(line));
    }

    /// The lines that are new since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.lock().lines)
    }

    fn lock(&self) -> MutexGuard<'_, Noted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
