//! The codecs, against the protocol's layouts, real recordings and a second reader.

#[path = "../support/data.rs"]
mod data;
#[path = "../support/outside_parser.rs"]
mod outside_parser;

mod bit_streams;
mod fields;
mod layouts;
mod real_data;
mod snapshots;
mod tables;
