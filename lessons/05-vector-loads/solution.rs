#![no_std]

use cuda_std::{kernel, thread};
use glam::Vec4;

/// `out[i] = scale * x[i] + y[i]`, with a thread for every four elements.
#[kernel]
pub unsafe fn scale_and_add(scale: f32, x: &[f32], y: &[f32], out: *mut f32) {
    let first = 4 * thread::index_1d() as usize;
    if first + 4 <= x.len() {
        let x = *x.as_ptr().add(first).cast::<Vec4>();
        let y = *y.as_ptr().add(first).cast::<Vec4>();
        *out.add(first).cast::<Vec4>() = scale * x + y;
    } else {
        for i in first..x.len() {
            *out.add(i) = scale * x[i] + y[i];
        }
    }
}
