//! Game events, as a program that does not know the game sees them.

use headwater_client::EventValue;
use headwater_protocol::wire::bits::BitBuffer;
use headwater_protocol::wire::game_event::{EventKind, EventList, KeyType};

#[test]
fn an_events_values_come_with_their_keys_in_the_declared_order() {
    let keys = [("userid", KeyType::Short), ("weapon", KeyType::String), ("crit", KeyType::Bool)];
    let keys = keys.map(|(key, key_type)| (key.to_owned(), key_type)).into();
    let list = EventList(vec![EventKind { name: "player_death".into(), keys }.into()]);
    let body = BitBuffer::build(|writer| {
        writer.write_bits(0, 9);
        writer.write_u16(7);
        writer.write_str("rocket");
        writer.write_bit(true);
    });

    let event = list.decode(body.reader()).unwrap();
    let expected = [
        ("userid", &EventValue::Short(7)),
        ("weapon", &EventValue::String("rocket".into())),
        ("crit", &EventValue::Bool(true)),
    ];
    assert_eq!(event.values().len(), expected.len());
    assert_eq!(Vec::from_iter(event.values()), expected);
}
