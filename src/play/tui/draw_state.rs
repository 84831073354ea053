//! What one redraw shows, whether it comes from a server or a demo.

use std::sync::Arc;

use glam::Vec3;
use headwater_client::{DistantPlayer, Entity, Map, Pose, World};
use headwater_protocol::text::plain_text;

use crate::play::session::{Activity, PlayerSession};
use crate::world::profile::Profile;

pub struct DrawState<'a> {
    pub world: &'a World,
    pub map: Option<&'a Arc<Map>>,
    /// The player in the middle.
    pub focus: &'a Entity,
    pub origin: Vec3,
    pub yaw: f32,
    pub distant: Vec<DistantPlayer>,
    /// The tick at which the others are shown.
    tick: f64,
}

impl<'a> DrawState<'a> {
    /// `None` until there is a player to look at.
    pub fn of(session: &'a PlayerSession) -> Option<Self> {
        let world = session.world()?;
        let (focus, predicted, yaw, tick) = match &session.activity {
            Activity::Online(client) if client.is_in_game() => (
                world.viewer()?,
                client.prediction().map(|prediction| prediction.origin),
                Some(session.controls.angles.y),
                client.render_tick(client.now()),
            ),
            Activity::Demo(replay) => {
                let followed = replay.followed.and_then(|index| world.entity(index));
                let focus = followed.or(world.viewer()).or(world.players().next())?;
                (focus, None, None, world.tick()?.into())
            }
            _ => return None,
        };
        let origin = predicted.or(focus.origin()).filter(|origin| origin.is_finite());
        let yaw = yaw.or(focus.eye_angles().map(|angles| angles.y)).unwrap_or(0.0);
        Some(Self {
            world,
            map: session.map.as_ref(),
            focus,
            origin: origin.unwrap_or_default(),
            yaw,
            distant: world.distant_players_at(tick),
            tick,
        })
    }

    pub fn pose(&self, entity: &Entity) -> Option<Pose> {
        self.world.pose_at(entity.index(), self.tick)
    }

    pub fn name(&self, entity: &Entity) -> Option<String> {
        Some(label(&self.world.player(entity.index())?.name))
    }
}

/// A server's text, made safe and short enough to show.
pub fn label(text: &str) -> String {
    plain_text(text, 2 * Profile::MAX_NAME_BYTES)
}
