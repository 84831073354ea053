//! The world: entities, the game that rules them, and the frames by which shards share them.
//!
//! A [`level::World`] is split into one [`partition::Partition`] for each shard. In a tick, each
//! runs the game on the entities that it owns, reading all others from the last tick's
//! [`scene::Scene`], and publishes a [`part::Part`]. One of them then merges the parts into the
//! next scene. What clients are sent of a scene is its [`frame::Frame`], which knows no game.

pub mod admission;
pub mod audience;
pub mod chat;
pub mod class;
pub mod context;
pub mod counter;
pub mod distant;
pub mod encoding;
pub mod entity;
pub mod entity_list;
pub mod event;
pub mod frame;
pub mod game;
pub mod groups;
pub mod history;
pub mod id;
pub mod input;
pub mod level;
pub mod mailbox;
pub mod notice;
pub mod notice_chain;
pub mod notice_log;
pub mod number_props;
pub mod owned;
pub mod part;
pub mod partition;
pub mod player_props;
pub mod population;
pub mod profile;
pub mod request;
pub mod samples;
pub mod saves;
pub mod scene;
pub mod settings;
pub mod setup;
pub mod spatial;
pub mod spawner;
pub mod table;
pub mod tally;
pub mod targets;
pub mod user_info;
pub mod viewers;
pub mod warnings;
