//! A decoded entity.

use std::sync::Arc;

use glam::Vec3;

use super::prop::PropValue;
use super::schema::{Class, PoseProp};
use crate::props;

/// Values by rising prop index. Sparse, since retail classes have thousands of props and use few.
pub(super) type Props = Arc<[(u16, PropValue)]>;

/// An entity as of one snapshot. Cheap to clone.
#[derive(Clone)]
pub struct Entity {
    pub(super) index: u16,
    pub(super) serial: u16,
    /// Roughly its memory, in values.
    pub(super) weight: u32,
    pub(super) class: Arc<Class>,
    pub(super) props: Props,
}

impl Entity {
    /// Its index, which means something to this client alone.
    pub fn index(&self) -> u16 {
        self.index
    }

    /// Changes when the index passes to another entity.
    pub fn serial(&self) -> u16 {
        self.serial
    }

    /// The name of its class, such as `CPlayer`.
    pub fn class_name(&self) -> &str {
        &self.class.name
    }

    /// The value of the prop `name`, or `None` if the class has none. A prop that was never sent is
    /// zero or empty.
    pub fn prop(&self, name: &str) -> Option<PropValue> {
        self.first_sent(self.class.indices_of(name))
    }

    fn pose_float(&self, prop: PoseProp) -> Option<f32> {
        self.first_sent(self.class.indices_for(prop)).and_then(as_float)
    }

    fn first_sent(&self, indices: impl Iterator<Item = u16>) -> Option<PropValue> {
        let mut unsent = None;
        for index in indices {
            match self.props.binary_search_by_key(&index, |(index, _)| *index) {
                Ok(at) => return Some(self.props[at].1.clone()),
                Err(_) => unsent = Some(&self.class.props[usize::from(index)]),
            }
        }
        unsent.map(|prop| prop.codec.zero())
    }

    /// The names and values of the props that were sent.
    pub fn props(&self) -> impl Iterator<Item = (&str, &PropValue)> {
        self.props
            .iter()
            .map(|(index, value)| (&*self.class.props[usize::from(*index)].name, value))
    }

    /// The value of the Int prop `name`.
    pub fn int(&self, name: &str) -> Option<i64> {
        if let PropValue::Int(value) = self.prop(name)? { Some(value) } else { None }
    }

    /// The value of the Float prop `name`.
    pub fn float(&self, name: &str) -> Option<f32> {
        self.prop(name).and_then(as_float)
    }

    /// The value of the String prop `name`.
    pub fn text(&self, name: &str) -> Option<Arc<str>> {
        if let PropValue::String(value) = self.prop(name)? { Some(value) } else { None }
    }

    /// The value of the prop `name`, if that is an array of Ints from 0 to 255.
    pub fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        let PropValue::Array(values) = self.prop(name)? else { return None };
        let byte = |value: &PropValue| match *value {
            PropValue::Int(value) => value.try_into().ok(),
            _ => None,
        };
        values.iter().map(byte).collect()
    }

    /// The value of the Vector prop `name`, or of the VectorXY `name` with the Float `name[2]`.
    pub fn vector(&self, name: &str) -> Option<Vec3> {
        match self.prop(name)? {
            PropValue::Vector(value) => Some(value),
            PropValue::VectorXY(flat) => {
                Some(flat.extend(self.float(&[name, "[2]"].concat()).unwrap_or(0.0)))
            }
            _ => None,
        }
    }

    /// Where it is: its `m_vecOrigin`.
    pub fn origin(&self) -> Option<Vec3> {
        match self.first_sent(self.class.indices_for(PoseProp::Origin))? {
            // As `vector` would, but this is read too often to build a name each time.
            PropValue::VectorXY(flat) => {
                Some(flat.extend(self.pose_float(PoseProp::Height).unwrap_or(0.0)))
            }
            _ => self.vector(props::ORIGIN),
        }
    }

    /// Where a player looks: pitch, yaw and a roll of 0, in degrees.
    pub fn eye_angles(&self) -> Option<Vec3> {
        Some(Vec3::new(self.pose_float(PoseProp::Pitch)?, self.pose_float(PoseProp::Yaw)?, 0.0))
    }
}

fn as_float(value: PropValue) -> Option<f32> {
    if let PropValue::Float(value) = value { Some(value) } else { None }
}

impl std::fmt::Debug for Entity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}/{} ", self.class_name(), self.index, self.serial)?;
        f.debug_map().entries(self.props()).finish()
    }
}
