//! The props of the player and of the nearest other entity, for a game that the view knows nothing of.

use headwater_client::{Entity, PropValue};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::widgets::{Row, Table};

use super::draw_state::{DrawState, label};
use super::panels::bordered;

pub const COLUMNS: u16 = 42;

pub fn draw(frame: &mut Frame<'_>, area: Rect, state: &DrawState<'_>) {
    let others = state.world.entities().iter().filter(|it| !state.world.is_player(it.index()));
    let distances = others.filter_map(|it| Some((it, it.origin()?.distance(state.origin))));
    let nearest = distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(entity, _)| entity);
    let rows = nearest.map_or(0, |it| (it.props().count() as u16 + 2).min(area.height / 2));
    let [own, other] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(rows)]).areas(area);
    draw_entity(frame, own, state.focus);
    nearest.inspect(|entity| draw_entity(frame, other, entity));
}

/// The last come first: those are the game's own, and a low window has no room for all.
fn draw_entity(frame: &mut Frame<'_>, area: Rect, entity: &Entity) {
    let rows =
        Vec::from_iter(entity.props().map(|(name, value)| Row::new([label(name), text_of(value)])));
    let title = format!("{} {}", entity.index(), label(entity.class_name()));
    let table = Table::new(rows.into_iter().rev(), [Constraint::Length(21), Constraint::Fill(1)]);
    frame.render_widget(table.block(bordered(&title)), area);
}

fn text_of(value: &PropValue) -> String {
    match value {
        PropValue::Int(number) => number.to_string(),
        PropValue::Float(number) => format!("{number:.2}"),
        PropValue::Vector(it) => format!("{:.1} {:.1} {:.1}", it.x, it.y, it.z),
        PropValue::VectorXY(it) => format!("{:.1} {:.1}", it.x, it.y),
        PropValue::String(text) => label(text),
        PropValue::Array(values) => {
            Vec::from_iter(values.iter().take(COLUMNS.into()).map(text_of)).join(" ")
        }
        _ => "?".to_owned(),
    }
}
