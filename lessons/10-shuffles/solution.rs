#![no_std]
#![cfg_attr(target_os = "cuda", feature(asm_experimental_arch))]

use cuda_std::{gpu_only, kernel, thread};

const LANES: usize = 32;

/// Each warp writes the sum of its 32 values.
#[kernel]
pub unsafe fn warp_sums(values: &[i32], sums: *mut i32) {
    let i = thread::index_1d() as usize;
    let mut sum = values.get(i).copied().unwrap_or(0);

    for distance in [16, 8, 4, 2, 1] {
        sum += shuffle_down(sum, distance);
    }

    if i % LANES == 0 && i < values.len() {
        *sums.add(i / LANES) = sum;
    }
}

/// The `value` of the lane `distance` above this one, or this lane's own where there is none.
/// All 32 lanes must make the call.
#[gpu_only]
unsafe fn shuffle_down(value: i32, distance: u32) -> i32 {
    let received;
    core::arch::asm!(
        "shfl.sync.down.b32 {}, {}, {}, 31, 0xffffffff;",
        out(reg32) received,
        in(reg32) value,
        in(reg32) distance,
    );
    received
}
