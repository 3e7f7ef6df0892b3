#![no_std]
#![cfg_attr(target_os = "cuda", feature(asm_experimental_arch))]

use cuda_std::{gpu_only, kernel, shared_array, thread};

const LANES: usize = 32;

/// Each warp writes the sum of its 32 values.
#[kernel]
pub unsafe fn warp_sums(values: &[i32], sums: *mut i32) {
    let i = thread::index_1d() as usize;
    let mut sum = values.get(i).copied().unwrap_or(0);

    // Through shared memory, with a barrier.
    let (tile, t) = (shared_array![i32; 128], thread::thread_idx_x() as usize);
    *tile.add(t) = sum;
    thread::sync_threads();
    if t % LANES == 0 {
        sum = (t..t + LANES).map(|lane| *tile.add(lane)).sum();
    }

    if i % LANES == 0 && i < values.len() {
        *sums.add(i / LANES) = sum;
    }
}
