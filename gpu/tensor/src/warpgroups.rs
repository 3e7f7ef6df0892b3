//! The product by warpgroups, for Hopper.
//!
//! The rule: `wgmma` reads its factors straight from shared memory, and the copy engine puts them
//! there. A *tensor map* tells the engine the matrix's shape, so it also fills in zeros past the edges.
//! Its swizzle takes the place of padding, and allows lines of 64 elements.

use cuda_std::safe::{block, grid};
use cuda_std::tensor::bulk::TensorMap;
use cuda_std::tensor::mbarrier::Mbarrier;
use cuda_std::tensor::wgmma::{self, Descriptor};
use cuda_std::{bf16, kernel, shared, thread};

use crate::store_pair;

/// The rows of a block's tile of `c`. Each of two warpgroups has half.
pub const HEIGHT: usize = 128;

/// Its columns.
pub const WIDTH: usize = 256;

/// The elements in a line of a swizzled tile, and how far along `inner` one stage reaches.
pub const LINE: usize = 64;

/// One is multiplied while the others are on their way.
pub const STAGES: usize = 4;

/// The threads in a warpgroup.
pub const GROUP: usize = 128;

/// A thread's sums.
pub(crate) type Sums = wgmma::Sums<{ WIDTH / 2 }>;

/// A block's part of the factors. That of `b` is four squares, side by side.
#[repr(C, align(1024))]
pub(crate) struct Stage {
    pub a: [[bf16; LINE]; HEIGHT],
    pub b: [[[bf16; LINE]; LINE]; WIDTH / LINE],
}

/// Adds the products of one stage to this warpgroup's sums.
///
/// # Safety
/// The whole warpgroup makes the call, and the stage has arrived.
#[inline(always)]
pub(crate) unsafe fn multiply(sums: &mut Sums, stage: *const Stage) {
    let top = block::thread() / GROUP % 2 * (HEIGHT / 2);
    let a = Descriptor::swizzled(&raw const (*stage).a[top][0]);
    let b = Descriptor::transposed(&raw const (*stage).b[0][0][0], LINE);
    sums.begin();
    for k in [0, 16, 32, 48] {
        sums.add_product(a.advanced(k), b.advanced(k));
    }
    wgmma::commit();
    sums.wait::<0>();
}

/// The dynamic shared memory as a `T`. It takes `size_of::<T>() + align_of::<T>()` bytes.
#[inline(always)]
pub(crate) fn aligned_shared<T>() -> *mut T {
    let start = shared::dynamic_shared_mem::<u8>();
    let gap = start.addr().wrapping_neg() % align_of::<T>();
    start.wrapping_add(gap).cast()
}

#[repr(C)]
struct Memory {
    stages: [Stage; STAGES],
    full: [u64; STAGES],
}

/// The dynamic shared memory that a block needs.
pub const SHARED_BYTES: usize = size_of::<Memory>() + align_of::<Memory>();

/// Step 2. One thread starts the copies, and an mbarrier counts their bytes as they arrive. No thread
/// works out an address for a piece, and no factor passes through a register.
///
/// # Safety
/// `a` and `b` are swizzled maps, with tiles of [`HEIGHT`] and of [`LINE`] rows. `c` is apart from both
/// and is aligned to 4 bytes. `columns` is even, and every side is below 2^31. The grid has a block for
/// each tile of `c`, across and down, with [`SHARED_BYTES`].
#[kernel(typed, block = (2 * GROUP, 1))]
pub unsafe fn matmul_wgmma(
    a: TensorMap,
    b: TensorMap,
    c: *mut bf16,
    rows: usize,
    inner: usize,
    columns: usize,
) {
    let memory = aligned_shared::<Memory>();
    let full = |round: usize| Mbarrier::at(&raw mut (*memory).full[round % STAGES]);
    let (top, left) = (grid::block_row() * HEIGHT, grid::block_column() * WIDTH);
    let rounds = inner.div_ceil(LINE);
    let fill = |round: usize| {
        if block::thread() == 0 && round < rounds {
            let (stage, k) = (
                &raw mut (*memory).stages[round % STAGES],
                (round * LINE) as i32,
            );
            full(round).arrive_expecting(size_of::<Stage>() as u32);
            a.load(&raw mut (*stage).a, [k, top as i32], full(round));
            for n in 0..WIDTH / LINE {
                b.load(
                    &raw mut (*stage).b[n],
                    [(left + n * LINE) as i32, k],
                    full(round),
                );
            }
        }
    };
    if block::thread() == 0 {
        (0..STAGES).for_each(|stage| full(stage).init(1));
    }
    thread::sync_threads();

    let mut sums: Sums = wgmma::Sums([0.0; WIDTH / 2]);
    (0..STAGES).for_each(fill);
    for round in 0..rounds {
        full(round).wait((round / STAGES % 2) as u32);
        multiply(&mut sums, &raw const (*memory).stages[round % STAGES]);
        // The other warpgroup has finished with this stage too.
        thread::sync_threads();
        fill(round + STAGES);
    }

    let top = top + block::thread() / GROUP * (HEIGHT / 2);
    #[unroll]
    for (n, &pair) in sums.0.as_chunks().0.iter().enumerate() {
        let (y, x) = Sums::place(2 * n);
        store_pair((c, rows, columns), (top + y, left + x), pair);
    }
}
