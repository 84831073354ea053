//! Which nodes are entities, and their keys: from a node's name, and from its `extras`, where Blender
//! puts an object's custom properties.

use glam::{DVec3, Vec3};
use gltf::json::{Node, Value, deserialize};

use crate::map::builder::text_of;
use crate::map::entities::MAX_KEYS;
use crate::map::error::check_limit;
use crate::map::{MapEntity, MapError};

/// A node whose name starts like this has that name as its class.
const CLASS_PREFIXES: [&str; 8] = [
    "func_",
    "trigger_",
    "logic_",
    "item_",
    "info_player_",
    "info_target",
    "info_teleport_destination",
    "info_landmark",
];

/// What the keys of all entities may take, as in a compiled map. A list repeats its key, so they can
/// be far larger than the file.
const MAX_KEY_BYTES: usize = 8 << 20;
/// What a key takes besides its texts.
const PAIR_BYTES: usize = MAX_KEY_BYTES / MAX_KEYS;

/// What an entity makes of its meshes.
#[derive(Clone, Copy)]
pub enum MeshUse {
    Volume,
    Shape,
    /// They only mark it in the editor.
    Marker,
}

/// It faces along `ahead`, which is the node's own x axis. `key_bytes` counts over all entities.
pub fn of(node: &Node, ahead: DVec3, key_bytes: &mut usize) -> Result<Option<MapEntity>, MapError> {
    let extras =
        node.extras.as_ref().and_then(|raw| deserialize::from_str::<Value>(raw.get()).ok());
    let extras = extras.iter().filter_map(Value::as_object).flatten();
    let extras = extras.map(|(key, value)| (without_copy_number(key), value));
    let name = node.name.as_deref().unwrap_or_default();
    let class = without_copy_number(name).trim().to_ascii_lowercase();
    if !CLASS_PREFIXES.iter().any(|prefix| class.starts_with(*prefix))
        && !extras
            .clone()
            .any(|(key, value)| key.eq_ignore_ascii_case("classname") && value.is_string())
    {
        return Ok(None);
    }

    let mut entity = MapEntity::default();
    for (key, value) in extras {
        for text in texts_of(value) {
            *key_bytes += key.len() + text.len() + PAIR_BYTES;
            check_limit("bytes of entity keys", *key_bytes, MAX_KEY_BYTES)?;
            entity.pairs.push((key.into(), text.into()));
        }
    }
    let yaw = ahead.truncate().to_angle().to_degrees() as f32;
    for (key, value) in
        [("classname", &class[..]), ("targetname", name), ("angles", &text_of(Vec3::Y * yaw + 0.0))]
    {
        if entity.get(key).is_none() {
            entity.pairs.push((key.into(), value.into()));
        }
    }
    Ok(Some(entity))
}

pub fn mesh_use(entity: &MapEntity) -> MeshUse {
    match &entity.classname().to_ascii_lowercase()[..] {
        "func_water" | "func_water_analog" | "func_ladder" => MeshUse::Volume,
        class if class.starts_with("trigger_") => MeshUse::Volume,
        class if class.starts_with("func_") => MeshUse::Shape,
        _ => MeshUse::Marker,
    }
}

/// Blender keeps names apart by adding `.001`.
fn without_copy_number(name: &str) -> &str {
    let is_numbered = |&(_, end): &(&str, &str)| end.bytes().all(|byte| byte.is_ascii_digit());
    name.rsplit_once('.').filter(is_numbered).map_or(name, |(stem, _)| stem)
}

/// A list of numbers is one value, and any other list repeats its key.
fn texts_of(value: &Value) -> Vec<String> {
    let text = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(flag) => Some(u8::from(*flag).to_string()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = Vec::from_iter(items.iter().filter_map(text));
    if items.iter().all(Value::is_number) { vec![texts.join(" ")] } else { texts }
}
