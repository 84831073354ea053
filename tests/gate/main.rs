//! The gate, on a virtual clock and without a shard behind it.

mod admission;
mod floods;
mod handshake;
mod proxies;
mod queries;

headwater_testkit::count_allocations!();
