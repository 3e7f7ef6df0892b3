#![no_std]

use cuda_std::{kernel, thread};

/// `out[i] = a[i] + b[i]`, with one thread for each element.
#[kernel]
pub unsafe fn add(a: &[i32], b: &[i32], out: *mut i32) {
    // TODO: this is right in the first block only.
    let i = thread::thread_idx_x() as usize;
    *out.add(i) = a[i] + b[i];
}
