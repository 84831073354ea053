//! Standard input and output: a real pseudo-terminal, pipes, end-of-file and a reader that stalls.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use headwater::unstable::rcon;
use headwater_testkit::process::{ServerProcess, TIMEOUT, eventually, headwater};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use crate::game_dir::Install;

const ROWS: u16 = 50;
const COLUMNS: u16 = 160;

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The server on a pseudo-terminal, whose screen an emulator keeps.
struct ServerTerminal {
    server: Killed,
    keyboard: File,
    terminal: File,
    screen: Arc<Mutex<vt100::Parser>>,
    _install: Install,
}

impl ServerTerminal {
    fn open() -> Self {
        let session = Self::running(|install| headwater(["-game", install.as_str()]));
        session.shows(&["]"]);
        session
    }

    /// An interactive bash, with job control.
    fn with_shell() -> Self {
        let session = Self::running(|install| {
            let mut command = Command::new("setsid");
            command
                .args(["--ctty", "bash", "--norc", "+o", "history"])
                .current_dir(install.as_str());
            command
                .env("PS1", "$ ")
                .env("HISTFILE", "")
                .env("SERVER", headwater([""; 0]).get_program());
            command
        });
        session.shows(&["$"]);
        session
    }

    fn running(command: impl FnOnce(&Install) -> Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let keyboard = File::from(pty::openpt(flags).unwrap());
        pty::unlockpt(&keyboard).unwrap();
        let terminal = File::from(pty::ioctl_tiocgptpeer(&keyboard, flags).unwrap());
        let size = Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&terminal, size).unwrap();

        let install = Install::with(&[("maps/pl_upward.bsp", "")]);
        let end = || terminal.try_clone().unwrap();
        let mut command = command(&install);
        command.env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
        let server = Killed(command.spawn().unwrap());

        let screen = Arc::new(Mutex::new(vt100::Parser::new(
            ROWS.try_into().unwrap(),
            COLUMNS.try_into().unwrap(),
            0,
        )));
        let (mut display, parser) = (keyboard.try_clone().unwrap(), Arc::clone(&screen));
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(read @ 1..) = display.read(&mut bytes) {
                parser.lock().unwrap().process(&bytes[..read]);
            }
        });
        Self { server, keyboard, terminal, screen, _install: install }
    }

    fn rows(&self) -> Vec<String> {
        let contents = self.screen.lock().unwrap().screen().contents();
        contents.trim_end().lines().map(|row| row.trim_end().to_owned()).collect()
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits until these are the last rows on the screen.
    #[track_caller]
    fn shows(&self, last: &[&str]) {
        let last: Vec<_> = last.iter().map(|&row| row.to_owned()).collect();
        eventually(&format!("the screen ends in {last:?}"), || {
            self.rows().ends_with(&last).then_some(())
        });
    }

    #[track_caller]
    fn row_with(&self, text: &str) -> String {
        eventually(text, || self.rows().into_iter().find(|row| row.contains(text)))
    }

    fn is_cooked(&self) -> bool {
        let modes = termios::tcgetattr(&self.terminal).unwrap().local_modes;
        modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG)
    }
}

impl Drop for ServerTerminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("The screen:\n{}", self.rows().join("\n"));
        }
    }
}

#[test]
fn lines_can_be_edited_and_recalled() {
    let mut session = ServerTerminal::open();
    assert!(session.rows().iter().any(|row| row.starts_with("Listening on ")));
    session.press("cho tx\x7fo\x1b[Dw\x01e\r");
    session.shows(&["] echo two", "two", "]"]);
    session.press("\x1b[A more\r");
    session.shows(&["] echo two more", "two more", "]"]);
}

#[test]
fn tab_completes_names_and_maps() {
    let mut session = ServerTerminal::open();
    session.press("map_back\tar\t");
    session.shows(&["] map_background arena"]);
    session.press("\x15changelevel pl\t\t");
    session.shows(&["pl_upward  plains", "] changelevel pl"]);
}

#[test]
fn output_goes_above_a_half_typed_line() {
    let mut session = ServerTerminal::open();
    session.press("alias next \"wait; next\"; next\r");
    session.shows(&["]"]);
    // The alias is redefined by the same burst of keys that leaves a line half typed.
    session.press("alias next \"wait 20; echo late\"\recho hal");
    session.shows(&["late", "] echo hal"]);
    session.press("f\r");
    session.shows(&["late", "] echo half", "half", "]"]);
}

#[test]
fn no_pasted_line_is_lost_and_ctrl_d_does_not_end_it() {
    let mut session = ServerTerminal::open();
    session.press("\x04");
    session.shows(&["]", "]"]);
    session.press("echo 1\recho 2\recho 3\r");
    session.shows(&["] echo 1", "1", "] echo 2", "2", "] echo 3", "3", "]"]);
}

#[test]
fn every_way_out_restores_the_terminal() {
    let ways: [fn(&mut ServerTerminal); 5] = [
        |session| kill_process(Pid::from_child(&session.server.0), Signal::HUP).unwrap(),
        |session| session.press("quit\r"),
        |session| session.press("half a line\x03"),
        |session| kill_process(Pid::from_child(&session.server.0), Signal::TERM).unwrap(),
        |session| kill_process(Pid::from_child(&session.server.0), Signal::INT).unwrap(),
    ];
    for (number, way) in ways.into_iter().enumerate() {
        let mut session = ServerTerminal::open();
        assert!(!session.is_cooked());
        way(&mut session);
        let status = eventually("it ends", || session.server.0.try_wait().unwrap());
        assert!(status.success() && session.is_cooked(), "way {number}: {status}");
    }
}

#[test]
fn piped_lines_all_run_in_order_and_the_end_of_input_is_survived() {
    let mut server = ServerProcess::start(&["+rcon_password", "pw"]);
    let numbers: String = (0..3000).map(|number| format!("echo {number}\n")).collect();
    let printed = server.command(&format!("changelevel plains\n{numbers}{}", "x".repeat(70_000)));
    assert!(printed.contains(&numbers.replace("echo ", "").replace('\n', " \n")));
    assert!(printed.contains("Skipped a line"));

    server.process.close_stdin();
    let mut remote = rcon::RconClient::connect(server.address, "pw", TIMEOUT).unwrap();
    assert_eq!(remote.run("wait 10; echo alive").unwrap(), "alive \n");
}

#[test]
fn a_blocked_stdout_stalls_neither_ticks_nor_commands_nor_the_end() {
    let install = Install::with(&[]);
    let mut command = headwater(["-game", install.as_str(), "+rcon_password", "pw"]);
    let mut server = Killed(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(server.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let banner = lines.find(|line| line.starts_with("Listening on ")).unwrap();
    let address: SocketAddr = banner.split(' ').nth(2).unwrap().parse().unwrap();

    // Several megabytes, of which the pipe takes 64 KiB.
    let flood = format!("{}; wait; ", ["cvarlist"; 40].join(";")).repeat(8);
    writeln!(server.0.stdin.as_ref().unwrap(), "{flood} hostname flooded").unwrap();
    let mut remote = rcon::RconClient::connect(address, "pw", TIMEOUT).unwrap();
    eventually("the flood is over", || {
        remote.run("hostname").unwrap().contains("flooded").then_some(())
    });
    // A level change ends only when every shard has ticked.
    assert!(remote.run("changelevel plains; status").unwrap().contains("plains"));

    kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
    assert!(eventually("it ends", || server.0.try_wait().unwrap()).success());
}

#[test]
fn after_ctrl_z_and_bg_it_serves_and_leaves_the_keys_to_the_shell() {
    for pipe in ["", "| cat"] {
        let mut session = ServerTerminal::with_shell();
        let options = "-ip 127.0.0.1 -port 0 -cpus none -shards 1 +rcon_password pw";
        session.press(&format!("$SERVER {options} {pipe}\r"));
        let address: SocketAddr =
            session.row_with("Listening on").split(' ').nth(2).unwrap().parse().unwrap();
        session.press("hostname one; hostname\r");
        session.row_with("\"one\"");
        if pipe.is_empty() {
            session.shows(&["]"]);
        }
        session.press("\x1a");
        session.row_with("Stopped");
        session.press("bg\recho $((6 * 7))x\r");
        session.row_with("42x");
        let mut remote = rcon::RconClient::connect(address, "pw", TIMEOUT).unwrap();
        assert_eq!(remote.run("wait 30; echo serving").unwrap(), "serving \n");

        session.press("fg\r");
        let shell = Pid::from_child(&session.server.0);
        eventually("it is in front", || {
            (termios::tcgetpgrp(&session.keyboard).unwrap() != shell).then_some(())
        });
        if pipe.is_empty() {
            session.shows(&["]"]);
        }
        session.press("hostname two; hostname; quit\r");
        session.row_with("\"two\"");
    }
}

#[test]
fn every_writer_of_a_named_pipe_is_heard_and_nohup_is_respected() {
    let install = Install::with(&[]);
    let mut command = Command::new("sh");
    let server = headwater([""; 0]);
    command.current_dir(install.as_str()).args([
        "-c",
        r#"mkfifo in; echo made; exec nohup "$@" <in"#,
        "sh",
    ]);
    command.arg(server.get_program()).args(server.get_args());
    let mut server = headwater_testkit::process::Process::spawn(command);
    server.expect("made");
    for (line, printed) in
        [("echo one\n", "one"), ("echo two", "two"), ("wait 50; echo three\n", "three")]
    {
        std::fs::write(format!("{}/in", install.as_str()), line).unwrap();
        server.expect(printed);
        server.signal(Signal::HUP);
    }
}
