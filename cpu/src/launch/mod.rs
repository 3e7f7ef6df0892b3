//! A typed launcher for each family of kernels: it checks the buffers and chooses the grid.
//!
//! A Rust slice is two kernel parameters, so each passes an address and then a length.

mod add;
mod lookup;
mod sum;
mod transpose;

pub use add::Add;
pub use lookup::Lookup;
pub use sum::Sum;
pub use transpose::Transpose;

use cust::memory::DeviceCopy;
use gpu::element::Element;

use crate::{Error, Result};

/// A type that add and sum have kernels for: `i32` or `f32`.
pub trait Number: Element + DeviceCopy + bytemuck::Pod + sealed::Suffix {}
impl Number for i32 {}
impl Number for f32 {}

mod sealed {
    /// What this type's kernels have at the end of their names.
    pub trait Suffix {
        const SUFFIX: &str;
    }
    impl Suffix for i32 {
        const SUFFIX: &str = "";
    }
    impl Suffix for f32 {
        const SUFFIX: &str = "_f32";
    }
}

/// How many blocks cover `items`. Never none, which CUDA refuses.
fn blocks_for(items: usize, items_per_block: usize) -> Result<u32> {
    const MOST_BLOCKS: usize = i32::MAX as usize;
    match items.div_ceil(items_per_block).max(1) {
        blocks @ ..=MOST_BLOCKS => Ok(blocks as u32),
        blocks => Err(Error::BadInput(format!(
            "this needs {blocks} blocks, and a grid has at most {MOST_BLOCKS}; split the work"
        ))),
    }
}
