//! Launches the kernels of [`gpu::scan`].

use gpu::{scan, sum};

use super::blocks_for;
use crate::{Input, Output, Queue, Result};

/// A step of the scan ladder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scan {
    /// Sums each block, scans the sums, and scans each block.
    ByBlocks,
    /// One pass, with decoupled look-back.
    Tuned,
}

impl Scan {
    /// The ladder, from the bottom.
    pub const ALL: &[Self] = &[Self::ByBlocks, Self::Tuned];

    /// The kernel's name in the PTX.
    pub fn kernel(self) -> &'static str {
        match self {
            Self::ByBlocks => "scan_by_blocks",
            Self::Tuned => "scan_tuned",
        }
    }
}

impl<'a> Queue<'a> {
    /// Writes the running sum of `values` to `out`, which is as long. It includes each value itself, and wraps.
    pub fn scan(
        &self,
        step: Scan,
        values: impl Into<Input<'a, i32>>,
        out: impl Into<Output<'a, i32>>,
    ) -> Result<()> {
        let (values, out) = (values.into(), out.into());
        out.check(values.len(), &[values])?;
        match step {
            Scan::ByBlocks => {
                // Two numbers a block, and less than as many again for all the levels above.
                let room = self.scratch(4 * blocks_for(values.len(), sum::THREADS)?)?;
                self.scan_by_blocks(values, out, room)
            }
            Scan::Tuned => self.scan_in_one_pass(values, out),
        }
    }

    fn scan_by_blocks(
        &self,
        values: Input<'a, i32>,
        out: Output<'a, i32>,
        room: Output<'a, i32>,
    ) -> Result<()> {
        let blocks = blocks_for(values.len(), sum::THREADS)?;
        let (sums, room) = room.split_at(blocks)?;
        let (totals, room) = room.split_at(blocks)?;
        if blocks > 1 {
            // SAFETY: there is a thread for each value, and a place in `sums` for each block.
            let launch = unsafe { sum::sum_shuffle(values.argument(), sums.argument()) };
            self.launch(&[values], &sums, launch.grid(blocks).block(sum::THREADS))?;
            self.scan_by_blocks(sums.into(), totals, room)?;
        }
        let launch = scan::scan_by_blocks(values.argument(), (*totals).argument(), out.argument());
        self.launch(&[values], &out, launch)
    }

    fn scan_in_one_pass(&self, values: Input<'a, i32>, out: Output<'a, i32>) -> Result<()> {
        let tiles = blocks_for(values.len(), scan::TILE)?;
        let room = self.scratch::<u64>(scan::SPACING * tiles + 1)?;
        self.zero(room)?;
        let (slots, started) = room.split_at(scan::SPACING * tiles)?;
        // SAFETY: the lengths agree, and each tile has a block and a slot of zero.
        let launch = unsafe {
            let (slots, started) = (slots.argument(), started.argument());
            scan::scan_tuned(values.argument(), out.argument(), slots, started)
        };
        self.launch(&[values], &out, launch.grid(tiles))
    }
}
