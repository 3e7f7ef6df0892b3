//! Loading a module that has a managed static allocates managed memory. So this one is a crate of its
//! own, which only the program that wants it loads.

#![no_std]

use cuda_std::{kernel, thread};

/// CUDA C++'s `__managed__`: one variable, at one address, for the host and every GPU.
#[link_section = ".managed"]
#[no_mangle]
pub static mut SCORES: [i32; 4] = [1, 2, 3, 4];

/// Doubles each score.
///
/// # Safety
/// There is one block of 4 threads.
#[kernel]
pub unsafe fn double_scores() {
    SCORES[thread::thread_idx_x() as usize] *= 2;
}
