//! tf-demo-parser, as a second reader of demos.

use std::collections::HashMap;

use tf_demo_parser::demo::header::Header;
use tf_demo_parser::demo::message::Message;
use tf_demo_parser::demo::message::packetentities::PacketEntity;
use tf_demo_parser::demo::packet::Packet;
use tf_demo_parser::demo::parser::{DemoHandler, RawPacketStream};
use tf_demo_parser::demo::sendprop::{SendPropIdentifier, SendPropValue};
use tf_demo_parser::{Demo, ParserState};

/// What the parser knows before a frame.
pub struct Context<'a> {
    state: &'a ParserState,
    prop_names: &'a HashMap<SendPropIdentifier, String>,
}

impl Context<'_> {
    /// The props that a record sets. For an entity that enters, that includes its baseline.
    pub fn props(&self, record: &PacketEntity) -> Vec<(String, SendPropValue)> {
        let props = record.props(self.state);
        props.map(|prop| (self.prop_names[&prop.identifier].clone(), prop.value)).collect()
    }
}

/// Gives `visit` the messages of each frame, and panics unless the parser reaches the stop frame.
pub fn read(bytes: &[u8], mut visit: impl FnMut(&[Message<'_>], &Context<'_>)) -> Header {
    let demo = Demo::new(bytes);
    let mut stream = demo.get_stream();
    let header: Header = stream.read().expect("the header");
    let mut handler = DemoHandler::new();
    handler.handle_header(&header);
    let mut packets = RawPacketStream::new(stream);
    let mut prop_names = HashMap::new();
    while let Some(packet) = packets.next(&handler.state_handler).expect("a frame") {
        let messages = match &packet {
            Packet::Message(packet) | Packet::Signon(packet) => &packet.messages[..],
            Packet::DataTables(packet) => {
                let props = packet.tables.iter().flat_map(|table| &table.props);
                prop_names.extend(props.map(|prop| (prop.identifier(), prop.name.to_string())));
                &[]
            }
            _ => &[],
        };
        visit(messages, &Context { state: &handler.state_handler, prop_names: &prop_names });
        handler.handle_packet(packet).expect("a frame that applies");
    }
    assert!(!packets.incomplete, "the parser stopped before the stop frame");
    header
}
