//! A packet's messages from a client. What parses must survive being written again.
#![no_main]

use headwater_fuzz::recording::record;
use headwater_protocol::wire::bits::{BitBuffer, BitReader};
use headwater_protocol::wire::message::ClientMessage;
use headwater_protocol::wire::request::{self, RequestKind, RequestValue};

headwater_fuzz::target!(run, seeds);

fn run(messages: &[u8]) {
    let mut reader = BitReader::new(messages);
    while let Ok(Some(message)) = ClientMessage::read(&mut reader) {
        if let ClientMessage::Move(moves) = &message {
            let claimed = usize::from(moves.new_count + moves.backup_count);
            assert!(moves.commands().map_while(Result::ok).count() <= claimed);
        }
        if let ClientMessage::KeyValues(body) = &message {
            check_request(*body);
        }
        let once = BitBuffer::build(|writer| message.write(writer));
        if let Some(again) = ClientMessage::read(&mut once.reader()).expect("our own bytes") {
            assert_eq!(BitBuffer::build(|writer| again.write(writer)).as_bytes(), once.as_bytes());
        }
    }
}

fn every_type() -> RequestKind {
    let text = "all a:string b:float c:long d:short e:byte f:bool g:vector h:entity";
    RequestKind::parse(text).expect("those are the types")
}

/// A request that the server takes is one that a client could have made.
fn check_request(mut body: BitReader<'_>) {
    if let Some(id) = request::read_id(&mut body)
        && let Ok(values) = every_type().read(body, |index, _| Some(index))
        && !matches!(&values[0], RequestValue::Text(text) if text.contains('\u{fffd}'))
    {
        assert!(every_type().encode(id, &values, |_| Some(0)).is_some());
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let words = ["text", "1", "2", "3", "4", "1", "5", "6", "7", "8"];
    let values = every_type().read_words(&words, Some).expect("they suit");
    let bytes = every_type().encode(0, &values, Some).expect("they fit");
    let request =
        BitBuffer::build(|out| ClientMessage::KeyValues(BitReader::new(&bytes)).write(out));
    let recorded = record(8).from_client.into_iter().map(|(_, messages)| messages);
    recorded.chain([request.into_bytes()]).collect()
}
