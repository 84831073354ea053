//! The two teams.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Team {
    Red,
    Blue,
}

impl Team {
    pub const BOTH: [Self; 2] = [Self::Red, Self::Blue];

    /// Its bit among the groups.
    pub fn group(self) -> u64 {
        1 << self as u64
    }

    /// As props and tags have it: 0 for none.
    pub fn number(team: Option<Self>) -> u8 {
        team.map_or(0, |team| team as u8 + 1)
    }
}
