//! What crosses the ABI. A struct never changes: new facts get new functions.

/// Raised only by a change that would break a host.
pub const HW_ABI_VERSION: i32 = 1;
/// Room for any datagram that `hw_client_transmit` writes.
pub const HW_MAX_DATAGRAM_BYTES: usize = 1260;

const _: () = assert!(HW_MAX_DATAGRAM_BYTES == headwater_client::MAX_DATAGRAM_BYTES);

/// A client's handle. Always above 0.
pub type HwClient = i32;
/// A map's handle. Always above 0.
pub type HwMap = i32;
/// A prop's number, from `hw_client_find_prop`. Always above 0.
pub type HwProp = i32;

/// Every function returns one of these, or else a number that is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum HwError {
    /// A pointer is null.
    Null = -1,
    /// The handle was never given out, was freed, or is of another kind.
    Handle = -2,
    /// A text is not UTF-8, a number is out of range, or a file is no map.
    Argument = -3,
    /// No such entity, player, prop, key, cvar or built-in map is known.
    NotFound = -4,
    /// The client is not in a state for that.
    State = -5,
    /// A table or a queue is at its bound.
    Full = -6,
    /// A fault in the library. Free the client.
    Internal = -7,
}

/// How far a client has come.
#[repr(i32)]
pub enum HwState {
    /// `hw_client_connect` has not been called.
    Idle,
    /// The server has not accepted it yet.
    Connecting,
    /// It is signing on to a level.
    Loading,
    /// Snapshots arrive and commands are taken.
    Playing,
    /// The connection is over, or was refused.
    Ended,
}

/// What `hw_client_text` can give.
#[repr(i32)]
pub enum HwText {
    /// The map's name.
    Map,
    /// The server's `hostname`.
    HostName,
    /// Why the connection ended, as a plain sentence.
    Reason,
    /// The name of the last event polled, if that was a game event.
    EventName,
    /// The player's public key, for a back end to name in a ticket.
    PlayerKey,
    /// Its secret half. Store it, and give it back as the setting `secret_key` in the next run.
    SecretKey,
    /// The key that the server has proved. Empty unless the connection is sealed.
    ServerKey,
    /// The same, but empty if it is temporary. Store it for the setting `server_key`.
    KeyToRemember,
}

/// The kinds of event, with their keys. Skip a kind that you do not know.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum HwEvent {
    /// No event waits.
    None,
    /// The server has accepted the client.
    Connected,
    /// A level begins: `map`. Call `hw_client_predict` now.
    LevelLoading,
    /// The level's first snapshot has arrived.
    InGame,
    /// Text for the console: `text`.
    Print,
    /// A line of chat: `name`, `text`, `is_team`, and the entity index `sender`.
    Chat,
    /// A game event, with the game's own keys.
    Game,
    /// A user message: `kind`, and the `bytes` of its body.
    UserMessage,
    /// The server turns the view: `angles`, and whether they are `relative`.
    SetAngles,
    /// The connection is over: `reason`.
    Disconnected,
}

/// What a pose is of.
#[repr(u8)]
pub enum HwKind {
    /// The client's own player.
    Viewer,
    /// Another player in view.
    Player,
    /// A player beyond the view. It has no entity index, props or name.
    Distant,
    /// Any other entity.
    Entity,
}

/// The bits of `HwCommand.buttons`.
#[allow(missing_docs, reason = "each is named for its key")]
#[repr(u32)]
pub enum HwButton {
    Attack = 1,
    Jump = 2,
    Duck = 4,
    Use = 32,
    Attack2 = 2048,
    Reload = 8192,
    Score = 65536,
    Speed = 131072,
    Walk = 262144,
}

/// One tick of input.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HwCommand {
    /// Pitch (down is positive), yaw (counter-clockwise from +x) and roll, in degrees.
    pub angles: [f32; 3],
    /// Wanted speed forward, to the right and up, in units a second.
    pub movement: [f32; 3],
    /// `HwButton` bits.
    pub buttons: u32,
    /// A one-off action whose meaning is the game's, up to 255.
    pub impulse: u32,
}

/// A connection at one moment.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct HwStatus {
    /// An `HwState`.
    pub state: i32,
    /// 1 if the connection has ended in a way that time may mend, such as a restart.
    pub may_retry: i32,
    /// The tick of the latest snapshot.
    pub tick: u32,
    /// The entity index of the client's own player, or 0.
    pub viewer: u32,
    /// Seconds in a tick, or 0 until the server has said.
    pub tick_interval: f64,
    /// Seconds for a round trip.
    pub ping: f64,
    /// The share of the server's recent packets that were lost.
    pub loss: f64,
    /// Since the handshake.
    pub bytes_received: u64,
    /// Since the handshake.
    pub bytes_sent: u64,
    /// Since the handshake.
    pub snapshots: u64,
    /// The server's packets that never came, or came too late.
    pub packets_lost: u64,
}

/// Where the player will be once the server has run every queued command.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HwPrediction {
    /// The middle of the feet.
    pub origin: [f32; 3],
    /// In units a second.
    pub velocity: [f32; 3],
    /// Where the player looks and shoots from.
    pub eye: [f32; 3],
    /// Snapshots in this level that matched the prediction, to the bit.
    pub confirmations: u32,
    /// Those that did not.
    pub corrections: u32,
}

/// Where to draw an entity or a distant player.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct HwPose {
    /// For a player, the middle of the feet. z is up.
    pub origin: [f32; 3],
    /// Where a player looks, in degrees.
    pub angles: [f32; 3],
    /// Below 1 while a distant player fades.
    pub opacity: f32,
    /// Follows a player from one layer to the other, and names it in events. Otherwise 0.
    pub user_id: u32,
    /// `m_iHealth`, or 0.
    pub health: i32,
    /// The entity index, or 0 for a distant player.
    pub index: u16,
    /// Changes when the index passes to another entity.
    pub serial: u16,
    /// An `HwKind`.
    pub kind: u8,
    /// What the game says of a distant player, such as its team.
    pub tag: u8,
    /// A player's `m_fFlags`: 1 on the ground, 2 ducking.
    pub flags: u16,
}

/// Which of an `HwValue`'s fields counts.
#[repr(i32)]
pub enum HwValueKind {
    /// `numbers[0]`, for a key that is a whole number, or a bool as 0 or 1.
    Int,
    /// `numbers[0]`.
    Float,
    /// All of `numbers`.
    Vector,
    /// `text`.
    Text,
    /// `numbers[0]` is the index of an entity in view, or 0 for none.
    Entity,
}

/// One value of a request.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HwValue {
    /// See `HwValueKind`.
    pub numbers: [f64; 3],
    /// The same.
    pub text: *const std::ffi::c_char,
    /// An `HwValueKind`.
    pub kind: i32,
}

/// A ray through a map.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HwRay {
    /// Where it starts.
    pub start: [f32; 3],
    /// Where it ends if nothing is in the way.
    pub end: [f32; 3],
}

/// Where a ray stopped.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HwTrace {
    /// The point.
    pub end: [f32; 3],
    /// Of the surface that it met.
    pub normal: [f32; 3],
    /// The share of the way that it went: 1 if it met nothing.
    pub fraction: f32,
}

/// A triangle of a map, counter-clockwise as seen from outside.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HwTriangle {
    /// x, y and z of each corner.
    pub corners: [f32; 9],
}

impl<V: Into<[f32; 3]>> From<[V; 3]> for HwTriangle {
    fn from(corners: [V; 3]) -> Self {
        let corners = corners.map(Into::into);
        Self { corners: std::array::from_fn(|at| corners[at / 3][at % 3]) }
    }
}

#[cfg(test)]
mod tests {
    use headwater_client::buttons::{ATTACK, ATTACK2, DUCK, JUMP, RELOAD, SCORE, SPEED, USE, WALK};

    use super::HwButton::{Attack, Attack2, Duck, Jump, Reload, Score, Speed, Use, Walk};

    #[test]
    fn the_buttons_are_the_protocols() {
        assert_eq!(
            [Attack, Jump, Duck, Use, Attack2, Reload, Score, Speed, Walk].map(|it| it as u32),
            [ATTACK, JUMP, DUCK, USE, ATTACK2, RELOAD, SCORE, SPEED, WALK]
        );
    }
}
