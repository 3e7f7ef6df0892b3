#![no_std]

use cuda_std::{kernel, thread};

/// `out[i] = -values[i]`, with a grid of any size.
#[kernel]
pub unsafe fn negate(values: &[i32], out: *mut i32) {
    // Each thread takes one stretch, so a warp's lanes are far apart.
    let threads = (thread::grid_dim_x() * thread::block_dim_x()) as usize;
    let stretch = values.len().div_ceil(threads);
    let first = thread::index_1d() as usize * stretch;
    for i in first..values.len().min(first + stretch) {
        *out.add(i) = -values[i];
    }
}
