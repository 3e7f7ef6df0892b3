//! Threads that share nothing are kept apart. Threads that share something see one context.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;

use cust::context::CurrentContext;
use cust::error::CudaError;
use cust::memory::LockedBuffer;
use cust::prelude::*;
use driver::emulated::take_activity;

use crate::lab::{Lab, address, findings};

#[test]
fn one_threads_failure_and_waiting_do_not_reach_another() {
    let lab = Lab::new();
    let y = LockedBuffer::new(&1_u32, 8).unwrap();
    lab.add(address(&y), address(&y), 8);
    let other = thread::spawn(|| {
        let lab = Lab::new();
        lab.launch("fail", 1, &[]);
        assert!(CurrentContext::synchronize().is_err());
        findings()
    });
    assert_eq!(other.join().unwrap(), ["trap"]);
    assert_eq!(black_box(y[0]), 1);
    lab.synchronize();
    assert_eq!(findings(), ["unsynchronized"]);
}

#[test]
fn parallel_threads_get_the_same_counts() {
    let together = Barrier::new(4);
    let run = || {
        let lab = Lab::new();
        together.wait();
        let y = UnifiedBuffer::new(&1_u32, 1 << 16).unwrap();
        lab.add(address(&y), address(&y), y.len());
        lab.synchronize();
        assert!(y.iter().all(|&value| value == 2));
        let traffic = take_activity().traffic;
        (
            traffic.cpu_faults,
            traffic.gpu_faults,
            traffic.bytes_to_host,
        )
    };
    thread::scope(|scope| {
        for thread in [(); 4].map(|()| scope.spawn(run)) {
            assert_eq!(thread.join().unwrap(), (6, 3, 256 << 10));
        }
    });
}

#[test]
fn a_workers_launch_is_awaited_by_the_thread_whose_buffer_it_uses() {
    let _lab = Lab::new();
    let y = DeviceBuffer::from_slice(&[1_u32; 8]).unwrap();
    let start = y.as_device_ptr().as_raw();
    let worker = thread::spawn(move || {
        let lab = Lab::new();
        lab.add(start, start, 8);
        lab
    });
    let _theirs = worker.join().unwrap();
    assert_eq!(y.as_host_vec().unwrap(), [2; 8]);
}

#[test]
fn a_new_thread_has_no_context_until_it_is_given_one() {
    let lab = Lab::new();
    let work = || {
        let early = DeviceBuffer::from_slice(&[1]);
        assert_eq!(early.unwrap_err(), CudaError::InvalidContext);
        CurrentContext::set_current(&lab.context).unwrap();
        DeviceBuffer::from_slice(&[1]).unwrap()
    };
    let buffer = thread::scope(|scope| scope.spawn(work).join().unwrap());
    assert_eq!(buffer.as_host_vec().unwrap(), [1]);
}

#[test]
fn several_threads_may_fault_on_one_buffer() {
    let _lab = Lab::new();
    // SAFETY: every element is written before it is read.
    let mut buffer = unsafe { UnifiedBuffer::<u8>::uninitialized(8 << 20).unwrap() };
    thread::scope(|scope| {
        for block in buffer.chunks_mut(2 << 20) {
            scope.spawn(|| block.iter_mut().step_by(4096).for_each(|byte| *byte = 1));
        }
    });
    assert_eq!(take_activity().traffic.cpu_faults, 24);
}
