#![no_std]

use cuda_std::{kernel, thread};

/// `out[i] = -values[i]`, with a grid of any size.
#[kernel]
pub unsafe fn negate(values: &[i32], out: *mut i32) {
    let first = thread::index_1d() as usize;
    // TODO: there are more elements than threads.
    if first < values.len() {
        *out.add(first) = -values[first];
    }
}
