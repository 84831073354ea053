//! Keeps clients' copies of the replicated cvars current, however many there are and however fast
//! they change, without overflowing anybody's reliable data.

use std::cell::OnceCell;
use std::sync::Arc;

use headwater_protocol::channel::Transfer;
use headwater_protocol::wire::bits::BitBuffer;
use headwater_protocol::wire::message::NetMessage;

use super::client::Client;

/// Values are copied into a client's reliable data as long as that stays below this.
const MAX_BACKLOG_BYTES: usize = 32 << 10;

/// Some cvars, as net_SetConVar messages.
#[derive(Default)]
pub struct CvarMessages {
    bits: BitBuffer,
    /// The same, for clients that have no room for a copy.
    shared: OnceCell<Arc<Transfer>>,
}

impl CvarMessages {
    pub fn new(cvars: &[(String, String)]) -> Self {
        let parts = cvars.chunks(u8::MAX.into()).map(|part| NetMessage::SetConVar(part.to_vec()));
        let mut bits = BitBuffer::new();
        parts.for_each(|message| bits.append(|out| message.write(out)));
        Self { bits, shared: OnceCell::new() }
    }

    /// Returns false, and queues nothing, if the client has no room for them.
    fn copy_to(&self, client: &mut Client) -> bool {
        let fits = client.channel.backlog() + self.bits.as_bytes().len() < MAX_BACKLOG_BYTES;
        if fits {
            client.queue(|out| out.write_remaining(self.bits.reader()));
        }
        fits
    }

    /// Queues these changes. A client without room for them gets every value later instead.
    pub fn send_changes(&self, client: &mut Client) {
        // One that is earlier in its sign-on has every value yet to come.
        if client.state.has_settings() && !client.cold.cvars_outdated {
            client.cold.cvars_outdated = !self.copy_to(client);
        }
    }

    /// Queues these values, which are all that there are.
    pub fn send_all(&self, client: &mut Client) {
        client.cold.cvars_outdated = false;
        if !self.copy_to(client) {
            let transfer =
                self.shared.get_or_init(|| Arc::new(Transfer::new(self.bits.as_bytes())));
            client.cold.cvars_outdated =
                client.channel.queue_transfer(Arc::clone(transfer)).is_err();
        }
    }

    /// As [`send_all`](Self::send_all), if the client has missed a change and has room again.
    pub fn catch_up(&self, client: &mut Client) {
        if client.cold.cvars_outdated && client.channel.backlog() < MAX_BACKLOG_BYTES {
            self.send_all(client);
        }
    }
}
