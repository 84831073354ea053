//! The real binaries, as child processes. Each is killed when its handle is dropped.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// How long anything may take on a loaded machine.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// `headwater` on a free loopback port, with one unpinned shard. Later options override these.
pub fn headwater(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = binary("headwater");
    command.args(["-ip", "127.0.0.1", "-port", "0", "-cpus", "none", "-shards", "1"]).args(args);
    command
}

/// `loadgen` with these arguments.
pub fn loadgen(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = binary("loadgen");
    command.args(args);
    command
}

/// One of the workspace's binaries, cut off from any supervisor of the test run itself.
pub fn binary(name: &str) -> Command {
    // A test program is in `deps/`, beside the binaries.
    let path = std::env::current_exe().unwrap().parent().unwrap().with_file_name(name);
    assert!(path.exists(), "{} is missing: run `cargo build` first", path.display());
    let mut command = Command::new(path);
    // Nor is it to find or leave a key in the user's home. In there, nothing can be made.
    command.env("XDG_CONFIG_HOME", "/dev/null");
    command.env_remove("NOTIFY_SOCKET").env_remove("AGONES_SDK_HTTP_PORT");
    command
}

/// Asks until `probe` has an answer.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A child with a pipe for stdin, and stdout and stderr merged into one stream of lines.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
    /// Every line read so far.
    pub transcript: String,
    _empty_dir: TempDir,
}

impl Process {
    /// Starts `command`, in an empty directory unless it has one.
    pub fn spawn(mut command: Command) -> Self {
        let empty_dir = TempDir::new().unwrap();
        if command.get_current_dir().is_none() {
            command.current_dir(empty_dir.path());
        }
        let (reader, writer) = std::io::pipe().unwrap();
        command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer);
        let child = command.spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Self { child, lines, transcript: String::new(), _empty_dir: empty_dir }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Types a line.
    pub fn send(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().expect("stdin is open"), "{line}").unwrap();
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Reads on to the next line that contains `text`, and returns that line.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => {
                    self.transcript.extend([&line, "\n"]);
                    if line.contains(text) {
                        return line;
                    }
                }
                Err(why) => panic!("no line with {text:?} ({why}) in:\n{}", self.transcript),
            }
        }
    }

    /// Waits for the end, and reads the rest of the output into the transcript.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        let status = eventually("the process ends", || self.child.try_wait().unwrap());
        while let Ok(line) = self.lines.recv_timeout(TIMEOUT) {
            self.transcript.extend([&line, "\n"]);
        }
        status
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A `headwater` that has said that it is listening.
pub struct ServerProcess {
    pub process: Process,
    /// Where to reach it: loopback, if it listens on all addresses.
    pub address: SocketAddr,
    /// The `Listening on` line.
    pub banner: String,
}

impl ServerProcess {
    /// Starts [`headwater`] with `args`.
    #[track_caller]
    pub fn start(args: &[&str]) -> Self {
        Self::from_command(headwater(args))
    }

    #[track_caller]
    pub fn from_command(command: Command) -> Self {
        let mut process = Process::spawn(command);
        let banner = process.expect("Listening on ");
        let mut address: SocketAddr = banner.split(' ').nth(2).unwrap().parse().unwrap();
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Self { process, address, banner }
    }

    /// Types `text`, and returns all that the server prints until that has run.
    #[track_caller]
    pub fn command(&mut self, text: &str) -> String {
        self.process.send("echo ==begin==");
        self.process.expect("==begin==");
        let start = self.process.transcript.len();
        self.process.send(&format!("{text}\necho ==end=="));
        let end = self.process.expect("==end==");
        self.process.transcript[start..self.process.transcript.len() - end.len() - 1].to_owned()
    }

    /// Types `quit`, checks for a clean exit, and returns all that was printed.
    #[track_caller]
    pub fn quit(mut self) -> String {
        self.process.send("quit");
        let status = self.process.wait();
        assert!(status.success(), "{status} after:\n{}", self.process.transcript);
        std::mem::take(&mut self.process.transcript)
    }

    /// The status and body of a page, from a server that was given `-metrics 127.0.0.1:0`.
    pub fn get(&self, path: &str) -> (u16, String) {
        http_get(self.metrics_address(), path)
    }

    pub fn metrics_address(&self) -> SocketAddr {
        let (_, url) = self.banner.split_once("http://").expect("started with -metrics");
        url.split('/').next().unwrap().parse().unwrap()
    }

    /// The sum of the series that match `name` or `name{label="value"`.
    #[track_caller]
    pub fn metric(&self, series: &str) -> f64 {
        sum_of_series(&self.get("/metrics").1, series)
    }
}

/// See [`ServerProcess::metric`].
#[track_caller]
pub fn sum_of_series(page: &str, series: &str) -> f64 {
    let rests = page.lines().filter_map(|line| line.strip_prefix(series));
    let rests = rests.filter(|rest| rest.starts_with([' ', '{', ',', '}']));
    let values = rests.map(|rest| rest.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
    values.reduce(|sum, value| sum + value).unwrap_or_else(|| panic!("no {series} in:\n{page}"))
}

pub fn http_get(address: SocketAddr, path: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
}
