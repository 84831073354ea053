//! Who is in each slot, for the game and as a row of the `userinfo` table.

use std::sync::Arc;

use headwater_protocol::wire::string_table::UserInfo;

use super::profile::Profile;

/// Every player's row, encoded once for all clients. All lists go by slot.
#[derive(Default)]
pub struct UserInfoCache {
    profiles: Vec<Option<Arc<Profile>>>,
    named_at: Vec<u32>,
    user_ids: Vec<u16>,
    rows: Vec<[u8; UserInfo::BYTES]>,
}

impl UserInfoCache {
    /// One more than the highest slot that has been taken.
    pub fn slots(&self) -> usize {
        self.rows.len()
    }

    /// The slot has a new player in `tick`, or its player a new profile. Returns whether clients
    /// have to be told, as they need not of a change of address.
    pub fn enter(&mut self, slot: u16, profile: &Arc<Profile>, tick: u32) -> bool {
        let slot = usize::from(slot);
        let slots = self.slots().max(slot + 1);
        self.profiles.resize(slots, None);
        self.named_at.resize(slots, 0);
        self.user_ids.resize(slots, 0);
        self.rows.resize(slots, [0; _]);
        self.user_ids[slot] = profile.user_id;
        let (was_empty, row) =
            (self.profiles[slot].replace(Arc::clone(profile)).is_none(), encode(profile));
        let is_news = was_empty || row != self.rows[slot];
        if is_news {
            (self.named_at[slot], self.rows[slot]) = (tick, row);
        }
        is_news
    }

    pub fn vacate(&mut self, slot: u32) {
        self.profiles[slot as usize] = None;
    }

    #[inline]
    pub fn profile(&self, slot: u32) -> Option<&Arc<Profile>> {
        self.profiles.get(slot as usize)?.as_ref()
    }

    /// The tick since which the slot's player has had its name.
    #[inline]
    pub fn named_at(&self, slot: u32) -> u32 {
        self.named_at[slot as usize]
    }

    #[inline]
    pub fn user_id(&self, slot: u32) -> u16 {
        self.user_ids[slot as usize]
    }

    #[inline]
    pub fn row(&self, slot: u16) -> &[u8; UserInfo::BYTES] {
        &self.rows[usize::from(slot)]
    }
}

fn encode(profile: &Profile) -> [u8; UserInfo::BYTES] {
    let info = UserInfo {
        name: profile.name.as_str().into(),
        user_id: profile.user_id.into(),
        id_text: profile.id_text().into(),
        is_bot: profile.is_bot,
    };
    info.to_bytes()
}
