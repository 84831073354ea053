//! A packet through the net channel: header, checksum and bookkeeping at both ends.

use std::hint::black_box;
use std::time::Duration;

use criterion::Criterion;
use headwater_protocol::channel::{ALL_FRAGMENTS, Channel, Limits, Scratch};
use headwater_protocol::time::Time;
use headwater_protocol::wire::bits::BitWriter;

struct Link {
    now: Time,
    ends: [Channel; 2],
    scratch: Scratch,
    buffer: [u8; 1344],
}

impl Link {
    fn new() -> Self {
        let ends =
            [Limits::SERVER, Limits::CLIENT].map(|limits| Channel::new(Time::ZERO, 7, limits));
        Self { now: Time::ZERO, ends, scratch: Scratch::default(), buffer: [0; 1344] }
    }

    /// Returns whether the packet completed a reliable transfer.
    fn pass(&mut self, from: usize, messages: &[u8]) -> bool {
        self.now += Duration::from_micros(7500);
        let mut writer = BitWriter::new(&mut self.buffer);
        self.ends[from].begin_packet(self.now, &mut writer, ALL_FRAGMENTS);
        writer.write_bytes(black_box(messages));
        let length = writer.finish().unwrap();
        let packet = &mut self.buffer[..length];
        self.ends[from].end_packet(packet);
        self.ends[1 - from].receive(self.now, packet, &mut self.scratch).unwrap().reliable.is_some()
    }
}

pub fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("channel");
    let mut link = Link::new();
    group.bench_function("80 bytes up", |bencher| bencher.iter(|| link.pass(1, &[1; 64])));
    group.bench_function("900 bytes down", |bencher| bencher.iter(|| link.pass(0, &[1; 884])));
    group.bench_function("64 KiB reliably", |bencher| {
        bencher.iter(|| {
            link.ends[0].queue_reliable(|writer| writer.write_bytes(&[1; 64 << 10])).unwrap();
            while !link.pass(0, &[]) | link.pass(1, &[]) {}
        });
    });
}
