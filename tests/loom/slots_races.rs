//! Gates that claim and release slots at the same time.

use std::sync::Arc;

use loom::thread;

use crate::addresses::SourcePrefix;
use crate::model;
use crate::slots::{Role, Slots};

#[test]
fn two_gates_never_get_the_same_slot_or_user_id() {
    for max_players in [1, 2] {
        model(move || {
            let slots = Arc::new(Slots::new(max_players, 0, 1));
            let theirs = Arc::clone(&slots);
            let other = thread::spawn(move || theirs.claim(Role::Player, SourcePrefix(1)));
            let claims = [slots.claim(Role::Player, SourcePrefix(2)), other.join().unwrap()];
            assert_eq!(claims.iter().flatten().count(), max_players);
            assert_eq!(slots.taken(Role::Player), max_players);
            if let [Some(a), Some(b)] = claims {
                assert!(a.connection.slot != b.connection.slot && a.user_id != b.user_id);
            }
        });
    }
}

#[test]
fn a_slot_that_changes_hands_keeps_nothing_of_its_last_holder() {
    model(|| {
        let slots = Arc::new(Slots::new(1, 0, 2));
        let first = slots.claim(Role::Player, SourcePrefix(1)).unwrap();
        let theirs = Arc::clone(&slots);
        let other = thread::spawn(move || theirs.claim(Role::Player, SourcePrefix(2)));
        slots.release(first.connection.slot, first.user_id);
        let second = other.join().unwrap();

        let held = usize::from(second.is_some());
        assert_eq!([1, 2].map(|it| slots.held_by(Role::Player, SourcePrefix(it))), [0, held]);
        assert_eq!(slots.taken(Role::Player), held);
        assert!(second.is_none_or(|second| second.connection != first.connection));
    });
}
