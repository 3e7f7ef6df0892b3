//! A kernel that does nothing but wait, for timing others.
//!
//! Work queued behind it starts the moment that it ends, so the host's cost of launching that work
//! stays out of the time.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use cuda_std::{kernel, misc};

/// About a second, after which the kernel stops waiting for a host that may have died.
const PATIENCE_CYCLES: u64 = 2_000_000_000;

/// Waits until the host sets `released`.
///
/// # Safety
/// `released` is in pinned memory.
#[kernel]
pub unsafe fn hold(released: &AtomicU32) {
    let start = misc::clock();
    while released.load(Relaxed) == 0 && misc::clock() - start < PATIENCE_CYCLES {}
}
