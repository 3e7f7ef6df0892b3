#![no_std]

use cuda_std::{kernel, shared_array, thread};

const THREADS: usize = 128;
const WINDOW: usize = 8;

/// Sums each window of values. A window stops at the end of its block, or of the array.
#[kernel]
pub unsafe fn window_sums(values: &[i32], out: *mut i32) {
    let tile = shared_array![i32; THREADS];
    let t = thread::thread_idx_x() as usize;
    let i = thread::index_1d() as usize;

    // The tile goes unused, so each value is loaded eight times.
    let _ = tile;
    if i < values.len() {
        let end = values.len().min(i + WINDOW).min(i - t + THREADS);
        *out.add(i) = values[i..end].iter().sum();
    }
}
