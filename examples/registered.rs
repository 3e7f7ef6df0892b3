//! Registered memory: pin a `Vec` that you already have, and let a kernel use it in place.
//!
//! Unlike memory that was allocated pinned, it may have another address on the device, so ask.

use anyhow::{Result, ensure};
use cust::prelude::*;
use cust::sys;
use examples::measure;

fn main() -> Result<()> {
    let _context = examples::start()?;
    let module = Module::from_ptx(examples::LAB_PTX, &[])?;
    let add = module.get_function("vector_add")?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    let n = examples::elements()?;
    let numbers: Vec<i32> = (0..n as i32).collect();
    let input = DeviceBuffer::from_slice(&numbers)?;
    let mut doubled = vec![-1; n];

    let (host, bytes) = (doubled.as_mut_ptr().cast(), size_of_val(&doubled[..]));
    let mut on_device = 0;
    // SAFETY: the range is `doubled`, which is unregistered below, before it is used or dropped.
    unsafe {
        driver::check(sys::cuMemHostRegister_v2(
            host,
            bytes,
            sys::CU_MEMHOSTREGISTER_DEVICEMAP,
        ))?;
        driver::check(sys::cuMemHostGetDevicePointer_v2(&mut on_device, host, 0))?;
    }
    println!("  the Vec is at {host:p} for the host, and at {on_device:#x} for the device");

    measure("the GPU writes into the Vec", || {
        let (x, blocks) = (input.as_device_ptr(), n.div_ceil(256) as u32);
        // SAFETY: two separate buffers of n elements, and a thread for each element.
        unsafe { launch!(add<<<blocks, 256, 0, stream>>>(x, n, x, n, on_device))? };
        Ok(stream.synchronize()?)
    })?;
    // SAFETY: it was registered above, and the kernel has finished.
    driver::check(unsafe { sys::cuMemHostUnregister(host) })?;

    let right = doubled.iter().zip(&numbers).all(|(&sum, &x)| sum == 2 * x);
    ensure!(right, "the sums are wrong");
    println!("Right: all {n} sums.");
    Ok(())
}
