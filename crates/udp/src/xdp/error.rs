//! Why AF_XDP could not be set up.

use std::io;
use std::net::IpAddr;

/// Why AF_XDP could not be set up. The text names the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is no device's.
    #[error("there is no device {0:?}. Name one that `ip link` lists")]
    NoDevice(String),
    /// The address is no device's.
    #[error("no device has the address {0}. Name the device that its datagrams arrive on")]
    NoDeviceHas(IpAddr),
    /// It is loopback, say, or a tunnel.
    #[error("{0} is not an Ethernet device. Choose one that is, such as a NIC or a veth")]
    NotEthernet(String),
    /// The device is not up.
    #[error("{0} is down. Bring it up: ip link set {0} up")]
    Down(String),
    /// There is nothing to receive for.
    #[error("{0} has no address to serve. Give it one: ip address add ADDRESS dev {0}")]
    NoAddress(String),
    /// The longest datagram would need fragments.
    #[error(
        "the MTU of {0} is too small, and AF_XDP cannot fragment. Raise it: ip link set {0} mtu {1}"
    )]
    SmallMtu(String, usize),
    /// The program would be too long.
    #[error("this host has too many addresses to check. Use a network namespace with fewer")]
    TooManyAddresses,
    /// A device takes one program, and a queue one user.
    #[error(
        "{0} already has an XDP program or an AF_XDP socket, perhaps another server's. \
         Stop that one (`ip link show {0}` names it), or choose another device"
    )]
    Busy(String),
    /// The frames could not be locked.
    #[error(
        "its {0} MiB of frames are over the limit on locked memory. \
         Raise that (ulimit -l, or LimitMEMLOCK in systemd), or grant CAP_IPC_LOCK"
    )]
    LockedMemory(usize),
    /// The kernel refused a step.
    #[error("cannot {action}: {cause}{}", cure(.cause))]
    System {
        /// What was being done.
        action: &'static str,
        /// The kernel's answer.
        cause: io::Error,
    },
}

impl Error {
    pub(super) fn system(action: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::System { action, cause }
    }
}

fn cure(cause: &io::Error) -> &'static str {
    match cause.raw_os_error().unwrap_or(0) {
        libc::EPERM | libc::EACCES => {
            ". It takes CAP_BPF, CAP_NET_ADMIN and CAP_NET_RAW, outside any user namespace, and no \
             seccomp filter against `bpf`. Run as root, or grant them: \
             setcap cap_bpf,cap_net_admin,cap_net_raw,cap_ipc_lock+ep PROGRAM"
        }
        libc::EAFNOSUPPORT | libc::ENOSYS | libc::EINVAL => {
            ". It takes Linux 5.9 with CONFIG_XDP_SOCKETS, and a sandbox that allows the address \
             families AF_XDP and AF_NETLINK"
        }
        libc::EMFILE => {
            ". It takes a socket for each queue and receiving thread. Raise the limit \
             (ulimit -n), or give the device fewer queues (ethtool -L)"
        }
        _ => "",
    }
}
