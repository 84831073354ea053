//! User commands, and the `clc_Move` message that carries them.
//!
//! ```text
//! Move     u4 new count, u3 backup count, u16 body bits, the commands oldest first
//! command  opt(u32 number), opt(u32 tick)                  absent: one more than before
//!          3 × opt(f32 angle), 3 × opt(f32 movement),      absent: as before
//!          opt(u32 buttons), opt(u8 impulse), opt(u11 weapon, opt(u6 subtype)), 2 × opt(s16 mouse)
//! ```
//!
//! Each command is a delta from the one before it, and the first from an all-zero command.

use glam::Vec3;

use super::WireError;
use super::bits::{BitReader, BitWriter};
use super::message::id;

/// The most new commands in one Move.
pub const MAX_NEW_COMMANDS: usize = 15;
/// The most commands that one Move repeats from earlier packets.
pub const MAX_BACKUP_COMMANDS: usize = 7;

/// The bits of [`UserCommand::buttons`].
pub mod buttons {
    /// Primary fire.
    pub const ATTACK: u32 = 1 << 0;
    /// Jump.
    pub const JUMP: u32 = 1 << 1;
    /// Duck.
    pub const DUCK: u32 = 1 << 2;
    /// The forward key. Motion itself comes from the command's `movement`.
    pub const FORWARD: u32 = 1 << 3;
    /// The back key.
    pub const BACK: u32 = 1 << 4;
    /// Use.
    pub const USE: u32 = 1 << 5;
    /// The key that steps left.
    pub const MOVE_LEFT: u32 = 1 << 9;
    /// The key that steps right.
    pub const MOVE_RIGHT: u32 = 1 << 10;
    /// Secondary fire.
    pub const ATTACK2: u32 = 1 << 11;
    /// Reload.
    pub const RELOAD: u32 = 1 << 13;
    /// Show the scores.
    pub const SCORE: u32 = 1 << 16;
    /// Sprint.
    pub const SPEED: u32 = 1 << 17;
    /// Walk.
    pub const WALK: u32 = 1 << 18;

    /// Each by the name of its console command, without the `+`.
    #[doc(hidden)]
    pub const NAMES: [(&str, u32); 13] = [
        ("attack", ATTACK),
        ("attack2", ATTACK2),
        ("back", BACK),
        ("duck", DUCK),
        ("forward", FORWARD),
        ("jump", JUMP),
        ("moveleft", MOVE_LEFT),
        ("moveright", MOVE_RIGHT),
        ("reload", RELOAD),
        ("showscores", SCORE),
        ("speed", SPEED),
        ("use", USE),
        ("walk", WALK),
    ];

    /// The button of that name, in any letter case.
    #[doc(hidden)]
    pub fn named(name: &str) -> Option<u32> {
        NAMES.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1)
    }
}

/// One tick of a player's input.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UserCommand {
    /// Counts up from 1 over a connection.
    pub number: u32,
    /// The server tick that the client's clock showed.
    pub tick: u32,
    /// Pitch, yaw and roll of the view, in degrees.
    pub angles: Vec3,
    /// Wanted speed forward, to the right and up, in units a second.
    pub movement: Vec3,
    /// The buttons held; see [`buttons`].
    pub buttons: u32,
    /// A one-off action whose meaning is the game's.
    pub impulse: u8,
    /// The entity index of a weapon to select, or 0.
    pub weapon: u16,
    /// A variant of that weapon, below 64.
    pub weapon_subtype: u8,
    /// Mouse motion, x and y.
    pub mouse: [i16; 2],
}

impl UserCommand {
    /// Reads the command after `previous`. Floats arrive raw: they may be NaN or huge.
    #[inline(always)]
    pub(crate) fn read(reader: &mut BitReader<'_>, previous: &Self) -> Result<Self, WireError> {
        let mut command = *previous;
        command.number = read_word(reader, previous.number.wrapping_add(1))?;
        command.tick = read_word(reader, previous.tick.wrapping_add(1))?;
        command.angles = read_vector(reader, previous.angles)?;
        command.movement = read_vector(reader, previous.movement)?;
        command.buttons = read_word(reader, previous.buttons)?;

        // Most commands change none of the last four fields.
        let mut ahead = *reader;
        if ahead.read_bits(4)? == 0 {
            *reader = ahead;
            return Ok(command);
        }
        command.impulse = reader.read_optional(8)?.map_or(previous.impulse, |v| v as u8);
        if let Some(weapon) = reader.read_optional(11)? {
            command.weapon = weapon as u16;
            command.weapon_subtype =
                reader.read_optional(6)?.map_or(previous.weapon_subtype, |v| v as u8);
        }
        for axis in &mut command.mouse {
            *axis = reader.read_optional(16)?.map_or(*axis, |v| v as i16);
        }
        Ok(command)
    }

    /// Writes the command as a delta from `previous`.
    #[inline]
    pub(crate) fn write(&self, writer: &mut BitWriter<'_>, previous: &Self) {
        let changed = |value: u32, absent: u32| (value != absent).then_some(u64::from(value));
        writer.write_optional(changed(self.number, previous.number.wrapping_add(1)), 32);
        writer.write_optional(changed(self.tick, previous.tick.wrapping_add(1)), 32);
        for (now, before) in [(self.angles, previous.angles), (self.movement, previous.movement)] {
            for axis in 0..3 {
                writer.write_optional(changed(now[axis].to_bits(), before[axis].to_bits()), 32);
            }
        }
        writer.write_optional(changed(self.buttons, previous.buttons), 32);
        writer.write_optional(changed(self.impulse.into(), previous.impulse.into()), 8);

        let subtype = changed(self.weapon_subtype.into(), previous.weapon_subtype.into());
        let selects = self.weapon != previous.weapon || subtype.is_some();
        writer.write_optional(selects.then_some(self.weapon.into()), 11);
        if selects {
            writer.write_optional(subtype, 6);
        }
        for (now, before) in self.mouse.into_iter().zip(previous.mouse) {
            writer.write_optional(changed(now as u32, before as u32), 16);
        }
    }
}

#[inline(always)]
fn read_word(reader: &mut BitReader<'_>, absent: u32) -> Result<u32, WireError> {
    Ok(reader.read_optional(32)?.map_or(absent, |word| word as u32))
}

#[inline(always)]
fn read_vector(reader: &mut BitReader<'_>, absent: Vec3) -> Result<Vec3, WireError> {
    let x = read_word(reader, absent.x.to_bits())?;
    let y = read_word(reader, absent.y.to_bits())?;
    let z = read_word(reader, absent.z.to_bits())?;
    Ok(Vec3::from([x, y, z].map(f32::from_bits)))
}

/// A `clc_Move` whose commands are decoded on demand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move<'a> {
    /// Commands sent for the first time. They come last.
    pub new_count: u8,
    /// Commands repeated in case earlier packets were lost. They come first.
    pub backup_count: u8,
    /// The encoded commands.
    pub body: BitReader<'a>,
}

impl<'a> Move<'a> {
    /// The commands, oldest first. Ends after the first error.
    #[inline]
    pub fn commands(&self) -> impl Iterator<Item = Result<UserCommand, WireError>> + use<'a> {
        let mut left = usize::from(self.backup_count) + usize::from(self.new_count);
        let mut body = self.body;
        let mut previous = UserCommand::default();
        std::iter::from_fn(move || {
            left = left.checked_sub(1)?;
            let command = UserCommand::read(&mut body, &previous);
            match command {
                Ok(command) => previous = command,
                Err(_) => left = 0,
            }
            Some(command)
        })
    }

    /// Writes a whole message. The last `new_count` of `commands` are new and the rest are backups,
    /// within [`MAX_NEW_COMMANDS`] and [`MAX_BACKUP_COMMANDS`].
    #[inline]
    pub fn write_commands(writer: &mut BitWriter<'_>, commands: &[UserCommand], new_count: usize) {
        let backup_count = commands.len() - new_count;
        debug_assert!(new_count <= MAX_NEW_COMMANDS && backup_count <= MAX_BACKUP_COMMANDS);
        writer.write_bits(id::MOVE.into(), id::BITS);
        writer.write_bits(new_count as u64, 4);
        writer.write_bits(backup_count as u64, 3);
        writer.write_u16(0);
        let start = writer.bit_len();
        let mut previous = &UserCommand::default();
        for command in commands {
            command.write(writer, previous);
            previous = command;
        }
        writer.patch_bits(start - 16, (writer.bit_len() - start) as u64, 16);
    }
}
