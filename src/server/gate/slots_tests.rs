//! The slots on real threads. `tests/loom` has the interleavings.

use std::collections::HashSet;

use super::addresses::SourcePrefix;
use super::slots::{Claim, Role, Slots};

#[test]
fn racing_gates_share_out_every_slot_once() {
    let slots = Slots::new(5000, 0, 3);
    let claim_all =
        || Vec::from_iter(std::iter::from_fn(|| slots.claim(Role::Player, SourcePrefix(1))));
    let claims: Vec<Claim> = std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(claim_all));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(claims.len(), 5000);
    assert_eq!(HashSet::<u16>::from_iter(claims.iter().map(|c| c.connection.slot)).len(), 5000);
    assert_eq!(HashSet::<u16>::from_iter(claims.iter().map(|c| c.user_id)).len(), 5000);
}

#[test]
fn user_ids_wrap_past_zero_and_past_those_in_use() {
    let slots = Slots::new(2, 0, 1);
    assert_eq!(slots.claim(Role::Player, SourcePrefix(1)).unwrap().user_id, 1);
    for expected in (2..=u16::MAX).chain(2..5) {
        let claim = slots.claim(Role::Player, SourcePrefix(2)).unwrap();
        assert_eq!((claim.user_id, claim.connection.slot), (expected, 1));
        slots.release(1, claim.user_id);
    }
}
