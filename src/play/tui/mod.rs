//! The terminal interface: a top-down map, health, scores, a net graph and the console.

mod draw_state;
mod floor_plan;
mod net_graph;
mod panels;
mod prompt;
mod props;
mod radar;

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};
use std::{io, thread};

use crossbeam_channel::{Receiver, bounded};
use headwater_client::buttons;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};
use ratatui::crossterm::{cursor, execute, terminal};
use ratatui::layout::{Constraint, Layout};
use ratatui::{Frame, Terminal};

use self::draw_state::DrawState;
use self::net_graph::NetGraph;
use self::panels::SIDEBAR_COLUMNS;
use self::prompt::{Prompt, PromptMode};
use self::radar::Radar;
use super::binds;
use super::controls::InputAction;
use super::frontend::Frontend;
use super::session::{Activity, PlayerSession};
use crate::console::Console;

const FRAME_INTERVAL: Duration = Duration::from_millis(40);
/// Lines of console output kept. Older ones are dropped.
const MAX_LOG_LINES: usize = 2000;
/// Keys taken in one tick. The rest of a paste waits for the next.
const MAX_KEYS: usize = 256;
const LOG_ROWS: u16 = 7;

/// Owns the terminal. Dropping it, or a panic on any thread, restores that.
pub struct TerminalUi {
    /// Its own `drop` panics on a terminal that has hung up, and [`RestoreTerminal`] does that job
    /// anyway.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<io::Stdout>>>,
    keys: Receiver<KeyEvent>,
    screen: Screen,
    next_frame: Instant,
    _restore: RestoreTerminal,
}

#[derive(Default)]
struct Screen {
    log: VecDeque<String>,
    /// Lines of the log that are scrolled out below.
    scroll: usize,
    prompt: Prompt,
    radar: Radar,
    net_graph: NetGraph,
}

struct RestoreTerminal;

impl Drop for RestoreTerminal {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), terminal::LeaveAlternateScreen, cursor::Show);
    }
}

impl TerminalUi {
    pub fn open() -> io::Result<Self> {
        let print_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            drop(RestoreTerminal);
            print_panic(panic);
        }));
        let restore = RestoreTerminal;
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), terminal::EnterAlternateScreen)?;
        let terminal = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(io::stdout()))?);
        // On a thread, because reading never returns once the terminal has hung up.
        let (sender, keys) = bounded(MAX_KEYS);
        thread::Builder::new().name("keys".into()).spawn(move || {
            let events = std::iter::from_fn(|| event::read().ok());
            events
                .filter_map(|event| event.as_key_press_event())
                .try_for_each(|key| sender.send(key))
        })?;
        Ok(Self {
            terminal,
            keys,
            screen: Screen::default(),
            next_frame: Instant::now(),
            _restore: restore,
        })
    }
}

impl Frontend for TerminalUi {
    fn serve(
        &mut self,
        output: &str,
        session: &mut PlayerSession,
        console: &mut Console<PlayerSession>,
    ) -> io::Result<()> {
        let screen = &mut self.screen;
        screen.log.extend(output.lines().map(|line| line.replace('\t', "    ")));
        screen.log.drain(..screen.log.len().saturating_sub(MAX_LOG_LINES));
        for key in self.keys.try_iter().take(MAX_KEYS) {
            screen.press(key, session, console);
        }
        if Instant::now() >= self.next_frame {
            self.next_frame = Instant::now() + FRAME_INTERVAL;
            let shows_props = console.cvars()["cl_showprops"].as_bool();
            self.terminal.draw(|frame| screen.draw(frame, session, shows_props))?;
        }
        Ok(())
    }
}

impl Screen {
    fn press(
        &mut self,
        key: KeyEvent,
        session: &mut PlayerSession,
        console: &mut Console<PlayerSession>,
    ) {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('c') if control => session.wants_quit = true,
            KeyCode::PageUp => {
                self.scroll = (self.scroll + 10).min(self.log.len().saturating_sub(1))
            }
            KeyCode::PageDown => self.scroll = self.scroll.saturating_sub(10),
            _ if self.prompt.mode(session).is_some() => {
                self.scroll = 0;
                self.prompt.press(key, session, console);
            }
            code if key_name(code).is_some_and(|name| binds::press(&name, session, console)) => {}
            KeyCode::Char(letter) => self.play(KeyCode::Char(letter.to_ascii_lowercase()), session),
            code => self.play(code, session),
        }
    }

    fn play(&mut self, key: KeyCode, session: &mut PlayerSession) {
        let action = match key {
            KeyCode::Char('w') | KeyCode::Up => InputAction::Forward,
            KeyCode::Char('s') | KeyCode::Down => InputAction::Back,
            KeyCode::Char('x') => InputAction::Halt,
            KeyCode::Char('a') => InputAction::Sidestep(-1.0),
            KeyCode::Char('d') => InputAction::Sidestep(1.0),
            KeyCode::Left => InputAction::Turn(2.0),
            KeyCode::Right => InputAction::Turn(-2.0),
            KeyCode::Char('j') => InputAction::Turn(0.25),
            KeyCode::Char('l') => InputAction::Turn(-0.25),
            KeyCode::Char('i') => InputAction::Tilt(-1.0),
            KeyCode::Char('k') => InputAction::Tilt(1.0),
            KeyCode::Char('c') => InputAction::Toggle(buttons::DUCK),
            KeyCode::Char('v') => InputAction::Toggle(buttons::SPEED),
            KeyCode::Char('e') => InputAction::Press(buttons::USE),
            KeyCode::Char(' ') => InputAction::Press(buttons::JUMP),
            KeyCode::Char('f') => InputAction::Press(buttons::ATTACK),
            KeyCode::Char('r') => InputAction::Press(buttons::ATTACK2),
            KeyCode::Char('o') if session.world().is_some_and(|it| it.spectating().is_some()) => {
                InputAction::Press(buttons::RELOAD)
            }
            KeyCode::Char('+' | '=') => return self.radar.zoom(-1),
            KeyCode::Char('-') => return self.radar.zoom(1),
            KeyCode::Char('t' | 'y') | KeyCode::Enter => return self.prompt.open(PromptMode::Chat),
            KeyCode::Char('`' | '~' | ':') => return self.prompt.open(PromptMode::Console),
            KeyCode::Tab => {
                if let Activity::Demo(replay) = &mut session.activity {
                    replay.follow_next();
                }
                return;
            }
            _ => return,
        };
        session.controls.act(action);
    }

    fn draw(&mut self, frame: &mut Frame<'_>, session: &PlayerSession, shows_props: bool) {
        use Constraint::{Fill, Length, Percentage};
        let log_height = match (&session.activity, self.prompt.mode(session)) {
            (Activity::Idle, _) => Percentage(100),
            (_, Some(PromptMode::Console)) => Percentage(60),
            _ => Length(LOG_ROWS),
        };
        let [body, last_line] = Layout::vertical([Fill(1), Length(1)]).areas(frame.area());
        let [game, log] = Layout::vertical([Fill(1), log_height]).areas(body);
        panels::log(frame, log, &self.log, self.scroll);
        self.prompt.draw(frame, last_line, session);

        let Some(state) = DrawState::of(session) else {
            self.net_graph = NetGraph::default();
            return panels::progress(frame, game, session);
        };
        let props_columns = if shows_props { props::COLUMNS } else { 0 };
        let [map, props, sidebar] =
            Layout::horizontal([Fill(1), Length(props_columns), Length(SIDEBAR_COLUMNS)])
                .areas(game);
        if shows_props {
            props::draw(frame, props, &state);
        }
        // In a low window the graph gives way to the scores, and its numbers stay.
        let net_rows = if sidebar.height < 22 { 6 } else { 9 };
        let [status, scores, net] =
            Layout::vertical([Length(5), Fill(1), Length(net_rows)]).areas(sidebar);
        self.radar.draw(frame, map, &state);
        panels::status(frame, status, &state);
        panels::scores(frame, scores, &state);
        match &session.activity {
            Activity::Online(client) => self.net_graph.draw(frame, net, client),
            Activity::Demo(replay) => panels::demo(frame, net, replay),
            Activity::Idle => {}
        }
    }
}

/// As `bind` has it.
fn key_name(key: KeyCode) -> Option<String> {
    Some(match key {
        KeyCode::Char(' ') => "space".to_owned(),
        KeyCode::Char(letter) => letter.to_ascii_lowercase().to_string(),
        KeyCode::F(number) => format!("f{number}"),
        KeyCode::Tab | KeyCode::Enter => key.to_string().to_lowercase(),
        KeyCode::Up | KeyCode::Down | KeyCode::Left | KeyCode::Right => {
            format!("{key}arrow").to_lowercase()
        }
        _ => return None,
    })
}
