#![no_std]

use cuda_std::{kernel, thread};

/// Adds 10 to each pixel of a square image. Blocks are 32 x 32, with a thread for each pixel.
#[kernel]
pub unsafe fn brighten(image: &[i32], out: *mut i32, side: usize) {
    let x = (thread::block_idx_x() * thread::block_dim_x() + thread::thread_idx_x()) as usize;
    let y = (thread::block_idx_y() * thread::block_dim_y() + thread::thread_idx_y()) as usize;
    // TODO: how far apart are the pixels of two neighbouring lanes?
    let (row, column) = (x, y);
    if row < side && column < side {
        let i = row * side + column;
        *out.add(i) = image[i] + 10;
    }
}
