//! Typed requests to the game.

use std::ffi::c_char;

use headwater_client::{RequestError, RequestValue, Vec3};

use super::memory;
use crate::error::Result;
use crate::handles::with_client;
use crate::session::cannot_send;
use crate::types::{HwClient, HwError, HwValue, HwValueKind};

/// Sends one of the game's requests, reliably, with a value for each of its keys in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hw_client_request(
    client: HwClient,
    name: *const c_char,
    values: *const HwValue,
    count: usize,
) -> i32 {
    with_client(client, |session| {
        // SAFETY: the module's contract.
        let (name, values) = unsafe {
            let values = if count == 0 { &[] } else { memory::array(values, count)? };
            (memory::text(name)?, values.iter().map(|it| read(it)).collect::<Result<Vec<_>>>()?)
        };
        let client = session.client()?;
        client.send_request(name, &values).map(|()| 0).map_err(|error| match error {
            RequestError::Unknown => {
                HwError::NotFound.because(format!("The game has no request {name:?}."))
            }
            RequestError::Values(kind) => {
                HwError::Argument.because(format!("The values do not suit {kind:?}."))
            }
            _ if client.is_in_game() => cannot_send(client),
            _ => HwError::State.because("The player is not in the game."),
        })
    })
}

unsafe fn read(&HwValue { numbers, text, kind }: &HwValue) -> Result<RequestValue> {
    const INT: i32 = HwValueKind::Int as i32;
    const FLOAT: i32 = HwValueKind::Float as i32;
    const VECTOR: i32 = HwValueKind::Vector as i32;
    const TEXT: i32 = HwValueKind::Text as i32;
    const ENTITY: i32 = HwValueKind::Entity as i32;
    let [number, ..] = numbers;
    Ok(match kind {
        INT if number.fract() == 0.0 => RequestValue::Int(number as i64),
        FLOAT => RequestValue::Float(number as f32),
        VECTOR => RequestValue::Vector(Vec3::from_array(numbers.map(|it| it as f32))),
        // SAFETY: the module's contract.
        TEXT => RequestValue::Text(unsafe { memory::text(text) }?.to_owned()),
        ENTITY if f64::from(number as u16) == number => {
            RequestValue::Entity(Some(number as u16).filter(|&it| it != 0))
        }
        _ => {
            return Err(HwError::Argument
                .because("A value's kind is unknown, or its number does not suit that."));
        }
    })
}
