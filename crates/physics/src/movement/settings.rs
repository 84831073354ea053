//! The cvars that shape movement. Clients need the same values to predict.

use super::clamp;

/// One field of [`MoveSettings`], as the console knows it.
#[derive(Clone, Copy, Debug)]
pub struct MoveCvar {
    /// Such as `sv_gravity`.
    pub name: &'static str,
    /// One sentence.
    pub help: &'static str,
    /// Its value in [`MoveSettings::default`].
    pub default: f32,
    /// Movement treats a value outside these as the nearer one.
    pub bounds: (f32, f32),
}

macro_rules! move_settings {
    ($($field:ident: $name:literal = $default:literal in $low:literal..=$high:literal, $help:literal;)*) => {
        /// The `sv_` movement cvars.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct MoveSettings {
            $(#[doc = concat!("`", $name, "`. ", $help)] pub $field: f32,)*
            /// Whether players climb and swim. The game decides that, and no cvar.
            pub ladders_and_water: bool,
        }

        /// Every cvar of [`MoveSettings`].
        pub const MOVE_CVARS: &[MoveCvar] =
            &[$(MoveCvar { name: $name, help: $help, default: $default, bounds: ($low, $high) },)*];

        impl Default for MoveSettings {
            fn default() -> Self {
                Self { $($field: $default,)* ladders_and_water: false }
            }
        }

        impl MoveSettings {
            /// Sets the cvar `name`, in any letter case. Says whether it is one of these.
            pub fn set(&mut self, name: &str, value: f32) -> bool {
                $(if name.eq_ignore_ascii_case($name) {
                    self.$field = value;
                    return true;
                })*
                false
            }

            #[inline]
            pub(super) fn clamped(&self) -> Self {
                Self { $($field: clamp(self.$field, $low, $high),)* ..*self }
            }
        }
    };
}

move_settings! {
    gravity: "sv_gravity" = 800.0 in -100_000.0..=100_000.0,
        "Downward acceleration, in units a second squared.";
    max_speed: "sv_maxspeed" = 320.0 in 0.0..=100_000.0,
        "Running speed, in units a second.";
    accelerate: "sv_accelerate" = 10.0 in 0.0..=1_000_000.0,
        "Acceleration on the ground, in running speeds a second.";
    air_accelerate: "sv_airaccelerate" = 10.0 in 0.0..=1_000_000.0,
        "Acceleration in the air, in running speeds a second.";
    friction: "sv_friction" = 4.0 in 0.0..=1000.0,
        "Share of its speed that a player on the ground loses in a second.";
    stop_speed: "sv_stopspeed" = 100.0 in 0.0..=100_000.0,
        "A slower player feels friction as if it had this speed.";
    step_size: "sv_stepsize" = 18.0 in 0.0..=256.0,
        "The highest ledge that a player walks up.";
    max_velocity: "sv_maxvelocity" = 3500.0 in 0.0..=1_000_000.0,
        "The highest speed along each axis.";
}
