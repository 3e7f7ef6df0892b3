use cust::error::CudaResult;
use cust::memory::{AsyncCopyDestination, LockedBuffer};
use cust::prelude::*;

const CHUNKS: usize = 6;
const STREAMS: usize = 3;

/// Makes the buffers that `run` is given, as a program would at its start.
pub fn host_buffer(data: &[i32]) -> CudaResult<LockedBuffer<i32>> {
    LockedBuffer::from_slice(data)
}

/// Runs `encode` on `values`, a chunk at a time.
pub fn run(module: &Module, values: &[i32], out: &mut [i32]) -> CudaResult<()> {
    let n = values.len();
    // SAFETY: each element is written before it is read.
    let (on_device, encoded) = unsafe {
        (
            DeviceBuffer::<i32>::uninitialized(n)?,
            DeviceBuffer::<i32>::uninitialized(n)?,
        )
    };
    let mut streams = Vec::new();
    for _ in 0..STREAMS {
        streams.push(Stream::new(StreamFlags::NON_BLOCKING, None)?);
    }

    let chunk_len = n.div_ceil(CHUNKS);
    for chunk in 0..n.div_ceil(chunk_len) {
        let stream = &streams[chunk % STREAMS];
        let range = chunk * chunk_len..n.min((chunk + 1) * chunk_len);
        let mut input = on_device.index(range.clone());
        let output = encoded.index(range.clone());
        let blocks = range.len().div_ceil(256) as u32;
        // SAFETY: the chunks do not overlap, and every buffer lives until the streams are done.
        unsafe {
            input.async_copy_from(&values[range.clone()], stream)?;
            launch!(module.encode<<<blocks, 256, 0, stream>>>(
                input.as_device_ptr(), input.len(), output.as_device_ptr()
            ))?;
            output.async_copy_to(&mut out[range], stream)?;
        }
    }
    for stream in &streams {
        stream.synchronize()?;
    }
    Ok(())
}
