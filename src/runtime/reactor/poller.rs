//! How the mmsg and AF_XDP back ends wait: in `ppoll`. They must not touch glommio, which needs
//! io_uring.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::task::Wake;

use headwater_udp::{Path, Reaped, Receiver, mmsg, xdp};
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

/// The socket, and with AF_XDP the rings too.
struct Sources<'a> {
    socket: mmsg::Receiver<'a>,
    rings: Option<xdp::Receiver>,
}

impl Receiver for Sources<'_> {
    /// Both are read each time, so that a flood on one cannot shut out the other.
    #[inline]
    fn reap(&mut self, mut deliver: impl FnMut(&Path, &[u8])) -> io::Result<Reaped> {
        let mut reaped = self.socket.reap(&mut deliver)?;
        if let Some(rings) = &mut self.rings {
            let Reaped { count, damaged, more, .. } = rings.reap(deliver)?;
            (reaped.count, reaped.damaged) = (reaped.count + count, damaged);
            reaped.more |= more;
        }
        Ok(reaped)
    }
}

pub fn run(
    reactor: Reactor<'_>,
    rings: Option<(xdp::Receiver, xdp::Sender)>,
    handler: impl DatagramHandler,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let Reactor { socket, waker, nap, .. } = reactor;
    let nap = Timespec::try_from(nap).map_err(io::Error::other)?;
    let event = Arc::new(EventFd(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?));
    let (rings, sender) = rings.unzip();
    let ring_sockets: Vec<_> = rings.iter().flat_map(xdp::Receiver::sockets).collect();
    let sources = Sources { socket: mmsg::Receiver::new(socket), rings };
    let mut receive_loop = ReceiveLoop::new(reactor, sources, sender, handler)?;
    let mut sources =
        vec![PollFd::new(&event.0, PollFlags::IN), PollFd::new(socket, PollFlags::IN)];
    sources.extend(ring_sockets.iter().map(|socket| PollFd::new(socket, PollFlags::IN)));
    waker.attach(Some(Arc::clone(&event).into()));
    ready();
    while !waker.is_closed() {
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
