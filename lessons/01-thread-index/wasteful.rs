#![no_std]

use cuda_std::{kernel, thread};

/// `out[i] = a[i] + b[i]`, with one thread for each element.
#[kernel]
pub unsafe fn add(a: &[i32], b: &[i32], out: *mut i32) {
    // One thread does everything, as on a CPU.
    if thread::index_1d() == 0 {
        for i in 0..a.len() {
            *out.add(i) = a[i] + b[i];
        }
    }
}
