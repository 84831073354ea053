//! `headwater::deathmatch`.

use std::fmt::Debug;

use headwater::deathmatch::Deathmatch;
use headwater::game::Game;

use crate::Auto;

fn deathmatch() {
    has!(Deathmatch: Auto + Clone + Debug + Default + Game<Level = ()>);
    let Deathmatch { .. } = Deathmatch::default();
}

/// These types have no names of their own, but a game that wraps this one can hold them.
fn state() {
    has!(<Deathmatch as Game>::Player: Auto + Clone + Default);
    has!(<Deathmatch as Game>::Entity: Auto + Clone);
    has!(<Deathmatch as Game>::Effect: Auto);
}
