//! The top of the sum ladder: the whole sum in one launch, at the speed of the memory.
//!
//! The rule: floating-point addition is not associative, so a sum repeats bit for bit only if the
//! order of its additions does. Adding each block's sum atomically would follow the scheduler's
//! order. Here each block posts its sum in a slot of its own, and one block adds the slots in order.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use cuda_std::{kernel, thread};

use crate::element::Element;
use crate::grid;
use crate::sum::{block_sum, THREADS};

/// The 16-byte loads that a thread issues before it waits for the first.
pub const LOADS_IN_FLIGHT: usize = 4;

/// Marks a slot as filled. The mark and the sum are one word, so they need no fence between them.
const POSTED: u64 = 1 << 32;

/// Step 5. A grid just large enough to fill the card strides over the array, so the cost of adding
/// up a block is paid once for thousands of elements a thread.
///
/// # Safety
/// There are at least two blocks, of [`THREADS`] threads. `slots` has a zero for each block, and no
/// other launch is using it. The kernel leaves it zero again.
#[kernel]
pub unsafe fn sum_tuned(values: &[i32], slots: *const AtomicU64, total: *mut i32) {
    sum(values, slots, total);
}

/// [`sum_tuned()`] for `f32`. The same array on the same card gives the same bits on every run.
///
/// # Safety
/// As for [`sum_tuned()`].
#[kernel]
pub unsafe fn sum_tuned_f32(values: &[f32], slots: *const AtomicU64, total: *mut f32) {
    sum(values, slots, total);
}

unsafe fn sum<T: Element>(values: &[T], slots: *const AtomicU64, total: *mut T) {
    // Only the last block ever waits, so it cannot keep the others from running.
    let workers = thread::grid_dim_x() as usize - 1;
    let is_worker = grid::block() < workers;
    let sum = block_sum(match is_worker {
        true => add_share(values, workers * THREADS),
        false => collect(slots, workers),
    });
    if grid::thread_in_block() == 0 {
        match is_worker {
            true => (*slots.add(grid::block())).store(POSTED | u64::from(sum.to_bits()), Relaxed),
            false => *total = sum,
        }
    }
}

/// This thread's share of `values`, where `threads` threads share them.
unsafe fn add_share<T: Element>(values: &[T], threads: usize) -> T {
    let (head, fours, tail) = values.align_to::<T::Four>();
    let zeros = T::Four::from([T::ZERO; 4]);
    let mut sums = zeros;
    let mut first = grid::block() * THREADS * LOADS_IN_FLIGHT + grid::thread_in_block();
    while first < fours.len() {
        let loaded: [T::Four; LOADS_IN_FLIGHT] =
            core::array::from_fn(|n| fours.get(first + n * THREADS).copied().unwrap_or(zeros));
        sums = loaded.into_iter().fold(sums, T::plus_four);
        first += threads * LOADS_IN_FLIGHT;
    }
    // Up to three elements at each end do not fill a vector.
    let ends = [head, tail].map(|end| end.get(grid::thread()).copied().unwrap_or(T::ZERO));
    sums.into().into_iter().chain(ends).fold(T::ZERO, T::plus)
}

/// This thread's share of the workers' sums, each taken as it arrives.
unsafe fn collect<T: Element>(slots: *const AtomicU64, workers: usize) -> T {
    let mut sum = T::ZERO;
    for worker in (grid::thread_in_block()..workers).step_by(THREADS) {
        let slot = &*slots.add(worker);
        let mut posted = 0;
        while posted == 0 {
            posted = slot.load(Relaxed);
        }
        slot.store(0, Relaxed);
        sum = sum.plus(T::from_bits(posted as u32));
    }
    sum
}
