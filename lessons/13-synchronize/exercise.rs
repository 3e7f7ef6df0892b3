use cust::error::CudaResult;
use cust::memory::{AsyncCopyDestination, LockedBuffer};
use cust::prelude::*;

/// Runs `encode` on `values`.
pub fn run(module: &Module, values: &[i32], out: &mut [i32]) -> CudaResult<()> {
    let n = values.len();
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    let input = DeviceBuffer::from_slice(values)?;
    let output = DeviceBuffer::<i32>::zeroed(n)?;
    let mut results = LockedBuffer::new(&0, n)?;

    let blocks = n.div_ceil(256) as u32;
    // SAFETY: both buffers hold `n` elements, and live until the stream is done.
    unsafe {
        launch!(module.encode<<<blocks, 256, 0, stream>>>(
            input.as_device_ptr(), n, output.as_device_ptr()
        ))?;
    }
    stream.synchronize()?;
    // TODO: this call is `unsafe` because of a promise that the code does not keep.
    unsafe { output.async_copy_to(&mut results, &stream)? };
    out.copy_from_slice(&results);
    Ok(())
}
