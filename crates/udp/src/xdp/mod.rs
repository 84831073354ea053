//! The AF_XDP back end: Ethernet frames straight from and to one device, past the kernel's IP stack.
//!
//! [`Device::open`] attaches a program that picks our datagrams out of the device's traffic. Each
//! receiving thread then takes a [`Receiver`], and each sending thread a [`Sender`]. The caller
//! keeps a UDP socket on the same port, and serves whatever the program leaves to the kernel.

mod assembler;
mod bpf;
mod checksum;
mod error;
pub mod frame;
mod headers;
mod interface;
mod memory;
mod program;
mod queue;
mod receiver;
mod sender;
mod socket;

use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use self::bpf::{Hook, SocketMap};
pub use self::error::Error;
pub use self::headers::{Headers, MAX_FRAME_BYTES};
pub use self::interface::Interface;
use self::queue::Queue;
use self::receiver::ReceiveRing;
pub use self::receiver::{Receiver, Stamp};
pub use self::sender::Sender;
use self::socket::Socket;

/// About as many datagrams as a socket's buffer holds.
pub const RECEIVE_FRAMES: usize = 8192;
/// With zero-copy a NIC keeps its own ring full of our frames, and that often has 1,024 entries.
const MIN_FRAMES_PER_QUEUE: usize = 2048;

/// What to take from a device, and who will send on it.
#[derive(Clone, Copy)]
pub struct Config<'a> {
    /// The device.
    pub interface: &'a Interface,
    /// The destinations that are ours. Both ends of a range are of one family.
    pub addresses: &'a [RangeInclusive<IpAddr>],
    /// The ports that are ours, and who receives what.
    pub steering: Steering<'a>,
    /// For each sender: its port, and its address on a path that names none. They are given the
    /// device's queues in turn.
    pub senders: &'a [SocketAddr],
    /// Datagrams that can wait to be received, on all queues together.
    pub receive_frames: usize,
    /// Whether each datagram is to come with a true [`Stamp`].
    pub stamps_arrivals: bool,
}

/// Which receiver gets a datagram. It does not depend on the queue that the device chose.
#[derive(Clone, Copy)]
pub enum Steering<'a> {
    /// Peers are shared out as [`steer_by_source`](crate::steering::steer_by_source) does it.
    BySource {
        /// The one port.
        port: u16,
        /// At least one.
        receivers: usize,
    },
    /// Each receiver has ports of its own.
    ByPort(&'a [RangeInclusive<u16>]),
}

impl Steering<'_> {
    fn receivers(self) -> usize {
        match self {
            Self::BySource { receivers, .. } => receivers,
            Self::ByPort(ports) => ports.len(),
        }
    }
}

/// How frames move, from the fastest way to the one that any device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// The device reads and writes our frames itself.
    ZeroCopy,
    /// The program runs in the driver, and the kernel copies.
    Copy,
    /// The program runs after the driver, and the kernel copies.
    Generic,
}

/// A device with our program on it. Dropping it takes the program off.
pub struct Device {
    _link: OwnedFd,
    name: String,
    mode: Mode,
    queues: Vec<Arc<Queue>>,
    /// The receivers' sockets.
    sockets: Vec<Arc<Socket>>,
    receivers: Mutex<Vec<Option<Receiver>>>,
    senders: Mutex<Vec<Option<Sender>>>,
}

impl Device {
    /// Attaches the program, and opens every thread's rings in the best mode that the device has.
    pub fn open(config: &Config<'_>) -> Result<Self, Error> {
        let interface = config.interface;
        check_suitable(config)?;
        let entries = interface.receive_queues * config.steering.receivers();
        let map = SocketMap::new(entries as u32).map_err(Error::system("create a BPF map"))?;
        let program = program::assemble(config, &interface.host_addresses, map.0.as_fd());
        let program = bpf::load_program(&program.ok_or(Error::TooManyAddresses)?);
        let program = program.map_err(Error::system("load the XDP program"))?;
        // Until its sockets are in the map, the program leaves everything to the kernel.
        let (link, hook) = attach(program.as_fd(), interface)?;

        let mut device = Self {
            _link: link,
            name: interface.name.clone(),
            mode: if hook == Hook::Driver { Mode::Copy } else { Mode::Generic },
            queues: Vec::new(),
            sockets: Vec::new(),
            receivers: Mutex::default(),
            senders: Mutex::default(),
        };
        let frames = (config.receive_frames / interface.receive_queues).next_power_of_two();
        let frames = frames.max(MIN_FRAMES_PER_QUEUE);
        device.open_rings(config, &map, frames).map_err(|cause| match cause.raw_os_error() {
            Some(libc::EBUSY) => Error::Busy(interface.name.clone()),
            Some(libc::ENOBUFS) => {
                let bytes = Queue::bytes(frames * interface.receive_queues, config.senders.len());
                Error::LockedMemory(bytes.div_ceil(1 << 20))
            }
            _ => Error::System { action: "open an AF_XDP socket", cause },
        })?;
        if device.queues.iter().all(|queue| queue.is_zero_copy) {
            device.mode = Mode::ZeroCopy;
        }
        Ok(device)
    }

    fn open_rings(
        &mut self,
        config: &Config<'_>,
        map: &SocketMap,
        frames: usize,
    ) -> io::Result<()> {
        let (interface, count) = (config.interface, config.steering.receivers());
        let sending_queues = interface.transmit_queues.min(interface.receive_queues);
        let mut receivers: Vec<_> = (0..count).map(|_| Receiver { rings: Vec::new() }).collect();
        for index in 0..interface.receive_queues {
            let senders = (0..config.senders.len()).filter(|it| it % sending_queues == index);
            let may_zero_copy = self.mode != Mode::Generic;
            let (queue, ring) =
                Queue::open(interface, index, frames, senders.count(), may_zero_copy)?;
            let queue = Arc::new(queue);
            let mut own = Some((Arc::clone(&queue.socket), ring));
            let open_another = || {
                let socket = Socket::new()?;
                let ring = socket.receive_ring(frames as u32)?;
                socket.bind_beside(interface.index, index as u32, &queue.socket)?;
                io::Result::Ok((Arc::new(socket), ring))
            };
            for (number, receiver) in receivers.iter_mut().enumerate() {
                let (socket, ring) = own.take().map_or_else(open_another, Ok)?;
                map.insert((index * count + number) as u32, socket.as_fd())?;
                receiver.rings.push(ReceiveRing::new(&queue, Arc::clone(&socket), ring));
                self.sockets.push(socket);
            }
            self.queues.push(queue);
        }
        let senders = config.senders.iter().enumerate().map(|(sender, &source)| {
            let (index, number) = (sender % sending_queues, sender / sending_queues);
            Sender::open(interface, index, &self.queues[index], number, source).map(Some)
        });
        self.senders = Mutex::new(senders.collect::<io::Result<_>>()?);
        self.receivers = Mutex::new(receivers.into_iter().map(Some).collect());
        Ok(())
    }

    /// Receiver number `index`, the first time.
    pub fn take_receiver(&self, index: usize) -> Option<Receiver> {
        self.receivers.lock().unwrap_or_else(PoisonError::into_inner).get_mut(index)?.take()
    }

    /// Sender number `index`, the first time.
    pub fn take_sender(&self, index: usize) -> Option<Sender> {
        self.senders.lock().unwrap_or_else(PoisonError::into_inner).get_mut(index)?.take()
    }

    /// Datagrams that the kernel has dropped because the receivers had fallen behind.
    pub fn kernel_drops(&self) -> u64 {
        self.sockets.iter().filter_map(|socket| socket.drops().ok()).sum()
    }
}

impl fmt::Display for Device {
    /// Such as `eth0, zero-copy, 4 queues`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = match self.mode {
            Mode::ZeroCopy => "zero-copy",
            Mode::Copy => "copy mode",
            Mode::Generic => "generic mode",
        };
        let queues = self.queues.len();
        write!(f, "{}, {mode}, {queues} queue{}", self.name, if queues == 1 { "" } else { "s" })
    }
}

fn check_suitable(config: &Config<'_>) -> Result<(), Error> {
    let (name, least_mtu) = (&config.interface.name, MAX_FRAME_BYTES - frame::ETHERNET_BYTES);
    if config.addresses.is_empty() {
        return Err(Error::NoAddress(name.clone()));
    }
    if config.interface.mtu < least_mtu {
        return Err(Error::SmallMtu(name.clone(), least_mtu));
    }
    Ok(())
}

/// A driver refuses for many reasons of its own, such as a large MTU or too few queues.
fn attach(program: BorrowedFd<'_>, interface: &Interface) -> Result<(OwnedFd, Hook), Error> {
    let attach = |hook| bpf::attach(program, interface.index, hook).map(|link| (link, hook));
    attach(Hook::Driver).or_else(|_| attach(Hook::Generic)).map_err(|cause| {
        match cause.raw_os_error() {
            Some(libc::EBUSY | libc::EEXIST) => Error::Busy(interface.name.clone()),
            _ => Error::System { action: "attach the XDP program", cause },
        }
    })
}
