//! What one redraw shows, whether it comes from a server or a demo.

use std::sync::Arc;

use glam::{Vec2, Vec3};
use headwater_client::{DistantPlayer, Entity, Map, Pose, Spectating, World};
use headwater_protocol::text::plain_text;

use crate::play::session::{Activity, PlayerSession};
use crate::world::profile::Profile;

pub struct DrawState<'a> {
    pub world: &'a World,
    pub map: Option<&'a Arc<Map>>,
    /// The player in the middle, or a camera that follows nobody.
    pub focus: &'a Entity,
    pub origin: Vec3,
    pub yaw: f32,
    pub distant: Vec<DistantPlayer>,
    /// In the overview, the size of what has to fit on the screen.
    pub extent: Option<Vec2>,
    /// The tick at which the others are shown.
    tick: f64,
}

impl<'a> DrawState<'a> {
    /// `None` until there is a player to look at.
    pub fn of(session: &'a PlayerSession) -> Option<Self> {
        let world = session.world()?;
        let (focus, predicted, yaw, tick) = match &session.activity {
            Activity::Online(client) if let Some(followed) = followed(world) => {
                let tick = client.render_tick(client.now());
                (
                    followed,
                    world.pose_at(followed.index(), tick).map(|pose| pose.origin),
                    None,
                    tick,
                )
            }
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
        let mut state = Self {
            extent: None,
            world,
            map: session.map.as_ref(),
            focus,
            origin: origin.unwrap_or_default(),
            yaw,
            distant: world.distant_players_at(tick),
            tick,
        };
        if state.is_camera() {
            state.look_at_crowd();
        }
        Some(state)
    }

    /// A camera is high above the floor that is worth drawing.
    fn look_at_crowd(&mut self) {
        let near = self.world.players().filter_map(Entity::origin);
        let crowd = near.chain(self.distant.iter().map(|it| it.pose.origin)).map(|it| (it, it));
        let bounds =
            crowd.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).or(self.map.map(|map| map.bounds()));
        let Some((low, high)) = bounds else { return };
        self.origin.z = (low.z / 64.0).round() * 64.0;
        if self.world.spectating() == Some(Spectating::Overview) {
            // In steps, or the picture would tremble with those at the edge.
            let step = (high - low).max_element().max(512.0).log2().floor().exp2() / 8.0;
            let [low, high] = [(low / step).floor() * step, (high / step).ceil() * step];
            (self.origin, self.extent) =
                (low.midpoint(high).with_z(self.origin.z), Some((high - low).truncate()));
        }
    }

    /// Whether the focus is a camera.
    pub fn is_camera(&self) -> bool {
        self.world.spectating().is_some() && followed(self.world).is_none()
    }

    pub fn pose(&self, entity: &Entity) -> Option<Pose> {
        self.world.pose_at(entity.index(), self.tick)
    }

    pub fn name(&self, entity: &Entity) -> Option<String> {
        Some(label(&self.world.player(entity.index())?.name))
    }
}

fn followed(world: &World) -> Option<&Entity> {
    let Spectating::Following(user_id) = world.spectating()? else { return None };
    world.players().find(|player| world.user_id(player.index()) == Some(user_id))
}

/// A server's text, made safe and short enough to show.
pub fn label(text: &str) -> String {
    plain_text(text, 2 * Profile::MAX_NAME_BYTES)
}
