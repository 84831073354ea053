//! What bots type and press, and when.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use headwater_client::buttons;
use humantime::format_duration;

use crate::options::values::time;

const MIN_INTERVAL: Duration = Duration::from_millis(10);
const MAX_COMMAND_BYTES: usize = 255;

/// A console command, in which `{n}` stands for the bot's number.
#[derive(Clone)]
pub struct CommandText(String);

#[derive(Clone)]
pub struct Every {
    pub interval: Duration,
    pub command: CommandText,
}

#[derive(Clone)]
pub struct Press {
    pub button: u32,
    pub interval: Duration,
    /// It is held for at least a tick.
    pub hold: Duration,
}

impl CommandText {
    pub fn for_bot(&self, number: usize) -> String {
        self.0.replace("{n}", &number.to_string())
    }
}

impl FromStr for CommandText {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "" => Err("the command is empty".into()),
            text if text.len() > MAX_COMMAND_BYTES => {
                Err(format!("a command has up to {MAX_COMMAND_BYTES} bytes"))
            }
            text if text.contains(['\0', '\n', '\r']) => {
                Err("a command is one line of text".into())
            }
            text if text.starts_with('+') => {
                Err("a server has no +commands: bots press buttons with press".into())
            }
            text => Ok(Self(text.to_owned())),
        }
    }
}

impl FromStr for Every {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (every, command) =
            text.split_once(':').ok_or("expected a time and a command, as in '5s:say hello'")?;
        Ok(Self { interval: interval(every)?, command: command.parse()? })
    }
}

impl FromStr for Press {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, every, hold) = match Vec::from_iter(text.split(':').map(str::trim))[..] {
            [name, every] => (name, every, Duration::ZERO),
            [name, every, hold] => (name, every, time(hold)?),
            _ => {
                return Err(
                    "expected a button and a time, as in use:2s, or speed:10s:3s to hold it".into(),
                );
            }
        };
        let by_number = || 1_u32.checked_shl(name.strip_prefix("bit")?.parse().ok()?);
        let button =
            buttons::named(name.trim_start_matches('+')).or_else(by_number).ok_or_else(|| {
                format!(
                    "the buttons are {}, and bit0 to bit31",
                    buttons::NAMES.map(|it| it.0).join(", ")
                )
            })?;
        let interval = interval(every)?;
        if hold > interval {
            return Err("the interval comes first, and the hold cannot be longer".into());
        }
        Ok(Self { button, interval, hold })
    }
}

fn interval(text: &str) -> Result<Duration, String> {
    Some(time(text.trim())?)
        .filter(|&it| it >= MIN_INTERVAL)
        .ok_or(format!("an interval is at least {MIN_INTERVAL:?}"))
}

impl fmt::Display for CommandText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Every {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", format_duration(self.interval), self.command)
    }
}

impl fmt::Display for Press {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match buttons::NAMES.iter().find(|it| it.1 == self.button) {
            Some((name, _)) => f.write_str(name)?,
            None => write!(f, "bit{}", self.button.ilog2())?,
        }
        write!(f, ":{}", format_duration(self.interval))?;
        if self.hold.is_zero() { Ok(()) } else { write!(f, ":{}", format_duration(self.hold)) }
    }
}
