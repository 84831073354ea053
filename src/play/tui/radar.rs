//! The top-down map: north is up and the player is in the middle.
//!
//! A cell is twice as high as it is wide, so it shows two squares of the floor plan.

use glam::{IVec2, Vec2, Vec3};
use headwater_client::{DistantPlayer, Entity};
use headwater_protocol::props;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;

use super::draw_state::{DrawState, label};
use super::floor_plan::FloorPlan;
use super::panels::{bordered, health_colour};

/// The side of a square at each zoom, in world units.
const SIDES: [f32; 7] = [4.0, 10.0, 22.0, 36.0, 64.0, 128.0, 384.0];
const ARROWS: [char; 8] = ['→', '↗', '↑', '↖', '←', '↙', '↓', '↘'];
/// How many of the nearest players are named.
const NAMED: usize = 12;
const AIM_LINE_SQUARES: usize = 14;
/// For distant players, by their tag. Only the game knows what that means, so each gets a colour.
const TAG_COLOURS: [u8; 6] = [108, 167, 74, 179, 139, 73];
const FADED: u8 = 240;

pub struct Radar {
    zoom: usize,
    plan: FloorPlan,
}

impl Default for Radar {
    fn default() -> Self {
        Self { zoom: 2, plan: FloorPlan::default() }
    }
}

/// Places the world on the screen.
struct Canvas<'a> {
    buffer: &'a mut Buffer,
    area: Rect,
    side: f32,
    /// The upper square of the top left cell.
    corner: IVec2,
}

impl Radar {
    pub fn zoom(&mut self, steps_out: isize) {
        self.zoom = self.zoom.saturating_add_signed(steps_out).min(SIDES.len() - 1);
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, state: &DrawState<'_>) {
        let DrawState { world, origin, .. } = state;
        let title = format!("{} · {}", label(world.map()), label(world.host_name()));
        let others = world.players().filter(|it| it.index() != state.focus.index()).count();
        let counts = match state.distant.len() {
            0 => format!(" {others} in view "),
            distant => format!(" {others} in view, {distant} distant "),
        };
        let block = bordered(&title).title(Line::from(counts).right_aligned().gray()).title_bottom(
            format!(" x {:.0} y {:.0} z {:.0} ", origin.x, origin.y, origin.z).gray(),
        );
        let inner = block.inner(area);
        frame.render_widget(block, area);

        let squares = Vec2::new(inner.width.into(), 2.0 * f32::from(inner.height));
        let to_fit = state
            .extent
            .map(|extent| (extent / squares).max_element().clamp(SIDES[0], 4096.0).ceil());
        let side = to_fit.unwrap_or(SIDES[self.zoom]);
        let middle = (origin.truncate() / side).floor().clamp(Vec2::splat(-1e6), Vec2::splat(1e6));
        let corner =
            middle.as_ivec2() + IVec2::new(-i32::from(inner.width / 2), inner.height.into());
        let mut canvas = Canvas { buffer: frame.buffer_mut(), area: inner, side, corner };
        self.plan.prepare(state.map, side, origin.z);
        canvas.floor(&mut self.plan);
        canvas.entities(state);
    }
}

impl Canvas<'_> {
    fn floor(&mut self, plan: &mut FloorPlan) {
        for at in self.area.positions() {
            let offset =
                IVec2::new((at.x - self.area.x).into(), -2 * i32::from(at.y - self.area.y));
            let upper = plan.colour(self.corner + offset);
            let lower = plan.colour(self.corner + offset - IVec2::Y);
            let cell = self.buffer[at].set_bg(lower);
            if upper != lower {
                cell.set_char('▀').set_fg(upper);
            }
        }
    }

    fn entities(&mut self, state: &DrawState<'_>) {
        let aim = Vec2::from_angle(state.yaw.to_radians()).extend(0.0) * self.side;
        for step in (2..=AIM_LINE_SQUARES).step_by(2).filter(|_| state.extent.is_none()) {
            self.mark(state.origin + aim * step as f32, '·', Color::Cyan.into());
        }
        for player in &state.distant {
            self.mark(player.pose.origin, '•', distant_colour(player).into());
        }
        let is_player =
            |entity: &Entity| state.world.players().any(|it| it.index() == entity.index());
        let camera = state.world.spectating().and(state.world.viewer()).map(Entity::index);
        let is_other =
            |it: &&Entity| it.index() != state.focus.index() && Some(it.index()) != camera;
        let mut players = Vec::new();
        for entity in state.world.entities().iter().filter(is_other) {
            let Some(pose) = state.pose(entity) else { continue };
            if is_player(entity) {
                players.push((entity, pose));
            } else if let Some((symbol, colour)) = entity_symbol(entity) {
                self.mark(pose.origin, symbol, Style::new().fg(colour).bold());
            }
        }
        for (player, pose) in &players {
            let health = player.int(props::HEALTH).unwrap_or(100);
            let symbol = if health > 0 { arrow(pose.angles.y) } else { '×' };
            self.mark(pose.origin, symbol, Style::new().fg(health_colour(health)).bold());
        }
        if state.extent.is_none() {
            self.mark(state.origin, arrow(state.yaw), Style::new().black().on_cyan().bold());
        }

        players.sort_by_key(|(_, pose)| pose.origin.distance(state.origin) as u32);
        for (player, pose) in players.iter().take(NAMED) {
            if let Some(name) = state.name(player) {
                self.caption(pose.origin, &name);
            }
        }
    }

    fn cell_of(&self, point: Vec3) -> Option<Position> {
        let square = (point.truncate() / self.side).floor() - self.corner.as_vec2();
        let (column, row) = (square.x, -square.y / 2.0);
        let inside = (0.0..self.area.width.into()).contains(&column)
            && (0.0..self.area.height.into()).contains(&row);
        inside.then(|| Position::new(self.area.x + column as u16, self.area.y + row as u16))
    }

    fn mark(&mut self, point: Vec3, symbol: char, style: Style) {
        if let Some(at) = self.cell_of(point) {
            self.buffer[at].set_char(symbol).set_style(style);
        }
    }

    /// Writes `name` to the right of `point`, unless it would hide anything.
    fn caption(&mut self, point: Vec3, name: &str) {
        let Some(at) = self.cell_of(point) else { return };
        let mut columns = at.x + 1..at.x.saturating_add(3 + Line::from(name).width() as u16);
        if columns.all(|x| x < self.area.right() && self.buffer[(x, at.y)].symbol() == " ") {
            self.buffer.set_string(at.x + 2, at.y, name, Color::Indexed(245));
        }
    }
}

fn arrow(yaw: f32) -> char {
    ARROWS[(yaw.rem_euclid(360.0) / 45.0).round() as usize % ARROWS.len()]
}

fn distant_colour(player: &DistantPlayer) -> Color {
    let colour = TAG_COLOURS[usize::from(player.tag) % TAG_COLOURS.len()];
    Color::Indexed(if player.opacity < 1.0 { FADED } else { colour })
}

fn entity_symbol(entity: &Entity) -> Option<(char, Color)> {
    match entity.class_name() {
        _ if entity.index() == 0 || entity.origin() == Some(Vec3::ZERO) => None,
        "CHealthKit" if entity.int("m_bAvailable") == Some(0) => None,
        "CHealthKit" => Some(('+', Color::White)),
        "CRocket" => Some(('*', Color::LightMagenta)),
        _ => Some(('o', Color::LightBlue)),
    }
}
