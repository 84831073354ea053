//! The last line of the screen: the keys, or a line of chat or a command being typed.

use std::collections::VecDeque;

use headwater_protocol::text::printable;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use crate::console::{Args, Console, Flags, MAX_COMMAND_BYTES, Source, split_commands};
use crate::play::session::{Activity, PlayerSession};

/// Commands that the up arrow reaches.
const MAX_HISTORY: usize = 100;

const GAME_KEYS: &[(&str, &str)] = &[
    ("w s", "run"),
    ("a d", "step"),
    ("← →", "turn"),
    ("space", "jump"),
    ("f", "fire"),
    ("r", "rocket"),
    ("t", "chat"),
    ("`", "console"),
    ("^C", "quit"),
    ("+ -", "zoom"),
    ("c", "duck"),
    ("e", "use"),
    ("v", "sprint"),
];
const SPECTATOR_KEYS: &[(&str, &str)] = &[
    ("w s", "fly"),
    ("a d", "aside"),
    ("← →", "turn"),
    ("+ -", "zoom"),
    ("`", "console"),
    ("^C", "quit"),
];
const DEMO_KEYS: &[(&str, &str)] =
    &[("tab", "next player"), ("+ -", "zoom"), ("`", "console"), ("^C", "quit")];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PromptMode {
    Chat,
    Console,
}

#[derive(Default)]
pub struct Prompt {
    opened: Option<PromptMode>,
    text: String,
    /// Newest first.
    history: VecDeque<String>,
    recalled: Option<usize>,
}

impl Prompt {
    /// With no game to steer, keys go to the console.
    pub fn mode(&self, session: &PlayerSession) -> Option<PromptMode> {
        self.opened.or(matches!(session.activity, Activity::Idle).then_some(PromptMode::Console))
    }

    pub fn open(&mut self, mode: PromptMode) {
        self.opened = Some(mode);
        self.text.clear();
    }

    pub fn press(
        &mut self,
        key: KeyEvent,
        session: &mut PlayerSession,
        console: &mut Console<PlayerSession>,
    ) {
        let is_chat = self.opened == Some(PromptMode::Chat);
        match key.code {
            KeyCode::Esc => (self.opened, self.text) = (None, String::new()),
            KeyCode::Char('`') if !is_chat && self.text.is_empty() => self.opened = None,
            KeyCode::Backspace => drop(self.text.pop()),
            KeyCode::Char('u') if key.modifiers == KeyModifiers::CONTROL => self.text.clear(),
            KeyCode::Char('j') if key.modifiers == KeyModifiers::CONTROL => {
                self.enter(session, console)
            }
            KeyCode::Char(_) if key.modifiers.contains(KeyModifiers::CONTROL) => {}
            KeyCode::Char(letter) if printable(letter) && self.text.len() < MAX_COMMAND_BYTES => {
                self.text.push(letter);
            }
            KeyCode::Enter => self.enter(session, console),
            KeyCode::Up if !is_chat => self.recall(Some(self.recalled.map_or(0, |at| at + 1))),
            KeyCode::Down if !is_chat => {
                self.recall(self.recalled.and_then(|at| at.checked_sub(1)))
            }
            KeyCode::Tab if !is_chat => self.complete(session, console),
            _ => {}
        }
    }

    fn enter(&mut self, session: &mut PlayerSession, console: &mut Console<PlayerSession>) {
        let text = std::mem::take(&mut self.text);
        let is_chat = self.opened.take_if(|mode| *mode == PromptMode::Chat).is_some();
        self.recalled = None;
        let outcome = if text.trim().is_empty() {
            Ok(())
        } else if is_chat {
            // Chat bypasses this console, which would split it at semicolons.
            session.send(format!("say \"{}\"", text.replace('"', "'")))
        } else {
            let is_secret = split_commands(&text).any(|(_, command)| {
                let cvar = console.cvars().get(Args::parse(command).name());
                cvar.is_some_and(|cvar| cvar.flags().contains(Flags::PROTECTED))
            });
            console.print(format!("] {}", if is_secret { "(a password)" } else { &text }));
            self.history.truncate(MAX_HISTORY - 1);
            self.history.push_front(text.clone());
            console.submit(&text, Source::Terminal).map(drop).map_err(|busy| busy.to_string())
        };
        outcome.unwrap_or_else(|problem| console.print(problem));
    }

    fn recall(&mut self, at: Option<usize>) {
        match at.map(|at| self.history.get(at)) {
            Some(None) => return,
            Some(Some(earlier)) => self.text.clone_from(earlier),
            None => self.text.clear(),
        }
        self.recalled = at;
    }

    fn complete(&mut self, session: &PlayerSession, console: &mut Console<PlayerSession>) {
        match console.complete(session, &self.text) {
            (start, only) if only.len() == 1 => self.text.replace_range(start.., &only[0]),
            (_, several) if !several.is_empty() => console.print(several.join("  ")),
            _ => {}
        }
    }

    pub fn draw(&self, frame: &mut Frame<'_>, area: Rect, session: &PlayerSession) {
        let Some(mode) = self.mode(session) else {
            let keys = match session.activity {
                Activity::Demo(_) => DEMO_KEYS,
                _ if session.world().is_some_and(|it| it.spectating().is_some()) => SPECTATOR_KEYS,
                _ => GAME_KEYS,
            };
            let spans = keys
                .iter()
                .flat_map(|(key, action)| [format!(" {key} ").bold(), format!("{action} ").gray()]);
            return frame.render_widget(Line::from_iter(spans), area);
        };
        let label = if mode == PromptMode::Chat { "say: " } else { "] " };
        let line = Line::from_iter([label.cyan().bold(), self.text.as_str().into()]);
        let width = line.width() as u16;
        let hidden = (width + 1).saturating_sub(area.width);
        frame.render_widget(Paragraph::new(line).scroll((0, hidden)), area);
        frame.set_cursor_position((area.x + width.saturating_sub(hidden), area.y));
    }
}
