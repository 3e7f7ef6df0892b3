//! A warp is 32 threads, its lanes, that issue instructions together. A shuffle lets a lane read
//! another's register, with no memory and no barrier. cuda_std 0.2.2 has none.

use cuda_std::gpu_only;

use crate::element::Element;

/// The threads in a warp.
pub const LANES: usize = 32;

/// The `bits` of the lane `distance` above this one, or this lane's own where there is none.
///
/// # Safety
/// All 32 lanes make the call.
#[gpu_only]
#[inline]
pub unsafe fn shuffle_down(bits: u32, distance: u32) -> u32 {
    let received: u32;
    core::arch::asm!(
        "shfl.sync.down.b32 {}, {}, {}, 31, 0xffffffff;",
        out(reg32) received,
        in(reg32) bits,
        in(reg32) distance,
        options(nomem, nostack),
    );
    received
}

/// Lane 0 gets the sum of all 32 lanes' values, in five steps.
///
/// # Safety
/// All 32 lanes make the call.
#[inline]
pub unsafe fn sum<T: Element>(mut value: T) -> T {
    for distance in [16, 8, 4, 2, 1] {
        value = value.plus(T::from_bits(shuffle_down(value.to_bits(), distance)));
    }
    value
}
