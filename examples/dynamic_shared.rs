//! Dynamic shared memory: the launch, not the kernel, says how much each block gets.
//!
//! Past 48 KiB the kernel has to opt in. The kernel is `reverse` in `kernels/src/lib.rs`.

use anyhow::{Result, ensure};
use cust::prelude::*;
use cust::sys::{self, CUdevice_attribute::*, CUfunction_attribute::*};

const WITHOUT_OPT_IN: u32 = 48 * 1024;

fn main() -> Result<()> {
    let _context = examples::start()?;
    let module = Module::from_ptx(examples::EXAMPLE_PTX, &[])?;
    let reverse = module.get_function("reverse")?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    let (mut most, limit) = (0, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    // SAFETY: the pointer is to a local. cust's own list of attributes stops short of this one.
    driver::check(unsafe { sys::cuDeviceGetAttribute(&mut most, limit, 0) })?;

    for bytes in [1000, WITHOUT_OPT_IN, most as u32] {
        if bytes > WITHOUT_OPT_IN {
            let opt_in = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is live.
            driver::check(unsafe { sys::cuFuncSetAttribute(reverse.to_raw(), opt_in, most) })?;
        }
        let len = bytes as usize / size_of::<i32>();
        let numbers: Vec<i32> = (0..len as i32).collect();
        let values = DeviceBuffer::from_slice(&numbers)?;
        // SAFETY: one block, with as much shared memory as there are values.
        unsafe { launch!(reverse<<<1, 256, bytes, stream>>>(values.as_device_ptr(), len))? };
        stream.synchronize()?;

        let reversed = values.as_host_vec()?.iter().eq(numbers.iter().rev());
        ensure!(reversed, "the values are not reversed");
        println!("  {len} values reversed through {bytes} bytes of shared memory");
    }
    println!("Right: one kernel at every size.");
    Ok(())
}
