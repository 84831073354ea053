//! Typed requests to the game.

use headwater_protocol::wire::request::RequestValue;

use super::{CannotSend, World};

/// Why a request was not sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// The server's game has declared none of that name.
    #[error("the game takes no such request")]
    Unknown,
    /// A value is missing, of another type or out of range, an entity is not in view, or the values
    /// take over 255 bytes. This is the request as it is declared.
    #[error("the values do not suit \"{0}\"")]
    Values(String),
    /// The player is not in the game, or too much is waiting to be sent.
    #[error(transparent)]
    CannotSend(#[from] CannotSend),
}

pub(super) fn encode(
    world: &World,
    name: &str,
    values: &[RequestValue],
) -> Result<Vec<u8>, RequestError> {
    let mut kinds = world.features.requests.iter().zip(0..=u8::MAX);
    let (kind, id) = kinds
        .find(|(kind, _)| kind.name == name && !name.is_empty())
        .ok_or(RequestError::Unknown)?;
    let bytes = kind.encode(id, values, |index| Some(world.entity(index)?.serial()));
    bytes.ok_or_else(|| RequestError::Values(kind.to_string()))
}
