//! Items that are public but `#[doc(hidden)]`, and whose types can be named without `unstable`.

use headwater::Error;
use headwater::Server;
use headwater::client::Config;
use headwater::client::Map;
use headwater::client::RejectToken;
use headwater::client::Vec3;
use headwater::game::MoveState;

fn hidden(config: Config, state: MoveState) {
    let _: Option<u64> = config.seed;
    let _: fn(&Map) -> usize = Map::submodel_count;
    let _: fn(&Map) -> bool = Map::has_visibility;
    let _: fn(&Map) -> usize = Map::cluster_count;
    let _: fn(&Map, Vec3) -> Option<u16> = Map::cluster_at;
    let _: fn(&Map, u16) -> &[u8] = Map::visible_from;
    let _: fn(&[u8]) -> Option<RejectToken> = RejectToken::parse;
    let _: u32 = state.old_buttons;
    let _: f32 = state.duck_time;
    let _: fn(&Server) -> Result<u32, Error> = Server::map_changes;
}
