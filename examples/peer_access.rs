//! Peer access: a kernel on one GPU reads another GPU's memory in place.
//!
//! Copies between GPUs always work. Direct access has to be possible, and then enabled. The emulated
//! device has two GPUs with `GPULAB_EMULATED_GPUS=2`.

use anyhow::{Result, ensure};
use cust::context::CurrentContext;
use cust::prelude::*;
use cust::sys;
use examples::measure;

const N: usize = 65_536;

fn main() -> Result<()> {
    let first = examples::start()?;
    if Device::num_devices()? < 2 {
        return examples::skip(
            "this needs two GPUs. Emulate them with GPULAB_DEVICE=emulated GPULAB_EMULATED_GPUS=2",
        );
    }
    let mut possible = 0;
    // SAFETY: the pointer is to a local.
    driver::check(unsafe { sys::cuDeviceCanAccessPeer(&mut possible, 0, 1) })?;
    if possible == 0 {
        return examples::skip("GPU 0 cannot reach the memory of GPU 1");
    }

    // A buffer is made on the device of the current context, and a new context becomes current.
    let second = Context::new(Device::get_device(1)?)?;
    let numbers: Vec<i32> = (0..N as i32).collect();
    let far = DeviceBuffer::from_slice(&numbers)?;
    CurrentContext::synchronize()?;

    CurrentContext::set_current(&first)?;
    let module = Module::from_ptx(examples::LAB_PTX, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let (mut near, sums) = (DeviceBuffer::zeroed(N)?, DeviceBuffer::<i32>::zeroed(N)?);
    measure("copy from GPU 1 to GPU 0", || Ok(near.copy_from(&far)?))?;

    // SAFETY: the context is live. This lets GPU 0 reach GPU 1, and not the other way round.
    driver::check(unsafe { sys::cuCtxEnablePeerAccess(second.as_raw(), 0) })?;
    let (a, b, c) = (
        near.as_device_ptr(),
        far.as_device_ptr(),
        sums.as_device_ptr(),
    );
    // SAFETY: three separate buffers of N elements, and a thread for each element.
    unsafe { launch!(module.vector_add<<<N as u32 / 256, 256, 0, stream>>>(a, N, b, N, c))? };
    stream.synchronize()?;
    println!("  GPU 0 added its copy to the original, which it read on GPU 1");

    let right = sums
        .as_host_vec()?
        .into_iter()
        .eq(numbers.iter().map(|x| 2 * x));
    ensure!(right, "the sums are wrong");
    println!("Right: all {N} sums.");
    Ok(())
}
