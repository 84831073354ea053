//! The thread that compresses captured frames.

use super::outputs::{Origin, Outputs};
use crate::runtime::{DOZE, Lifecycle, Runtime};
use crate::server::captures::Captured;
use crate::tv::record::Record;
use crate::tv::stream::Encoder;

/// On a shard's CPU, a key frame must not hold a tick up.
const NICENESS: i32 = 10;

pub fn run(runtime: &Runtime, outputs: &Outputs) {
    let _ = rustix::process::nice(NICENESS);
    let (queue, mut encoder) = (&runtime.shared.captures, Encoder::default());
    while runtime.lifecycle() != Lifecycle::Halted || !queue.receiver().is_empty() {
        match queue.receiver().recv_timeout(DOZE) {
            Ok(Captured::Frame(header, frame)) => {
                if outputs.take_wish_for_key() {
                    encoder.force_key();
                }
                queue.give_back(
                    encoder.encode(&header, frame, |record| outputs.push(Origin::Game, &record)),
                );
            }
            Ok(Captured::LevelEnded) => {
                outputs.push(Origin::Game, &Record::end());
                queue.note_end_passed_on();
            }
            Err(_) => {}
        }
    }
}
