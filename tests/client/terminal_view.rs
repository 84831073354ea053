//! The terminal view on a real pseudo-terminal, whose screen an emulator keeps.

use std::fs::File;
use std::io::{Read, Write};
use std::net::UdpSocket;
use std::num::NonZeroU16;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread;

use headwater::client::{Config, Event, UdpClient, UserCommand};
use headwater_testkit::process::{ServerProcess, eventually};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};
use tempfile::TempDir;

const ROWS: NonZeroU16 = NonZeroU16::new(40).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(120).unwrap();

/// In an escape sequence.
const WALL_COLOUR: &str = "8;5;60";

struct ClientTerminal {
    program: Child,
    keyboard: File,
    device: File,
    screen: Arc<Mutex<vt100::Parser>>,
    _game_dir: TempDir,
}

impl ClientTerminal {
    fn open(args: &[&str]) -> Self {
        let game_dir = TempDir::new().unwrap();
        let (program, keyboard, terminal) = spawn_on_terminal(args, &game_dir);
        let screen = Arc::new(Mutex::new(vt100::Parser::new(ROWS, COLUMNS, 0)));
        let (mut display, parser) = (keyboard.try_clone().unwrap(), Arc::clone(&screen));
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(read @ 1..) = display.read(&mut bytes) {
                parser.lock().unwrap().process(&bytes[..read]);
            }
        });
        Self { program, keyboard, device: terminal, screen, _game_dir: game_dir }
    }

    fn text(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        eventually(&format!("the screen shows {text:?}"), || {
            self.text().contains(text).then_some(())
        });
    }

    #[track_caller]
    fn ends_restored(&mut self) -> Option<i32> {
        let status = eventually("the program ends", || self.program.try_wait().unwrap());
        eventually("the usual screen and the cursor are back", || {
            let parser = self.screen.lock().unwrap();
            (!parser.screen().alternate_screen() && !parser.screen().hide_cursor()).then_some(())
        });
        let modes = termios::tcgetattr(&self.keyboard).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG));
        status.code()
    }
}

impl Drop for ClientTerminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("The screen:\n{}", self.text());
        }
        let _ = self.program.kill();
        let _ = self.program.wait();
    }
}

/// The program, and the two ends of its terminal.
fn spawn_on_terminal(args: &[&str], game_dir: &TempDir) -> (Child, File, File) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let keyboard = File::from(pty::openpt(flags).unwrap());
    pty::unlockpt(&keyboard).unwrap();
    let terminal = File::from(pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap());
    set_size(&terminal, ROWS.get(), COLUMNS.get());

    let end = || terminal.try_clone().unwrap();
    // In a session of its own, so that /dev/tty is this terminal and not the developer's.
    let mut command = Command::new("setsid");
    command.args(["--ctty", env!("CARGO_BIN_EXE_headwater")]).args(args).current_dir(game_dir);
    let program = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
    (program, keyboard, terminal)
}

fn set_size(terminal: &File, ws_row: u16, ws_col: u16) {
    termios::tcsetwinsize(terminal, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 })
        .unwrap();
}

/// Lets `witness` play until `seen` says so.
#[track_caller]
fn watch(witness: &mut UdpClient, what: &str, mut seen: impl FnMut(&mut UdpClient) -> bool) {
    eventually(what, || {
        witness.tick(UserCommand::default()).unwrap();
        seen(witness).then_some(())
    });
}

fn other(witness: &UdpClient) -> Option<&headwater::client::Entity> {
    witness.world().players().nth(1)
}

#[test]
fn keys_move_turn_jump_fire_and_chat_as_another_player_sees_it() {
    let server = ServerProcess::start(&["+hostname", "Testbed", "+sv_cheats", "1"]);
    let address = server.address.to_string();
    let mut terminal = ClientTerminal::open(&["+name", "Ann", "+connect", &address]);
    for text in ["arena · Testbed", "health 100", "ping", "loss", "kB/s", "scores"] {
        terminal.shows(text);
    }
    terminal.press("---");
    eventually("walls are drawn", || {
        let drawn = terminal.screen.lock().unwrap().screen().contents_formatted();
        drawn.contains(WALL_COLOUR).then_some(())
    });
    terminal.press("+++");
    let mut witness = UdpClient::connect(&address, Config::new("Witness")).unwrap();
    let mut post = glam::Vec3::ZERO;
    watch(&mut witness, "Ann stands on the floor", |witness| {
        let Some(ann) = other(witness) else { return false };
        post = ann.origin().unwrap();
        ann.int("m_fFlags") == Some(1)
    });
    witness.send_command(&format!("setpos {} {} {}", post.x + 40.0, post.y, post.z + 1.0)).unwrap();
    terminal.press("`setang 0 0\r`");
    let yaw = |witness: &UdpClient| other(witness).unwrap().eye_angles().unwrap().y;
    watch(&mut witness, "Ann faces the witness", |witness| {
        terminal.text().contains("1 in view") && yaw(witness).abs() < 0.5
    });

    watch(&mut witness, "Ann shoots the witness dead", |witness| {
        terminal.press("f");
        witness.world().viewer().unwrap().int("m_iDeaths") > Some(0)
    });
    terminal.shows("Ann killed Witness");
    terminal.press("\x1b[D\x1b[D");
    watch(&mut witness, "Ann turns left", |witness| (yaw(witness) - 30.0).abs() < 1.0);
    watch(&mut witness, "Ann jumps", |witness| {
        terminal.press(" ");
        other(witness).unwrap().origin().unwrap().z > post.z + 10.0
    });
    terminal.press("w");
    watch(&mut witness, "Ann runs", |witness| {
        (other(witness).unwrap().origin().unwrap() - post).truncate().length() > 30.0
    });
    terminal.press("xthello; quit\r");
    watch(&mut witness, "Ann speaks", |witness| {
        std::iter::from_fn(|| witness.poll_event())
            .any(|event| matches!(event, Event::Chat { text, .. } if text == "hello; quit"))
    });
    terminal.shows("Ann: hello; quit");

    terminal.press("\x03");
    assert_eq!(terminal.ends_restored(), Some(0));
    watch(&mut witness, "Ann is gone", |witness| other(witness).is_none());
}

#[test]
fn a_player_beyond_the_view_is_a_dot_until_cl_distant_is_turned_off() {
    let server = ServerProcess::start(&["+sv_viewsize", "0", "+sv_cheats", "1"]);
    let address = server.address.to_string();
    let mut terminal = ClientTerminal::open(&["+connect", &address]);
    terminal.shows("health 100");
    // Facing the witness, whose dot the line of aim must not hide.
    terminal.press("`setpos 700 0 1; setang 0 0 0\r");
    let mut witness = UdpClient::connect(&address, Config::new("Witness")).unwrap();
    witness.send_command("setpos 900 0 1").unwrap();
    let is_drawn = |text: String| text.contains("0 in view, 1 distant") && text.contains('•');
    watch(&mut witness, "the witness is a dot", |_| is_drawn(terminal.text()));
    terminal.press("cl_distant 0\r");
    watch(&mut witness, "the dot is gone", |_| !terminal.text().contains('•'));
}

#[test]
fn a_listen_server_records_and_plays_a_demo_and_survives_a_tiny_window() {
    let mut terminal = ClientTerminal::open(&[
        "-listen",
        "-ip",
        "127.0.0.1",
        "-port",
        "0",
        "-cpus",
        "none",
        "-shards",
        "1",
    ]);
    terminal.shows("health 100");
    terminal.press("`record take; wait 150; stop\r");
    terminal.shows("Recorded ");
    for (rows, columns) in [(1, 1), (3, 200), (30, 31), (ROWS.get(), COLUMNS.get())] {
        set_size(&terminal.device, rows, columns);
        thread::sleep(std::time::Duration::from_millis(100));
    }
    terminal.press("playd\t take\r`");
    terminal.shows("next player");
    terminal.shows("The demo has ended.");
    terminal.press("password hunter2\r");
    terminal.shows("] (a password)");
    terminal.press("quit\r");
    assert_eq!(terminal.ends_restored(), Some(0));
}

#[test]
fn a_signal_while_connecting_restores_the_terminal() {
    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        let mut terminal =
            ClientTerminal::open(&["+connect", &silent.local_addr().unwrap().to_string()]);
        terminal.shows("Waiting for an answer");
        assert!(terminal.screen.lock().unwrap().screen().alternate_screen());
        kill_process(Pid::from_child(&terminal.program), signal).unwrap();
        assert_eq!(terminal.ends_restored(), Some(0));
    }
}

#[test]
fn a_listen_server_that_cannot_start_says_why_on_the_usual_screen() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let mut terminal =
        ClientTerminal::open(&["-listen", "-ip", "127.0.0.1", "-port", &port, "-cpus", "none"]);
    assert_eq!(terminal.ends_restored(), Some(1));
    terminal.shows(&port);
}

#[test]
fn closing_the_window_tells_the_server_and_ends_the_program() {
    let mut server = ServerProcess::start(&["+log", "on"]);
    let game_dir = TempDir::new().unwrap();
    let (mut program, mut keyboard, _terminal) =
        spawn_on_terminal(&["+connect", &server.address.to_string()], &game_dir);
    let (mut screen, mut bytes) = (vt100::Parser::new(ROWS, COLUMNS, 0), [0; 4096]);
    eventually("the game is on the screen", || {
        let read = keyboard.read(&mut bytes).unwrap();
        screen.process(&bytes[..read]);
        screen.screen().contents().contains("health").then_some(())
    });
    drop(keyboard);
    server.process.expect("Disconnect by user.");
    eventually("the program ends", || program.try_wait().unwrap());
}

#[test]
fn bound_keys_press_buttons_and_run_commands_and_the_props_show_it() {
    let server = ServerProcess::start(&[]);
    let address = server.address.to_string();
    let mut terminal =
        ClientTerminal::open(&["+connect", &address, "+cl_showprops", "1", "+bind", "g", "kill"]);
    terminal.shows("1 CPlayer");
    terminal.press("`bind F2 \"+attack\"\r`");
    terminal.shows("] bind F2");
    terminal.press("\x1bOQ");
    terminal.shows("m_iShots              1 ");
    terminal.press("g");
    terminal.shows("m_iDeaths             1 ");
    terminal.press("`unbind f2; +attack\r`");
    eventually("it keeps firing", || {
        let shots: u32 =
            terminal.text().split("m_iShots").nth(1)?.split_whitespace().next()?.parse().ok()?;
        (shots > 5).then_some(())
    });
}

#[test]
fn a_player_turns_spectator_sees_the_whole_crowd_and_follows_one() {
    let server = ServerProcess::start(&["+tv_live", "1", "+bot_add", "300"]);
    let mut terminal =
        ClientTerminal::open(&["+name", "Ann", "+connect", &server.address.to_string()]);
    terminal.shows("health");
    terminal.press("`spectate\r`");
    terminal.shows("16 in view, 284 distant");
    terminal.shows("overview");
    terminal.press("`spectate Bot 123\r`");
    terminal.shows("╭ Bot 123 ");
    terminal.press(" ");
    terminal.shows("flying");
    terminal.press("o");
    terminal.shows("╭ overview");
}
