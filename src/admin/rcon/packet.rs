//! One RCON packet, the same in both directions. Integers are little-endian.
//!
//! ```text
//! i32  size   of what follows: the body's length + 10
//! i32  id     picked by the client, echoed by the server
//! i32  kind
//! ...  body
//! 00 00
//! ```

/// The largest size field that is read. Anything above it is taken for another protocol.
pub const MAX_PACKET_SIZE: usize = 16 * 1024;

/// What a packet's size field counts beside the body.
pub const OVERHEAD: usize = 10;

/// Some clients (opengsq) end a request with one zero byte instead of two.
const MIN_PACKET_SIZE: usize = OVERHEAD - 1;

/// The id of the reply to a failed login, or to a command sent without one.
pub const REFUSED_ID: i32 = -1;

/// The values of [`RconPacket::kind`]. The meaning of 2 depends on the direction.
pub mod kind {
    /// From the server, console output. From a client, an end marker.
    pub const OUTPUT: i32 = 0;
    /// From a client: run the body.
    pub const COMMAND: i32 = 2;
    /// From the server: the id tells whether the login succeeded.
    pub const LOGIN_RESULT: i32 = 2;
    /// From a client: the body is the password.
    pub const LOGIN: i32 = 3;
}

/// A size field that no RCON peer sends. The stream cannot be followed past it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not RCON: a frame claims to be {0} bytes long")]
pub struct BadSize(pub i32);

/// A request, or one piece of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RconPacket<'a> {
    /// Ties a reply to its request.
    pub id: i32,
    /// One of [`kind`].
    pub kind: i32,
    /// Once decoded, ends before the first zero byte.
    pub body: &'a [u8],
}

impl<'a> RconPacket<'a> {
    /// The packet at the front of `stream` and the bytes it takes, or `None` until all of it is
    /// there.
    pub fn decode(stream: &'a [u8]) -> Result<Option<(Self, usize)>, BadSize> {
        let Some((size, rest)) = split_i32(stream) else { return Ok(None) };
        let size = usize::try_from(size)
            .ok()
            .filter(|size| (MIN_PACKET_SIZE..=MAX_PACKET_SIZE).contains(size))
            .ok_or(BadSize(size))?;
        Ok(rest.get(..size).and_then(|fields| {
            let (id, fields) = split_i32(fields)?;
            let (kind, padded) = split_i32(fields)?;
            let body = padded.split(|&byte| byte == 0).next()?;
            Some((Self { id, kind, body }, size_of::<i32>() + size))
        }))
    }

    /// Appends the packet to `stream`. The caller keeps it within [`MAX_PACKET_SIZE`].
    pub fn encode(&self, stream: &mut Vec<u8>) {
        let size = self.body.len() + OVERHEAD;
        debug_assert!(size <= MAX_PACKET_SIZE);
        for field in [size as i32, self.id, self.kind] {
            stream.extend_from_slice(&field.to_le_bytes());
        }
        stream.extend_from_slice(self.body);
        stream.extend_from_slice(&[0, 0]);
    }
}

fn split_i32(bytes: &[u8]) -> Option<(i32, &[u8])> {
    bytes.split_first_chunk().map(|(field, rest)| (i32::from_le_bytes(*field), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOGIN_BYTES: &[u8] = b"\x0c\0\0\0\x01\0\0\0\x03\0\0\0pw\0\0";
    const LOGIN: RconPacket = RconPacket { id: 1, kind: kind::LOGIN, body: b"pw" };

    #[test]
    fn a_login_has_the_known_bytes() {
        let mut stream = Vec::new();
        LOGIN.encode(&mut stream);
        assert_eq!(stream, LOGIN_BYTES);
        assert_eq!(RconPacket::decode(LOGIN_BYTES), Ok(Some((LOGIN, 16))));
    }

    #[test]
    fn a_partial_frame_waits_for_the_rest() {
        for length in 0..LOGIN_BYTES.len() {
            assert_eq!(RconPacket::decode(&LOGIN_BYTES[..length]), Ok(None));
        }
    }

    #[test]
    fn one_closing_zero_is_enough() {
        assert_eq!(
            RconPacket::decode(b"\x0b\0\0\0\x01\0\0\0\x03\0\0\0pw\0"),
            Ok(Some((LOGIN, 15)))
        );
    }

    #[test]
    fn an_impossible_size_is_refused_before_its_body_arrives() {
        for size in [i32::MIN, -1, 0, 8, MAX_PACKET_SIZE as i32 + 1, i32::MAX] {
            assert_eq!(RconPacket::decode(&size.to_le_bytes()), Err(BadSize(size)));
        }
    }
}
