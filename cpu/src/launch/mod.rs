//! A launcher for each family of kernels: it picks the kernel, checks the buffers and chooses the grid.
//!
//! `#[kernel]` writes each kernel's typed function. The launch that it returns checks a safe kernel's
//! needs by itself. Those of an `unsafe` one are checked here.

mod add;
mod histogram;
mod lookup;
mod matmul;
mod product;
mod scan;
mod softmax;
mod sum;
mod tensor;
mod transpose;

pub use add::Add;
pub use histogram::Histogram;
pub use lookup::Lookup;
pub use matmul::Matmul;
pub use product::Sides;
pub use scan::Scan;
pub use softmax::Softmax;
pub use sum::Sum;
pub use tensor::TensorMatmul;
pub use transpose::Transpose;

use cust::memory::DeviceCopy;
use gpu::element::Element;

use crate::{Error, Input, Output, Result};

/// A type that add and sum have kernels for: `i32` or `f32`.
pub trait Number: Element + DeviceCopy + bytemuck::Pod + sealed::Kernels {}
impl Number for i32 {}
impl Number for f32 {}

mod sealed {
    use cuda_std::host::{Launch, Slice, SliceMut};
    use cuda_std::safe::Plain;
    use gpu::{add, sum_tuned};

    /// This type's kernels. Each is `unsafe` where its namesake in `gpu` is, with that contract.
    pub trait Kernels: Plain {
        /// What they have at the end of their names.
        const SUFFIX: &str;

        fn vector_add<'a>(
            a: Slice<'a, Self>,
            b: Slice<'a, Self>,
            c: SliceMut<'a, Self>,
        ) -> Launch<'a>;
        unsafe fn add_tuned<'a>(
            a: Slice<'a, Self>,
            b: Slice<'a, Self>,
            c: SliceMut<'a, Self>,
        ) -> Launch<'a>;
        unsafe fn sum_tuned<'a>(
            values: Slice<'a, Self>,
            slots: SliceMut<'a, u64>,
            total: SliceMut<'a, Self>,
        ) -> Launch<'a>;
    }

    macro_rules! kernels {
        ($type:ty, $suffix:literal: $vector_add:ident, $add_tuned:ident, $sum_tuned:ident) => {
            impl Kernels for $type {
                const SUFFIX: &str = $suffix;

                fn vector_add<'a>(
                    a: Slice<'a, Self>,
                    b: Slice<'a, Self>,
                    c: SliceMut<'a, Self>,
                ) -> Launch<'a> {
                    add::$vector_add(a, b, c)
                }

                unsafe fn add_tuned<'a>(
                    a: Slice<'a, Self>,
                    b: Slice<'a, Self>,
                    c: SliceMut<'a, Self>,
                ) -> Launch<'a> {
                    // SAFETY: the caller's promise.
                    unsafe { add::$add_tuned(a, b, c) }
                }

                unsafe fn sum_tuned<'a>(
                    values: Slice<'a, Self>,
                    slots: SliceMut<'a, u64>,
                    total: SliceMut<'a, Self>,
                ) -> Launch<'a> {
                    // SAFETY: the caller's promise.
                    unsafe { sum_tuned::$sum_tuned(values, slots, total) }
                }
            }
        };
    }

    kernels!(i32, "": vector_add, add_tuned, sum_tuned);
    kernels!(f32, "_f32": vector_add_f32, add_tuned_f32, sum_tuned_f32);
}

/// How many blocks cover `items`. Never none, so that an empty sum still writes its 0.
fn blocks_for(items: usize, items_per_block: usize) -> Result<usize> {
    const MOST_BLOCKS: usize = i32::MAX as usize;
    match items.div_ceil(items_per_block).max(1) {
        blocks @ ..=MOST_BLOCKS => Ok(blocks),
        blocks => Err(Error::BadInput(format!(
            "this needs {blocks} blocks, and a grid has at most {MOST_BLOCKS}; split the work"
        ))),
    }
}

/// Both must hold `rows` x `columns` elements, and be apart.
fn check_matrices(
    input: Input<f32>,
    output: &Output<f32>,
    rows: usize,
    columns: usize,
) -> Result<()> {
    check_matrix("the input", input.len(), rows, columns)?;
    output.check(input.len(), &[input])
}

fn check_matrix(name: &str, len: usize, rows: usize, columns: usize) -> Result<()> {
    match rows.checked_mul(columns) == Some(len) {
        true => Ok(()),
        false => Err(Error::BadInput(format!(
            "{name} has {len} elements, not {rows} x {columns}"
        ))),
    }
}
