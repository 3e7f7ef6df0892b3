//! The running sum, or inclusive scan: `out[i] = values[0] + ... + values[i]`. Integers wrap.
//!
//! The rule: a block can scan its own tile, but it needs the total of every tile before it, and blocks
//! have no barrier in common. The two steps differ in how that total gets there.

use core::array::from_fn;

use cuda_std::safe::{block, grid, kernel, warp, Atomic, Out};
use cuda_std::thread::sync_threads;
use cuda_std::{shared_array, warp::LANES};

use crate::{four, sum};

/// Step 1. Earlier launches have summed each block's values and scanned those sums, so
/// `totals[b]` is the total up to the end of block `b`. Every value is therefore read twice.
#[kernel(block = sum::THREADS)]
pub fn scan_by_blocks(values: &[i32], totals: &[i32], #[shape(values.len())] out: Out<i32>) {
    let value = values.get(grid::thread()).copied().unwrap_or(0);
    let scan = block::scan(value, 0, i32::wrapping_add);
    let before = grid::block().checked_sub(1).map_or(0, |last| totals[last]);
    out.write(before.wrapping_add(scan.inclusive));
}

/// The threads in a block of [`scan_tuned`].
pub const THREADS: usize = 256;

const WARPS: usize = THREADS / LANES;

/// The runs of four that each of them holds.
const RUNS: usize = 8;

/// The elements that one block scans.
pub const TILE: usize = 4 * RUNS * THREADS;

/// The words from one tile's slot to the next. So each has a 32-byte sector to itself, and those who
/// wait for it do not hold up the writes to its neighbours.
pub const SPACING: usize = 4;

/// A slot with this mark holds the total of its own tile. Mark and total are one word, so they need
/// no fence between them.
const OWN: u64 = 1 << 32;

/// A slot with this mark holds the total of its tile and all before it.
const RUNNING: u64 = 1 << 33;

/// Step 2. One launch, which reads each value once: a third less traffic. A tile waits in registers
/// while one warp finds the total before it, by decoupled look-back.
///
/// # Safety
/// `out` is as long as `values`, and apart from it. Each [`TILE`] has a block, and [`SPACING`]
/// words of `slots`. Those and `started` are zero.
#[kernel(typed, block = THREADS, min_blocks = 4)]
pub unsafe fn scan_tuned(
    values: &[i32],
    out: *mut i32,
    slots: &[Atomic<u64>],
    started: &Atomic<u64>,
) {
    // 1. Tiles are taken in the order in which blocks start, so a block waits only for running ones.
    let is_first = block::thread() == 0;
    let tile = block::broadcast(if is_first { started.fetch_add(1) } else { 0 }) as usize;

    // 2. Each warp scans a stretch of its own.
    let own_warp = block::thread() / LANES;
    let first = tile * TILE + 4 * (own_warp * RUNS * LANES + warp::lane());
    let mut runs: [[i32; 4]; RUNS] = four::load(values, (first, 4 * LANES), 0);
    let mut warp_total = 0i32;
    for run in &mut runs {
        let scan = warp::scan(total(run), 0, i32::wrapping_add);
        let mut sum = warp_total.wrapping_add(scan.exclusive);
        for value in run {
            sum = sum.wrapping_add(*value);
            *value = sum;
        }
        warp_total = warp_total.wrapping_add(scan.total);
    }

    // 3. The warps share their totals, and the first looks back.
    let warp_totals = shared_array![[i32; WARPS]; 1];
    if warp::lane() == 0 {
        (*warp_totals)[own_warp] = warp_total;
    }
    sync_threads();
    let warp_totals = *warp_totals;
    let of_earlier_warp = |warp: usize| {
        if warp < own_warp {
            warp_totals[warp]
        } else {
            0
        }
    };
    let before_warp = total(&from_fn::<_, WARPS, _>(of_earlier_warp));
    let before_tile = block::broadcast(match own_warp {
        0 => look_back(slots, tile, total(&warp_totals)),
        _ => 0,
    });

    // 4. Everything that came before is added on the way out.
    let before = before_tile.wrapping_add(before_warp);
    let runs = runs.map(|run| run.map(|sum| before.wrapping_add(sum)));
    four::store((out, values.len()), (first, 4 * LANES), runs);
}

/// One warp posts its tile's total, and returns that of the tiles before it. It reads their slots 32
/// at a time, nearest first, and stops at a running total. So no block waits for another's look-back.
fn look_back(slots: &[Atomic<u64>], tile: usize, own_total: i32) -> i32 {
    let post = |mark: u64, total: i32| {
        if warp::lane() == 0 {
            slots[SPACING * tile].store(mark | u64::from(total.cast_unsigned()));
        }
    };
    post(OWN, own_total);
    let (mut before, mut unread) = (0i32, tile);
    loop {
        // Before the first tile, the running total is 0.
        let mut posted = RUNNING;
        if warp::lane() < unread {
            let slot = &slots[SPACING * (unread - 1 - warp::lane())];
            posted = slot.load();
            while posted == 0 {
                posted = slot.load();
            }
        }
        let running = warp::ballot(posted & RUNNING != 0);
        let is_needed = warp::lane() <= running.trailing_zeros() as usize;
        let share = if is_needed { posted as i32 } else { 0 };
        before = before.wrapping_add(warp::reduce(share, i32::wrapping_add));
        if running != 0 {
            post(RUNNING, before.wrapping_add(own_total));
            return before;
        }
        unread -= LANES;
    }
}

fn total(values: &[i32]) -> i32 {
    values.iter().copied().fold(0, i32::wrapping_add)
}
