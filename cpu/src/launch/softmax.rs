//! Launches the kernels of [`gpu::softmax`].

use gpu::softmax::{self, MOST_COLUMNS, PER_THREAD};
use gpu::warp::LANES;

use super::{blocks_for, check_matrices};
use crate::{Input, Output, Queue, Result};

/// A step of the softmax ladder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Softmax {
    /// Reads a row three times.
    ThreePasses,
    /// Reads it twice.
    Online,
    /// Reads it once. A row of more than 32,768 does not fit the registers, and goes to [`Softmax::Online`].
    Tuned,
}

impl Softmax {
    /// The ladder, from the bottom.
    pub const ALL: &[Self] = &[Self::ThreePasses, Self::Online, Self::Tuned];

    /// The kernel's name in the PTX.
    pub fn kernel(self) -> &'static str {
        match self {
            Self::ThreePasses => "softmax_three_passes",
            Self::Online => "softmax_online",
            Self::Tuned => "softmax_tuned",
        }
    }
}

impl<'a> Queue<'a> {
    /// Writes the softmax of each row of a matrix of `rows` x `columns`. Minus infinity gives 0.
    pub fn softmax(
        &self,
        step: Softmax,
        input: impl Into<Input<'a, f32>>,
        output: impl Into<Output<'a, f32>>,
        rows: usize,
        columns: usize,
    ) -> Result<()> {
        let (input, output) = (input.into(), output.into());
        check_matrices(input, &output, rows, columns)?;
        if input.is_empty() {
            return Ok(());
        }
        let (from, to) = (input.argument(), output.argument());
        let launch = match step {
            Softmax::ThreePasses => softmax::softmax_three_passes(from, to, rows, columns),
            Softmax::Tuned if columns <= MOST_COLUMNS => {
                let threads = columns.div_ceil(PER_THREAD).next_multiple_of(LANES);
                // SAFETY: both hold the matrix, they are apart, and each row has such a block.
                unsafe { softmax::softmax_tuned(from, to, rows, columns) }.block(threads)
            }
            _ => softmax::softmax_online(from, to, rows, columns),
        };
        self.launch(&[input], &output, launch.grid(blocks_for(rows, 1)?))
    }
}
