//! How the io_uring back end waits: as the one task of a glommio executor.

#![allow(unsafe_code)]

use std::future::poll_fn;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use glommio::timer::Timer;
use glommio::{LocalExecutorBuilder, Placement};
use headwater_udp::uring;

use super::{DatagramHandler, Reactor, ReceiveLoop, Wait};

/// With one task there is nobody to make way for, so the timer need hardly ever fire.
const PREEMPT_TIMER: Duration = Duration::from_millis(100);
/// The executor's own rings carry a timer, a peek and a wake-up.
const RING_DEPTH: usize = 32;

pub fn run(
    reactor: Reactor<'_>,
    handler: impl DatagramHandler,
    ready: impl FnOnce(),
) -> io::Result<()> {
    // The thread is pinned already, and the executor's helper thread inherits that.
    let executor = LocalExecutorBuilder::new(Placement::Unbound)
        .io_memory(0)
        .ring_depth(RING_DEPTH)
        .preempt_timer(PREEMPT_TIMER)
        .make()?;
    let receive_loop =
        ReceiveLoop::new(reactor, uring::Receiver::new(reactor.socket)?, None, handler)?;
    let outcome = executor.run(async {
        reactor.waker.attach(Some(poll_fn(|context| Poll::Ready(context.waker().clone())).await));
        ready();
        // A panic is carried around the executor, which is not written to be unwound.
        let mut task = pin!(serve(receive_loop));
        let outcome = poll_fn(|context| {
            match panic::catch_unwind(AssertUnwindSafe(|| task.as_mut().poll(context))) {
                Ok(progress) => progress.map(Ok),
                Err(panic) => Poll::Ready(Err(panic)),
            }
        });
        let outcome = outcome.await;
        reactor.waker.attach(None);
        outcome
    });
    outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))
}

async fn serve(
    mut receive_loop: ReceiveLoop<'_, uring::Receiver, impl DatagramHandler>,
) -> io::Result<()> {
    let Reactor { socket, waker, nap, .. } = receive_loop.reactor;
    // SAFETY: the descriptor is a fresh duplicate, which nothing else owns.
    let socket = unsafe { glommio::net::UdpSocket::from_raw_fd(socket.try_clone()?.into_raw_fd()) };
    while !waker.is_closed() {
        match receive_loop.turn()? {
            Wait::None => glommio::yield_if_needed().await,
            Wait::Nap => {
                let mut timer = pin!(Timer::new(nap));
                poll_fn(|context| match waker.cuts_nap_short() {
                    true => Poll::Ready(()),
                    false => timer.as_mut().poll(context).map(drop),
                })
                .await;
            }
            Wait::UntilReadable => {
                // The peek outlives nudges: cancelling and renewing it would triple the idle cost.
                let mut byte = [0];
                let mut peek = pin!(socket.peek_from(&mut byte));
                let mut nudged = false;
                poll_fn(|context| {
                    if waker.is_closed() || peek.as_mut().poll(context).is_ready() {
                        return Poll::Ready(());
                    }
                    if std::mem::replace(&mut nudged, true) && receive_loop.flush() {
                        return Poll::Ready(());
                    }
                    Poll::Pending
                })
                .await;
                // A peek that succeeds at once never went through the executor.
                glommio::yield_if_needed().await;
            }
        }
    }
    Ok(())
}
