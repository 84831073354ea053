//! The map from above, found by tracing it one square at a time.

use std::sync::Arc;

use glam::{IVec2, Vec3};
use headwater_physics::map::Map;
use ratatui::style::Color;
use rustc_hash::FxHashMap;

/// Squares remembered. Beyond it all are forgotten.
const MAX_SQUARES: usize = 1 << 18;
/// The plan is cut at the player's height, rounded to this, so that a jump does not redraw it.
const STOREY: f32 = 128.0;
/// How far above the storey's floor the cut is: what reaches that high is a wall.
const CUT: f32 = 100.0;
/// The difference in floor height between one shade of grey and the next.
const SHADE_STEP: f32 = 24.0;

const WALL: Color = Color::Indexed(60);
pub const VOID: Color = Color::Indexed(232);

#[derive(Default)]
pub struct FloorPlan {
    /// The map, the side of a square and the storey that `squares` are of.
    key: Option<(Arc<Map>, f32, f32)>,
    squares: FxHashMap<IVec2, Color>,
}

impl FloorPlan {
    pub fn prepare(&mut self, map: Option<&Arc<Map>>, side: f32, height: f32) {
        let storey = (height / STOREY).round() * STOREY;
        let is_current =
            self.key.as_ref().zip(map).is_some_and(|(key, map)| {
                Arc::ptr_eq(&key.0, map) && (key.1, key.2) == (side, storey)
            });
        if !is_current || self.squares.len() > MAX_SQUARES {
            self.key = map.map(|map| (Arc::clone(map), side, storey));
            self.squares.clear();
        }
    }

    pub fn colour(&mut self, square: IVec2) -> Color {
        let Some((map, side, storey)) = &self.key else { return VOID };
        *self.squares.entry(square).or_insert_with(|| {
            let middle = ((square.as_vec2() + 0.5) * *side).extend(storey + CUT);
            let (low, high) = map.bounds();
            if middle.truncate().clamp(low.truncate(), high.truncate()) != middle.truncate() {
                return VOID;
            }
            let half = Vec3::new(side / 2.0 - 0.5, side / 2.0 - 0.5, 1.0);
            let depth = CUT + 4.0 * SHADE_STEP;
            let trace = map.trace_box(middle, middle - Vec3::Z * depth, -half, half);
            if trace.start_solid {
                return WALL;
            }
            let floor = CUT - trace.fraction * depth;
            Color::Indexed((234.0 + (floor / SHADE_STEP).round()).clamp(233.0, 239.0) as u8)
        })
    }
}
