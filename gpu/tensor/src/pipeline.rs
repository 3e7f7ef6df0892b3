//! The product as a pipeline, for Hopper: one warp produces stages, and two warpgroups consume them.
//!
//! The rule: each stage has two mbarriers. Consumers wait for `full`, which the copies complete. The
//! producer waits for `empty`, at which the consumers arrive. Nobody waits for the whole block.

use core::iter::successors;

use cuda_std::safe::block;
use cuda_std::tensor::bulk::{self, TensorMap};
use cuda_std::tensor::mbarrier::Mbarrier;
use cuda_std::tensor::{cluster, mma, wgmma};
use cuda_std::warp::{self, LANES};
use cuda_std::{bf16, kernel, thread, unroll_hints};

use crate::warpgroups::{aligned_shared, multiply, Stage, Sums};
use crate::warpgroups::{GROUP, HEIGHT, LINE, STAGES, WIDTH};

const CONSUMER_WARPS: usize = 2 * GROUP / LANES;

/// The thread that starts the copies. It has a warp to itself, after the consumers'.
const PRODUCER: usize = CONSUMER_WARPS * LANES;

const THREADS: usize = PRODUCER + LANES;

/// The rows of `c` that one warp has.
pub const WARP_ROWS: usize = HEIGHT / CONSUMER_WARPS;

/// The blocks in a cluster of [`matmul_clusters`].
pub const CLUSTER: usize = 2;

/// Tiles are taken column by column from a band of this many rows. Those that are under way at one
/// time then form a rough square, and find each other's factors in the L2 cache.
const BAND: usize = 2048;

#[repr(C)]
struct Memory {
    stages: [Stage; STAGES],
    /// Each warp fills one piece of `c` while its other is being stored.
    pieces: [[[[bf16; LINE]; WARP_ROWS]; 2]; CONSUMER_WARPS],
    full: [u64; STAGES],
    empty: [u64; STAGES],
}

/// The dynamic shared memory that a block needs.
pub const SHARED_BYTES: usize = size_of::<Memory>() + align_of::<Memory>();

/// Steps 3 and 4. With a block for each tile, this is step 3: the two warpgroups take turns at the
/// tensor cores, a stage is refilled as soon as both have read it, and `c` leaves by the copy engine too.
///
/// With a block for each multiprocessor, it is step 4, the *persistent* grid. A block goes from tile to
/// tile, and its producer fetches for the next while the consumers store this one.
///
/// # Safety
/// The maps are swizzled, with tiles of [`HEIGHT`], [`LINE`] and [`WARP_ROWS`] rows, and `c` is apart
/// from the others. Every side is from 1 to 2^31 - 1. The grid lies along x, and a block has
/// [`SHARED_BYTES`].
#[kernel(typed, block = THREADS)]
pub unsafe fn matmul_pipeline(
    a: TensorMap,
    b: TensorMap,
    c: TensorMap,
    rows: u32,
    inner: u32,
    columns: u32,
) {
    Pipeline::<1>::new([rows, inner, columns]).run(&a, &b, &c);
}

/// Step 5. The two blocks of a *cluster* take tiles one above the other, which need the same part of
/// `b`. Each loads half of that for both, so a third less comes from the L2 cache.
///
/// # Safety
/// As for [`matmul_pipeline`].
#[kernel(typed, block = THREADS, cluster = CLUSTER)]
pub unsafe fn matmul_clusters(
    a: TensorMap,
    b: TensorMap,
    c: TensorMap,
    rows: u32,
    inner: u32,
    columns: u32,
) {
    Pipeline::<CLUSTER>::new([rows, inner, columns]).run(&a, &b, &c);
}

/// One thread's view of the pipeline, in a cluster of `BLOCKS`.
struct Pipeline<const BLOCKS: usize> {
    memory: *mut Memory,
    /// The clusters' tiles.
    down: u32,
    across: u32,
    /// The stages that one tile takes.
    rounds: u32,
}

impl<const BLOCKS: usize> Pipeline<BLOCKS> {
    #[inline(always)]
    fn new([rows, inner, columns]: [u32; 3]) -> Self {
        Self {
            memory: aligned_shared(),
            down: rows.div_ceil((BLOCKS * HEIGHT) as u32),
            across: columns.div_ceil(WIDTH as u32),
            rounds: inner.div_ceil(LINE as u32),
        }
    }

    #[inline(always)]
    unsafe fn run(&self, a: &TensorMap, b: &TensorMap, c: &TensorMap) {
        let t = block::thread();
        if t < STAGES {
            self.full(t as u32).init(1);
            self.empty(t as u32).init((BLOCKS * CONSUMER_WARPS) as u32);
        } else if t == PRODUCER {
            [a, b, c].into_iter().for_each(TensorMap::prefetch);
        }
        match BLOCKS {
            1 => thread::sync_threads(),
            _ => cluster::sync_mbarriers(),
        }
        if t < PRODUCER {
            self.consume(c);
        } else if t == PRODUCER {
            self.produce(a, b);
        }
    }

    #[inline(always)]
    unsafe fn produce(&self, a: &TensorMap, b: &TensorMap) {
        let (mut turn, mut is_backwards) = (0u32, false);
        for (top, left) in self.tiles() {
            for round in 0..self.rounds {
                let along = if is_backwards {
                    self.rounds - 1 - round
                } else {
                    round
                };
                let k = (along * LINE as u32) as i32;
                // On the first lap this returns at once.
                self.empty(turn).wait(parity(turn) ^ 1);
                let (stage, full) = (self.stage(turn), self.full(turn));
                full.arrive_expecting(size_of::<Stage>() as u32);
                a.load(&raw mut (*stage).a, [k, top], full);
                for n in (0..WIDTH / LINE / BLOCKS).map(|n| n * BLOCKS + Self::rank()) {
                    let (square, corner) = (&raw mut (*stage).b[n], [left + (n * LINE) as i32, k]);
                    match BLOCKS {
                        1 => b.load(square, corner, full),
                        _ => b.load_for_all(square, corner, full, (1 << BLOCKS) - 1),
                    }
                }
                turn = turn.wrapping_add(1);
            }
            // The next tile starts at this end of the factors, which is still in the L2 cache.
            is_backwards = !is_backwards;
        }
        // A block must outlive the other's arrivals at its mbarriers.
        for turn in (0..STAGES as u32).map(|n| turn.wrapping_add(n)) {
            self.empty(turn).wait(parity(turn) ^ 1);
        }
    }

    #[inline(always)]
    unsafe fn consume(&self, c: &TensorMap) {
        let mut turn = 0u32;
        for corner in self.tiles() {
            let mut sums: Sums = wgmma::Sums([0.0; WIDTH / 2]);
            for _ in 0..self.rounds {
                self.full(turn).wait(parity(turn));
                multiply(&mut sums, self.stage(turn));
                self.release(turn);
                turn = turn.wrapping_add(1);
            }
            self.store(&sums, c, corner);
        }
        bulk::wait_until_read::<0>();
    }

    /// Tells each producer that writes this stage that this warp has finished with it.
    #[inline(always)]
    unsafe fn release(&self, turn: u32) {
        if warp::lane() < BLOCKS {
            match BLOCKS {
                1 => self.empty(turn).arrive(),
                _ => self.empty(turn).arrive_in(warp::lane() as u32),
            }
        }
    }

    /// Each warp sends its own rows through shared memory, 64 columns at a time.
    #[unroll_hints]
    #[inline(always)]
    unsafe fn store(&self, sums: &Sums, c: &TensorMap, (top, left): (i32, i32)) {
        let (own_warp, lane) = (block::thread() / LANES % CONSUMER_WARPS, warp::lane());
        let top = top + (own_warp * WARP_ROWS) as i32;
        let (squares, _) = sums.0.as_chunks::<8>();
        #[unroll]
        for (n, squares) in squares.chunks(LINE / 16).enumerate() {
            let piece = &raw mut (*self.memory).pieces[own_warp][n % 2];
            bulk::wait_until_read::<1>();
            warp::sync_warp(u32::MAX);
            for (x, &square) in squares.iter().enumerate() {
                // The swizzle: 16-byte vector `v` of line `y` lies at `v ^ (y % 8)`.
                let (y, vector) = (lane % 16, (2 * x + lane / 16 % 2) ^ (lane % 8));
                mma::A::rounded(square).store_from_lanes(&raw mut (*piece)[y][8 * vector]);
            }
            bulk::fence();
            warp::sync_warp(u32::MAX);
            if lane == 0 {
                c.store(piece, [left + (n * LINE) as i32, top]);
                bulk::commit();
            }
        }
    }

    /// The row and the column at which each of this block's tiles starts.
    #[inline(always)]
    fn tiles(&self) -> impl Iterator<Item = (i32, i32)> {
        let (down, across) = (self.down, self.across);
        let band = (BAND / (BLOCKS * HEIGHT)) as u32;
        let [first, step] =
            [thread::block_idx_x(), thread::grid_dim_x()].map(|n| n / BLOCKS as u32);
        let tiles = successors(Some(first), move |tile| Some(tile + step));
        tiles
            .take_while(move |&tile| tile < down * across)
            .map(move |tile| {
                let (band_top, within) = (tile / (band * across) * band, tile % (band * across));
                let height = band.min(down - band_top);
                let row = (band_top + within % height) as usize * BLOCKS + Self::rank();
                (
                    (row * HEIGHT) as i32,
                    (within / height * WIDTH as u32) as i32,
                )
            })
    }

    /// This block's number in its cluster.
    #[inline(always)]
    fn rank() -> usize {
        thread::block_idx_x() as usize % BLOCKS
    }

    #[inline(always)]
    unsafe fn stage(&self, turn: u32) -> *mut Stage {
        &raw mut (*self.memory).stages[turn as usize % STAGES]
    }

    #[inline(always)]
    unsafe fn full(&self, turn: u32) -> Mbarrier {
        Mbarrier::at(&raw mut (*self.memory).full[turn as usize % STAGES])
    }

    #[inline(always)]
    unsafe fn empty(&self, turn: u32) -> Mbarrier {
        Mbarrier::at(&raw mut (*self.memory).empty[turn as usize % STAGES])
    }
}

/// The stages are used in turn, and each lap of them is one phase of their mbarriers.
#[inline(always)]
fn parity(turn: u32) -> u32 {
    turn / STAGES as u32 % 2
}
