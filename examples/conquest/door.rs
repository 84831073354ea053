//! A door: a solid entity that turns about its hinge when it is used.

use headwater::game::{Collider, Entity, Setup, Vec3};

use crate::{Conquest, Cx, Thing};

const DEGREES_PER_SECOND: f32 = 180.0;

#[derive(Clone)]
pub struct Door {
    pub is_open: bool,
}

pub fn declare(setup: &mut Setup<Conquest>) {
    setup
        .class("CDoor", |thing| if let Thing::Door(it) = thing { Some(it) } else { None })
        .with_solid()
        .bool("m_bOpen", |door| door.is_open);
}

/// It is shut across the way that leads east.
pub fn new(hinge: Vec3) -> Entity<Thing> {
    let mut door = Entity::new(hinge, Thing::Door(Door { is_open: false }));
    door.solid = Some(Collider::cuboid(Vec3::new(-4.0, 0.0, 0.0), Vec3::new(4.0, 128.0, 128.0)));
    door
}

impl Door {
    pub fn swing(&self, yaw: &mut f32, context: &Cx<'_>) {
        let step = DEGREES_PER_SECOND * context.interval();
        *yaw = (*yaw + if self.is_open { -step } else { step }).clamp(-90.0, 0.0);
    }
}
