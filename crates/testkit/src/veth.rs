//! Two network namespaces joined by a veth pair. Both go when their handles are dropped.

use std::fs::File;
use std::os::fd::AsFd;
use std::process::Command;

use crate::process::{Process, ServerProcess, headwater};
use crate::tools::skip;
use rustix::thread::{CapabilitySet, capabilities, move_into_link_name_space};

/// From the blocks that are set aside for benchmarks and for local use.
pub const SERVER_IPS: [&str; 2] = ["198.18.0.1", "fd00:18::1"];
pub const CLIENT_IPS: [&str; 2] = ["198.18.0.2", "fd00:18::2"];
pub const SERVER_MAC: [u8; 6] = [2, 0, 0, 0, 0, 1];

pub struct Namespace(Process);

impl Namespace {
    fn new() -> Self {
        let mut command = Command::new("unshare");
        command.args(["--net", "sh", "-c", "echo made; exec cat"]);
        let mut holder = Process::spawn(command);
        holder.expect("made");
        Self(holder)
    }

    /// Sockets and processes that `work` makes stay in this namespace.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let namespace = File::open(format!("/proc/{}/ns/net", self.0.id())).unwrap();
        let inside = || {
            move_into_link_name_space(namespace.as_fd(), None).unwrap();
            work()
        };
        let outcome = std::thread::scope(|scope| scope.spawn(inside).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Runs shell commands, which must succeed, and returns their output.
    pub fn shell(&self, script: &str) -> String {
        let script = format!("PATH=$PATH:/usr/sbin:/sbin; {script}");
        let output = self.enter(|| Command::new("sh").args(["-ec", &script]).output().unwrap());
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// UDP datagrams that have gone through the kernel's own stack here, in and out.
    pub fn kernel_datagrams(&self) -> [u64; 2] {
        let counts = self.shell(
            "awk '/^Udp: [0-9]/ { i += $2; o += $5 } /^Udp6InDatagrams/ { i += $2 }
                  /^Udp6OutDatagrams/ { o += $2 } END { print i, o }' /proc/net/snmp /proc/net/snmp6",
        );
        let counts: Vec<_> = counts.split_whitespace().map(|it| it.parse().unwrap()).collect();
        counts.try_into().unwrap()
    }
}

/// The device `server` in one namespace, and `clients` in the other.
pub struct Pair {
    pub server: Namespace,
    pub clients: Namespace,
}

impl Pair {
    /// `None` if the test has to be skipped. A user namespace would not do: it cannot load programs.
    pub fn new(queues: usize) -> Option<Self> {
        let needed = CapabilitySet::SYS_ADMIN | CapabilitySet::NET_ADMIN | CapabilitySet::NET_RAW;
        let is_true_root = std::fs::read_to_string("/proc/self/uid_map")
            .is_ok_and(|map| map.split_whitespace().eq(["0", "0", "4294967295"]));
        if !is_true_root || !capabilities(None).unwrap().effective.contains(needed) {
            let problem = "cases on a veth pair, as they need root";
            assert!(std::env::var_os("CI").is_none(), "{problem}");
            skip(problem);
            return None;
        }
        let (server, clients) = (Namespace::new(), Namespace::new());
        let queues = format!("numrxqueues {queues} numtxqueues {queues}");
        server.shell(&format!(
            "ip link add server address 02:00:00:00:00:01 {queues} type veth \
             peer name clients {queues} netns {}",
            clients.0.id()
        ));
        bring_up(&server, "server", SERVER_IPS);
        bring_up(&clients, "clients", CLIENT_IPS);
        Some(Self { server, clients })
    }

    /// Joins the namespaces by one more pair, without addresses. Both its ends have this name.
    pub fn add_link(&self, name: &str) {
        self.server.shell(&format!(
            "ip link add {name} type veth peer name {name} netns {}; ip link set {name} up
             for device in all {name}; do echo 0 >/proc/sys/net/ipv4/conf/$device/rp_filter; done",
            self.clients.0.id()
        ));
        self.clients.shell(&format!("ip link set {name} up"));
    }

    /// Starts a server with `-io xdp` unless `words` say otherwise, with metrics, and no limits on the clients' addresses.
    pub fn serve(&self, words: &str) -> ServerProcess {
        let io: &[&str] = if words.contains("-io ") { &[] } else { &["-io", "xdp"] };
        let mut command = headwater(["-metrics", "0"].iter().chain(io));
        command.args(["+sv_trusted_addresses", "198.18.0.0/15,fd00::/8"]).args(words.split(' '));
        self.server.enter(|| ServerProcess::from_command(command))
    }

    pub fn dropped(&self, server: &mut ServerProcess, reason: &str) -> f64 {
        let series = format!(r#"headwater_datagrams_dropped_total{{reason="{reason}""#);
        self.server.enter(move || server.metric(&series))
    }

    /// Puts whole Ethernet frames on the link, from the clients' side.
    pub fn inject(&self, frames: &[Vec<u8>]) {
        let hex = |frame: &Vec<u8>| frame.iter().map(|byte| format!("{byte:02x}")).collect();
        self.clients.shell(&format!(
            "python3 -c 'import socket, sys\nlink = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)\n\
             for frame in sys.argv[1:]: link.sendto(bytes.fromhex(frame), (\"clients\", 0))' {}",
            frames.iter().map(hex).collect::<Vec<String>>().join(" ")
        ));
    }
}

pub fn bring_up(namespace: &Namespace, device: &str, [v4, v6]: [&str; 2]) {
    namespace.shell(&format!(
        "ip link set lo up; ip link set {device} up
         ip address add {v4}/16 dev {device}; ip address add {v6}/64 dev {device} nodad"
    ));
}
