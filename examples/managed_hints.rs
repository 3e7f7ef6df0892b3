//! `managed_add` with hints: say where the data is needed, and nothing has to fault.
//!
//! A prefetch moves a whole buffer in one transfer. Read-mostly advice makes that a copy, so the host
//! keeps its own pages of the inputs and they never have to come back.

use anyhow::{Result, ensure};
use cust::memory::MemoryAdvise;
use cust::prelude::*;
use examples::measure;

const N: usize = 65_536;
const THREADS: u32 = 1024;

fn main() -> Result<()> {
    let _context = examples::start()?;
    if let Some(reason) = examples::no_hints()? {
        return examples::skip(reason);
    }
    let gpu = Device::get_device(0)?;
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

    measure("advise, prefetch, add, prefetch back", || {
        for input in [&a, &b] {
            input.advise_read_mostly(true)?;
            input.prefetch_to_device(&stream, &gpu)?;
        }
        // Nothing has touched `c`, so this moves no bytes. It only makes the pages.
        c.prefetch_to_device(&stream, &gpu)?;

        let blocks = (N as u32).div_ceil(THREADS);
        let (x, y, sums) = (a.as_unified_ptr(), b.as_unified_ptr(), c.as_unified_ptr());
        // SAFETY: three separate buffers of N elements, and a thread for each element.
        unsafe { launch!(module.vector_add<<<blocks, THREADS, 0, stream>>>(x, N, y, N, sums))? };

        // A prefetch is queued like a launch, so the wait comes after it.
        c.prefetch_to_host(&stream)?;
        Ok(stream.synchronize()?)
    })?;

    let right = measure("the CPU checks c, a and b", || {
        Ok((0..N).all(|i| c[i] == a[i] + b[i]))
    })?;
    ensure!(right, "the sums are wrong");
    println!("Right: all {N} sums.");
    Ok(())
}
