#![no_std]

use cuda_std::{address_space, kernel, thread};

/// The checker sets this afresh for each run, so the answer can only come from the GPU.
#[address_space(constant)]
#[no_mangle]
pub static mut KEY: i32 = 0;

/// Adds `table[i] + bonus + KEY` to `totals[i]`, with a thread for each element.
#[kernel]
pub unsafe fn accumulate(table: &[i32], bonus: i32, totals: *mut i32) {
    let i = thread::index_1d() as usize;
    if i < table.len() {
        *totals.add(i) += table[i] + bonus + KEY;
    }
}
