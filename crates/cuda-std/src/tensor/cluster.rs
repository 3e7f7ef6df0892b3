//! A cluster is a few blocks that run at the same time, and can reach each other's shared memory.
//!
//! `#[kernel(cluster = 2)]` makes clusters of each two blocks. Another block's shared memory is there only while
//! that block runs. So a kernel calls [`sync`] before it first touches that, and again before it ends.

use super::bulk::TensorMap;
use super::mbarrier::Mbarrier;
#[cfg(target_os = "cuda")]
use super::{instruction, shared_address};
use crate::gpu_only;

/// This block's number in its cluster, counted from 0 along x, then y, then z.
#[gpu_only]
#[inline(always)]
pub fn rank() -> u32 {
    let rank;
    // SAFETY: it only reads a register that never changes.
    unsafe {
        core::arch::asm!("mov.u32 {}, %cluster_ctarank;", out(reg32) rank, options(pure, nomem, nostack));
    }
    rank
}

/// Waits for every thread of the cluster that has not exited. What any did before is seen by all after.
///
/// Threads need not come here together, or through the same call.
#[gpu_only]
#[inline(always)]
pub fn sync() {
    instruction!(
        "barrier.cluster.arrive.release;",
        "barrier.cluster.wait.acquire;"
    )
}

/// As [`sync`], but all that it shows to the others is [`Mbarrier::init`]. So it waits for no other write.
#[gpu_only]
#[inline(always)]
pub fn sync_mbarriers() {
    instruction!(
        "fence.mbarrier_init.release.cluster;",
        "barrier.cluster.arrive.relaxed;",
        "barrier.cluster.wait.acquire;"
    )
}

/// The place in the block of this `rank` that `own` is in this one.
///
/// # Safety
/// `own` is in shared memory, and the cluster has that rank. The result is used only between two calls of [`sync`]
/// that both blocks make.
#[gpu_only]
#[inline(always)]
pub unsafe fn map<T>(own: *mut T, rank: u32) -> *mut T {
    let mapped;
    // SAFETY: it only does arithmetic on the pointer. It is not `nomem`, since `own` must count as handed on.
    unsafe {
        core::arch::asm!("mapa.u64 {}, {}, {};", out(reg64) mapped, in(reg64) own, in(reg32) rank, options(nostack));
    }
    mapped
}

impl Mbarrier {
    /// Counts one arrival at the same mbarrier in the block of this `rank`, which may be this one.
    ///
    /// That tells the block that this thread has finished reading a tile. To hand it data, use [`sync`]. For this use,
    /// [`Mbarrier::at`] asks for a [`sync_mbarriers`] after every block's `init`, and that no block ends before the
    /// arrivals at its mbarriers have come.
    #[gpu_only]
    #[inline(always)]
    pub fn arrive_in(self, rank: u32) {
        instruction!(
            "{{ .reg .b32 distant;",
            "mapa.shared::cluster.u32 distant, {}, {};",
            "mbarrier.arrive.shared::cluster.b64 _, [distant]; }}",
            in(reg32) shared_address(self.0),
            in(reg32) rank
        )
    }
}

impl TensorMap {
    /// As [`load`](Self::load), but reads the tile once for several blocks: those whose bit is set in `ranks`. Each
    /// gets it at its own `to`, and the bytes count at its own `done`.
    ///
    /// # Safety
    /// As for [`load`](Self::load), in each of those blocks. This thread knows that all of them are done with the old
    /// tile, as by a wait at an mbarrier that their readers [`arrive_in`](Mbarrier::arrive_in). Each waits for its
    /// `done` before it ends.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn load_for_all<T>(&self, to: *mut T, corner: [i32; 2], done: Mbarrier, ranks: u16) {
        instruction!(
            "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [{}], [{}, {{{}, {}}}], [{}], {};",
            in(reg32) shared_address(to),
            in(reg64) self,
            in(reg32) corner[0],
            in(reg32) corner[1],
            in(reg32) shared_address(done.0),
            in(reg16) ranks
        )
    }
}
