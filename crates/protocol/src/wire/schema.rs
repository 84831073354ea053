//! Entity classes with their send tables flattened, which gives each prop its index on the wire.
//!
//! A subtable's props come before its parent's, unless it is collapsible and so stays in place. Then
//! each changes-often prop is *swapped* to the front. A stable partition would give other indices.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::WireError;
use super::bits::{BitReader, bits_for};
use super::message::ClassName;
use super::prop::{Codec, PropValue};
use super::send_table::{PropType, SendProp, SendTable, flags};
use crate::props;

/// The most send tables that a server may have.
pub const MAX_SEND_TABLES: usize = 1024;
/// The most entity classes.
pub const MAX_CLASSES: usize = 512;
/// The most props in a class.
pub const MAX_CLASS_PROPS: usize = 4096;
/// The longest name of a prop.
const MAX_NAME_BYTES: usize = 256;
/// How deep subtables may nest; this also ends a cycle.
const MAX_DEPTH: usize = 32;
/// How many lines of tables one class may reach, since shared subtables can multiply.
const MAX_VISITS: usize = 16 * MAX_CLASS_PROPS;

/// A prop in its place in a class.
#[derive(Clone, Debug)]
pub struct FlatProp {
    /// The prop's name. Props of different subtables may share one.
    pub name: Box<str>,
    /// How its values travel.
    pub codec: Codec,
}

/// An entity class.
#[derive(Debug)]
pub struct Class {
    /// Its number on the wire.
    pub id: u16,
    /// Its name.
    pub name: String,
    /// Its props, by index.
    pub props: Vec<FlatProp>,
    /// Prop indices, sorted by name.
    by_name: Vec<u16>,
    /// By [`PoseProp`], where the props of its name are in `by_name`.
    pose_props: [Range<usize>; PoseProp::NAMES.len()],
}

/// The props that are read of every entity in every frame, and so are looked up only once.
#[derive(Clone, Copy)]
pub(super) enum PoseProp {
    Origin,
    Height,
    Pitch,
    Yaw,
}

impl PoseProp {
    const NAMES: [&str; 4] = [props::ORIGIN, props::HEIGHT, props::PITCH, props::YAW];
}

impl Class {
    /// The indices of the props called `name`.
    pub fn indices_of(&self, name: &str) -> impl Iterator<Item = u16> {
        self.by_name[self.find(name)].iter().copied()
    }

    /// The same as [`indices_of`](Self::indices_of) its name.
    pub(super) fn indices_for(&self, prop: PoseProp) -> impl Iterator<Item = u16> {
        self.by_name[self.pose_props[prop as usize].clone()].iter().copied()
    }

    fn find(&self, name: &str) -> Range<usize> {
        let name_of = |index: &u16| &*self.props[usize::from(*index)].name;
        let first = self.by_name.partition_point(|index| name_of(index) < name);
        first..first + self.by_name[first..].iter().take_while(|it| name_of(it) == name).count()
    }

    /// Reads a prop list, giving each index and value to `visit`.
    #[inline]
    pub fn read_props(
        &self,
        reader: &mut BitReader<'_>,
        mut visit: impl FnMut(u16, PropValue),
    ) -> Result<(), WireError> {
        let mut index = 0;
        while reader.read_bit()? {
            index += reader.read_ubitvar()? as usize;
            let prop =
                self.props.get(index).ok_or(WireError::Invalid("a prop index is out of range"))?;
            visit(index as u16, prop.codec.read(reader)?);
            index += 1;
        }
        Ok(())
    }
}

/// All that is needed to decode a server's entities.
#[derive(Debug, Default)]
pub struct Schema {
    tables: Vec<SendTable>,
    names: Vec<ClassName>,
    classes: Vec<Arc<Class>>,
}

impl Schema {
    /// Flattens the root table of every class.
    pub fn new(tables: Vec<SendTable>, names: Vec<ClassName>) -> Result<Self, WireError> {
        if tables.len() > MAX_SEND_TABLES || names.len() > MAX_CLASSES {
            return Err(WireError::Invalid("there are too many send tables or classes"));
        }
        if tables.iter().flat_map(|table| &table.props).any(|p| p.name.len() > MAX_NAME_BYTES) {
            return Err(WireError::Invalid("a prop's name is too long"));
        }
        if names.iter().enumerate().any(|(id, class)| usize::from(class.id) != id) {
            return Err(WireError::Invalid("class ids do not count up from 0"));
        }
        let by_name = tables.iter().map(|table| (table.name.as_str(), table)).collect();
        let classes = names.iter().map(|class| flatten(&by_name, class).map(Arc::new));
        Ok(Self { classes: classes.collect::<Result<_, _>>()?, tables, names })
    }

    /// The send tables as they were sent.
    pub fn tables(&self) -> &[SendTable] {
        &self.tables
    }

    /// The class list as it was sent.
    pub fn names(&self) -> &[ClassName] {
        &self.names
    }

    /// The classes, by id.
    pub fn classes(&self) -> &[Arc<Class>] {
        &self.classes
    }

    /// Reads a class id.
    #[inline]
    pub fn read_class(&self, reader: &mut BitReader<'_>) -> Result<&Arc<Class>, WireError> {
        let id = reader.read_bits(bits_for(self.classes.len()))?;
        self.classes.get(id as usize).ok_or(WireError::Invalid("an entity's class is unknown"))
    }
}

type Tables<'a> = FxHashMap<&'a str, &'a SendTable>;

/// A prop, and the one before it in its table, which describes an array's elements.
type Placed<'a> = (&'a SendProp, Option<&'a SendProp>);

fn flatten(tables: &Tables<'_>, class: &ClassName) -> Result<Class, WireError> {
    let mut walk = Walk { tables, excluded: FxHashSet::default(), output: Vec::new(), visits: 0 };
    walk.collect_excludes(&class.table, 0)?;
    walk.emit(&class.table, 0)?;
    let mut placed = walk.output;
    if placed.len() > MAX_CLASS_PROPS {
        return Err(WireError::Invalid("a class has more than 4096 props"));
    }
    let mut front = 0;
    for index in 0..placed.len() {
        if placed[index].0.has(flags::CHANGES_OFTEN) {
            placed.swap(front, index);
            front += 1;
        }
    }
    let props = placed.into_iter().map(|(prop, before)| {
        Ok(FlatProp { name: prop.name.as_str().into(), codec: Codec::new(prop, before)? })
    });
    let props: Vec<_> = props.collect::<Result<_, WireError>>()?;
    let mut by_name: Vec<_> = (0..props.len() as u16).collect();
    by_name.sort_by_key(|&index| &props[usize::from(index)].name);
    let (id, name) = (class.id, class.name.clone());
    let class = Class { id, name, props, by_name, pose_props: Default::default() };
    Ok(Class { pose_props: PoseProp::NAMES.map(|name| class.find(name)), ..class })
}

struct Walk<'t, 'a> {
    tables: &'t Tables<'a>,
    /// Table and prop names.
    excluded: FxHashSet<(&'a str, &'a str)>,
    output: Vec<Placed<'a>>,
    visits: usize,
}

impl<'a> Walk<'_, 'a> {
    fn enter(&mut self, name: &str, depth: usize) -> Result<&'a SendTable, WireError> {
        let table = *self.tables.get(name).ok_or(WireError::Invalid("a send table is missing"))?;
        self.visits += table.props.len();
        if depth > MAX_DEPTH || self.visits > MAX_VISITS {
            return Err(WireError::Invalid("send tables nest too deeply"));
        }
        Ok(table)
    }

    fn collect_excludes(&mut self, name: &str, depth: usize) -> Result<(), WireError> {
        for prop in &self.enter(name, depth)?.props {
            if prop.has(flags::EXCLUDE) {
                self.excluded.insert((&prop.table, &prop.name));
            } else if prop.kind == PropType::Table {
                self.collect_excludes(&prop.table, depth + 1)?;
            }
        }
        Ok(())
    }

    fn emit(&mut self, name: &str, depth: usize) -> Result<(), WireError> {
        let mut own = Vec::new();
        self.walk(name, depth, &mut own)?;
        self.output.append(&mut own);
        Ok(())
    }

    fn walk(
        &mut self,
        name: &str,
        depth: usize,
        own: &mut Vec<Placed<'a>>,
    ) -> Result<(), WireError> {
        let table = self.enter(name, depth)?;
        for (index, prop) in table.props.iter().enumerate() {
            if prop.has(flags::EXCLUDE | flags::ARRAY_ELEMENT)
                || self.excluded.contains(&(table.name.as_str(), prop.name.as_str()))
            {
                continue;
            }
            match prop.kind {
                PropType::Table if prop.has(flags::COLLAPSIBLE) => {
                    self.walk(&prop.table, depth + 1, own)?;
                }
                PropType::Table => self.emit(&prop.table, depth + 1)?,
                _ => own.push((prop, table.props[..index].last())),
            }
        }
        Ok(())
    }
}
