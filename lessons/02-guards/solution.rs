#![no_std]

use cuda_std::{kernel, thread};

/// `out[i] = 2 * values[i]`. There may be more threads than elements.
#[kernel]
pub unsafe fn double(values: &[i32], out: *mut i32) {
    let i = thread::index_1d() as usize;
    if i < values.len() {
        *out.add(i) = 2 * values[i];
    }
}
