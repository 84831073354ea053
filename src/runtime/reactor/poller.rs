//! How the mmsg back end waits: in `ppoll`. It must not touch glommio, which needs io_uring.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::task::Wake;

use headwater_udp::mmsg;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::Errno;

use super::{Handler, Pump, Reactor, Rest};

struct Event(OwnedFd);

impl Wake for Event {
    fn wake(self: Arc<Self>) {
        // This fails only on a counter that is full, which wakes the reader just as well.
        let _ = rustix::io::write(&self.0, &1_u64.to_ne_bytes());
    }
}

pub fn run(reactor: Reactor<'_>, handler: impl Handler, ready: impl FnOnce()) -> io::Result<()> {
    let Reactor { socket, bell, nap, .. } = reactor;
    let nap = Timespec::try_from(nap).map_err(io::Error::other)?;
    let event = Arc::new(Event(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?));
    let mut pump = Pump::new(reactor, mmsg::Receiver::new(socket), handler)?;
    bell.attach(Some(Arc::clone(&event).into()));
    ready();
    while !bell.is_closed() {
        let mut sources =
            [PollFd::new(&event.0, PollFlags::IN), PollFd::new(socket, PollFlags::IN)];
        let waited = match pump.turn()? {
            Rest::None => continue,
            Rest::Nap if bell.cuts_nap_short() => continue,
            Rest::Nap => poll(&mut sources[..1], Some(&nap)),
            Rest::UntilReadable => poll(&mut sources, None),
        };
        match waited {
            Ok(_) if !sources[0].revents().is_empty() => {
                _ = rustix::io::read(&event.0, &mut [0; 8])?
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
