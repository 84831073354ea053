//! Player movement.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MoveSettings {}
