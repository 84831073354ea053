//! Datagrams and the net channel, on a virtual clock.

mod bytes;
mod datagrams;
mod faults;
mod flow;
mod pair;

headwater_testkit::count_allocations!();
