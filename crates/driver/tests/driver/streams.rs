//! Deferred work, and what the host is told when it does not wait for it.

use std::hint::black_box;
use std::sync::mpsc;
use std::time::Duration;

use cust::error::CudaError;
use cust::event::EventStatus;
use cust::memory::{AsyncCopyDestination, LockedBuffer};
use cust::prelude::*;
use cust::stream::StreamWaitEventFlags;
use driver::emulated::{set_instruction_budget, take_activity};

use crate::lab::{Lab, address, assert_explained, findings, stream};

fn pinned(value: u32) -> LockedBuffer<u32> {
    LockedBuffer::new(&value, 2048).unwrap()
}

fn on_device(value: u32) -> DeviceBuffer<u32> {
    DeviceBuffer::from_slice(&[value; 2048]).unwrap()
}

fn event() -> Event {
    Event::new(EventFlags::DEFAULT).unwrap()
}

fn download(from: &DeviceBuffer<u32>, to: &mut LockedBuffer<u32>, stream: &Stream) {
    // SAFETY: the buffers outlive the copy; touching them early is what these tests are about.
    unsafe { from.async_copy_to(to, stream).unwrap() }
}

fn upload(from: &LockedBuffer<u32>, to: &mut DeviceBuffer<u32>, stream: &Stream) {
    // SAFETY: as above.
    unsafe { to.async_copy_from(from, stream).unwrap() }
}

#[test]
fn a_download_has_not_happened_until_its_own_stream_is_awaited() {
    let lab = Lab::new();
    let (device, mut host) = (on_device(7), pinned(0));
    download(&device, &mut host, &lab.stream);
    stream().synchronize().unwrap();
    assert_eq!(black_box(host[0]), 0);
    lab.synchronize();
    assert_eq!(black_box(host[0]), 7);
    assert_eq!(findings(), ["unsynchronized"]);
}

#[test]
fn the_source_of_an_upload_may_be_read_but_not_overwritten() {
    let lab = Lab::new();
    let (mut device, mut host) = (on_device(0), pinned(1));
    upload(&host, &mut device, &lab.stream);
    black_box(host[0]);
    assert!(findings().is_empty());

    upload(&host, &mut device, &lab.stream);
    host[0] = 2;
    assert_eq!(device.as_host_vec().unwrap()[0], 2);
    let finding = take_activity().findings[0].to_string();
    assert!(finding.contains("wrote byte 0 of a pinned"), "{finding}");
}

#[test]
fn the_host_may_fill_a_part_that_is_uploaded_later() {
    let lab = Lab::new();
    let (device, mut host) = (on_device(0), pinned(0));
    for start in (0..2048).step_by(256) {
        let part = start..start + 256;
        host[part.clone()].fill(3);
        // SAFETY: the host has done with this part.
        unsafe {
            device
                .index(part.clone())
                .async_copy_from(&host[part], &lab.stream)
                .unwrap()
        };
    }
    assert_eq!(device.as_host_vec().unwrap(), [3; 2048]);
    take_activity().assert_no_findings();
}

#[test]
fn pageable_copies_are_staged_up_and_awaited_down() {
    let lab = Lab::new();
    let (mut device, mut host) = (on_device(0), vec![1; 2048]);
    // SAFETY: the driver has done with pageable memory when each call returns.
    unsafe {
        device.async_copy_from(&host, &lab.stream).unwrap();
        host.fill(2);
        device.async_copy_to(&mut host, &lab.stream).unwrap();
    }
    assert_eq!(host, [1; 2048]);
    let activity = take_activity();
    assert_eq!(
        (activity.pageable_bytes, activity.most_busy_streams),
        (3 * 8192, 1)
    );
}

#[test]
fn the_default_stream_waits_for_blocking_streams_only() {
    let lab = Lab::new();
    let (device, mut raw) = (on_device(1), std::ptr::null_mut());
    let start = device.as_device_ptr().as_raw();
    lab.add(start, start, 2048);
    assert_eq!(device.as_host_vec().unwrap()[0], 2);
    // SAFETY: a new non-blocking stream, and a range within `device`.
    unsafe {
        driver::check(cust_raw::cuStreamCreate(&mut raw, 1)).unwrap();
        driver::check(cust_raw::cuMemsetD32Async(start, 9, 2048, raw)).unwrap();
        assert_eq!(device.as_host_vec().unwrap()[0], 2);
        driver::check(cust_raw::cuStreamSynchronize(raw)).unwrap();
    }
    assert_eq!(device.as_host_vec().unwrap()[0], 9);
}

#[test]
fn an_event_orders_two_streams() {
    let lab = Lab::new();
    let (device, mut host, second) = (on_device(1), pinned(0), stream());
    let start = device.as_device_ptr().as_raw();
    lab.add(start, start, 2048);
    let added = event();
    added.record(&lab.stream).unwrap();
    second
        .wait_event(added, StreamWaitEventFlags::DEFAULT)
        .unwrap();
    download(&device, &mut host, &second);
    second.synchronize().unwrap();
    assert_eq!(host[2047], 2);
    let activity = take_activity();
    activity.assert_no_findings();
    assert_eq!(
        (activity.pageable_bytes, activity.most_busy_streams),
        (8192, 2)
    );
}

#[test]
fn polling_ends_and_events_have_no_time() {
    let lab = Lab::new();
    let (start, end) = (event(), event());
    start.record(&lab.stream).unwrap();
    end.record(&lab.stream).unwrap();
    assert_eq!(end.elapsed_time_f32(&start), Err(CudaError::NotReady));
    assert_eq!(end.query(), Ok(EventStatus::NotReady));
    assert_eq!(end.query(), Ok(EventStatus::Ready));
    assert!(end.elapsed_time_f32(&start).unwrap().is_nan());
}

#[test]
fn a_callback_runs_in_its_turn_with_no_synchronisation() {
    let lab = Lab::new();
    let (device, later, mut host) = (on_device(7), on_device(8), pinned(0));
    let (sender, receiver) = mpsc::channel();
    let start = address(&host);
    download(&device, &mut host, &lab.stream);
    // SAFETY: the stream's order keeps both copies away from this read.
    let first = move || unsafe { (start as *const u32).read_volatile() };
    let read = move || sender.send(first()).unwrap();
    lab.stream.add_callback(Box::new(read)).unwrap();
    download(&later, &mut host, &lab.stream);
    assert_eq!(receiver.recv_timeout(Duration::from_secs(120)), Ok(7));
    take_activity().assert_no_findings();
}

#[test]
fn a_callback_that_calls_cuda_is_refused() {
    let lab = Lab::new();
    let (sender, receiver) = mpsc::channel();
    let wait = || sender.send(lab.stream.synchronize()).unwrap();
    lab.stream.add_callback(Box::new(wait)).unwrap();
    lab.synchronize();
    assert_eq!(receiver.recv().unwrap(), Err(CudaError::NotPermitted));
}

#[test]
fn a_host_that_spins_on_mapped_memory_does_not_hang() {
    let lab = Lab::new();
    let flag = pinned(0);
    lab.launch("store", 1, &[address(&flag), 0]);
    // SAFETY: the pointer is to a live buffer.
    while unsafe { flag.as_ptr().read_volatile() } == 0 {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(findings(), ["unsynchronized"]);
}

#[test]
fn a_long_queue_drains_itself_in_order() {
    let lab = Lab::new();
    let (one, sum) = (on_device(1), on_device(0));
    for _ in 0..1100 {
        lab.add(
            one.as_device_ptr().as_raw(),
            sum.as_device_ptr().as_raw(),
            1,
        );
    }
    assert_eq!(sum.as_host_vec().unwrap()[0], 1100);
}

#[test]
fn a_fatal_finding_sticks_until_the_context_ends() {
    let lab = Lab::new();
    set_instruction_budget(10_000);
    lab.launch("spin", 1, &[]);
    lab.launch("fail", 1, &[]);
    assert_eq!(lab.stream.synchronize(), Err(CudaError::LaunchTimeout));
    let later = DeviceBuffer::from_slice(&[1]);
    assert_eq!(later.unwrap_err(), CudaError::LaunchTimeout);
    assert_explained(&["runaway", "`spin`"]);
    assert_eq!(findings(), ["runaway"]);
    drop(lab);
    Lab::new().synchronize();
}

#[test]
#[should_panic(expected = "there are races")]
fn a_race_fails_its_assertion_and_not_its_launch() {
    let lab = Lab::new();
    let device = on_device(0);
    lab.launch("store", 64, &[device.as_device_ptr().as_raw(), 0]);
    lab.synchronize();
    let activity = take_activity();
    activity.assert_no_bank_conflicts();
    activity.assert_no_races();
}

#[test]
#[should_panic(expected = "bank conflicts:\n31 at PTX line")]
fn a_bank_conflict_fails_its_assertion() {
    let lab = Lab::new();
    lab.launch("conflict", 32, &[]);
    take_activity().assert_no_bank_conflicts();
}

#[test]
#[should_panic(expected = "excess sectors:\n28 at PTX line")]
fn a_strided_store_fails_its_assertion() {
    let lab = Lab::new();
    let device = on_device(0);
    lab.launch("store", 32, &[device.as_device_ptr().as_raw(), 32]);
    take_activity().assert_coalesced();
}

#[test]
#[should_panic(expected = "nothing to check")]
fn an_assertion_on_no_launch_fails() {
    take_activity().assert_no_races();
}
