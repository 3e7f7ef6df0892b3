//! Managed memory end to end: plain host loads and stores, cust's calls, and real kernels.

use std::hint::black_box;

use cust::error::CudaError;
use cust::memory::MemoryAdvise;
use cust::prelude::*;
use cust_raw::{CUmem_advise, CUmem_range_attribute};
use driver::emulated::{Cause, Page, Settings, Traffic, residency, take_activity};

use crate::lab::{Lab, address, assert_explained, findings, stream};

const MIB: u64 = 1 << 20;
const SMALL: usize = 1 << 16;

fn gpu() -> Device {
    Device::get_device(0).unwrap()
}

fn managed(value: u32, elements: usize) -> UnifiedBuffer<u32> {
    UnifiedBuffer::new(&value, elements).unwrap()
}

fn untouched(elements: usize) -> UnifiedBuffer<u32> {
    // SAFETY: the emulated device gives zeros.
    unsafe { UnifiedBuffer::uninitialized(elements).unwrap() }
}

fn assert_all(buffer: &[u32], expected: u32) {
    assert!(buffer.iter().all(|&value| black_box(value) == expected));
}

/// `y += x` over 4 MiB, as in NVIDIA's "Unified Memory for CUDA Beginners".
fn published_add(threads: u32, prefetch: bool) -> Traffic {
    let lab = Lab::new();
    let (x, y) = (managed(1, 1 << 20), managed(2, 1 << 20));
    if prefetch {
        x.prefetch_to_device(&lab.stream, &gpu()).unwrap();
        y.prefetch_to_device(&lab.stream, &gpu()).unwrap();
    }
    lab.launch("add", threads, &[address(&x), address(&y), 1 << 20]);
    lab.synchronize();
    assert_all(&y, 3);
    let activity = take_activity();
    activity.assert_no_findings();
    activity.traffic
}

#[test]
fn the_one_thread_add_has_48_records_up_24_down_and_36_cpu_faults() {
    let traffic = published_add(1, false);
    assert_eq!(
        (traffic.transfers_to_device, traffic.bytes_to_device),
        (48, 8 * MIB)
    );
    assert_eq!(
        (traffic.transfers_to_host, traffic.bytes_to_host),
        (24, 4 * MIB)
    );
    assert_eq!((traffic.cpu_faults, traffic.gpu_faults), (36, 24));
    assert_eq!(traffic.zero_copy_bytes_read, 0);
}

#[test]
fn prefetched_it_has_4_records_up() {
    let traffic = published_add(256, true);
    assert_eq!(
        (traffic.transfers_to_device, traffic.transfers_to_host),
        (4, 24)
    );
    assert_eq!((traffic.cpu_faults, traffic.gpu_faults), (36, 0));
}

#[test]
fn first_touched_on_the_gpu_nothing_goes_up() {
    let lab = Lab::new();
    let (x, y) = (untouched(1 << 20), untouched(1 << 20));
    lab.add(address(&x), address(&y), 1 << 20);
    lab.synchronize();
    assert_all(&y, 0);
    let traffic = take_activity().traffic;
    assert_eq!(
        (traffic.transfers_to_device, traffic.transfers_to_host),
        (0, 24)
    );
    assert_eq!(traffic.cpu_faults, 12);
}

#[test]
fn three_small_buffers_share_a_block() {
    let lab = Lab::new();
    let (a, b, c) = (managed(1, SMALL), managed(2, SMALL), untouched(SMALL));
    a.prefetch_to_device(&lab.stream, &gpu()).unwrap();
    b.prefetch_to_device(&lab.stream, &gpu()).unwrap();
    lab.add(address(&a), address(&c), SMALL);
    lab.add(address(&b), address(&c), SMALL);
    c.prefetch_to_host(&lab.stream).unwrap();
    lab.synchronize();
    assert!((0..SMALL).all(|i| c[i] == a[i] + b[i]));

    let activity = take_activity();
    let traffic = activity.traffic;
    assert_eq!(
        (traffic.transfers_to_device, traffic.transfers_to_host),
        (2, 13)
    );
    assert_eq!((traffic.cpu_faults, traffic.gpu_faults), (9, 1));
    assert_eq!(traffic.bytes_to_host, MIB);
    let second = activity.transfers[1];
    assert_eq!(
        (second.address, second.cause),
        (address(&b), Cause::Prefetch)
    );
}

#[test]
fn an_overrun_does_not_land_in_the_next_small_buffer() {
    let lab = Lab::new();
    let (a, b) = (managed(1, SMALL), managed(2, 2 * SMALL));
    lab.add(address(&a), address(&b), SMALL + 1);
    assert_eq!(lab.stream.synchronize(), Err(CudaError::IllegalAddress));
    assert_eq!(findings(), ["out-of-bounds"]);
}

#[test]
fn read_mostly_pages_are_copied_until_the_host_writes() {
    let lab = Lab::new();
    let mut x = managed(1, 2048);
    x.advise_read_mostly(true).unwrap();
    x.prefetch_to_device(&lab.stream, &gpu()).unwrap();
    lab.synchronize();
    take_activity();

    assert_all(&x, 1);
    assert_eq!(take_activity().traffic.cpu_faults, 0);
    x[0] = 5;
    black_box(&x[0]);
    let page = |gpus: &[u32]| Page {
        host: true,
        gpus: gpus.to_vec(),
    };
    assert_eq!(
        residency(address(&x), 8192).unwrap(),
        [page(&[]), page(&[0])]
    );
    assert_eq!(residency(address(&x), 8193), None);
    assert_eq!(take_activity().traffic.cpu_faults, 1);
}

#[test]
fn accessed_by_turns_migration_into_zero_copy() {
    let lab = Lab::new();
    let x = managed(1, 1024);
    let y = DeviceBuffer::from_slice(&[0_u32; 1024]).unwrap();
    let mut named = [0_i32; 2];
    // SAFETY: the range is `x`, and the answer has the size given.
    unsafe {
        let advice = CUmem_advise::CU_MEM_ADVISE_SET_ACCESSED_BY;
        driver::check(cust_raw::cuMemAdvise(address(&x), 4096, advice, 0)).unwrap();
        let (to, which) = (
            named.as_mut_ptr().cast(),
            CUmem_range_attribute::CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY,
        );
        driver::check(cust_raw::cuMemRangeGetAttribute(
            to,
            8,
            which,
            address(&x),
            4096,
        ))
        .unwrap();
    }
    assert_eq!(named, [0, -2]);
    take_activity();
    lab.add(address(&x), y.as_device_ptr().as_raw(), 1024);
    let activity = take_activity();
    activity.assert_no_gpu_faults();
    let traffic = activity.traffic;
    assert_eq!(
        (traffic.bytes_to_device, traffic.zero_copy_bytes_read),
        (0, 4096)
    );
}

#[test]
fn a_read_before_synchronising_is_stale_and_is_reported() {
    let lab = Lab::new();
    let (x, y, other) = (managed(1, 64), managed(2, 64), managed(9, 64));
    lab.add(address(&x), address(&y), 64);
    assert_eq!((black_box(x[0]), black_box(other[0])), (1, 9));
    lab.synchronize();
    assert!(findings().is_empty(), "the kernel wrote neither");

    lab.add(address(&x), address(&y), 64);
    assert_eq!(black_box(y[5]), 3);
    let activity = take_activity();
    let finding = activity.findings[0].to_string();
    assert!(
        finding.contains("read byte 20 of a managed buffer"),
        "{finding}"
    );
    assert!(finding.contains("kernel `add`"), "{finding}");
    let json = serde_json::to_value(&activity).unwrap();
    assert_eq!(json["findings"][0]["kind"], "unsynchronized");
}

#[test]
fn a_full_device_evicts() {
    let lab = Lab::with(Settings {
        memory_bytes: 5 * MIB,
        ..Settings::default()
    });
    let x = managed(1, 3 << 19);
    x.prefetch_to_device(&lab.stream, &gpu()).unwrap();
    let activity = take_activity();
    assert_eq!(activity.traffic.bytes_to_host, 2 * MIB);
    assert_eq!(activity.transfers.last().unwrap().cause, Cause::Eviction);
    assert_all(&x, 1);
}

fn without_concurrent_access() -> Lab {
    Lab::with(Settings {
        concurrent_managed_access: false,
        ..Settings::default()
    })
}

#[test]
fn without_concurrent_access_everything_moves_at_a_launch() {
    let lab = without_concurrent_access();
    let (x, y, unused) = (managed(1, 1024), managed(2, 1024), managed(3, 1024));
    let prefetch = x.prefetch_to_device(&lab.stream, &gpu());
    assert_eq!(prefetch, Err(CudaError::InvalidDevice));
    assert_explained(&["concurrent managed access"]);

    lab.add(address(&x), address(&y), 1024);
    lab.synchronize();
    assert_all(&y, 3);
    let activity = take_activity();
    activity.assert_no_findings();
    let traffic = activity.traffic;
    assert_eq!(
        (traffic.bytes_to_device, traffic.bytes_to_host),
        (3 * 4096, 3 * 4096)
    );
    assert_eq!((traffic.cpu_faults, traffic.gpu_faults), (0, 0));

    lab.add(address(&x), address(&y), 1024);
    assert_all(&unused, 3);
    assert_eq!(findings(), ["unsynchronized"]);
}

#[test]
fn attaching_to_a_stream_narrows_what_a_launch_takes() {
    let lab = without_concurrent_access();
    let (x, apart, idle) = (managed(1, 64), managed(3, 64), stream());
    // SAFETY: a whole allocation, and a live stream.
    let attached =
        unsafe { cust_raw::cuStreamAttachMemAsync(idle.as_inner(), address(&apart), 0, 4) };
    driver::check(attached).unwrap();
    idle.synchronize().unwrap();
    lab.add(address(&x), address(&x), 64);
    assert_all(&apart, 3);
    take_activity().assert_no_findings();
}

#[test]
fn a_managed_static_is_one_variable_on_both_sides() {
    let lab = Lab::new();
    let ptx = ".version 7.4\n.target sm_75\n.address_size 64\n\
               .visible .global .attribute(.managed) .align 4 .u32 count = 5;\n\
               .visible .entry bump() { red.global.add.u32 [count], 1; ret; }";
    let (module, stream) = (Module::from_ptx(ptx, &[]).unwrap(), &lab.stream);
    let symbol = module.get_global::<u32>(c"count").unwrap();
    let count = u64::from_str_radix(&format!("{symbol:p}")[2..], 16).unwrap() as *mut u32;
    // SAFETY: a managed variable is host memory too, and no kernel runs while it is touched.
    unsafe {
        count.write_volatile(count.read_volatile() + 1);
        launch!(module.bump<<<1, 4, 0, stream>>>()).unwrap();
        lab.synchronize();
        assert_eq!(count.read_volatile(), 10);
    }
    let traffic = take_activity().traffic;
    assert_eq!((traffic.gpu_faults, traffic.cpu_faults), (1, 1));
}
