//! A client's settings by the names of the terminal client's cvars, so that more can come without
//! a change to the ABI.

use std::str::FromStr;
use std::time::Duration;

use headwater_client::{Config, Encryption, KeyPair};

use crate::error::Result;
use crate::types::HwError;

const KEY: &str = "43 characters of base64url";

/// Returns whether the server is told of this setting, and so of a change to it.
pub fn set(config: &mut Config, name: &str, value: &str) -> Result<bool> {
    let wrong = |wanted| HwError::Argument.because(format!("{name} takes {wanted}."));
    let whole = || parse::<u32>(value).ok_or_else(|| wrong("a whole number"));
    let seconds = || {
        let span = parse(value).and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        span.ok_or_else(|| wrong("a number of seconds"))
    };
    let rate = || {
        let rate = parse::<f32>(value).filter(|rate| rate.is_finite() && *rate > 0.0);
        rate.ok_or_else(|| wrong("a number above 0"))
    };
    let name = name.to_ascii_lowercase();
    match name.as_str() {
        "name" => config.name = value.to_owned(),
        "rate" => config.rate = whole()?,
        "cl_updaterate" => config.update_rate = rate()?,
        "cl_cmdrate" => config.command_rate = rate()?,
        "cl_interp" => config.interpolation = seconds()?,
        "cl_distant" => config.distant = whole()? != 0,
        "net_maxroutable" => config.datagram_bytes = whole()? as usize,
        name => {
            match name {
                "password" => config.password = value.to_owned(),
                "cl_version" => config.version = value.to_owned(),
                "cl_timeout" => config.timeout = seconds()?,
                "ticket" => config.ticket = value.to_owned(),
                "cl_spectate" => config.spectate = whole()? != 0,
                "cl_encryption" => {
                    config.encryption =
                        Encryption::from_level(whole()?).ok_or_else(|| wrong("0, 1 or 2"))?
                }
                "instance" => config.instance = parse(value).ok_or_else(|| wrong("0 to 255"))?,
                "secret_key" => {
                    config.key_pair =
                        Some(KeyPair::from_secret_text(value).map_err(|_| wrong(KEY))?)
                }
                "server_key" if value.is_empty() => config.server_key = None,
                "server_key" => config.server_key = Some(value.parse().map_err(|_| wrong(KEY))?),
                "key" => {
                    let key = u128::from_str_radix(value.trim(), 16);
                    config.key = Some(key.map_err(|_| wrong("up to 32 hex digits"))?);
                }
                _ => return Err(HwError::NotFound.because(format!("{name:?} is no setting."))),
            }
            return Ok(false);
        }
    }
    Ok(true)
}

fn parse<T: FromStr>(value: &str) -> Option<T> {
    value.trim().parse().ok()
}
