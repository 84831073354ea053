//! Where things are. It is worked out from the spawn points, so that any map will do.

use headwater::game::{EntityId, LevelSetup, Vec3};

use crate::point::Point;
use crate::referee::Referee;
use crate::{Conquest, Thing, door, jeep};

const POINTS: usize = 5;

pub struct Layout {
    pub referee: EntityId,
    /// From the red side to the blue.
    pub points: Vec<EntityId>,
    /// By team: the spawn points on its side of the map.
    pub bases: [Vec<Vec3>; 2],
}

impl Layout {
    pub fn new(level: &mut LevelSetup<'_, Conquest>) -> Self {
        const ROOM: &str = "a dozen entities fit any level";
        let mut places = Vec::from_iter(level.spawn_points());
        places.sort_by(|a, b| (a.x + a.y).total_cmp(&(b.x + b.y)));
        let (count, third) = (places.len(), places.len().div_ceil(3));
        let bases = [places[..third].to_vec(), places[count - third..].to_vec()];

        let referee = level.spawn(Vec3::ZERO, Thing::Referee(Referee::default())).expect(ROOM);
        let spots = Vec::from_iter((1..=POINTS).map(|n| places[n * count / (POINTS + 1)]));
        let points = spots
            .iter()
            .map(|&spot| level.spawn(spot, Thing::Point(Point::default())).expect(ROOM));
        let points = points.collect();
        level
            .spawn_entity(door::new(spots[POINTS / 2] + Vec3::new(-128.0, -64.0, 0.0)))
            .expect(ROOM);
        for (place, yaw) in [(places[third - 1], 45.0), (places[count - third], 225.0)] {
            level.spawn_entity(jeep::new(place + Vec3::X * 128.0, yaw)).expect(ROOM);
        }
        Self { referee, points, bases }
    }
}
