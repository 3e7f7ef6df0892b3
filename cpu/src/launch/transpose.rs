//! Launches the kernels of [`gpu::transpose`].

use gpu::transpose::{BLOCK_ROWS, TILE, WIDE_TILE};
use gpu::transpose::{transpose_conflicting, transpose_padded, transpose_tuned};

use super::{blocks_for, check_matrices};
use crate::{Input, Output, Queue, Result};

/// Which tile a transpose uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transpose {
    /// 32 x 32, with bank conflicts.
    Conflicting,
    /// 32 x 33, with none.
    Padded,
}

impl Transpose {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Conflicting, Self::Padded];

    /// The kernel's name in the PTX.
    pub fn kernel(self) -> &'static str {
        match self {
            Self::Conflicting => "transpose_conflicting",
            Self::Padded => "transpose_padded",
        }
    }
}

impl<'a> Queue<'a> {
    /// Transposes a matrix of `rows` x `columns`, stored row after row.
    pub fn transpose(
        &self,
        transpose: Transpose,
        input: impl Into<Input<'a, f32>>,
        output: impl Into<Output<'a, f32>>,
        rows: usize,
        columns: usize,
    ) -> Result<()> {
        let (input, output) = (input.into(), output.into());
        check_matrices(input, &output, rows, columns)?;
        let blocks = blocks_for(rows.div_ceil(TILE) * columns.div_ceil(TILE), 1)?;
        let (from, to) = (input.argument(), output.argument());
        // SAFETY: both hold the matrix, they are apart, and each tile has a block.
        let launch = unsafe {
            match transpose {
                Transpose::Conflicting => transpose_conflicting(from, to, rows, columns),
                Transpose::Padded => transpose_padded(from, to, rows, columns),
            }
        };
        self.launch(
            &[input],
            &output,
            launch.grid(blocks).block((TILE, BLOCK_ROWS)),
        )
    }

    /// [`Queue::transpose`] with 16-byte accesses. Those need both sides to be multiples of 4, and both
    /// matrices to be aligned. Otherwise this is [`Transpose::Padded`].
    pub fn transpose_tuned(
        &self,
        input: impl Into<Input<'a, f32>>,
        output: impl Into<Output<'a, f32>>,
        rows: usize,
        columns: usize,
    ) -> Result<()> {
        let (input, output) = (input.into(), output.into());
        let is_aligned = input.address().is_multiple_of(16) && output.address().is_multiple_of(16);
        if !(is_aligned && rows.is_multiple_of(4) && columns.is_multiple_of(4)) {
            return self.transpose(Transpose::Padded, input, output, rows, columns);
        }
        check_matrices(input, &output, rows, columns)?;
        let blocks = blocks_for(rows.div_ceil(WIDE_TILE) * columns.div_ceil(WIDE_TILE), 1)?;
        // SAFETY: all that it asks for has just been checked.
        let launch = unsafe { transpose_tuned(input.argument(), output.argument(), rows, columns) };
        self.launch(&[input], &output, launch.grid(blocks))
    }
}
