//! The six kinds of advice: three settings, each of which can be set and unset.
//!
//! Advice moves nothing by itself. It changes what later accesses cost. Here the GPU and the CPU take
//! turns to read one buffer, and with no advice its pages go back and forth every time.

use anyhow::{Result, ensure};
use cust::prelude::*;
use cust::sys::{self, CUmem_advise::*, CUmem_range_attribute::*};
use examples::measure;

/// 2 MiB, which is one of the driver's blocks.
const N: usize = 1 << 19;
const BYTES: usize = N * size_of::<i32>();
const GPU: i32 = 0;
const CPU: i32 = -1;
const NOBODY: i32 = -2;

fn main() -> Result<()> {
    let _context = examples::start()?;
    if let Some(reason) = examples::no_hints()? {
        return examples::skip(reason);
    }
    let module = Module::from_ptx(examples::LAB_PTX, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let input = UnifiedBuffer::new(&3, N)?;
    let (start, doubled) = (input.as_ptr() as u64, DeviceBuffer::<i32>::zeroed(N)?);

    // Each step: the advice and its processor, then a query and the answer that it should now give.
    let read_mostly = CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY;
    let preferred = CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION;
    let accessed_by = CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
    #[rustfmt::skip]
    let steps = [
        ("read-mostly: each keeps a copy", CU_MEM_ADVISE_SET_READ_MOSTLY, GPU, read_mostly, 1),
        ("  unset", CU_MEM_ADVISE_UNSET_READ_MOSTLY, GPU, read_mostly, 0),
        ("preferred on the CPU: the GPU maps it", CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CPU, preferred, CPU),
        ("  unset", CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, CPU, preferred, NOBODY),
        ("accessed by the GPU: mapped ahead", CU_MEM_ADVISE_SET_ACCESSED_BY, GPU, accessed_by, GPU),
        ("  unset", CU_MEM_ADVISE_UNSET_ACCESSED_BY, GPU, accessed_by, NOBODY),
    ];
    for (label, advice, processor, query, expected) in steps {
        let mut answer = 0_i32;
        // SAFETY: the range is `input`, and the answer has 4 bytes. cust has no accessed-by and no
        // queries, so these are the driver's own calls.
        unsafe {
            driver::check(sys::cuMemAdvise(start, BYTES, advice, processor))?;
            let to = (&raw mut answer).cast();
            driver::check(sys::cuMemRangeGetAttribute(to, 4, query, start, BYTES))?;
        }
        ensure!(answer == expected, "{query:?} is {answer}, not {expected}");

        let total = measure(label, || {
            let (x, out) = (start, doubled.as_device_ptr());
            // SAFETY: two separate buffers of N elements, and a thread for each element.
            unsafe {
                launch!(module.vector_add<<<N as u32 / 256, 256, 0, stream>>>(x, N, x, N, out))?
            };
            stream.synchronize()?;
            Ok(input.iter().sum::<i32>())
        })?;
        ensure!(total == 3 * N as i32, "the input has changed");
    }

    ensure!(doubled.as_host_vec()? == vec![6; N], "the sums are wrong");
    println!("Right: the same results under every advice.");
    Ok(())
}
