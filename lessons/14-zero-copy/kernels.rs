#![no_std]

use cuda_std::{address_space, kernel, thread};

/// The checker sets this afresh for each run, so the answer can only come from the GPU.
#[address_space(constant)]
#[no_mangle]
pub static mut KEY: i32 = 0;

/// `samples[i] = archive[100 * i]`, with a thread for each of the `n` samples.
#[kernel]
pub unsafe fn sample(archive: &[i32], samples: *mut i32, n: usize) {
    let i = thread::index_1d() as usize;
    if i < n {
        *samples.add(i) = archive[100 * i];
    }
}

/// Adds `KEY` to each of the `n` samples.
#[kernel]
pub unsafe fn refine(samples: *mut i32, n: usize) {
    let i = thread::index_1d() as usize;
    if i < n {
        *samples.add(i) += KEY;
    }
}
