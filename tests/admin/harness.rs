//! A server in a game directory of its own, and the players and browsers that visit it.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::time::{Duration, Instant};
use std::{fs, thread};

use headwater::client::{Client, Config, DisconnectReason, Event, Time};
use headwater::unstable::rcon;
use headwater_client::MAX_DATAGRAM_BYTES;
use headwater_testkit::process::{ServerProcess, TIMEOUT, eventually, headwater};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use tempfile::TempDir;

pub const PASSWORD: &str = "open-sesame";

/// 127.0.0.`host`, on any port. Each is a different visitor to the server.
pub fn loopback(host: u8) -> SocketAddr {
    (Ipv4Addr::new(127, 0, 0, host), 0).into()
}

/// `text` with the date of each ban's note as DATE.
pub fn undated(text: &str) -> String {
    let is_date = |it: &&str| it.len() == 10 && it.split('-').map(str::len).eq([4, 2, 2]);
    let undate =
        |line: &str| match line.split_once("// ").and_then(|it| it.1.get(..10)).filter(is_date) {
            Some(date) => line.replace(&format!("// {date}"), "// DATE"),
            None => line.to_owned(),
        };
    text.split_inclusive('\n').map(undate).collect()
}

pub struct Site {
    pub server: ServerProcess,
    operator: rcon::RconClient,
    dir: TempDir,
}

impl Site {
    /// Starts a server whose `server.cfg` holds `config`, and logs in to it from 127.0.0.1.
    pub fn start(config: &str) -> Self {
        Self::with_files(config, &[])
    }

    /// The same, with more files in `cfg/`.
    pub fn with_files(config: &str, files: &[(&str, &[u8])]) -> Self {
        let dir = TempDir::new().unwrap();
        fs::create_dir(dir.path().join("cfg")).unwrap();
        for (name, bytes) in files.iter().chain([&("server.cfg", config.as_bytes())]) {
            fs::write(dir.path().join("cfg").join(name), bytes).unwrap();
        }
        Self::start_in(dir)
    }

    /// Kills the server, and starts another in its directory.
    pub fn crash_and_restart(self) -> Self {
        drop(self.server);
        Self::start_in(self.dir)
    }

    fn start_in(dir: TempDir) -> Self {
        let mut command =
            headwater(["-metrics", "0", "-maxplayers", "8", "+rcon_password", PASSWORD]);
        command.current_dir(dir.path());
        let server = ServerProcess::from_command(command);
        let operator = rcon::RconClient::connect(server.address, PASSWORD, TIMEOUT).unwrap();
        Self { server, operator, dir }
    }

    pub fn address(&self) -> SocketAddr {
        self.server.address
    }

    /// Runs `command` over RCON.
    #[track_caller]
    pub fn run(&mut self, command: &str) -> String {
        self.operator.run(command).unwrap()
    }

    /// Runs `command` until its output holds `text`, and returns that output.
    #[track_caller]
    pub fn run_until(&mut self, command: &str, text: &str) -> String {
        eventually(text, || Some(self.run(command)).filter(|output| output.contains(text)))
    }

    /// Empty if there is no such file yet.
    pub fn read(&self, file: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.path().join(file)).unwrap_or_default()).into()
    }

    pub fn path(&self, file: &str) -> std::path::PathBuf {
        self.dir.path().join(file)
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.dir.path().join(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Stands in for a full disk, which takes root to make: writes stop short, then fail.
    pub fn limit_file_size(&self, bytes: Option<u64>) {
        let usual = getrlimit(Resource::Fsize);
        let pid = Pid::from_raw(self.server.process.id() as i32).unwrap();
        let limit = Rlimit { current: bytes.or(usual.current), ..usual };
        prlimit(Some(pid), Resource::Fsize, limit).unwrap();
    }

    /// Joins from 127.0.0.`host`. The name is also the credential.
    pub fn try_join(&self, name: &str, host: u8, password: &str) -> Result<Player, String> {
        let mut config = Config::new(name);
        config.key = Some(name.bytes().fold(0, |key, byte| key << 8 | u128::from(byte)));
        config.password = password.to_owned();
        self.try_join_as(config, host)
    }

    pub fn try_join_as(&self, mut config: Config, host: u8) -> Result<Player, String> {
        config.timeout = TIMEOUT;
        let socket = UdpSocket::bind(loopback(host)).unwrap();
        socket.connect(self.address()).unwrap();
        let address = socket.local_addr().unwrap();
        let ((actions, inbox), (outbox, events)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || play(Client::new(config), &socket, &inbox, &outbox));
        let player = Player { address, actions, events };
        player.wait_for(|event| match event {
            Event::InGame => Some(Ok(())),
            Event::Disconnected(reason) => Some(Err(reason.to_string())),
            _ => None,
        })?;
        Ok(player)
    }

    #[track_caller]
    pub fn join(&self, name: &str, host: u8) -> Player {
        self.try_join(name, host, "").unwrap()
    }

    /// The userid and the id in a player's row of `status`, once it is active.
    pub fn ids_of(&mut self, player: &Player) -> (String, String) {
        let end = format!("active {}\n", player.address);
        let status = self.run_until("status", &end);
        let row = status.split_inclusive('\n').find(|row| row.ends_with(&end)).unwrap();
        let columns: Vec<_> = row.split_whitespace().collect();
        (columns[1].to_owned(), columns[columns.len() - 6].to_owned())
    }
}

type Action = Box<dyn FnOnce(&mut Client) + Send>;

/// A real client on a thread of its own, which ends with this handle.
#[derive(Debug)]
pub struct Player {
    pub address: SocketAddr,
    actions: Sender<Action>,
    events: Receiver<Event>,
}

impl Player {
    pub fn act(&self, action: impl FnOnce(&mut Client) + Send + 'static) {
        self.actions.send(Box::new(action)).unwrap();
    }

    pub fn command(&self, text: &'static str) {
        self.act(|client| client.send_command(text).unwrap());
    }

    #[track_caller]
    pub fn wait_for<T>(&self, mut wanted: impl FnMut(Event) -> Option<T>) -> T {
        eventually("the player hears it", || self.events.try_iter().find_map(&mut wanted))
    }

    /// Waits for console text that holds `text`.
    #[track_caller]
    pub fn reads(&self, text: &str) -> String {
        self.wait_for(|event| match event {
            Event::Print(printed) if printed.contains(text) => Some(printed),
            _ => None,
        })
    }

    /// The next line of chat, as `name: text`.
    #[track_caller]
    pub fn hears(&self) -> String {
        self.wait_for(|event| match event {
            Event::Chat { name, text, .. } => Some(format!("{name}: {text}")),
            _ => None,
        })
    }

    /// Waits to be dropped, and returns the server's reason.
    #[track_caller]
    pub fn dropped(&self) -> String {
        self.wait_for(|event| match event {
            Event::Disconnected(DisconnectReason::ByServer(reason)) => Some(reason),
            Event::Disconnected(other) => panic!("{other}"),
            _ => None,
        })
    }
}

fn play(
    mut client: Client,
    socket: &UdpSocket,
    actions: &Receiver<Action>,
    events: &Sender<Event>,
) {
    socket.set_read_timeout(Some(Duration::from_millis(10))).unwrap();
    let started = Instant::now();
    let (mut incoming, mut outgoing) = ([0; 2048], [0; MAX_DATAGRAM_BYTES]);
    loop {
        let now = Time::ZERO + started.elapsed();
        match actions.try_recv() {
            Ok(action) => action(&mut client),
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return,
        }
        if let Some(length) = client.poll_transmit(now, &mut outgoing) {
            let _ = socket.send(&outgoing[..length]);
        }
        if let Ok(length) = socket.recv(&mut incoming) {
            client.handle_datagram(now, &incoming[..length]);
        }
        while let Some(event) = client.poll_event() {
            let _ = events.send(event);
        }
    }
}
