//! Packs connected traffic into recycled batches, one stream for each shard.

use crossbeam_channel::{Receiver, Sender};
use headwater_udp::NextHop;

use crate::server::link::{BATCH_QUEUE, Batch, ConnectionId};

pub struct Forwarder {
    gate: usize,
    /// For each shard: its queue, and the batch that is being filled.
    shards: Vec<(Sender<Batch>, Option<Batch>)>,
    spent: Receiver<Batch>,
    /// Datagrams in full batches that were thrown away since the last flush.
    discarded: u64,
}

impl Forwarder {
    pub fn new(gate: usize, queues: Vec<Sender<Batch>>, spent: Receiver<Batch>) -> Self {
        let shards = queues.into_iter().map(|queue| (queue, None)).collect();
        Self { gate, shards, spent, discarded: 0 }
    }

    #[inline]
    pub fn push(
        &mut self,
        shard: usize,
        connection: ConnectionId,
        from: Option<NextHop>,
        datagram: &[u8],
    ) {
        let open = &mut self.shards[shard].1;
        if !open.as_mut().is_some_and(|batch| batch.push(connection, from, datagram)) {
            self.submit(shard);
            let refused = self.shards[shard].1.take();
            self.discarded += refused.as_ref().map_or(0, Batch::len) as u64;
            let reused = refused.or_else(|| self.spent.try_recv().ok());
            let mut batch = reused.unwrap_or_else(|| Batch::new(self.gate));
            batch.clear();
            self.discarded += u64::from(!batch.push(connection, from, datagram));
            self.shards[shard].1 = Some(batch);
        }
    }

    /// Submits the open batches. Returns how many datagrams were lost to full queues.
    pub fn flush(&mut self) -> u64 {
        for shard in 0..self.shards.len() {
            // A late shard's queue holds far more if its second half is kept for full batches.
            let (queue, open) = &self.shards[shard];
            if open.is_some() && queue.len() < BATCH_QUEUE / 2 {
                self.submit(shard);
            }
        }
        std::mem::take(&mut self.discarded)
    }

    /// A batch that finds the queue full stays open.
    fn submit(&mut self, shard: usize) {
        let (queue, open) = &mut self.shards[shard];
        *open = open.take().and_then(|batch| queue.try_send(batch).err()).map(|e| e.into_inner());
    }
}
