//! What the kernels need of `i32` and `f32`, so that one generic function serves both.

use glam::{IVec4, Vec4};

/// A 4-byte number.
pub trait Element: Copy {
    /// Four of them, aligned to 16 bytes: the most that a thread can load in one instruction.
    type Four: Copy + From<[Self; 4]> + Into<[Self; 4]>;

    /// The sum of nothing.
    const ZERO: Self;

    /// Addition. Integers wrap.
    fn plus(self, other: Self) -> Self;

    /// Addition, four at a time.
    fn plus_four(a: Self::Four, b: Self::Four) -> Self::Four;

    /// The bits, which is what a shuffle or an atomic moves.
    fn to_bits(self) -> u32;

    /// The number with these bits.
    fn from_bits(bits: u32) -> Self;
}

impl Element for i32 {
    type Four = IVec4;
    const ZERO: Self = 0;

    #[inline]
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    #[inline]
    fn plus_four(a: IVec4, b: IVec4) -> IVec4 {
        a.wrapping_add(b)
    }

    #[inline]
    fn to_bits(self) -> u32 {
        self.cast_unsigned()
    }

    #[inline]
    fn from_bits(bits: u32) -> Self {
        bits.cast_signed()
    }
}

impl Element for f32 {
    type Four = Vec4;
    const ZERO: Self = 0.0;

    #[inline]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline]
    fn plus_four(a: Vec4, b: Vec4) -> Vec4 {
        a + b
    }

    #[inline]
    fn to_bits(self) -> u32 {
        f32::to_bits(self)
    }

    #[inline]
    fn from_bits(bits: u32) -> Self {
        f32::from_bits(bits)
    }
}

/// Whether 16-byte accesses may start here. Allocations do; a slice of one may not.
#[inline]
pub fn is_aligned_for_four<T>(start: *const T) -> bool {
    start.addr().is_multiple_of(16)
}
