//! What has to be true of a client's world.

use std::collections::HashMap;

use headwater::client::{Entity, World};

use crate::member::Member;
use crate::witness::phase;

/// Half a step of a coordinate on the wire, and a little for rounding.
const ORIGIN_TOLERANCE: f32 = 0.02;
const NO_HANDLE: u32 = (1 << 21) - 1;

/// Each user id's latest name, as the server has it.
pub type Names = HashMap<u16, String>;

/// How often the checks had something to check.
#[derive(Debug, Default)]
pub struct Evidence {
    pub named: u64,
    pub unnamed: u64,
    pub handles: u64,
}

fn number(entity: &Entity, prop: &str) -> u32 {
    entity.int(prop).unwrap_or_else(|| panic!("entity {} lacks {prop}", entity.index())) as u32
}

/// The latest snapshot shows the players that the server put in it, under no other's name.
pub fn check_view(world: &World, member: &Member, names: &Names, evidence: &mut Evidence) {
    let (who, tick) = (&member.stem, world.tick().expect("a snapshot"));
    let (_, sent) =
        member.views.iter().rfind(|(sent, _)| *sent == tick).expect("a tick that was sent");
    let mut expected = Vec::from_iter(sent.iter().map(|&(index, ..)| index).chain([1]));
    expected.sort_unstable();
    assert_eq!(Vec::from_iter(world.players().map(Entity::index)), expected, "{who} at {tick}");
    assert!(world.player(1).is_none_or(|me| me.name.starts_with(who)), "{who} at {tick}");

    for &(index, user_id, origin) in sent {
        let entity = world.entity(index).unwrap();
        let error = (entity.origin().unwrap() - origin).abs().max_element();
        assert!(error < ORIGIN_TOLERANCE, "{who} has {index} {error} off at {tick}");
        let is_other = |id: i64| id != 0 && id != i64::from(user_id);
        assert!(!entity.int("m_nUserId").is_some_and(is_other), "{who} mistakes {index} at {tick}");
        let Some(row) = world.player(index) else {
            evidence.unnamed += 1;
            continue;
        };
        let owner = (user_id.into(), names[&user_id].split('.').next());
        assert_eq!(
            (row.user_id, row.name.split('.').next()),
            owner,
            "{who} misnames {index} at {tick}"
        );
        evidence.named += 1;
    }
}

/// The witness game's props all belong to one tick, and its handles point at the right players.
pub fn check_witness(world: &World, member: &Member, evidence: &mut Evidence) {
    let (who, viewer) = (&member.stem, world.viewer().expect("a viewer"));
    let tick = number(viewer, "m_nTick");
    assert_eq!(number(viewer, "m_bMiscounted"), 0, "{who}'s commands came out of order");
    for entity in &world.entities()[1..] {
        let (index, user_id) = (entity.index(), number(entity, "m_nUserId"));
        assert_eq!(number(entity, "m_nPhase"), phase(user_id, tick), "{who} has {index} stale");
        if entity.class_name() == "CBeacon"
            && let handle @ ..NO_HANDLE = number(entity, "m_hOwner")
        {
            let owner = world.entity(handle as u16 & 2047).expect("a handle's entity is in view");
            let found = (u32::from(owner.serial()), number(owner, "m_nUserId"));
            assert_eq!(found, (handle >> 11, user_id), "{who} has a wrong handle in {index}");
            evidence.handles += 1;
        }
    }
}

/// Once the network has been faultless for a while, nothing is outstanding.
pub fn check_settled(world: &World, member: &Member, names: &Names) {
    let who = &member.stem;
    assert_eq!(member.notes_received, member.notes_sent, "notes to {who}");
    let counted = world.viewer().unwrap().int("m_nCounted");
    assert!(
        counted.is_none_or(|counted| counted == i64::from(member.counted)),
        "commands of {who}"
    );
    for index in world.players().map(Entity::index) {
        let row = world.player(index).unwrap_or_else(|| panic!("{who} has no name for {index}"));
        assert_eq!(row.name, names[&(row.user_id as u16)], "{who} has an old name for {index}");
    }
}
