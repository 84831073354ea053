//! glommio 0.9.0 can park for good while a task is runnable. A very short preempt timer makes
//! that likely within moments, which shows both the fault and that [`ReactorWaker::nudge`] cures it.

use std::future::poll_fn;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use glommio::{LocalExecutorBuilder, Placement};
use headwater::unstable::runtime::{NUDGE_INTERVAL, ReactorWaker};
use headwater_udp::Backend;

/// Stalls to see, and to cure.
const STALLS: u32 = 3;
/// Thousands of the task's steps.
const STALL: Duration = Duration::from_millis(300);
const TIMEOUT: Duration = Duration::from_secs(60);

#[test]
fn a_nudge_frees_an_executor_that_parked_with_work_to_do() {
    if !crate::sockets::backends().contains(&Backend::Uring) {
        return;
    }
    let (waker, steps, done) = (ReactorWaker::default(), AtomicU64::new(0), AtomicBool::new(false));
    let task = async || {
        waker.attach(Some(poll_fn(|context| Poll::Ready(context.waker().clone())).await));
        while !done.load(Relaxed) {
            if steps.fetch_add(1, Relaxed) % 16 == 0 {
                glommio::timer::sleep(Duration::from_micros(20)).await;
            } else {
                glommio::executor().yield_now().await;
            }
        }
        waker.attach(None);
    };

    let (mut stalls, mut cured) = (0, 0);
    thread::scope(|scope| {
        let executor = scope.spawn(|| {
            let builder = LocalExecutorBuilder::new(Placement::Unbound).io_memory(0);
            builder.preempt_timer(Duration::from_micros(25)).make().unwrap().run(task());
        });
        let deadline = Instant::now() + TIMEOUT;
        while stalls < STALLS && Instant::now() < deadline {
            let before = steps.load(Relaxed);
            thread::sleep(STALL);
            if before > 0 && steps.load(Relaxed) == before {
                stalls += 1;
                while steps.load(Relaxed) == before && Instant::now() < deadline + TIMEOUT {
                    waker.nudge();
                    thread::sleep(NUDGE_INTERVAL);
                }
                cured += u32::from(steps.load(Relaxed) > before);
            }
        }
        done.store(true, Relaxed);
        while !executor.is_finished() {
            waker.close();
            thread::sleep(NUDGE_INTERVAL);
        }
    });
    if stalls == 0 {
        headwater_testkit::tools::skip(
            "glommio lost no wake-up in time, so there was no stall to cure",
        );
    }
    assert_eq!(cured, stalls);
}
