//! How integers, floats and vectors become the bits of props.

use glam::{Vec2, Vec3};
use headwater_physics::map::MAX_COORDINATE;
use headwater_protocol::props;
use headwater_protocol::wire::prop::{FixedFloat, Scale};
use headwater_protocol::wire::send_table::{PropType, SendProp};

/// The whole coordinate range, in steps of 1/32 unit.
pub const COORDINATE: FixedFloat =
    FixedFloat::Scaled(Scale::new(-MAX_COORDINATE, MAX_COORDINATE - 1.0 / 32.0, 20));

/// Takes the declarations of props that are read from a state `S`.
///
/// A class keeps them. The players' sampler reads each at once, and for that all is inlined: the
/// declarations then compile to plain loads, with their widths and ranges as constants.
pub trait NumberProps<S> {
    /// `wire` makes the prop's line in the send table, and `read` its `count` bits.
    fn add_bits(
        &mut self,
        wire: impl FnOnce() -> SendProp,
        count_and_owner_only: (u32, bool),
        read: impl Fn(&S) -> u64 + Send + Sync + 'static,
    );

    /// Adds `m_vecOrigin`, which every class but the world's starts with.
    #[inline(always)]
    fn add_origin(&mut self, origin: impl Fn(&S) -> Vec3 + Copy + Send + Sync + 'static) {
        self.add_vector(props::ORIGIN, COORDINATE, false, origin);
    }

    #[inline(always)]
    fn add_int(
        &mut self,
        name: &str,
        (bits, signed): (u32, bool),
        owner_only: bool,
        value: impl Fn(&S) -> i64 + Send + Sync + 'static,
    ) {
        assert!((1..=32).contains(&bits), "{name}: an int prop takes 1 to 32 bits, not {bits}");
        let mask = (1 << bits) - 1;
        let low = if signed { -1 << (bits - 1) } else { 0 };
        let high = low + mask;
        let read = move |state: &S| (value(state).max(low).min(high) & mask) as u64;
        self.add_bits(|| SendProp::int(name, bits, signed), (bits, owner_only), read);
    }

    #[inline(always)]
    fn add_float(
        &mut self,
        name: &str,
        float: FixedFloat,
        owner_only: bool,
        value: impl Fn(&S) -> f32 + Send + Sync + 'static,
    ) {
        let read = move |state: &S| float.pack(value(state)).into();
        self.add_bits(|| float.describe(name, PropType::Float), (float.bits(), owner_only), read);
    }

    /// Height is a prop of its own, as in Source, because on level ground it does not change.
    #[inline(always)]
    fn add_vector(
        &mut self,
        name: &str,
        float: FixedFloat,
        owner_only: bool,
        value: impl Fn(&S) -> Vec3 + Clone + Send + Sync + 'static,
    ) {
        let (bits, height) = (float.bits(), value.clone());
        let read = move |state: &S| {
            let Vec2 { x, y } = value(state).truncate();
            u64::from(float.pack(x)) | u64::from(float.pack(y)) << bits
        };
        self.add_bits(|| float.describe(name, PropType::VectorXY), (2 * bits, owner_only), read);
        let wire = || float.describe(&format!("{name}[2]"), PropType::Float);
        self.add_bits(wire, (bits, owner_only), move |state| float.pack(height(state).z).into());
    }
}
