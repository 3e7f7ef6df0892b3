//! The model against profiler traces that others have published.

use std::ops::Range;

use pages::{Advice, Cause, Events, Model, PAGE_BYTES, Processor, Processor::Cpu};

const GPU: Processor = Processor::Gpu(0);
const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// The arrays of `y += x` in NVIDIA's "Unified Memory for CUDA Beginners".
const X: Range<u64> = 0..4 * MIB;
const Y: Range<u64> = 8 * MIB..12 * MIB;
/// Three small arrays that share a block.
const A: Range<u64> = 0..256 * KIB;
const B: Range<u64> = 256 * KIB..512 * KIB;
const C: Range<u64> = 512 * KIB..768 * KIB;

fn model_of(ranges: &[Range<u64>]) -> Model {
    let mut model = Model::new(true);
    ranges.iter().for_each(|range| model.add(range.clone()));
    model
}

fn one_block() -> Model {
    let mut model = Model::new(true);
    model.add(0..2 * MIB);
    model
}

/// One thread goes through equally long arrays side by side.
fn sweep(model: &mut Model, processor: Processor, write: bool, arrays: &[Range<u64>]) {
    for offset in (0..arrays[0].end - arrays[0].start).step_by(PAGE_BYTES as usize) {
        for array in arrays {
            model.access(processor, write, &[array.start + offset]);
        }
    }
}

/// The size of each record that went to a processor, in KiB.
fn records(events: &Events, to: Processor) -> Vec<u64> {
    let there = events.transfers.iter().filter(|record| record.to == to);
    there.map(|record| record.bytes / KIB).collect()
}

fn count_and_kib(events: &Events, to: Processor) -> (usize, u64) {
    let records = records(events, to);
    (records.len(), records.iter().sum())
}

fn add(initialiser: Processor, prefetch: bool) -> Events {
    let mut model = model_of(&[X, Y]);
    sweep(&mut model, initialiser, true, &[X, Y]);
    if prefetch {
        model.prefetch(X, GPU);
        model.prefetch(Y, GPU);
    }
    sweep(&mut model, GPU, true, &[X, Y]);
    sweep(&mut model, Cpu, false, &[Y]);
    model.take_events()
}

#[test]
fn the_one_thread_add_has_48_records_up_24_down_and_36_cpu_faults() {
    let events = add(Cpu, false);
    assert_eq!(count_and_kib(&events, GPU), (48, 8192));
    assert_eq!(count_and_kib(&events, Cpu), (24, 4096));
    // The trace has 12 groups, in each of which x and y fault together.
    assert_eq!((events.cpu_faults, events.gpu_faults), (36, 24));
}

#[test]
fn prefetched_it_has_4_records_up_and_no_gpu_faults() {
    let events = add(Cpu, true);
    assert_eq!(records(&events, GPU), [2048; 4]);
    assert_eq!(count_and_kib(&events, Cpu), (24, 4096));
    assert_eq!((events.cpu_faults, events.gpu_faults), (36, 0));
}

#[test]
fn initialised_on_the_gpu_nothing_goes_up() {
    let events = add(GPU, false);
    assert_eq!(count_and_kib(&events, GPU), (0, 0));
    assert_eq!(count_and_kib(&events, Cpu), (24, 4096));
    assert_eq!(events.cpu_faults, 12);
}

#[test]
fn a_sequential_pass_doubles_what_each_fault_brings() {
    let mut model = one_block();
    model.prefetch(0..2 * MIB, GPU);
    (0..512).for_each(|page| model.access(Cpu, false, &[page * PAGE_BYTES]));
    let events = model.take_events();
    let sizes = [4, 60, 4, 60, 4, 124, 4, 252, 4, 508, 4, 1020];
    assert_eq!(records(&events, Cpu), sizes);
    let faults = events.transfers.iter().filter(|t| t.cause == Cause::Fault);
    let faults: Vec<_> = faults.map(|record| record.address / KIB).collect();
    assert_eq!(faults, [0, 64, 128, 256, 512, 1024]);
}

#[test]
fn exactly_half_is_not_enough() {
    let mut model = one_block();
    model.prefetch(0..2 * MIB, GPU);
    (0..16).for_each(|step| model.access(Cpu, false, &[step * 128 * KIB]));
    let events = model.take_events();
    assert_eq!(
        (events.cpu_faults, count_and_kib(&events, Cpu).1),
        (16, 1024)
    );
}

fn small_add(read_mostly: bool) -> Events {
    let mut model = one_block();
    sweep(&mut model, Cpu, true, &[A]);
    sweep(&mut model, Cpu, true, &[B]);
    for input in [A, B] {
        model.advise(input.clone(), Advice::ReadMostly(read_mostly));
        model.prefetch(input, GPU);
    }
    sweep(&mut model, GPU, true, &[C]);
    model.prefetch(C, Cpu);
    sweep(&mut model, Cpu, false, &[C, A, B]);
    model.take_events()
}

#[test]
fn small_arrays_drag_their_unallocated_neighbour_along() {
    let events = small_add(false);
    assert_eq!(records(&events, GPU), [256, 256]);
    assert_eq!(count_and_kib(&events, Cpu), (13, 1024));
    assert_eq!((events.cpu_faults, events.gpu_faults), (9, 1));
}

#[test]
fn read_mostly_inputs_need_not_come_back() {
    let events = small_add(true);
    assert_eq!(records(&events, GPU), [256, 256]);
    assert_eq!(records(&events, Cpu), [256]);
    assert_eq!(events.cpu_faults, 4);
}

#[test]
fn checking_the_plain_small_add_takes_18_records_down() {
    let mut model = one_block();
    model.prefetch(0..MIB, GPU);
    sweep(&mut model, Cpu, false, &[C, A, B]);
    let events = model.take_events();
    assert_eq!(count_and_kib(&events, Cpu), (18, 1024));
    assert_eq!(events.cpu_faults, 8);
}
