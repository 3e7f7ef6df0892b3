//! Managed memory: one pointer for both processors, and no copy in the program.
//!
//! The bytes still move. A processor that touches a page held by the other faults, and the driver
//! brings the page over with some of its neighbours. So the first run pays, and the second does not.

use anyhow::{Result, ensure};
use cust::prelude::*;
use examples::measure;

const N: usize = 65_536;
const THREADS: u32 = 1024;

fn main() -> Result<()> {
    let _context = examples::start()?;
    if let Some(reason) = examples::no_managed_memory()? {
        return examples::skip(reason);
    }
    let module = Module::from_ptx(examples::LAB_PTX, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    let numbers: Vec<i32> = (0..N as i32).collect();
    let (mut a, mut b) = measure("the CPU fills a and b", || {
        Ok((
            UnifiedBuffer::from_slice(&numbers)?,
            UnifiedBuffer::new(&7, N)?,
        ))
    })?;
    // SAFETY: the kernel writes every element before the host reads one.
    let mut c = unsafe { UnifiedBuffer::<i32>::uninitialized(N)? };

    let blocks = (N as u32).div_ceil(THREADS);
    for label in ["the GPU adds them", "the GPU adds them again"] {
        measure(label, || {
            let (a, b, c) = (a.as_unified_ptr(), b.as_unified_ptr(), c.as_unified_ptr());
            // SAFETY: three separate buffers of N elements, and a thread for each element.
            unsafe { launch!(module.vector_add<<<blocks, THREADS, 0, stream>>>(a, N, b, N, c))? };
            // A launch returns at once. The host must wait before it touches the buffers.
            Ok(stream.synchronize()?)
        })?;
    }

    let right = measure("the CPU checks c, a and b", || {
        Ok((0..N).all(|i| c[i] == a[i] + b[i]))
    })?;
    ensure!(right, "the sums are wrong");
    println!("Right: all {N} sums.");
    Ok(())
}
