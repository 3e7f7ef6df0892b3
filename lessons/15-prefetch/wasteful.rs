use cust::error::CudaResult;
use cust::memory::MemoryAdvise;
use cust::prelude::*;

/// Runs `encode` on `values`, in managed memory.
pub fn run(module: &Module, values: &[i32], out: &mut [i32]) -> CudaResult<()> {
    let n = values.len();
    let device = Device::get_device(0)?;
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    let mut input = UnifiedBuffer::from_slice(values)?;
    let mut output = UnifiedBuffer::new(&0, n)?;

    // The output is forgotten.
    input.prefetch_to_device(&stream, &device)?;
    let blocks = n.div_ceil(256) as u32;
    // SAFETY: both buffers hold `n` elements, and the host waits before it touches them.
    unsafe {
        launch!(module.encode<<<blocks, 256, 0, stream>>>(
            input.as_unified_ptr(), n, output.as_unified_ptr()
        ))?;
    }
    stream.synchronize()?;
    out.copy_from_slice(&output);
    Ok(())
}
