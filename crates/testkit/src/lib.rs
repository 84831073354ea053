//! What Headwater's tests, benchmarks and fuzzers share: real data and real processes, bytes built
//! without the library, and whole matches on a virtual clock.

#![allow(missing_docs, reason = "it is not published")]

pub mod allocations;
pub mod bytes;
#[cfg(feature = "server")]
pub mod crowd;
pub mod data;
#[cfg(feature = "server")]
pub mod distant_quality;
pub mod forge;
#[cfg(feature = "server")]
pub mod gate_rig;
pub mod gltf;
pub mod golden_route;
#[cfg(feature = "server")]
pub mod heavy_game;
pub mod issuer;
pub mod outside_parser;
pub mod process;
#[cfg(feature = "server")]
pub mod restart;
pub mod runner;
#[cfg(feature = "server")]
pub mod sealed_peer;
pub mod tools;
pub mod vbsp;
pub mod veth;
#[cfg(feature = "server")]
pub mod view_quality;
pub mod virtual_link;
#[cfg(feature = "server")]
pub mod virtual_match;
#[cfg(feature = "server")]
pub mod virtual_server;
#[cfg(feature = "server")]
pub mod virtual_tv;
