//! When each command is meant to be sent, whatever the server or the generator is doing.
//!
//! A packet period is cut into slots of about a millisecond, and bot `i` sends in slot
//! `i % slots` of every round. One wake-up so serves a batch of bots, the sends are spread over the
//! tick, and a command's planned time follows from its index, with no queue to keep.

use std::time::Duration;

use headwater_protocol::time::Time;
use headwater_protocol::wire::usercmd::MAX_NEW_COMMANDS;

const SLOT: Duration = Duration::from_millis(1);
/// The bots' clock is this much slower than the server's, so that each drifts through every phase
/// of the tick. A faster one would overdraw the server's command budget.
const DRIFT: f64 = 1.001;

/// The time between packets at a requested rate. As on the server, a rate close to the tick rate
/// means every tick.
pub fn packet_period(tick: Duration, rate: Option<f64>) -> Duration {
    let period = rate.map(|rate| Duration::from_secs_f64(rate.recip()));
    period.filter(|&period| period > tick.mul_f64(1.02)).unwrap_or(tick)
}

#[derive(Clone, Copy)]
pub struct Schedule {
    origin: Time,
    period_ns: u64,
    command_ns: u64,
    slots: u64,
    /// Slots since the origin.
    next: u64,
}

/// One slot's moment to send.
#[derive(Clone, Copy)]
pub struct SendTurn {
    pub slot: usize,
    /// The commands before this index are due.
    pub commands: u64,
}

impl Schedule {
    /// One command each `tick`, in one packet each `period`, which is no shorter.
    pub fn new(origin: Time, tick: Duration, period: Duration) -> Self {
        let [period_ns, command_ns] =
            [period, tick].map(|span| span.mul_f64(DRIFT).as_nanos() as u64);
        let slots = (period.div_duration_f64(SLOT).round() as u64).max(1);
        Self { origin, period_ns, command_ns, slots, next: 0 }
    }

    pub fn slots(&self) -> usize {
        self.slots as usize
    }

    pub fn next_turn(&self) -> Time {
        self.moment(self.next / self.slots, self.next % self.slots)
    }

    /// The next turn that is due. Whole rounds that were missed are skipped: their commands stay
    /// due, with their planned times, and ride in the next packets.
    pub fn poll_turn(&mut self, now: Time) -> Option<SendTurn> {
        let late_ns = now.as_nanos().checked_sub(self.next_turn().as_nanos())?;
        self.next += late_ns / self.period_ns * self.slots;
        let (round, slot) = (self.next / self.slots, self.next % self.slots);
        self.next += 1;
        Some(SendTurn {
            slot: slot as usize,
            commands: round * self.period_ns / self.command_ns + 1,
        })
    }

    /// When a bot in `slot` should send command `index`.
    #[inline]
    fn planned(&self, slot: u64, index: u64) -> Time {
        self.moment((index * self.command_ns).div_ceil(self.period_ns), slot)
    }

    #[inline]
    fn moment(&self, round: u64, slot: u64) -> Time {
        self.origin
            + Duration::from_nanos(round * self.period_ns + slot * self.period_ns / self.slots)
    }
}

/// One bot's commands that have been sent and await their effect.
#[derive(Clone, Copy, Default)]
pub struct OpenCommands {
    slot: u64,
    /// Indices in the schedule. Both are 0 before the first command.
    oldest: u64,
    next: u64,
}

impl OpenCommands {
    /// Opens the commands for this turn's packet, and yields their planned times.
    #[inline]
    pub fn open<'a>(
        &mut self,
        schedule: &'a Schedule,
        turn: SendTurn,
    ) -> impl Iterator<Item = Time> + use<'a> {
        if self.next == 0 {
            *self =
                Self { slot: turn.slot as u64, oldest: turn.commands - 1, next: turn.commands - 1 };
        }
        let (slot, first) = (self.slot, self.next);
        self.next = turn.commands.min(first + MAX_NEW_COMMANDS as u64);
        (first..self.next).map(move |index| schedule.planned(slot, index))
    }

    /// Closes all but the newest `keep`, and yields their planned times.
    #[inline]
    pub fn close<'a>(
        &mut self,
        schedule: &'a Schedule,
        keep: u32,
    ) -> impl Iterator<Item = Time> + use<'a> {
        let (slot, first) = (self.slot, self.oldest);
        self.oldest = self.next.saturating_sub(keep.into()).max(first);
        (first..self.oldest).map(move |index| schedule.planned(slot, index))
    }

    /// Every command that was due before `end` and is not closed: when, and whether it was sent.
    pub fn abandon(self, schedule: &Schedule, end: Time) -> impl Iterator<Item = (Time, bool)> {
        let commands = (self.oldest..)
            .map(move |index| (schedule.planned(self.slot, index), index < self.next));
        commands.take_while(move |&(planned, _)| self.next > 0 && planned < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(15);

    /// What a bot in slot 3 sends in two seconds, if the generator runs only when `awake`: each
    /// packet's time with its commands' planned times.
    fn packets(period: Duration, awake: impl Fn(u64) -> bool) -> Vec<(Time, Vec<Time>)> {
        let mut schedule = Schedule::new(Time::ZERO, TICK, period);
        let (mut commands, mut packets) = (OpenCommands::default(), Vec::new());
        for now in (0..2_000_000)
            .step_by(100)
            .filter(|&us| awake(us / 1000))
            .map(|us| Time::from_nanos(us * 1000))
        {
            while let Some(turn) = schedule.poll_turn(now) {
                if turn.slot == 3 {
                    packets.push((now, commands.open(&schedule, turn).collect::<Vec<_>>()));
                }
            }
        }
        let all_planned: Vec<_> = packets.iter().flat_map(|(_, planned)| planned.clone()).collect();
        assert_eq!(
            commands.close(&schedule, 2).collect::<Vec<_>>(),
            all_planned[..all_planned.len() - 2]
        );
        assert_eq!(commands.close(&schedule, 5).count(), 0, "an older snapshot reopens nothing");
        packets
    }

    #[test]
    fn a_stall_moves_no_planned_time() {
        let planned = |packets: Vec<(Time, Vec<Time>)>| {
            packets.into_iter().flat_map(|p| p.1).collect::<Vec<_>>()
        };
        let stalled = packets(TICK, |ms| !(500..1500).contains(&ms));
        assert_eq!(stalled.iter().map(|packet| packet.1.len()).max(), Some(MAX_NEW_COMMANDS));
        assert_eq!(planned(stalled), planned(packets(TICK, |_| true)));
    }

    #[test]
    fn fewer_packets_carry_the_same_commands() {
        let packets = packets(Duration::from_millis(50), |_| true);
        assert_eq!(packets.len(), 40);
        assert_eq!(packets.iter().map(|packet| packet.1.len()).sum::<usize>(), 1 + 39 * 50 / 15);
        for (sent, planned) in packets {
            assert!(planned.iter().all(|&at| at <= sent && sent - at < Duration::from_micros(100)));
        }
    }

    #[test]
    fn sends_cover_the_tick_and_drift_through_it() {
        let schedule = Schedule::new(Time::ZERO, TICK, TICK);
        let phase_ms =
            |slot, index| schedule.planned(slot, index).as_nanos() % 15_000_000 / 1_000_000;
        assert!((0..15).map(|slot| phase_ms(slot, 0)).eq(0..15));
        assert!((0..15).map(|second| phase_ms(0, second * 67)).eq(0..15));
    }
}
