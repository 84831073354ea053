//! The XDP program, which picks our datagrams out of all that a device receives.
//!
//! It takes only plain UDP to our addresses and ports. All else goes on to the kernel, and so to
//! the socket if it is ours after all: fragments, IP options, extension headers, VLAN tags and long
//! frames. XDP runs before the kernel's checks of the source, so doubtful sources go on too.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;
use std::os::fd::BorrowedFd;

use super::assembler::Condition::{Above, AtMost, Below, NotEqual, SharesBits};
use super::assembler::Operation::{Add, Move, Multiply, Remainder, ShiftRight, Xor};
use super::assembler::{Assembler, Instruction, Label, Register};
use super::frame::{
    ETHERNET_BYTES, FRAGMENT_BITS, Layout, PLAIN_V4, TYPE_AT, UDP, UDP_BYTES, V4, V4_FRAGMENT_AT,
    V6,
};
use super::queue::MAX_RECEIVED_FRAME_BYTES;
use super::{Config, Steering};
use crate::steering::{HASH_FACTOR, HASH_SHIFT};

const RESULT: Register = Register(0);
const A: Register = Register(1);
const B: Register = Register(2);
const C: Register = Register(3);
const CONTEXT: Register = Register(6);
const START: Register = Register(7);
const END: Register = Register(8);
const RECEIVER: Register = Register(9);

/// The fields of `xdp_md`.
const START_AT: usize = 0;
const END_AT: usize = 4;
const QUEUE_AT: usize = 16;

const XDP_PASS: u32 = 2;
const XDP_REDIRECT: u32 = 4;
const KTIME_GET_NS: u32 = 5;
const REDIRECT_MAP: u32 = 51;

type Addresses = RangeInclusive<IpAddr>;

/// "This network", loopback, and multicast and above. In IPv6 the first block has loopback and
/// mapped IPv4, and the last has multicast and link-local addresses, which need a scope.
fn reserved_sources() -> [Addresses; 5] {
    let v4 = |first: u32, last: u32| {
        let [first, last] = [first << 24, last << 24 | 0xFF_FFFF].map(Ipv4Addr::from_bits);
        first.into()..=last.into()
    };
    let v6 = |first: u128, last: u128| {
        let [first, last] = [first << 120, last << 120 | u128::MAX >> 8].map(Ipv6Addr::from_bits);
        first.into()..=last.into()
    };
    [v4(0, 0), v4(127, 127), v4(224, 255), v6(0, 0), v6(0xFE, 0xFF)]
}

/// `sockets` is a map by `queue * receivers + receiver`. `None` if there are too many addresses.
pub fn assemble(
    config: &Config<'_>,
    own_addresses: &[IpAddr],
    sockets: BorrowedFd<'_>,
) -> Option<Vec<Instruction>> {
    let mut code = Assembler::default();
    let (pass, redirect) = (code.label(), code.label());
    code.compute(Move, CONTEXT, A);
    code.load(START, CONTEXT, START_AT, 4);
    code.load(END, CONTEXT, END_AT, 4);
    pass_if_shorter(&mut code, ETHERNET_BYTES, pass);
    code.compute(Move, A, START);
    code.compute(Add, A, MAX_RECEIVED_FRAME_BYTES as u32);
    code.jump_if(A, Below, END, pass);
    // An answer to a group's MAC address would go to the whole link.
    code.load(A, START, 6, 1);
    code.jump_if(A, SharesBits, 1, pass);

    let own = own_addresses.iter().map(|&address| address..=address);
    let doubtful: Vec<_> = reserved_sources().into_iter().chain(own).collect();
    for (layout, is_v6) in [(&V4, false), (&V6, true)] {
        let in_family = |range: &&Addresses| range.start().is_ipv6() == is_v6;
        // The verifier refuses instructions that cannot be reached.
        if !config.addresses.iter().any(|range| in_family(&range)) {
            continue;
        }
        let (other_family, is_ours) = (code.label(), code.label());
        code.load_big_endian(A, START, TYPE_AT, 2);
        code.jump_if(A, NotEqual, u32::from(layout.ether_type), other_family);
        pass_unless_plain_udp(&mut code, layout, is_v6, pass);
        for range in config.addresses.iter().filter(in_family) {
            jump_if_within(&mut code, layout.destination_at, range, is_ours);
        }
        code.jump(pass);
        code.place(is_ours);
        for range in doubtful.iter().filter(in_family) {
            jump_if_within(&mut code, layout.source_at, range, pass);
        }
        choose_receiver(&mut code, layout, config.steering, redirect, pass);
        code.place(other_family);
    }
    code.jump(pass);

    code.place(redirect);
    code.load(B, CONTEXT, QUEUE_AT, 4);
    code.compute_32(Multiply, B, config.steering.receivers() as u32);
    code.compute_32(Add, B, RECEIVER);
    code.set_to_map(A, sockets);
    // The result for a queue that has no socket.
    code.compute(Move, C, XDP_PASS);
    code.call(REDIRECT_MAP);
    if config.stamps_arrivals {
        code.jump_if(RESULT, NotEqual, XDP_REDIRECT, pass);
        stamp_arrival(&mut code);
        code.compute(Move, RESULT, XDP_REDIRECT);
    }
    code.exit();

    code.place(pass);
    code.compute(Move, RESULT, XDP_PASS);
    code.exit();
    code.finish()
}

fn pass_if_shorter(code: &mut Assembler, bytes: usize, pass: Label) {
    code.compute(Move, A, START);
    code.compute(Add, A, bytes as u32);
    code.jump_if(A, Above, END, pass);
}

fn pass_unless_plain_udp(code: &mut Assembler, layout: &Layout, is_v6: bool, pass: Label) {
    pass_if_shorter(code, layout.udp_at + UDP_BYTES, pass);
    code.load(A, START, layout.protocol_at, 1);
    code.jump_if(A, NotEqual, u32::from(UDP), pass);
    if !is_v6 {
        code.load(A, START, ETHERNET_BYTES, 1);
        code.jump_if(A, NotEqual, u32::from(PLAIN_V4), pass);
        code.load_big_endian(A, START, V4_FRAGMENT_AT, 2);
        code.jump_if(A, SharesBits, u32::from(FRAGMENT_BITS), pass);
    }
}

/// The address is loaded anew for each range, so that the verifier learns nothing about it that
/// would multiply the paths it has to walk.
fn jump_if_within(code: &mut Assembler, at: usize, range: &Addresses, target: Label) {
    let outside = code.label();
    let compare = |code: &mut Assembler, register, condition, number: u64, target| {
        code.set(C, number);
        code.jump_if(register, condition, C, target);
    };
    match (*range.start(), *range.end()) {
        (IpAddr::V4(first), IpAddr::V4(last)) => {
            code.load_big_endian(A, START, at, 4);
            compare(code, A, Below, first.to_bits().into(), outside);
            compare(code, A, AtMost, last.to_bits().into(), target);
        }
        (IpAddr::V6(first), IpAddr::V6(last)) => {
            let (first, last, not_below) = (first.to_bits(), last.to_bits(), code.label());
            code.load_big_endian(A, START, at, 8);
            code.load_big_endian(B, START, at + 8, 8);
            compare(code, A, Below, (first >> 64) as u64, outside);
            code.jump_if(A, Above, C, not_below);
            compare(code, B, Below, first as u64, outside);
            code.place(not_below);
            compare(code, A, Above, (last >> 64) as u64, outside);
            code.jump_if(A, Below, C, target);
            compare(code, B, AtMost, last as u64, target);
        }
        _ => unreachable!("a range is of one family"),
    }
    code.place(outside);
}

fn choose_receiver(
    code: &mut Assembler,
    layout: &Layout,
    steering: Steering<'_>,
    chosen: Label,
    pass: Label,
) {
    code.load_big_endian(A, START, layout.udp_at + 2, 2);
    match steering {
        Steering::BySource { port, receivers } => {
            code.jump_if(A, NotEqual, u32::from(port), pass);
            code.load_big_endian(RECEIVER, START, layout.destination_at - 4, 4);
            code.load_big_endian(A, START, layout.udp_at, 2);
            code.compute_32(Xor, RECEIVER, A);
            code.compute_32(Multiply, RECEIVER, HASH_FACTOR);
            code.compute_32(ShiftRight, RECEIVER, HASH_SHIFT);
            code.compute_32(Remainder, RECEIVER, receivers as u32);
            code.jump(chosen);
        }
        Steering::ByPort(ports) => {
            for (receiver, ports) in (0..).zip(ports) {
                let next = code.label();
                code.compute(Move, RECEIVER, receiver);
                code.jump_if(A, Below, u32::from(*ports.start()), next);
                code.jump_if(A, AtMost, u32::from(*ports.end()), chosen);
                code.place(next);
            }
            code.jump(pass);
        }
    }
}

/// Puts the low 48 bits of the monotonic clock in place of the destination MAC address, which
/// nobody needs any more. Not every driver has room for metadata before the frame.
fn stamp_arrival(code: &mut Assembler) {
    code.call(KTIME_GET_NS);
    code.store(START, 0, 4, RESULT);
    code.compute(ShiftRight, RESULT, 32);
    code.store(START, 4, 2, RESULT);
}
