//! Which nodes are entities, and their keys: from a node's name, and from its `extras`, where Blender
//! puts an object's custom properties.

use glam::{DVec3, Vec3};
use gltf::json::{Node, Value, deserialize};

use crate::map::MapEntity;
use crate::map::builder::text_of;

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

/// It faces along `ahead`, which is the node's own x axis.
pub fn of(node: &Node, ahead: DVec3) -> Option<MapEntity> {
    let extras =
        node.extras.as_ref().and_then(|raw| deserialize::from_str::<Value>(raw.get()).ok());
    let mut entity = MapEntity::default();
    for (key, value) in extras.iter().filter_map(Value::as_object).flatten() {
        let key = without_copy_number(key);
        entity.pairs.extend(texts_of(value).into_iter().map(|text| (key.into(), text.into())));
    }
    let name = node.name.as_deref().unwrap_or_default();
    let class = without_copy_number(name).trim().to_ascii_lowercase();
    if entity.get("classname").is_none() {
        CLASS_PREFIXES.iter().find(|prefix| class.starts_with(**prefix))?;
        entity.pairs.push(("classname".into(), class.into()));
    }
    let yaw = ahead.truncate().to_angle().to_degrees() as f32;
    for (key, value) in [("targetname", name), ("angles", &text_of(Vec3::Y * yaw + 0.0))] {
        if entity.get(key).is_none() {
            entity.pairs.push((key.into(), value.into()));
        }
    }
    Some(entity)
}

/// The mesh of any other entity only marks it in the editor.
pub fn has_shape(entity: &MapEntity) -> bool {
    entity.classname().to_ascii_lowercase().starts_with("func_")
}

pub fn is_volume(entity: &MapEntity) -> bool {
    entity.classname().to_ascii_lowercase().starts_with("trigger_")
        || entity.is_any_of(&["func_water", "func_water_analog", "func_ladder"])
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
