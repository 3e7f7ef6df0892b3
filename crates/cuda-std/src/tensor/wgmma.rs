//! `wgmma`: a *warpgroup* works out `sums += a * b` from tiles in shared memory, while its threads go on.
//!
//! A warpgroup is 128 threads, of which the first has an index that is a multiple of 128. `a` has 64 rows, and `b` has
//! 64, 128 or 256 columns. One product takes 16 elements from each row of `a` and each column of `b`.
//!
//! # The rule for the warpgroup
//! All 128 threads make each call together, in this order: [`Sums::begin`], any number of
//! [`Sums::add_product`]s, [`commit`], and [`Sums::wait`]. Until the wait, nothing else touches the sums or
//! writes the tiles.

use core::marker::PhantomData;

use super::mma::{self, Factor};
#[cfg(target_os = "cuda")]
use super::{instruction, shared_address};
use crate::{gpu_only, thread};

/// Where a factor lies in shared memory. Its tile is aligned to 1,024 bytes, and has lines of 64 elements, as a
/// [tensor map](super::bulk::TensorMap) with the 128-byte swizzle loads it.
#[derive(Clone, Copy)]
pub struct Descriptor<T, const IS_TRANSPOSED: bool = false>(u64, PhantomData<T>);

impl<T: Factor> Descriptor<T> {
    /// Each line is a row of `a`, or a column of `b`. `start` is element 0, 16, 32 or 48 of the first.
    #[inline(always)]
    pub fn swizzled(start: *const T) -> Self {
        Self::new(start, 16)
    }
}

impl<T: Factor> Descriptor<T, true> {
    /// For a `b` that is stored row after row: each line is 64 columns of one row. `start` begins a line whose
    /// number is a multiple of 16. The next 64 columns are a tile of their own, `lines` further on.
    #[inline(always)]
    pub fn transposed(start: *const T, lines: usize) -> Self {
        Self::new(start, 128 * lines as u64)
    }
}

impl<T, const IS_TRANSPOSED: bool> Descriptor<T, IS_TRANSPOSED> {
    /// The same tile, `k` further along the axis that is summed over. `k` is a multiple of 16.
    #[inline(always)]
    pub fn advanced(self, k: usize) -> Self {
        let bytes = if IS_TRANSPOSED { 128 * k } else { 2 * k };
        let low = (self.0 as u32).wrapping_add(bytes as u32 / 16);
        Self(self.0 >> 32 << 32 | u64::from(low), PhantomData)
    }

    #[gpu_only]
    #[inline(always)]
    fn new(start: *const T, bytes_to_next_tile: u64) -> Self {
        const SWIZZLE_128: u64 = 1 << 62;
        const EIGHT_LINES: u64 = (8 * 128 / 16) << 32;
        let next_tile = (bytes_to_next_tile / 16) << 16;
        let start = u64::from(shared_address(start) & 0x3ffff) / 16;
        Self(SWIZZLE_128 | EIGHT_LINES | next_tile | start, PhantomData)
    }
}

/// A thread's `N` of the sums, which have 64 rows and `2 * N` columns. `N` is 32, 64 or 128.
#[derive(Clone, Copy)]
pub struct Sums<const N: usize>(pub [f32; N]);

impl<const N: usize> Sums<N> {
    /// Comes before a run of products.
    ///
    /// # Safety
    /// [The rule for the warpgroup](self#the-rule-for-the-warpgroup) holds.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn begin(&mut self) {
        self.pin();
        instruction!("wgmma.fence.sync.aligned;")
    }

    /// Starts to add `a * b`.
    ///
    /// # Safety
    /// As for [`begin`](Self::begin). The tiles are whole: their loads have been waited for, or a
    /// [fence](super::bulk::fence) and a barrier have followed their writes.
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn add_product<T: Factor, const IS_TRANSPOSED: bool>(
        &mut self,
        a: Descriptor<T>,
        b: Descriptor<T, IS_TRANSPOSED>,
    ) {
        let sums = &mut self.0[..];
        macro_rules! typed {
            ($types:literal $columns:literal $($index:literal)*) => {
                instruction!(
                    concat!(
                        "wgmma.mma_async.sync.aligned.m64n", $columns, "k16.f32.", $types,
                        " {{{0}", $(", {", $index, "}",)* "}}, {a}, {b}, 1, 1, 1, 0, {transposed};"
                    ),
                    inout(reg32) sums[0], $(inout(reg32) sums[$index],)*
                    a = in(reg64) a.0,
                    b = in(reg64) b.0,
                    transposed = const IS_TRANSPOSED as u32
                )
            };
        }
        macro_rules! multiply {
            ($($shape:literal)*) => {
                if T::IS_BF16 { typed!("bf16.bf16" $($shape)*) } else { typed!("f16.f16" $($shape)*) }
            };
        }
        with_indices!(multiply);
    }

    /// Waits for all the groups but the `NEWEST`.
    ///
    /// # Safety
    /// As for [`begin`](Self::begin).
    #[gpu_only]
    #[inline(always)]
    pub unsafe fn wait<const NEWEST: u32>(&mut self) {
        instruction!("wgmma.wait_group.sync.aligned {};", const NEWEST);
        self.pin();
    }

    /// Keeps the compiler from moving work on the sums past this point. It emits only comments.
    #[cfg(target_os = "cuda")]
    #[inline(always)]
    fn pin(&mut self) {
        let sums = &mut self.0[..];
        macro_rules! mention {
            ($columns:literal $($index:literal)*) => {
                instruction!(
                    concat!("// {0}", $(" {", $index, "}",)*),
                    inout(reg32) sums[0] $(, inout(reg32) sums[$index])*
                )
            };
        }
        with_indices!(mention);
    }

    /// The row and the column of this thread's sum number `index`, in a block that has only an x axis.
    #[inline(always)]
    pub fn place(index: usize) -> (usize, usize) {
        let (row, column) = mma::Sums::place(index % 4);
        let warp = thread::thread_idx_x() as usize / 32 % 4;
        (16 * warp + row, 8 * (index / 4) + column)
    }
}

/// Makes a group of the products that have been started since the last group.
///
/// # Safety
/// [The rule for the warpgroup](self#the-rule-for-the-warpgroup) holds.
#[gpu_only]
#[inline(always)]
pub unsafe fn commit() {
    instruction!("wgmma.commit_group.sync.aligned;")
}

/// An instruction names each register, so this gives a macro the columns, and the indices from 1 up to `N`.
#[cfg(target_os = "cuda")]
#[rustfmt::skip]
macro_rules! with_indices {
    ($receiver:ident) => {
        const { assert!(matches!(N, 32 | 64 | 128), "a thread has 32, 64 or 128 sums") };
        if const { N == 32 } { $receiver!(64
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
        ) } else if const { N == 64 } { $receiver!(128
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
            33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61
            62 63
        ) } else { $receiver!(256
            1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
            33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61
            62 63 64 65 66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90
            91 92 93 94 95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114
            115 116 117 118 119 120 121 122 123 124 125 126 127
        ) }
    };
}
#[cfg(target_os = "cuda")]
use with_indices;
