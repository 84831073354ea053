//! What an entity's brushes are to a player before any game has touched them.

use glam::Vec3;

use super::MapEntity;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Solid where the map puts it. A game may make an entity of one that is `dynamic`.
    Solid {
        dynamic: bool,
    },
    Water,
    /// Solid, and climbable.
    Ladder,
}

/// Doors have none: in a game that does not run them, a closed one would lock players in for good.
pub(super) fn of(entity: &MapEntity) -> Option<Role> {
    let number = |key| entity.number(key).unwrap_or(0.0) as u32;
    let lacks_flag = |flag| number("spawnflags") & flag == 0;
    let is_solid = match entity.classname().to_ascii_lowercase().as_str() {
        "func_water" | "func_water_analog" => return Some(Role::Water),
        "func_ladder" => return Some(Role::Ladder),
        "func_breakable" | "func_breakable_surf" | "func_button" => {
            return Some(Role::Solid { dynamic: true });
        }
        "func_wall" | "func_detail" => true,
        // Solidity: 0 while enabled, 1 never, 2 always.
        "func_brush" => matches!((number("solidity"), number("startdisabled")), (0, 0) | (2, _)),
        // Here, a solid of 1 means that it is not.
        "func_lod" => number("solid") == 0,
        // Each of these has a flag that lets players through.
        "func_wall_toggle" => lacks_flag(0x1),
        "func_conveyor" => lacks_flag(0x2),
        "func_movelinear" | "func_tracktrain" => lacks_flag(0x8),
        "func_physbox" | "func_physbox_multiplayer" => lacks_flag(0x4000),
        _ => false,
    };
    is_solid.then_some(Role::Solid { dynamic: false })
}

/// How its brushes are turned. To some classes `angles` is a direction, of a belt or of debris.
#[cfg_attr(not(feature = "vbsp"), allow(dead_code))]
pub(super) fn turn_of(entity: &MapEntity) -> Vec3 {
    const UNTURNED: [&str; 5] =
        ["func_wall", "func_wall_toggle", "func_conveyor", "func_breakable", "func_breakable_surf"];
    if entity.is_any_of(&UNTURNED) { Vec3::ZERO } else { entity.angles() }
}
