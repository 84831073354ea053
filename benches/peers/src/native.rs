//! The peers that are written in C, as `c/peer.h` declares them.

use std::ops::Range;
use std::os::fd::BorrowedFd;

use crate::{Generator, Load, Server, Tally};

#[repr(C)]
pub struct Native {
    listen: extern "C" fn(Load) -> u16,
    tick: extern "C" fn(),
    connect: extern "C" fn(Load, u16),
    exchange: extern "C" fn(u32, u32, &mut Tally),
}

// SAFETY: the types match the header. The peers keep static state, and this program has one
// thread, which makes one server or one generator, with a load that it has checked.
unsafe extern "C" {
    pub safe static FLOOR: Native;
    pub safe static ENET: Native;
    pub safe fn tune_socket(socket: BorrowedFd);
}

impl Native {
    pub fn listen(&'static self, load: Load) -> (Box<dyn Server>, u16) {
        (Box::new(self), (self.listen)(load))
    }

    pub fn connect(&'static self, load: Load, port: u16) -> Box<dyn Generator> {
        (self.connect)(load, port);
        Box::new(self)
    }
}

impl Server for &Native {
    fn tick(&mut self) -> anyhow::Result<()> {
        (self.tick)();
        Ok(())
    }
}

impl Generator for &Native {
    fn exchange(&mut self, clients: Range<u32>, tally: &mut Tally) -> anyhow::Result<()> {
        (self.exchange)(clients.start, clients.end, tally);
        Ok(())
    }
}
