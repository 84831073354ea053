//! Message ids.

#![allow(missing_docs, reason = "each is documented as the variant of the same name")]

/// Width of an id.
pub const BITS: u32 = 6;

// Both directions.
pub const NOP: u8 = 0;
pub const DISCONNECT: u8 = 1;
pub const FILE: u8 = 2;
pub const TICK: u8 = 3;
pub const STRING_CMD: u8 = 4;
pub const SET_CON_VAR: u8 = 5;
pub const SIGNON_STATE: u8 = 6;

// Server to client.
pub const PRINT: u8 = 7;
pub const SERVER_INFO: u8 = 8;
pub const SEND_TABLE: u8 = 9;
pub const CLASS_INFO: u8 = 10;
pub const SET_PAUSE: u8 = 11;
pub const CREATE_STRING_TABLE: u8 = 12;
pub const UPDATE_STRING_TABLE: u8 = 13;
pub const VOICE_INIT: u8 = 14;
pub const SERVER_VOICE_DATA: u8 = 15;
pub const SOUNDS: u8 = 17;
pub const SET_VIEW: u8 = 18;
pub const FIX_ANGLE: u8 = 19;
pub const CROSSHAIR_ANGLE: u8 = 20;
pub const BSP_DECAL: u8 = 21;
pub const USER_MESSAGE: u8 = 23;
pub const ENTITY_MESSAGE: u8 = 24;
pub const GAME_EVENT: u8 = 25;
pub const PACKET_ENTITIES: u8 = 26;
pub const TEMP_ENTITIES: u8 = 27;
pub const PREFETCH: u8 = 28;
pub const MENU: u8 = 29;
pub const GAME_EVENT_LIST: u8 = 30;
pub const GET_CVAR_VALUE: u8 = 31;
pub const SERVER_KEY_VALUES: u8 = 32;
pub const SET_PAUSE_TIMED: u8 = 33;

// Client to server.
pub const CLIENT_INFO: u8 = 8;
pub const MOVE: u8 = 9;
pub const CLIENT_VOICE_DATA: u8 = 10;
pub const BASELINE_ACK: u8 = 11;
pub const LISTEN_EVENTS: u8 = 12;
pub const RESPOND_CVAR_VALUE: u8 = 13;
pub const CLIENT_KEY_VALUES: u8 = 16;
