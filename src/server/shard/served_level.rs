//! The level as a shard's clients are shown it, whether a game drives it or a stream.

use std::sync::Arc;

use super::sending::LevelInput;
use crate::replication::view::{View, Workspace};
use crate::server::level::LevelOffer;
use crate::tv::replay::Replay;
use crate::world::frame::Frame;
use crate::world::game::Game;
use crate::world::level::{Dimensions, World};
use crate::world::viewers::Viewers;

/// Lends the latest frame.
trait Frames: Send + Sync {
    fn lend(&self, read: &mut dyn FnMut(&Frame));
}

impl<G: Game> Frames for World<G> {
    fn lend(&self, read: &mut dyn FnMut(&Frame)) {
        read(&self.scene.read().frame);
    }
}

impl Frames for Replay {
    fn lend(&self, read: &mut dyn FnMut(&Frame)) {
        read(&self.frame());
    }
}

pub struct ServedLevel {
    pub offer: Arc<LevelOffer>,
    /// The last one that has run.
    pub tick: u32,
    pub is_paused: bool,
    frames: Arc<dyn Frames>,
    replay: Option<Arc<Replay>>,
    workspace: Workspace,
}

impl ServedLevel {
    pub fn of_game<G: Game>(offer: Arc<LevelOffer>, world: &Arc<World<G>>) -> Self {
        Self::new(offer, world.clone(), &world.dimensions)
    }

    pub fn of_replay(offer: Arc<LevelOffer>, replay: Arc<Replay>) -> Self {
        Self {
            replay: Some(replay.clone()),
            ..Self::new(offer, replay.clone(), &replay.dimensions)
        }
    }

    fn new(offer: Arc<LevelOffer>, frames: Arc<dyn Frames>, dimensions: &Dimensions) -> Self {
        let mut tick = 0;
        frames.lend(&mut |frame| tick = frame.tick);
        Self {
            offer,
            tick,
            is_paused: false,
            frames,
            replay: None,
            workspace: Workspace::new(dimensions),
        }
    }

    pub fn is_replay(&self) -> bool {
        self.replay.is_some()
    }

    /// Call it after the tick's barrier, and after a game's merge.
    pub fn advance(&mut self) {
        self.tick += 1;
        self.replay.iter().for_each(|replay| replay.advance_to(self.tick, self.is_paused));
    }

    /// Whether the next frame should have the distant layer.
    pub fn wants_distant(&self) -> bool {
        self.tick < self.workspace.distant_wanted_until
    }

    pub fn with_frame(&self, mut read: impl FnMut(&Frame)) {
        self.frames.lend(&mut read);
    }

    /// For a client that enters after this tick.
    pub fn new_view(&self) -> View {
        let mut view = None;
        self.with_frame(|frame| view = Some(View::new(frame)));
        view.expect("there is always a frame")
    }

    /// Lends what the tick's snapshots are made from. Without a game there are no `players`.
    pub fn with_input(
        &mut self,
        players: Option<&Viewers>,
        cameras: &Viewers,
        mut send: impl FnMut(LevelInput<'_>),
    ) {
        let (map, workspace, viewers) =
            (&*self.offer.map, &mut self.workspace, [players.unwrap_or(cameras), cameras]);
        self.frames.lend(&mut |frame| send(LevelInput { frame, map, viewers, workspace }));
    }
}
