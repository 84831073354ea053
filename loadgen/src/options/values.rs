//! Values as people type them, on the command line and in scenario files.

use std::time::{Duration, SystemTime};

use clap::builder::TypedValueParser;
use clap::value_parser;
use glam::Vec2;
use headwater_physics::map::MAX_COORDINATE;

/// The most players that a server can have.
pub const MAX_CLIENTS: u32 = 65_535;
pub const MAX_DURATION: Duration = Duration::from_secs(24 * 3600);
/// Beyond this a client would count as lost.
const MAX_DELAY: Duration = Duration::from_secs(2);

pub fn clients() -> impl TypedValueParser<Value = u32> {
    value_parser!(u32).range(1..=i64::from(MAX_CLIENTS))
}

pub fn time(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(time) if time <= MAX_DURATION => Ok(time),
        Ok(_) => Err("the most is 24h".into()),
        Err(_) => Err("expected a time with its unit, such as 40ms, 10s or 5m".into()),
    }
}

pub fn measured_time(text: &str) -> Result<Duration, String> {
    Some(time(text)?).filter(|time| !time.is_zero()).ok_or("nothing would be measured".into())
}

pub fn delay(text: &str) -> Result<Duration, String> {
    Some(time(text)?).filter(|&time| time <= MAX_DELAY).ok_or("the most is 2s".into())
}

fn number_within(text: &str, least: f64, most: f64) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or(format!("expected a number from {least} to {most}"))
}

pub fn rate(text: &str) -> Result<f64, String> {
    number_within(text, 0.1, 1e6)
}

pub fn packet_rate(text: &str) -> Result<f64, String> {
    number_within(text, 1.0, 1000.0)
}

pub fn share(text: &str) -> Result<f64, String> {
    percentage(text, 100.0)
}

pub fn growth(text: &str) -> Result<f64, String> {
    percentage(text, 10_000.0)
}

/// The sign is needed, since 0.5 could mean half, or half a percent.
fn percentage(text: &str, most: f64) -> Result<f64, String> {
    match text.strip_suffix('%') {
        Some(percent) => Ok(number_within(percent, 0.0, most)? / 100.0),
        None if text == "0" => Ok(0.0),
        None => Err("expected a percentage with its sign, such as 2%".into()),
    }
}

pub fn spot(text: &str) -> Result<Vec2, String> {
    let (x, y) = text.split_once(',').ok_or("expected two coordinates, such as 512,-300")?;
    let edge = f64::from(MAX_COORDINATE);
    let coordinate = |text| number_within(text, -edge, edge).map(|value| value as f32);
    Ok(Vec2::new(coordinate(x)?, coordinate(y)?))
}

pub fn password(text: &str) -> Result<String, String> {
    use headwater_protocol::wire::connectionless::MAX_TEXT_BYTES;
    let fits = text.len() <= MAX_TEXT_BYTES;
    fits.then(|| text.to_owned()).ok_or(format!("the protocol carries {MAX_TEXT_BYTES} bytes"))
}

pub fn moment(text: &str) -> Result<SystemTime, String> {
    let since_1970 = number_within(text, 0.0, 1e11)
        .map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs_f64(seconds));
    let moment = since_1970.or_else(|_| humantime::parse_rfc3339(text)).map_err(
        |_| "expected a time in UTC, such as 2031-05-01T12:00:00Z, or seconds since 1970",
    )?;
    let too_far = moment > SystemTime::now() + MAX_DURATION;
    if too_far { Err("that is more than 24h from now".into()) } else { Ok(moment) }
}
