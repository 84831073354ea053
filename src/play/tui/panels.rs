//! The screen's boxes of text.

use std::collections::VecDeque;

use headwater_client::{SignonState, Spectating};
use headwater_protocol::props;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Gauge, Paragraph, Row, Table};

use super::draw_state::{DrawState, label};
use crate::play::replay::Replay;
use crate::play::session::{Activity, PlayerSession};

pub const SIDEBAR_COLUMNS: u16 = 30;
const FULL_HEALTH: i64 = 100;

pub fn bordered(title: &str) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Color::Indexed(240))
        .title(format!(" {title} ").white().bold())
}

pub fn health_colour(health: i64) -> Color {
    match health {
        ..=0 => Color::DarkGray,
        1..=30 => Color::LightRed,
        31..=70 => Color::LightYellow,
        _ => Color::LightGreen,
    }
}

/// The end of the console's output, with long lines folded.
pub fn log(frame: &mut Frame<'_>, area: Rect, lines: &VecDeque<String>, scroll: usize) {
    let block = bordered("console");
    let inner = block.inner(area);
    let folded =
        lines.iter().rev().skip(scroll).flat_map(|line| fold(line, inner.width).into_iter().rev());
    let mut rows: Vec<Line<'_>> = folded.take(inner.height.into()).map(Line::from).collect();
    rows.reverse();
    frame.render_widget(Paragraph::new(rows).block(block), area);
}

fn fold(mut line: &str, width: u16) -> Vec<&str> {
    let mut rows = Vec::new();
    while let Some((end, _)) = line.char_indices().nth(width.max(1).into()) {
        rows.push(&line[..end]);
        line = &line[end..];
    }
    rows.push(line);
    rows
}

/// How far connecting has come.
pub fn progress(frame: &mut Frame<'_>, area: Rect, session: &PlayerSession) {
    let Activity::Online(client) = &session.activity else { return };
    let (percent, step) = match client.state() {
        SignonState::None | SignonState::Challenge => (10, "Waiting for an answer"),
        SignonState::ChangeLevel => (20, "The server is changing the level"),
        SignonState::Connected => (30, "Receiving the server's info"),
        SignonState::New => (50, "Receiving the classes"),
        SignonState::Prespawn => (70, "Spawning"),
        SignonState::Spawn | SignonState::Full => (90, "Waiting for the first snapshot"),
    };
    let gauge = Gauge::default().percent(percent).label(step).gauge_style(Color::Blue);
    let block = bordered(&format!("Connecting to {}", client.server_addr()));
    frame.render_widget(
        gauge.block(block),
        area.centered(Constraint::Max(60), Constraint::Length(3)),
    );
}

pub fn status(frame: &mut Frame<'_>, area: Rect, state: &DrawState<'_>) {
    if state.is_camera() {
        let title = match state.world.spectating() {
            Some(Spectating::Overview) => "overview",
            Some(Spectating::Following(_)) => "waiting for the player",
            _ => "flying",
        };
        let keys = "f, r   follow a player\nspace  fly\no      overview";
        return frame.render_widget(Paragraph::new(keys).block(bordered(title)), area);
    }
    let player = state.focus;
    let block = bordered(&state.name(player).unwrap_or_default());
    let [bar, counts] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(block.inner(area));
    frame.render_widget(block, area);
    if let Some(health) = player.int(props::HEALTH) {
        let text = if health > 0 { format!("health {health}") } else { "dead".to_owned() };
        let gauge = Gauge::default().percent(health.clamp(0, FULL_HEALTH) as u16).label(text);
        frame.render_widget(gauge.gauge_style((health_colour(health), Color::Black)), bar);
    }
    let pair = |left: &str, right: &str| {
        let count = |name: &str| player.int(&format!("m_i{name}"));
        let (first, second) = (count(left)?, count(right)?);
        Some(Line::from(format!("{left} {first:>6}  {right:<6} {second:>6}").to_lowercase()))
    };
    let lines = match state.world.spectating() {
        // A player's own counts go to nobody else.
        Some(_) => {
            ["f, r   next, previous", "space  fly    o  overview"].map(|keys| Some(keys.into()))
        }
        None => [pair("Frags", "Deaths"), pair("Shots", "Hits")],
    };
    frame.render_widget(Paragraph::new(lines.into_iter().flatten().collect::<Vec<_>>()), counts);
}

/// The game's top ten or, where it has none, the players in view.
pub fn scores(frame: &mut Frame<'_>, area: Rect, state: &DrawState<'_>) {
    let board = state.world.entities().iter().find(|entity| entity.class_name() == "CScoreboard");
    let (title, rows): (_, Vec<_>) = match board {
        Some(board) => {
            let places = (0..).map_while(|place| {
                let name =
                    board.text(&format!("m_szName{place}")).filter(|name| !name.is_empty())?;
                Some((label(&name), board.int(&format!("m_iScore{place}"))?.to_string()))
            });
            ("scores", places.collect())
        }
        None => {
            let names = state.world.players().filter_map(|player| state.name(player));
            ("players", names.map(|name| (name, String::new())).collect())
        }
    };
    let rows = rows.into_iter().zip(1..).map(|((name, score), place)| {
        Row::new([
            format!("{place:>2}").gray().into(),
            name.into(),
            Line::from(score).right_aligned(),
        ])
    });
    let widths = [Constraint::Length(3), Constraint::Fill(1), Constraint::Length(6)];
    frame.render_widget(Table::new(rows, widths).block(bordered(title)), area);
}

pub fn demo(frame: &mut Frame<'_>, area: Rect, replay: &Replay) {
    let header = replay.demo.header();
    let text = format!(
        "{:.1} of {:.1} s\ntick {}\nby {}",
        replay.position().as_secs_f32(),
        header.seconds,
        replay.demo.tick(),
        label(&header.client),
    );
    frame.render_widget(Paragraph::new(text).block(bordered("demo")), area);
}
