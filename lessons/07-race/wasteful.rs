#![no_std]

use cuda_std::{kernel, shared_array, thread};

const THREADS: usize = 128;

/// `out[i]` is the sum of the block's values up to and including `values[i]`.
#[kernel]
pub unsafe fn running_totals(values: &[i32], out: *mut i32) {
    let tile = shared_array![i32; THREADS];
    let t = thread::thread_idx_x() as usize;
    let i = thread::index_1d() as usize;
    *tile.add(t) = values.get(i).copied().unwrap_or(0);
    thread::sync_threads();

    // No race, because nothing is written. But each thread adds up all that is before it.
    if i < values.len() {
        *out.add(i) = (0..=t).map(|before| *tile.add(before)).sum();
    }
}
