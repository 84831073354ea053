//! Tells quickly whether a handle may have changed for a client because its target has entered or
//! left that client's view. The answer can be a wrong yes, which only costs a closer look.

use bytemuck::{Pod, Zeroable};

const HASH_BITS: u32 = 10;
/// The hashes that stand for no entity, and for any.
const NOBODY: u16 = 0;
const ANYBODY: u16 = 1;

#[inline(always)]
fn hash(index: u32) -> u16 {
    ((index.wrapping_mul(0x9E37_79B1) >> (u32::BITS - HASH_BITS)) as u16).max(ANYBODY + 1)
}

/// What an entity's handles refer to: up to two entities by their hashes, or else anybody.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Targets([u16; 2]);

impl Targets {
    #[inline(always)]
    fn is_empty(self) -> bool {
        self.0[0] == NOBODY
    }

    #[inline]
    pub fn add(&mut self, index: u32) {
        match self.0 {
            [NOBODY, _] => self.0[0] = hash(index),
            [_, NOBODY] => self.0[1] = hash(index),
            _ => self.0[1] = ANYBODY,
        }
    }
}

/// The entities that have entered or left a view.
#[derive(Default)]
pub struct Moved([u64; 1 << HASH_BITS >> 6]);

impl Moved {
    #[inline]
    pub fn add(&mut self, index: u32) {
        self.0[usize::from(hash(index) / 64)] |= 1 << (hash(index) % 64);
        self.0[0] |= 1 << ANYBODY;
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.has(ANYBODY)
    }

    #[inline(always)]
    pub fn may_include(&self, targets: Targets) -> bool {
        !targets.is_empty() && self.has(targets.0[0]) | self.has(targets.0[1])
    }

    #[inline(always)]
    fn has(&self, hash: u16) -> bool {
        self.0[usize::from(hash / 64) % self.0.len()] >> (hash % 64) & 1 != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_target_is_never_missed_and_others_seldom_match() {
        let mut wrong = 0;
        for first in 0..5000 {
            let (mut targets, mut others) = (Targets::default(), Moved::default());
            others.add(first + 7777);
            for index in first..first + 4 {
                targets.add(index);
                for target in first..=index {
                    let mut moved = Moved::default();
                    assert!(!moved.may_include(targets));
                    moved.add(target);
                    assert!(moved.may_include(targets) && !moved.may_include(Targets::default()));
                }
                wrong += u32::from(index == first + 1 && others.may_include(targets));
            }
        }
        assert!(wrong < 50, "{wrong}");
    }
}
