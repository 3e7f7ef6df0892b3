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

    let mut distance = 1;
    while distance < THREADS {
        let mut left = 0;
        if t >= distance {
            left = *tile.add(t - distance);
        }
        // Everyone has read the old values before anyone writes a new one.
        thread::sync_threads();
        *tile.add(t) += left;
        thread::sync_threads();
        distance *= 2;
    }

    if i < values.len() {
        *out.add(i) = *tile.add(t);
    }
}
