use cust::error::CudaResult;
use cust::memory::MemoryAdvise;
use cust::prelude::*;

const ROUNDS: usize = 8;

/// In each round, adds the table and one of its values to the totals.
pub fn run(module: &Module, values: &[i32], out: &mut [i32]) -> CudaResult<()> {
    let n = values.len();
    let device = Device::get_device(0)?;
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    let mut table = UnifiedBuffer::from_slice(values)?;
    let mut totals = UnifiedBuffer::new(&0, n)?;

    table.prefetch_to_device(&stream, &device)?;
    totals.prefetch_to_device(&stream, &device)?;

    let blocks = n.div_ceil(256) as u32;
    for round in 0..ROUNDS {
        // The host reads the table between the kernels, which read it too.
        let bonus = table[round];
        // No GPU faults, but the table still travels in every round.
        table.prefetch_to_device(&stream, &device)?;
        // SAFETY: both buffers hold `n` elements, and the host waits before it touches them.
        unsafe {
            launch!(module.accumulate<<<blocks, 256, 0, stream>>>(
                table.as_unified_ptr(), n, bonus, totals.as_unified_ptr()
            ))?;
        }
        stream.synchronize()?;
    }
    out.copy_from_slice(&totals);
    Ok(())
}
