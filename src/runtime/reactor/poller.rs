//! How the mmsg back end waits: in `ppoll`. It must not touch glommio, which needs io_uring.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::task::Wake;

use headwater_udp::mmsg;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::Errno;

use super::{DatagramHandler, Reactor, ReceiveLoop, Wait};

struct EventFd(OwnedFd);

impl Wake for EventFd {
    fn wake(self: Arc<Self>) {
        // This fails only on a counter that is full, which wakes the reader just as well.
        let _ = rustix::io::write(&self.0, &1_u64.to_ne_bytes());
    }
}

pub fn run(
    reactor: Reactor<'_>,
    handler: impl DatagramHandler,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let Reactor { socket, waker, nap, .. } = reactor;
    let nap = Timespec::try_from(nap).map_err(io::Error::other)?;
    let event = Arc::new(EventFd(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?));
    let mut receive_loop = ReceiveLoop::new(reactor, mmsg::Receiver::new(socket), handler)?;
    waker.attach(Some(Arc::clone(&event).into()));
    ready();
    while !waker.is_closed() {
        let mut sources =
            [PollFd::new(&event.0, PollFlags::IN), PollFd::new(socket, PollFlags::IN)];
        let waited = match receive_loop.turn()? {
            Wait::None => continue,
            Wait::Nap if waker.cuts_nap_short() => continue,
            Wait::Nap => poll(&mut sources[..1], Some(&nap)),
            Wait::UntilReadable => poll(&mut sources, None),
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
