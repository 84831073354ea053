//! A demo that plays at the speed it was recorded.

use std::time::{Duration, Instant};

use headwater_client::Event;

use crate::service::demos::DemoFile;

/// Frames applied between looks at the keyboard.
const MAX_FRAMES_AT_ONCE: usize = 256;

pub struct Replay {
    pub demo: DemoFile,
    /// The player whom the map follows, if not the one who recorded.
    pub followed: Option<u16>,
    started: Instant,
}

impl Replay {
    pub fn new(demo: DemoFile) -> Self {
        Self { demo, followed: None, started: Instant::now() }
    }

    pub fn position(&self) -> Duration {
        self.demo.world().tick_interval() * self.demo.tick().max(0) as u32
    }

    /// Catches up with the clock. Returns a message to print once the demo is over.
    pub fn advance(&mut self) -> Option<String> {
        for _ in 0..MAX_FRAMES_AT_ONCE {
            if self.position() > self.started.elapsed() {
                break;
            }
            match self.demo.step() {
                Ok(true) => {}
                Ok(false) => return Some("The demo has ended.".to_owned()),
                Err(error) => {
                    return Some(format!("The demo is damaged; {}", self.demo.locate(&error)));
                }
            }
        }
        None
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.demo.poll_event()
    }

    pub fn follow_next(&mut self) {
        let world = self.demo.world();
        let current = self.followed.or(world.viewer().map(|viewer| viewer.index()));
        let indices = || world.players().map(|player| player.index());
        self.followed = indices().find(|&index| Some(index) > current).or(indices().next());
    }
}
