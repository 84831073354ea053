//! Movement that a game writes itself, and that its clients predict with the same code.

use headwater_protocol::wire::usercmd::UserCommand;

use super::{DUCKING, MoveState, ON_GROUND, Surroundings, sanitize};

/// The most fields in a movement's state.
pub const MAX_FIELDS: usize = 16;

/// A movement's state as it travels: the bits of each field.
pub type Words = [u32; MAX_FIELDS];

/// A game's own movement. The server and each client that has it run [`step`](Self::step) for every
/// command, and must get the same result to the bit.
///
/// So `step` has to be a pure function, of arithmetic that IEEE 754 defines exactly: `+ - * /`,
/// `sqrt`, comparisons and rounding. For a sine and cosine, use [`heading`](crate::heading).
pub trait Movement: 'static {
    /// With the version, it tells a client whether it has the server's code.
    const NAME: &'static str;
    /// Raise it with any change to `step` or to the fields.
    const VERSION: u32;
    /// What it remembers from one command to the next, besides the body.
    type State: Copy + Default + 'static;
    /// Every field of the state, and at most 16. Each is a prop that goes to the player's own client.
    const FIELDS: &'static [MoveField<Self::State>];

    /// Moves a living player by one command, whose numbers are finite and whose `tick` is 0.
    fn step(
        body: &mut MoveState,
        state: &mut Self::State,
        command: &UserCommand,
        world: &mut Surroundings<'_>,
    );
}

/// One field of a [`Movement`]'s state `S`, and the name of its prop.
pub struct MoveField<S> {
    name: &'static str,
    access: Access<S>,
}

enum Access<S> {
    Float(fn(&mut S) -> &mut f32),
    Uint(fn(&mut S) -> &mut u32),
}

impl<S: Copy> MoveField<S> {
    /// An exact float.
    pub const fn float(name: &'static str, field: fn(&mut S) -> &mut f32) -> Self {
        Self { name, access: Access::Float(field) }
    }

    /// An unsigned integer of 32 bits.
    pub const fn uint(name: &'static str, field: fn(&mut S) -> &mut u32) -> Self {
        Self { name, access: Access::Uint(field) }
    }

    /// Its prop's name, and whether that is a float.
    #[doc(hidden)]
    pub fn prop(&self) -> (&'static str, bool) {
        (self.name, matches!(self.access, Access::Float(_)))
    }

    /// Its bits in `state`.
    #[doc(hidden)]
    pub fn word(&self, mut state: S) -> u32 {
        match self.access {
            Access::Float(field) => field(&mut state).to_bits(),
            Access::Uint(field) => *field(&mut state),
        }
    }

    fn set(&self, state: &mut S, word: u32) {
        match self.access {
            Access::Float(field) => *field(state) = f32::from_bits(word),
            Access::Uint(field) => *field(state) = word,
        }
    }
}

/// A [`Movement`] without its types, as a client keeps it.
#[derive(Clone, Copy, Debug)]
pub struct MovementCode {
    /// [`Movement::NAME`].
    pub name: &'static str,
    /// [`Movement::VERSION`].
    pub version: u32,
    /// The name of each field's prop, and whether that is a float.
    pub props: fn() -> Vec<(&'static str, bool)>,
    /// Takes a command as it was sent.
    pub step: fn(&mut MoveState, &mut Words, &UserCommand, &mut Surroundings<'_>),
}

impl MovementCode {
    /// With more than [`MAX_FIELDS`], it does not compile.
    pub fn of<M: Movement>() -> Self {
        const { assert!(M::FIELDS.len() <= MAX_FIELDS, "a movement has at most 16 fields") };
        Self {
            name: M::NAME,
            version: M::VERSION,
            props: || M::FIELDS.iter().map(MoveField::prop).collect(),
            step: |body, words, sent, world| {
                let mut state = M::State::default();
                M::FIELDS
                    .iter()
                    .zip(&*words)
                    .for_each(|(field, &word)| field.set(&mut state, word));
                Self::run::<M>(body, &mut state, sent, world);
                M::FIELDS.iter().zip(words).for_each(|(field, word)| *word = field.word(state));
            },
        }
    }

    /// One step, for a command as it was sent. Its tick differs between client and server.
    #[inline]
    pub fn run<M: Movement>(
        body: &mut MoveState,
        state: &mut M::State,
        sent: &UserCommand,
        world: &mut Surroundings<'_>,
    ) {
        M::step(body, state, &UserCommand { tick: 0, ..sanitize(sent) }, world);
        // No other flag travels, so one would be corrected in every snapshot.
        body.flags &= ON_GROUND | DUCKING;
    }
}
