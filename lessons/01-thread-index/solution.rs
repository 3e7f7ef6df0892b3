#![no_std]

use cuda_std::{kernel, thread};

/// `out[i] = a[i] + b[i]`, with one thread for each element.
#[kernel]
pub unsafe fn add(a: &[i32], b: &[i32], out: *mut i32) {
    let threads_before = thread::block_idx_x() * thread::block_dim_x();
    let i = (threads_before + thread::thread_idx_x()) as usize;
    *out.add(i) = a[i] + b[i];
}
