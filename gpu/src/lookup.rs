//! `out[i] = table[keys[i] % 256]`, with the table in each kind of read-only memory.
//!
//! The rule: constant memory answers one address at a time. A warp whose lanes all want the same
//! entry is served at once; 32 different entries take 32 turns.

use core::hint::cold_path;

use cuda_std::thread::sync_threads;
use cuda_std::{address_space, kernel, shared_array};
use glam::{IVec4, UVec4};

use crate::element::is_aligned_for_four;
use crate::{grid, texture};

/// The entries in the table.
pub const TABLE_LEN: usize = 256;

/// What is looked up.
pub type Table = [i32; TABLE_LEN];

/// The host writes this before a launch, and kernels can only read it. It is `mut` so that the
/// compiler does not assume it still holds these zeros.
#[address_space(constant)]
#[no_mangle]
pub static mut LOOKUP_TABLE: Table = [0; TABLE_LEN];

/// The entry that `key` selects.
#[inline]
pub fn slot(key: u32) -> usize {
    key as usize % TABLE_LEN
}

/// From constant memory: fast while a warp shares a key, slow when its keys differ.
///
/// # Safety
/// `out` is as long as `keys` and apart from it, and there is a thread for each key.
#[kernel]
pub unsafe fn lookup_constant(keys: &[u32], out: *mut i32) {
    look_up_one(keys, out, |slot| LOOKUP_TABLE[slot]);
}

/// From constant memory, four keys a thread. With shared keys this is as fast as a copy.
///
/// # Safety
/// As for [`lookup_constant`], with a thread for every four keys.
#[kernel]
pub unsafe fn lookup_constant_wide(keys: &[u32], out: *mut i32) {
    look_up_four(keys, out, |slot| LOOKUP_TABLE[slot]);
}

/// From shared memory: 32 banks answer at once, but every block must copy the table first.
///
/// # Safety
/// As for [`lookup_constant`], and blocks have [`TABLE_LEN`] threads.
#[kernel]
pub unsafe fn lookup_shared(keys: &[u32], out: *mut i32, table: &Table) {
    let copy = shared_array![i32; TABLE_LEN];
    let t = grid::thread_in_block();
    *copy.add(t) = *table.get_unchecked(t);
    sync_threads();
    look_up_one(keys, out, |slot| *copy.add(slot));
}

/// Through the read-only cache. A `&` promises that nothing writes the table, which is all it takes.
///
/// # Safety
/// As for [`lookup_constant`].
#[kernel]
pub unsafe fn lookup_read_only(keys: &[u32], out: *mut i32, table: &Table) {
    look_up_one(keys, out, |slot| table[slot]);
}

/// Through a texture object: the same cache, reached by a longer road.
///
/// # Safety
/// As for [`lookup_constant`], and `table` is a texture object over a [`Table`].
#[kernel]
pub unsafe fn lookup_texture(keys: &[u32], out: *mut i32, table: u64) {
    look_up_one(keys, out, |slot| texture::fetch(table, slot as u32));
}

/// Through the read-only cache, four keys a thread: as fast as a copy for any keys.
///
/// # Safety
/// As for [`lookup_constant_wide`].
#[kernel]
pub unsafe fn lookup_tuned(keys: &[u32], out: *mut i32, table: &Table) {
    look_up_four(keys, out, |slot| table[slot]);
}

unsafe fn look_up_one(keys: &[u32], out: *mut i32, entry: impl Fn(usize) -> i32) {
    let i = grid::thread();
    if i < keys.len() {
        *out.add(i) = entry(slot(keys[i]));
    }
}

unsafe fn look_up_four(keys: &[u32], out: *mut i32, entry: impl Fn(usize) -> i32) {
    let first = 4 * grid::thread();
    if is_aligned_for_four(keys.as_ptr()) & is_aligned_for_four(out) & (first + 4 <= keys.len()) {
        let four: UVec4 = *keys.as_ptr().add(first).cast();
        *out.add(first).cast() = IVec4::from(four.to_array().map(|key| entry(slot(key))));
    } else {
        // The ragged end, or slices that start between vectors.
        cold_path();
        for i in [0, 1, 2, 3].map(|n| first + n) {
            if i < keys.len() {
                *out.add(i) = entry(slot(keys[i]));
            }
        }
    }
}
