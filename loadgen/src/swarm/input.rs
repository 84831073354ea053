//! What a bot does in each tick: where it runs, what it types and presses, and what a game's own
//! code makes of that.

use std::time::Duration;

use fastrand::Rng;
use headwater_client::UserCommand;
use headwater_client::unstable::Bot;

use super::shared::SharedState;
use super::steering::Steering;
use crate::measure::ClientCounts;
use crate::plan::CommandText;

pub struct Input {
    pub id: usize,
    pub steering: Steering,
    /// Ticks played. Schedules go by these, so that a slow server changes nothing in them.
    ticks: u32,
    pub custom: Option<Box<dyn crate::Bot>>,
}

impl Input {
    pub fn new(id: usize, random: Rng) -> Self {
        Self { id, steering: Steering::new(random), ticks: 0, custom: None }
    }

    pub fn type_on_join(&self, bot: &mut Bot, shared: &mut SharedState) {
        for command in &shared.load.on_join {
            self.type_command(command, bot, &mut shared.client_counts);
        }
    }

    #[inline]
    pub fn next_command(&mut self, bot: &mut Bot, shared: &mut SharedState) -> UserCommand {
        let mut command = self.steering.next_command(&shared.steering_settings);
        if !shared.load.every.is_empty() || !shared.load.press.is_empty() {
            command.buttons |= self.follow_schedules(bot, shared);
        }
        if let Some((custom, client)) = self.custom.as_mut().zip(bot.client_mut()) {
            custom.next_command(client, &mut command);
        }
        command
    }

    /// Types what is due, and returns the buttons that are held.
    fn follow_schedules(&mut self, bot: &mut Bot, shared: &mut SharedState) -> u32 {
        let (SharedState { load, surveys, client_counts, .. }, mut held) = (shared, 0);
        self.ticks += 1;
        let tick = surveys.tick;
        for (index, every) in load.every.iter().enumerate() {
            let mut ago = self.phase(index, every.interval, tick);
            while ago < tick {
                self.type_command(&every.command, bot, client_counts);
                ago += every.interval;
            }
        }
        for (index, press) in load.press.iter().enumerate() {
            // Two presses need a tick between them in which the button is up.
            let (interval, hold) = (press.interval.max(2 * tick), press.hold.max(tick));
            let hold =
                if press.hold == press.interval { interval } else { hold.min(interval - tick) };
            let phase = self.phase(load.every.len() + index, interval, tick);
            client_counts.presses += u64::from(phase < tick);
            if phase < hold {
                held |= press.button;
            }
        }
        held
    }

    /// How long ago its schedule `index` was last due. Steps of irrational size spread the bots
    /// evenly over the interval, however many they are.
    fn phase(&self, index: usize, interval: Duration, tick: Duration) -> Duration {
        use std::f64::consts::{GOLDEN_RATIO, SQRT_2};
        let offset =
            interval.mul_f64((self.id as f64 * GOLDEN_RATIO + index as f64 * SQRT_2).fract());
        Duration::from_nanos(((tick * self.ticks + offset).as_nanos() % interval.as_nanos()) as u64)
    }

    fn type_command(&self, command: &CommandText, bot: &mut Bot, counts: &mut ClientCounts) {
        match bot.send_command(&command.for_bot(self.id)) {
            Ok(()) => counts.commands_typed += 1,
            Err(_) => counts.commands_unsent += 1,
        }
    }
}
