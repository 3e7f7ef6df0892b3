#![no_std]

use cuda_std::{address_space, kernel, thread};

/// The checker sets this afresh for each run, so the answer can only come from the GPU.
#[address_space(constant)]
#[no_mangle]
pub static mut KEY: i32 = 0;

/// `out[i] = values[i] + KEY`, with a thread for each element.
#[kernel]
pub unsafe fn encode(values: &[i32], out: *mut i32) {
    let i = thread::index_1d() as usize;
    if i < values.len() {
        *out.add(i) = values[i] + KEY;
    }
}
