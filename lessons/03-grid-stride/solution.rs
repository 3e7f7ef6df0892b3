#![no_std]

use cuda_std::{kernel, thread};

/// `out[i] = -values[i]`, with a grid of any size.
#[kernel]
pub unsafe fn negate(values: &[i32], out: *mut i32) {
    let first = thread::index_1d() as usize;
    let threads = (thread::grid_dim_x() * thread::block_dim_x()) as usize;
    for i in (first..values.len()).step_by(threads) {
        *out.add(i) = -values[i];
    }
}
