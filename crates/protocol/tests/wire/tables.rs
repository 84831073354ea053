//! String tables and send tables.

use headwater_protocol::wire::WireError;
use headwater_protocol::wire::bits::BitBuffer;
use headwater_protocol::wire::message::{ClassName, ServerMessage};
use headwater_protocol::wire::schema::Schema;
use headwater_protocol::wire::send_table::{PropType, SendProp, SendTable, flags};
use headwater_protocol::wire::string_table::*;

use crate::fields::Fields;

pub fn table_from(message: &BitBuffer) -> (StringTable, bool) {
    match ServerMessage::read(&mut message.reader()) {
        Ok(Some(ServerMessage::CreateStringTable(create))) => {
            (StringTable::create(&create).unwrap(), create.compressed)
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_create_message_has_this_layout() {
    let shape = TableShape { max_entries: 16, fixed_data_bits: Some(2) };
    let message = CreateStringTable::encode("t", shape, [("a", [3])]);
    let entry = Fields::new().u(1, 1).u(1, 1).u(1, 0).str("a").u(1, 1).u(2, 3);
    let head = Fields::new().u(6, 12).str("t").u(16, 16).u(5, 1).u(8, 22);
    let fields = head.u(1, 1).u(12, 1).u(4, 2).u(1, 0).then(&entry.bits);
    assert_eq!(message.reader(), fields.reader());
}

#[test]
fn a_large_table_is_compressed_and_then_updated_entry_by_entry() {
    let shape = TableShape::new(256);
    let rows = (0..255).map(|slot| (slot.to_string(), [7; 20]));
    let (mut table, compressed) = table_from(&CreateStringTable::encode("userinfo", shape, rows));
    assert!(compressed);

    let body = Fields::new().u(1, 0).u(8, 9).u(1, 0).u(1, 1).u(14, 2).raw(b"hi");
    let body = body.u(1, 1).u(1, 0).u(1, 1).u(14, 0);
    Fields::new().u(6, 13).u(5, 7).u(1, 1).u(16, 2).body(20, &body).assert_written_by(|writer| {
        let mut update = UpdateStringTable::begin(writer, 7, shape);
        update.entries.write(writer, 9, None, b"hi");
        update.entries.write(writer, 10, None, &[]);
        update.finish(writer);
    });
    table.apply(body.reader(), 2).unwrap();
    let row = |index: usize| (&table.entries()[index].text[..], &table.entries()[index].data[..]);
    assert_eq!(
        [row(9), row(10), row(11)],
        [(&b"9"[..], &b"hi"[..]), (b"10", b""), (b"11", &[7; 20])]
    );
}

#[test]
fn a_text_may_borrow_a_prefix_but_only_from_its_own_message() {
    let (mut table, _) =
        table_from(&CreateStringTable::encode("t", TableShape::new(2), [("", []); 0]));
    let first = Fields::new().u(3, 0b011).str("models/a").u(1, 0);
    let second = Fields::new().u(3, 0b111).u(5, 0).u(5, 7).str("b").u(1, 0);
    assert!(table.apply(second.reader(), 1).is_err());
    let both = first.then(&second.bits);
    table.apply(both.reader(), 2).unwrap();
    assert_eq!(table.entries()[1].text, b"models/b");
    let three = both.then(&second.bits);
    let full = WireError::Invalid("a string table index is out of range");
    assert_eq!(table.apply(three.reader(), 3), Err(full));
}

#[test]
fn a_user_info_record_has_its_fields_in_place() {
    let name = "é".repeat(20).into();
    let bytes =
        UserInfo { name, user_id: 0x0102, id_text: "[U:1:5]".into(), is_bot: true }.to_bytes();
    let mut expected = [0; 132];
    expected[..30].copy_from_slice("é".repeat(15).as_bytes());
    expected[32..43].copy_from_slice(b"\x02\x01\0\0[U:1:5]");
    expected[108] = 1;
    assert_eq!(bytes, expected);
    assert_eq!(UserInfo::from_bytes(&bytes).unwrap().name, "é".repeat(15));
    assert_eq!(UserInfo::from_bytes(&[]), None);
}

pub fn int(name: &str, flags: u16) -> SendProp {
    SendProp { name: name.into(), flags: flags | flags::UNSIGNED, bits: 8, ..SendProp::default() }
}

fn subtable(table: &str, flags: u16) -> SendProp {
    SendProp { kind: PropType::Table, table: table.into(), flags, ..SendProp::default() }
}

/// One class, whose root is the first table.
pub fn schema(tables: Vec<(&str, Vec<SendProp>)>) -> Result<Schema, WireError> {
    let class = ClassName { id: 0, name: "CThing".into(), table: tables[0].0.into() };
    let table = |(name, props): (&str, _)| SendTable { name: name.into(), is_root: false, props };
    Schema::new(tables.into_iter().map(table).collect(), vec![class])
}

#[test]
fn flattening_puts_subtables_first_and_swaps_busy_props_to_the_front() {
    let exclude = SendProp { table: "base".into(), ..int("gone", flags::EXCLUDE) };
    let root = vec![
        subtable("base", flags::COLLAPSIBLE),
        int("own", 0),
        subtable("part", 0),
        int("busy", flags::CHANGES_OFTEN),
        exclude,
    ];
    let base = vec![int("gone", 0), int("inherited", 0)];
    let schema =
        schema(vec![("root", root), ("base", base), ("part", vec![int("part", 0)])]).unwrap();
    let names: Vec<_> = schema.classes()[0].props.iter().map(|prop| &*prop.name).collect();
    assert_eq!(names, ["busy", "inherited", "own", "part"]);
}

#[test]
fn tables_that_loop_multiply_or_lie_are_refused() {
    let many = |table| vec![subtable(table, 0); 1000];
    let array = SendProp { kind: PropType::Array, elements: 3, ..SendProp::default() };
    let cases = [
        (vec![("a", vec![subtable("a", 0)])], "send tables nest too deeply"),
        (
            vec![("a", many("b")), ("b", many("c")), ("c", many("d")), ("d", vec![])],
            "send tables nest too deeply",
        ),
        (vec![("a", many("b")), ("b", vec![int("x", 0); 5])], "a class has more than 4096 props"),
        (vec![("a", vec![subtable("b", 0)])], "a send table is missing"),
        (vec![("a", vec![array])], "an array prop has no element description"),
        (
            vec![("a", vec![SendProp { bits: 99, ..int("x", 0) }])],
            "a prop is not 1 to 32 bits wide",
        ),
    ];
    for (tables, cause) in cases {
        assert_eq!(schema(tables).err(), Some(WireError::Invalid(cause)));
    }
}
