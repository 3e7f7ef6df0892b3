#![no_std]

use cuda_std::{kernel, thread};
use glam::Vec4;

/// `out[i] = scale * x[i] + y[i]`, with a thread for every four elements.
#[kernel]
pub unsafe fn scale_and_add(scale: f32, x: &[f32], y: &[f32], out: *mut f32) {
    let first = 4 * thread::index_1d() as usize;
    // TODO: this takes twelve trips to memory where three would do.
    for i in first..x.len().min(first + 4) {
        *out.add(i) = scale * x[i] + y[i];
    }
}
