//! What befalls a storm's network, clients and server.

use std::net::SocketAddr;
use std::time::Duration;

use headwater::client::SignonState;
use headwater::unstable::server::{ORDER_QUEUE, Order};
use headwater_testkit::forge::Forged;
use headwater_testkit::virtual_match::address;

use crate::member::{KICK_REASON, TIMEOUT};
use crate::storm::Storm;

/// Long enough for a delta's base to grow too old, and too short for a timeout.
const BRIEF_CUT: Duration = Duration::from_millis(2300);
const RECOVERY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    BriefPartition,
    LastingPartition,
    Reconnect,
    Leave,
    Kick,
    Forgery,
    Note,
    Cvars,
    ChangeLevel,
    Pause,
    SlowShard,
    /// With forged traffic meanwhile, which fills the shards' queues.
    StuckShard,
    OrderBurst,
}

/// The end of a fault that lasts.
pub enum Repair {
    Partition(SocketAddr),
    Pause,
    SlowShard(usize),
    StuckShard,
}

impl Storm {
    pub fn inflict(&mut self, fault: Fault) {
        let (now, n) = (self.game.server.now, self.rng.usize(..self.members.len()));
        let (member, client) =
            (&mut self.members[n], self.game.clients.get_mut(&address(n)).unwrap());
        let is_accepted = !matches!(client.state(), SignonState::None | SignonState::Challenge);
        let while_lasting = Duration::from_millis(self.rng.u64(200..1200));
        match fault {
            Fault::BriefPartition | Fault::LastingPartition => {
                if now < member.troubled_until || !is_accepted {
                    return;
                }
                let lasting = matches!(fault, Fault::LastingPartition);
                let span = if lasting { TIMEOUT + RECOVERY } else { BRIEF_CUT };
                member.doomed |= lasting;
                member.troubled_until = now + span + RECOVERY;
                let link =
                    if self.rng.bool() { &mut self.game.uplink } else { &mut self.game.downlink };
                link.cut.insert(address(n));
                self.repairs.push((now + span, Repair::Partition(address(n))));
            }
            Fault::Reconnect if is_accepted && now >= member.troubled_until => self.connect(n),
            Fault::Leave if is_accepted => client.disconnect(),
            Fault::Reconnect | Fault::Leave => {}
            Fault::Kick => {
                member.doomed = true;
                let kick = |connection| Order::Kick { connection, reason: KICK_REASON.into() };
                self.game.server.operator().orders.extend(member.connection.map(kick));
            }
            Fault::Forgery => {
                // Only a client that has shown its challenge can be told from a forger.
                if client.is_in_game() {
                    let header = Forged::header(1 << 29, 0, self.rng.choice([0, 0x20]).unwrap(), 0);
                    let disconnect = header.fields(&[(1, 6), (0, 32)]).seal();
                    self.game.uplink.deliver_at(now, address(n), disconnect.clone());
                    self.game.downlink.deliver_at(now, address(n), disconnect);
                }
            }
            Fault::Note => self.send_note(n),
            Fault::OrderBurst => {
                (0..2 * ORDER_QUEUE).for_each(|order| self.send_note(order % self.members.len()));
            }
            Fault::Cvars => {
                self.gravity = self.rng.u32(400..900);
                let view_size = self.rng.choice([4, 12, 24, 24, 64]).unwrap();
                self.game
                    .server
                    .command(&format!("sv_gravity {}; sv_viewsize {view_size}", self.gravity));
            }
            Fault::ChangeLevel => {
                let signing_on = |it: &&headwater::client::Client| {
                    matches!(
                        it.state(),
                        SignonState::New | SignonState::Prespawn | SignonState::Spawn
                    )
                };
                let interrupted = self.game.clients.values().filter(signing_on).count();
                self.mark("level change during a sign-on", interrupted as u64);
                let map = self.rng.choice(["arena", "arena", "plains"]).unwrap();
                self.game.server.command(&format!("changelevel {map}"));
            }
            Fault::Pause => {
                self.game.server.operator().orders.push(Order::Pause(true));
                self.repairs.push((now + while_lasting, Repair::Pause));
            }
            Fault::SlowShard => {
                let shard = n % self.game.server.send_budgets.len();
                self.game.server.send_budgets[shard] = self.rng.usize(..10);
                self.repairs.push((now + while_lasting, Repair::SlowShard(shard)));
            }
            Fault::StuckShard => {
                self.game.stalled = true;
                let part = [&(-2i32).to_le_bytes()[..], &[0; 4000]].concat();
                for n in (0..self.members.len()).cycle().take(32 * self.members.len()) {
                    self.game.uplink.deliver_at(now, address(n), part.clone());
                }
                self.repairs.push((now + while_lasting, Repair::StuckShard));
            }
        }
    }

    pub fn repair(&mut self, repair: Repair) {
        match repair {
            Repair::Partition(client) => {
                self.game.uplink.cut.remove(&client);
                self.game.downlink.cut.remove(&client);
            }
            Repair::Pause => self.game.server.operator().orders.push(Order::Pause(false)),
            Repair::SlowShard(shard) => self.game.server.send_budgets[shard] = usize::MAX,
            Repair::StuckShard => self.game.stalled = false,
        }
    }

    fn send_note(&mut self, n: usize) {
        let member = &mut self.members[n];
        if let Some(connection) = member.connection.filter(|_| self.game.client(n).is_in_game()) {
            member.notes_sent += 1;
            let text = format!("note {}", member.notes_sent).into();
            self.game.server.operator().orders.push(Order::Print { connection, text });
        }
    }
}
