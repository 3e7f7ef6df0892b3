//! Each rule of advice, prefetch and eviction, on its own.

use std::ops::Range;

use pages::{Advice, BLOCK_BYTES, Cause, Model, PAGE_BYTES, Permission, Processor, Processor::Cpu};

const GPU: Processor = Processor::Gpu(0);
const BLOCK: Range<u64> = 0..BLOCK_BYTES;

fn untouched(advice: &[Advice]) -> Model {
    let mut model = Model::new(true);
    model.add(BLOCK);
    advice.iter().for_each(|&one| model.advise(BLOCK, one));
    model
}

fn on_host(advice: &[Advice]) -> Model {
    let mut model = untouched(&[]);
    model.prefetch(BLOCK, Cpu);
    advice.iter().for_each(|&one| model.advise(BLOCK, one));
    assert_eq!(model.take_events().transfers, [], "advice moves nothing");
    model
}

/// Touches every page, and gives the faults and the bytes moved.
fn sweep(model: &mut Model, processor: Processor, write: bool) -> (u64, u64) {
    model.take_events();
    for address in BLOCK.step_by(PAGE_BYTES as usize) {
        model.access(processor, write, &[address]);
    }
    let events = model.take_events();
    let moved = events.transfers.iter().map(|record| record.bytes).sum();
    (events.cpu_faults + events.gpu_faults, moved)
}

fn places(model: &Model, address: u64) -> Vec<Processor> {
    model.residency(address).iter().collect()
}

#[test]
fn first_touch_places_a_page_with_no_transfer() {
    let mut model = untouched(&[]);
    assert_eq!(places(&model, 0), []);
    assert_eq!(sweep(&mut model, GPU, true), (6, 0));
    assert_eq!(sweep(&mut model, GPU, true), (0, 0));
    assert_eq!(
        sweep(&mut model, Processor::Gpu(1), false),
        (6, BLOCK_BYTES)
    );
    assert_eq!(places(&model, 0), [Processor::Gpu(1)]);
}

#[test]
fn read_mostly_copies_until_a_write() {
    let mut model = on_host(&[Advice::ReadMostly(true)]);
    assert_eq!(sweep(&mut model, GPU, false), (6, BLOCK_BYTES));
    assert_eq!(sweep(&mut model, Cpu, false), (0, 0));
    assert_eq!(model.permission(Cpu, 0), Permission::Read);
    model.access(Cpu, true, &[0]);
    assert_eq!(places(&model, 0), [Cpu]);
    assert_eq!(sweep(&mut model, GPU, false), (1, PAGE_BYTES));
}

#[test]
fn unsetting_read_mostly_keeps_the_preferred_copy() {
    let preferred = Advice::PreferredLocation(Some(GPU));
    let mut model = on_host(&[Advice::ReadMostly(true), preferred]);
    model.prefetch(BLOCK, GPU);
    assert_eq!(places(&model, 0), [Cpu, GPU]);
    model.advise(BLOCK, Advice::ReadMostly(false));
    assert_eq!(places(&model, 0), [GPU]);
    assert_eq!(model.permission(Cpu, 0), Permission::None);
}

#[test]
fn a_gpu_maps_pages_that_prefer_the_host() {
    let mut model = on_host(&[Advice::PreferredLocation(Some(Cpu))]);
    assert_eq!(sweep(&mut model, GPU, true), (1, 0));
    model.advise(BLOCK, Advice::PreferredLocation(None));
    assert_eq!(sweep(&mut model, GPU, true), (6, BLOCK_BYTES));
}

#[test]
fn the_host_cannot_map_pages_that_prefer_a_gpu() {
    let mut model = untouched(&[Advice::PreferredLocation(Some(GPU))]);
    assert_eq!(sweep(&mut model, GPU, true), (1, 0), "one fault fills it");
    assert_eq!(sweep(&mut model, Cpu, false), (6, BLOCK_BYTES));
}

#[test]
fn accessed_by_follows_pages_with_no_fault() {
    let mut model = on_host(&[Advice::AccessedBy(GPU, true)]);
    assert_eq!(sweep(&mut model, GPU, true), (0, 0));
    model.prefetch(BLOCK, GPU);
    sweep(&mut model, Cpu, true);
    assert_eq!(sweep(&mut model, GPU, true), (0, 0));
    model.advise(BLOCK, Advice::AccessedBy(GPU, false));
    assert_eq!(sweep(&mut model, GPU, true), (6, BLOCK_BYTES));
}

#[test]
fn other_advice_overrides_accessed_by() {
    let preferred = Advice::PreferredLocation(Some(GPU));
    for stronger in [Advice::ReadMostly(true), preferred] {
        let mut model = on_host(&[Advice::AccessedBy(GPU, true), stronger]);
        assert_eq!(sweep(&mut model, GPU, false), (6, BLOCK_BYTES));
    }
}

#[test]
fn a_prefetch_ignores_the_preferred_location_and_takes_whole_pages() {
    let mut model = on_host(&[Advice::PreferredLocation(Some(Cpu))]);
    model.prefetch(4095..4097, GPU);
    let record = model.take_events().transfers[0];
    assert_eq!((record.address, record.bytes), (0, 2 * PAGE_BYTES));
    assert_eq!(record.cause, Cause::Prefetch);
}

#[test]
fn advice_on_a_part_stops_the_prefetcher_at_its_edge() {
    let mut model = on_host(&[]);
    model.advise(0..3 * PAGE_BYTES, Advice::ReadMostly(true));
    model.access(GPU, false, &[5 * PAGE_BYTES]);
    let moved = |page: &u64| model.residency(page * PAGE_BYTES).contains(GPU);
    assert!((0..512).filter(moved).eq(3..16));
}

#[test]
fn queries_give_only_what_the_whole_range_shares() {
    let mut model = on_host(&[Advice::AccessedBy(GPU, true)]);
    model.advise(0..10, Advice::ReadMostly(true));
    model.advise(0..10, Advice::PreferredLocation(Some(Cpu)));
    model.request_prefetch(0..10, GPU);
    let (part, whole) = (model.requests(0..PAGE_BYTES), model.requests(BLOCK));
    assert!(part.read_mostly && !whole.read_mostly);
    assert_eq!(part.preferred_location, Some(Cpu));
    assert_eq!(part.last_prefetch, Some(GPU));
    assert_eq!(
        (whole.preferred_location, whole.last_prefetch),
        (None, None)
    );
    assert!(whole.accessed_by.iter().eq([GPU]));
}

#[test]
fn a_full_gpu_evicts_its_oldest_block() {
    let mut model = Model::new(true);
    model.set_capacity(0, 2 * BLOCK_BYTES);
    model.add(0..3 * BLOCK_BYTES);
    model.prefetch(0..3 * BLOCK_BYTES, GPU);
    let [evicted] = model.take_events().transfers[..] else {
        panic!("one block moves");
    };
    assert_eq!((evicted.address, evicted.cause), (0, Cause::Eviction));
    assert_eq!(model.bytes_on(0), 2 * BLOCK_BYTES);
    model.remove(0..3 * BLOCK_BYTES);
    assert_eq!(model.bytes_on(0), 0);
}

#[test]
fn without_concurrent_access_memory_moves_in_bulk() {
    let mut model = Model::new(false);
    model.add(BLOCK);
    model.advise(BLOCK, Advice::ReadMostly(true));
    assert_eq!(sweep(&mut model, Cpu, true), (0, 0));
    model.hand_over(BLOCK, GPU);
    assert_eq!(model.take_events().transfers.len(), 1);
    assert_eq!(places(&model, 0), [GPU]);
}
