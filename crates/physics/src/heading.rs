//! Sine and cosine of a yaw. The C library's differ in the last bit between systems, which would
//! spoil prediction, and are slower.

use glam::Vec2;

/// The unit vector at `yaw` degrees from the x axis, within 1e-6, and the same to the bit on every
/// platform. A yaw that is absurd counts as 0.
#[inline]
pub fn heading(yaw: f32) -> Vec2 {
    const QUARTER_TURNS: [Vec2; 4] = [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y];
    // Adding this leaves no room for a fraction: it rounds to the integer in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;

    let yaw = if yaw.abs() < 1e7 { yaw } else { 0.0 };
    let rounded = yaw * (1.0 / 90.0) + ROUNDER;
    let x = (yaw - (rounded - ROUNDER) * 90.0).to_radians();

    // Taylor series, for the eighth of a turn that is left.
    let (x2, x4) = (x * x, (x * x) * (x * x));
    let cos = (1.0 - x2 * 0.5) + x4 * (1.0 / 24.0 - x2 * (1.0 / 720.0) + x4 * (1.0 / 40320.0));
    let sin = x * ((1.0 - x2 * (1.0 / 6.0)) + x4 * (1.0 / 120.0 - x2 * (1.0 / 5040.0)));
    QUARTER_TURNS[rounded.to_bits() as usize % 4].rotate(Vec2::new(cos, sin))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_c_library() {
        for step in -20_000..20_000 {
            let yaw = step as f32 * 0.37;
            let (sin, cos) = f64::from(yaw).to_radians().sin_cos();
            assert!(heading(yaw).abs_diff_eq(Vec2::new(cos as f32, sin as f32), 1e-6), "{yaw}");
        }
        assert_eq!(heading(-90.0), Vec2::NEG_Y);
        assert_eq!(heading(f32::NAN), Vec2::X);
    }
}
