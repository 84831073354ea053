//! Shares peers out among a port's sockets by the same hash as the XDP program does.
//!
//! Only the reactor that admitted a client knows it. So its datagrams must reach that reactor
//! whether they come by AF_XDP or, as fragments do, through the kernel.

use std::io;
use std::net::UdpSocket;

use libc::{
    BPF_A, BPF_ABS, BPF_ALU, BPF_B, BPF_H, BPF_IND, BPF_JA, BPF_JEQ, BPF_JMP, BPF_LD, BPF_LDX,
    BPF_MISC, BPF_MOD, BPF_MSH, BPF_MUL, BPF_RET, BPF_RSH, BPF_TAX, BPF_W, BPF_X, BPF_XOR,
    SKF_NET_OFF, sock_filter,
};

use crate::socket::attach_group_filter;

/// The hash is `(last four bytes of the address ^ port) * HASH_FACTOR >> HASH_SHIFT`, in 32 bits.
/// The factor is 2^32 over the golden ratio.
pub(crate) const HASH_FACTOR: u32 = 0x9E37_79B1;
pub(crate) const HASH_SHIFT: u32 = 16;

/// `group` is all the sockets of a port, in the order in which they were bound.
pub fn steer_by_source(group: &[UdpSocket]) -> io::Result<()> {
    let [first, _, ..] = group else { return Ok(()) };
    let step = |code: u32, k: u32| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let in_ip_header = |offset: i32| (SKF_NET_OFF + offset) as u32;
    let program = [
        step(BPF_LD | BPF_B | BPF_ABS, in_ip_header(0)),
        step(BPF_ALU | BPF_RSH, 4),
        sock_filter { jt: 5, ..step(BPF_JMP | BPF_JEQ, 6) },
        // IPv4: the port follows a header of any length.
        step(BPF_LDX | BPF_B | BPF_MSH, in_ip_header(0)),
        step(BPF_LD | BPF_H | BPF_IND, in_ip_header(0)),
        step(BPF_MISC | BPF_TAX, 0),
        step(BPF_LD | BPF_W | BPF_ABS, in_ip_header(12)),
        step(BPF_JMP | BPF_JA, 3),
        // IPv6: reassembly has removed the fragment header.
        step(BPF_LD | BPF_H | BPF_ABS, in_ip_header(40)),
        step(BPF_MISC | BPF_TAX, 0),
        step(BPF_LD | BPF_W | BPF_ABS, in_ip_header(20)),
        // Both.
        step(BPF_ALU | BPF_XOR | BPF_X, 0),
        step(BPF_ALU | BPF_MUL, HASH_FACTOR),
        step(BPF_ALU | BPF_RSH, HASH_SHIFT),
        step(BPF_ALU | BPF_MOD, group.len() as u32),
        step(BPF_RET | BPF_A, 0),
    ];
    attach_group_filter(first, &program)
}
