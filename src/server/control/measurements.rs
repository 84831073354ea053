//! `perf game` and `net_props`. The shards measure only while one of them runs, so that a server
//! which nobody asks pays nothing.

use std::cmp::Reverse;

use super::extension::{CommandContext, ServerConsole};
use super::server::Server;
use crate::console::{Call, Command, JobId, Outcome};
use crate::server::link::{Measured, Order};
use crate::world::tally::{Tally, TallyRow};

const MAX_SECONDS: f32 = 600.0;

type Names = (String, String);

/// One that is under way. There is at most one of each subject.
pub(super) struct Measurement {
    subject: Measured,
    job: JobId,
    shards_left: usize,
    tally: Tally<Names>,
}

pub(super) fn register(console: &mut ServerConsole) {
    let help =
        "Watches snapshots for a second, or that long, and prints their bits by prop and event.";
    console.offer_command(Command::new(
        "net_props [SECONDS]",
        help,
        |context: &mut CommandContext, call| {
            context.server.measure(Measured::Bits, call.args.get(0), call)
        },
    ));
}

impl Server {
    /// Suspends the command until the shards have measured for `seconds`, or one.
    pub fn measure(
        &mut self,
        subject: Measured,
        seconds: Option<&str>,
        call: &mut Call<'_>,
    ) -> Outcome {
        let seconds = seconds.map_or(Some(1.0), |text| text.parse().ok());
        let seconds = seconds.filter(|&it| it > 0.0 && it <= MAX_SECONDS);
        let seconds: f32 =
            seconds.ok_or_else(|| format!("{}, up to {MAX_SECONDS}", call.usage()))?;
        if self.map().is_none() {
            return Err("No map is running".to_owned());
        }
        if self.measurements.iter().any(|it| it.subject == subject) {
            return Err("That is being measured already. Try again when it is done".to_owned());
        }
        let (shards_left, tally) = (self.shared().stats.shards.len(), Tally::default());
        self.measurements.push(Measurement { subject, job: call.suspend(), shards_left, tally });
        let ticks = (seconds / self.shared().tick_interval.as_secs_f32()).ceil() as u32;
        self.order(Order::Measure { subject, ticks, stopwatch: self.stopwatch.clone() });
        Ok(())
    }
}

/// Takes one shard's result, and answers the command after the last.
pub(super) fn take(
    server: &mut Server,
    console: &mut ServerConsole,
    subject: Measured,
    tally: Tally<Names>,
) {
    let Some(place) = server.measurements.iter().position(|it| it.subject == subject) else {
        return;
    };
    let measurement = &mut server.measurements[place];
    measurement.tally.merge(tally, |names| names);
    measurement.shards_left -= 1;
    if measurement.shards_left == 0 {
        let Measurement { job, tally, .. } = server.measurements.swap_remove(place);
        console.resume(job, &if subject == Measured::Hooks { hooks(&tally) } else { bits(&tally) });
    }
}

/// The greatest first, and then their sum.
fn rows(tally: &Tally<Names>) -> Vec<((&str, &str), TallyRow)> {
    let mut rows =
        Vec::from_iter(tally.rows.iter().map(|((a, b), &row)| ((a.as_str(), b.as_str()), row)));
    rows.sort_by_key(|&(names, row)| (Reverse(row.amount), names));
    let mut total = TallyRow::default();
    for (_, row) in &rows {
        total.count += row.count;
        total.amount += row.amount;
        total.in_worst += row.in_worst;
    }
    rows.push((("total", ""), total));
    rows
}

fn hooks(tally: &Tally<Names>) -> String {
    let ticks = tally.rounds.max(1) as f64;
    let mut text = format!("The game's time in a shard's tick, over {} of them\n", tally.rounds);
    text += &format!(
        "{:<17}{:<20}{:>10}{:>10}{:>15}",
        "hook", "for", "calls", "mean us", "worst tick us"
    );
    for ((hook, subject), row) in rows(tally) {
        let (calls, mean) = (row.count as f64 / ticks, row.amount as f64 / ticks / 1e3);
        let worst = row.in_worst as f64 / 1e3;
        text += &format!("\n{hook:<17}{subject:<20}{calls:>10.2}{mean:>10.1}{worst:>15.1}");
    }
    text
}

fn bits(tally: &Tally<Names>) -> String {
    if tally.rounds == 0 {
        return "No snapshot was sent".to_owned();
    }
    let (rows, snapshots) = (rows(tally), tally.rounds as f64);
    let total = rows.last().map_or(1.0, |(_, row)| row.amount as f64);
    let mut text =
        format!("Bits in a snapshot, over {} of a sample of the clients\n", tally.rounds);
    text += &format!("{:<20}{:<26}{:>9}{:>9}{:>7}", "of", "what", "times", "bits", "share");
    for ((owner, what), row) in rows {
        let (times, bits) = (row.count as f64 / snapshots, row.amount as f64 / snapshots);
        let share = 100.0 * row.amount as f64 / total;
        text += &format!("\n{owner:<20}{what:<26}{times:>9.2}{bits:>9.1}{share:>6.1}%");
    }
    text
}
