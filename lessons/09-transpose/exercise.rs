#![no_std]

use cuda_std::{kernel, shared_array, thread};

const TILE: usize = 32;
// TODO: which banks does a column of the tile lie in?
const ROW_WORDS: usize = TILE;

/// Writes the transpose of a `rows` x `columns` matrix. Blocks are 32 x 32, one for each tile.
#[kernel]
pub unsafe fn transpose(input: &[f32], out: *mut f32, rows: usize, columns: usize) {
    let tile = shared_array![f32; TILE * ROW_WORDS];
    let x = thread::thread_idx_x() as usize;
    let y = thread::thread_idx_y() as usize;
    let left = thread::block_idx_x() as usize * TILE;
    let top = thread::block_idx_y() as usize * TILE;

    if top + y < rows && left + x < columns {
        *tile.add(y * ROW_WORDS + x) = input[(top + y) * columns + left + x];
    }
    thread::sync_threads();
    if left + y < columns && top + x < rows {
        *out.add((left + y) * rows + top + x) = *tile.add(x * ROW_WORDS + y);
    }
}
