//! The `bpf` system call: a map of sockets, a program, and its link to a device.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use super::assembler::Instruction;

const MAP_CREATE: u32 = 0;
const MAP_UPDATE_ELEM: u32 = 2;
const PROG_LOAD: u32 = 5;
const LINK_CREATE: u32 = 28;
const MAP_TYPE_XSKMAP: u32 = 17;
const PROG_TYPE_XDP: u32 = 6;
const ATTACH_TYPE_XDP: u32 = 37;
/// What `ip link` and `bpftool` call the program.
const NAME: [u8; 16] = *b"headwater\0\0\0\0\0\0\0";

/// Where a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// In the kernel's receive path, on any device.
    Generic = 2,
    Driver = 4,
}

/// # Safety
///
/// `attributes` must be the start of `bpf_attr` for `command`, without padding, and the pointers
/// in it must be valid for what the command does with them.
unsafe fn bpf<T>(command: u32, attributes: &T) -> io::Result<i32> {
    // SAFETY: the pointer and the length describe `attributes`. The caller answers for the rest.
    match unsafe { libc::syscall(libc::SYS_bpf, command, &raw const *attributes, size_of::<T>()) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result as i32),
    }
}

/// # Safety
///
/// As for [`bpf`], and the command must return a new descriptor.
unsafe fn create<T>(command: u32, attributes: &T) -> io::Result<OwnedFd> {
    // SAFETY: the caller promises both.
    unsafe { bpf(command, attributes).map(|descriptor| OwnedFd::from_raw_fd(descriptor)) }
}

/// AF_XDP sockets by number.
pub struct SocketMap(pub(super) OwnedFd);

impl SocketMap {
    pub fn new(entries: u32) -> io::Result<Self> {
        let (key_bytes, value_bytes) = (4, 4);
        // SAFETY: these are the command's first four fields, and none is a pointer.
        unsafe { create(MAP_CREATE, &[MAP_TYPE_XSKMAP, key_bytes, value_bytes, entries]) }.map(Self)
    }

    pub fn insert(&self, key: u32, socket: BorrowedFd<'_>) -> io::Result<()> {
        #[repr(C)]
        struct Update {
            map: u32,
            unused: u32,
            key: u64,
            value: u64,
        }
        let value = socket.as_raw_fd();
        let update = Update {
            map: self.0.as_raw_fd() as u32,
            unused: 0,
            key: (&raw const key).expose_provenance() as u64,
            value: (&raw const value).expose_provenance() as u64,
        };
        // SAFETY: the map's keys and values have four bytes, as `key` and `value` do.
        unsafe { bpf(MAP_UPDATE_ELEM, &update) }.map(drop)
    }
}

/// The kernel verifies the instructions before it takes them.
pub fn load_program(instructions: &[Instruction]) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Load {
        kind: u32,
        count: u32,
        instructions: u64,
        licence: u64,
        /// The log's level, size and address, the kernel's version, and flags.
        unused: [u32; 6],
        name: [u8; 16],
    }
    let load = Load {
        kind: PROG_TYPE_XDP,
        count: instructions.len() as u32,
        instructions: instructions.as_ptr().expose_provenance() as u64,
        licence: c"MIT OR Apache-2.0".as_ptr().expose_provenance() as u64,
        unused: [0; _],
        name: NAME,
    };
    // SAFETY: the count is at most that of the instructions, and the licence is a C string.
    unsafe { create(PROG_LOAD, &load) }
}

/// The program stays on the device for as long as the result is open, and so never outlives the
/// process.
pub fn attach(program: BorrowedFd<'_>, device: u32, hook: Hook) -> io::Result<OwnedFd> {
    let link = [program.as_raw_fd() as u32, device, ATTACH_TYPE_XDP, hook as u32];
    // SAFETY: these are the command's first four fields, and none is a pointer.
    unsafe { create(LINK_CREATE, &link) }
}
