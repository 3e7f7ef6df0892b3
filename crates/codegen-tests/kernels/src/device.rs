//! What only a device has: shared memory, barriers, atomics, statics and printing.

use core::sync::atomic::Ordering;

use cuda_std::atomic::{mid, AtomicF32};
use cuda_std::prelude::*;
use cuda_std::ptr::{is_in_address_space, AddressSpace};
use cuda_std::{address_space, mem, shared, shared_array, warp};

#[address_space(constant)]
#[no_mangle]
pub static mut SCALES: [u32; 4] = [1, 2, 3, 4];

#[no_mangle]
pub static mut OFFSET: u32 = 1000;

/// One block. Reverses `values` through dynamic shared memory, with a static array beside it.
#[kernel]
pub unsafe fn reverse(values: &[u32], out: *mut u32) {
    let (t, dynamic) = (
        thread::thread_idx_x() as usize,
        shared::dynamic_shared_mem::<u32>(),
    );
    let scaled = shared_array![u32; 64];
    *dynamic.add(t) = values[t];
    *scaled.add(t) = SCALES[t % 4];
    thread::sync_threads();
    let other = values.len() - 1 - t;
    *out.add(t) = *dynamic.add(other) * *scaled.add(other) + OFFSET;
}

/// One block of 64, with 48 bytes of dynamic shared memory.
#[kernel]
pub unsafe fn primitives(counters: *mut [u32; 8], total: &AtomicF32) {
    let (t, counter) = (thread::thread_idx_x(), |n: usize| {
        counters.cast::<u32>().add(n)
    });
    mid::atomic_fetch_add_u32_device(counter(0), Ordering::AcqRel, warp::lane_id());
    mid::atomic_fetch_or_u32_device(counter(1), Ordering::SeqCst, 1 << (t % 8));
    mid::atomic_fetch_sub_u32_device(counter(2), Ordering::Relaxed, 1);
    cuda_std::atomic::intrinsics::atomic_fetch_inc_relaxed_u32_device(counter(3));
    total.fetch_add(0.5, Ordering::Relaxed);
    let odd = thread::sync_threads_count(t % 2);
    if t == 0 {
        *counter(4) = odd;
        *counter(5) = mem::dynamic_smem_size();
        *counter(6) = u32::from(is_in_address_space(counters, AddressSpace::Global));
        *counter(7) = u32::from(is_in_address_space(counters, AddressSpace::Shared));
    }
}

/// The host's build would need the driver's `vprintf`.
#[cfg(target_os = "cuda")]
#[kernel]
pub unsafe fn greet(number: u32) {
    println!("100%s sure: {number} and {:.1}", 2.5);
}
