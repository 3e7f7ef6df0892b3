//! Bulk copies: one thread has the copy engine move a whole tile between global and shared memory.
//!
//! A load reports its bytes to an [`Mbarrier`]. Stores are [`commit`]ted and [`wait`]ed for in groups.

use super::mbarrier::Mbarrier;
#[cfg(target_os = "cuda")]
use super::{instruction, shared_address};
use crate::gpu_only;

/// Describes a matrix in global memory, and the size and the swizzle of its tiles. The host makes it with
/// `TensorMap::swizzled` or `cuTensorMapEncodeTiled`, and passes it to the kernel by value.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct TensorMap(pub [u8; 128]);

impl TensorMap {
    /// Starts to fetch the map itself, so that the first copy need not wait for it.
    #[gpu_only]
    #[inline(always)]
    pub fn prefetch(&self) {
        instruction!("prefetch.tensormap [{}];", in(reg64) self)
    }

    /// Starts to load the tile whose first element is at `[column, row]`. What lies outside the matrix is filled
    /// in, and counts towards the bytes that `done` gets.
    ///
    /// # Safety
    /// The map is a kernel's parameter or is in global memory, and has two axes. `column` is at a multiple of
    /// 16 bytes. `to` is in shared memory, aligned to 128 bytes, with room for a tile. Nothing touches that until it
    /// has waited for `done`.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn load<T>(&self, to: *mut T, corner: [i32; 2], done: Mbarrier) {
        instruction!(
            "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}, {{{}, {}}}], [{}];",
            in(reg32) shared_address(to),
            in(reg64) self,
            in(reg32) corner[0],
            in(reg32) corner[1],
            in(reg32) shared_address(done.0)
        )
    }

    /// Starts to store a tile. What lies outside the matrix is left out.
    ///
    /// # Safety
    /// As for [`load`](Self::load). A [`fence`] has followed the writes to the tile, and nothing writes it again
    /// until [`wait_until_read`] or [`wait`], which comes before the block ends.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn store<T>(&self, from: *const T, corner: [i32; 2]) {
        instruction!(
            "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [{}, {{{}, {}}}], [{}];",
            in(reg64) self,
            in(reg32) corner[0],
            in(reg32) corner[1],
            in(reg32) shared_address(from)
        )
    }
}

/// Lets the copy engine and [`wgmma`](super::wgmma) see this thread's writes to shared memory. Each thread that
/// has written calls it, before the barrier.
#[gpu_only]
#[inline(always)]
pub fn fence() {
    instruction!("fence.proxy.async.shared::cta;")
}

/// Makes a group of the stores that this thread has started since the last group.
#[gpu_only]
#[inline(always)]
pub fn commit() {
    instruction!("cp.async.bulk.commit_group;")
}

/// Waits for all this thread's groups of stores but the `NEWEST`.
#[gpu_only]
#[inline(always)]
pub fn wait<const NEWEST: u32>() {
    instruction!("cp.async.bulk.wait_group {};", const NEWEST)
}

/// As [`wait`], but only until their tiles have been read, and so may be written again.
#[gpu_only]
#[inline(always)]
pub fn wait_until_read<const NEWEST: u32>() {
    instruction!("cp.async.bulk.wait_group.read {};", const NEWEST)
}
