//! Zero-copy: a kernel reads and writes pinned host memory where it is.
//!
//! Nothing is placed in the GPU's memory and nothing faults. Every access crosses the bus, so unlike
//! managed memory the second run costs as much as the first. It suits data that is touched once.

use anyhow::{Result, ensure};
use cust::memory::LockedBuffer;
use cust::prelude::*;
use examples::measure;

fn main() -> Result<()> {
    let _context = examples::start()?;
    let module = Module::from_ptx(examples::LAB_PTX, &[])?;
    let add = module.get_function("vector_add")?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    let n = examples::elements()?;
    let numbers: Vec<i32> = (0..n as i32).collect();
    let (a, b) = (
        LockedBuffer::from_slice(&numbers)?,
        LockedBuffer::new(&7, n)?,
    );
    let mut c = LockedBuffer::new(&-1, n)?;

    let blocks = n.div_ceil(256) as u32;
    for label in ["the GPU adds them", "the GPU adds them again"] {
        measure(label, || {
            // With unified addressing, a pinned buffer's own address is good in a kernel.
            let (a, b, c) = (a.as_ptr() as u64, b.as_ptr() as u64, c.as_mut_ptr() as u64);
            // SAFETY: three separate buffers of n elements, and a thread for each element.
            unsafe { launch!(add<<<blocks, 256, 0, stream>>>(a, n, b, n, c))? };
            Ok(stream.synchronize()?)
        })?;
    }

    let right = c.iter().zip(&numbers).all(|(&sum, &x)| sum == x + 7);
    ensure!(right, "the sums are wrong");
    println!("Right: all {n} sums.");
    Ok(())
}
