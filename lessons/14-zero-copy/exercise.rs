use cust::error::CudaResult;
use cust::memory::{LockedBuffer, UnifiedBuffer};
use cust::prelude::*;

const PASSES: usize = 40;

/// Takes every hundredth value of `archive`, and refines those samples.
pub fn run(module: &Module, archive: &[i32], out: &mut [i32]) -> CudaResult<()> {
    let n = out.len();
    // TODO: is each of these in the right kind of memory?
    let archive = UnifiedBuffer::from_slice(archive)?;
    let samples = LockedBuffer::new(&0, n)?;

    let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    let blocks = n.div_ceil(256) as u32;
    // SAFETY: the lengths are the buffers' own, and the host waits before it touches them.
    unsafe {
        launch!(module.sample<<<blocks, 256, 0, stream>>>(
            address(&archive), archive.len(), address(&samples), n
        ))?;
        for _ in 0..PASSES {
            launch!(module.refine<<<blocks, 256, 0, stream>>>(address(&samples), n))?;
        }
    }
    stream.synchronize()?;
    out.copy_from_slice(&samples);
    Ok(())
}

/// Pinned and managed memory have the same address on the host and on the GPU.
fn address(buffer: &[i32]) -> DevicePointer<i32> {
    DevicePointer::from_raw(buffer.as_ptr() as u64)
}
