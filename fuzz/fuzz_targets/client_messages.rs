//! A packet's messages from a client. What parses must survive being written again.
#![no_main]

use headwater_fuzz::recording::record;
use headwater_protocol::wire::bits::{BitBuffer, BitReader};
use headwater_protocol::wire::message::ClientMessage;

headwater_fuzz::target!(run, seeds);

fn run(messages: &[u8]) {
    let mut reader = BitReader::new(messages);
    while let Ok(Some(message)) = ClientMessage::read(&mut reader) {
        if let ClientMessage::Move(moves) = &message {
            let claimed = usize::from(moves.new_count + moves.backup_count);
            assert!(moves.commands().map_while(Result::ok).count() <= claimed);
        }
        let once = BitBuffer::build(|writer| message.write(writer));
        if let Some(again) = ClientMessage::read(&mut once.reader()).expect("our own bytes") {
            assert_eq!(BitBuffer::build(|writer| again.write(writer)).as_bytes(), once.as_bytes());
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    record(8).from_client.into_iter().map(|(_, messages)| messages).collect()
}
