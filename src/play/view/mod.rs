//! The terminal view: a top-down map, health, scores, a net graph and the console.

mod floor_plan;
mod net_graph;
mod panels;
mod prompt;
mod radar;
mod scene;

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};
use std::{io, thread};

use crossbeam_channel::{Receiver, bounded};
use headwater_client::buttons;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{
    KeyCode, KeyEvent, KeyModifiers, {self},
};
use ratatui::crossterm::{cursor, execute, terminal};
use ratatui::layout::{Constraint, Layout};
use ratatui::{Frame, Terminal};

use self::net_graph::NetGraph;
use self::prompt::{Mode, Prompt};
use self::radar::Radar;
use self::scene::Scene;
use super::Front;
use super::controls::Action;
use super::seat::{Activity, Seat};
use crate::console::Console;

const FRAME_INTERVAL: Duration = Duration::from_millis(40);
/// Lines of console output kept. Older ones are dropped.
const MAX_LOG_LINES: usize = 2000;
/// Keys taken in one tick. The rest of a paste waits for the next.
const MAX_KEYS: usize = 256;
const SIDEBAR_COLUMNS: u16 = 30;
const LOG_ROWS: u16 = 7;

/// Owns the terminal. Dropping it, or a panic on any thread, restores that.
pub struct View {
    /// Its own `drop` panics on a terminal that has hung up, and [`Restore`] does that job anyway.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<io::Stdout>>>,
    keys: Receiver<KeyEvent>,
    screen: Screen,
    next_frame: Instant,
    _restore: Restore,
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

struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(io::stdout(), terminal::LeaveAlternateScreen, cursor::Show);
    }
}

impl View {
    pub fn open() -> io::Result<Self> {
        let print_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            drop(Restore);
            print_panic(panic);
        }));
        let restore = Restore;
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

impl Front for View {
    fn serve(
        &mut self,
        output: &str,
        seat: &mut Seat,
        console: &mut Console<Seat>,
    ) -> io::Result<()> {
        let screen = &mut self.screen;
        screen.log.extend(output.lines().map(|line| line.replace('\t', "    ")));
        screen.log.drain(..screen.log.len().saturating_sub(MAX_LOG_LINES));
        for key in self.keys.try_iter().take(MAX_KEYS) {
            screen.press(key, seat, console);
        }
        if Instant::now() >= self.next_frame {
            self.next_frame = Instant::now() + FRAME_INTERVAL;
            self.terminal.draw(|frame| screen.draw(frame, seat))?;
        }
        Ok(())
    }
}

impl Screen {
    fn press(&mut self, key: KeyEvent, seat: &mut Seat, console: &mut Console<Seat>) {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('c') if control => seat.wants_quit = true,
            KeyCode::PageUp => {
                self.scroll = (self.scroll + 10).min(self.log.len().saturating_sub(1))
            }
            KeyCode::PageDown => self.scroll = self.scroll.saturating_sub(10),
            _ if self.prompt.mode(seat).is_some() => {
                self.scroll = 0;
                self.prompt.press(key, seat, console);
            }
            KeyCode::Char(letter) => self.play(KeyCode::Char(letter.to_ascii_lowercase()), seat),
            code => self.play(code, seat),
        }
    }

    fn play(&mut self, key: KeyCode, seat: &mut Seat) {
        let action = match key {
            KeyCode::Char('w') | KeyCode::Up => Action::Forward,
            KeyCode::Char('s') | KeyCode::Down => Action::Back,
            KeyCode::Char('x') => Action::Halt,
            KeyCode::Char('a') => Action::Sidestep(-1.0),
            KeyCode::Char('d') => Action::Sidestep(1.0),
            KeyCode::Left => Action::Turn(2.0),
            KeyCode::Right => Action::Turn(-2.0),
            KeyCode::Char('j') => Action::Turn(0.25),
            KeyCode::Char('l') => Action::Turn(-0.25),
            KeyCode::Char('i') => Action::Tilt(-1.0),
            KeyCode::Char('k') => Action::Tilt(1.0),
            KeyCode::Char('c') => Action::ToggleDuck,
            KeyCode::Char(' ') => Action::Press(buttons::JUMP),
            KeyCode::Char('f') => Action::Press(buttons::ATTACK),
            KeyCode::Char('r') => Action::Press(buttons::ATTACK2),
            KeyCode::Char('+' | '=') => return self.radar.zoom(-1),
            KeyCode::Char('-') => return self.radar.zoom(1),
            KeyCode::Char('t' | 'y') | KeyCode::Enter => return self.prompt.open(Mode::Chat),
            KeyCode::Char('`' | '~' | ':') => return self.prompt.open(Mode::Console),
            KeyCode::Tab => {
                if let Activity::Demo(replay) = &mut seat.activity {
                    replay.follow_next();
                }
                return;
            }
            _ => return,
        };
        seat.controls.act(action);
    }

    fn draw(&mut self, frame: &mut Frame<'_>, seat: &Seat) {
        use Constraint::{Fill, Length, Percentage};
        let log_height = match (&seat.activity, self.prompt.mode(seat)) {
            (Activity::Idle, _) => Percentage(100),
            (_, Some(Mode::Console)) => Percentage(60),
            _ => Length(LOG_ROWS),
        };
        let [body, last_line] = Layout::vertical([Fill(1), Length(1)]).areas(frame.area());
        let [game, log] = Layout::vertical([Fill(1), log_height]).areas(body);
        panels::log(frame, log, &self.log, self.scroll);
        self.prompt.draw(frame, last_line, seat);

        let Some(scene) = Scene::of(seat) else {
            self.net_graph = NetGraph::default();
            return panels::progress(frame, game, seat);
        };
        let [map, sidebar] = Layout::horizontal([Fill(1), Length(SIDEBAR_COLUMNS)]).areas(game);
        // In a low window the graph gives way to the scores, and its numbers stay.
        let net_rows = if sidebar.height < 22 { 6 } else { 9 };
        let [status, scores, net] =
            Layout::vertical([Length(5), Fill(1), Length(net_rows)]).areas(sidebar);
        self.radar.draw(frame, map, &scene);
        panels::status(frame, status, &scene);
        panels::scores(frame, scores, &scene);
        match &seat.activity {
            Activity::Online(client) => self.net_graph.draw(frame, net, client),
            Activity::Demo(replay) => panels::demo(frame, net, replay),
            Activity::Idle => {}
        }
    }
}
