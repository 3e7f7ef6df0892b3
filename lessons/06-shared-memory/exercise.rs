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

    // TODO: fill the tile, and wait until it is full.

    if i < values.len() {
        let mut sum = 0;
        for neighbour in t..THREADS.min(t + WINDOW) {
            sum += *tile.add(neighbour);
        }
        *out.add(i) = sum;
    }
}
