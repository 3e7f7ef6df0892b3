//! An output with unwritten bytes is for the driver to report, when the host copies it back.

use std::ffi::c_void;
use std::ptr;

use anyhow::Result;
use cust::memory::DeviceBuffer;
use cust::module::Module;
use cust::stream::{Stream, StreamFlags};
use cust::sys;
use driver::emulated;

use crate::case::Case;

/// Whether a program that launches `ptx` on the emulated device, and copies its buffers back, gets a finding.
/// The launch itself must have none. Its symbols stay zero, which moves no store.
pub fn is_reported(case: &Case, ptx: &str) -> Result<bool> {
    driver::set_quiet(true);
    driver::select(Some(driver::Choice::Emulated))?;
    let _context = cust::quick_init()?;
    let (module, stream) = (
        Module::from_ptx(ptx, &[])?,
        Stream::new(StreamFlags::DEFAULT, None)?,
    );
    let (mut packed, mut buffers) = (case.parameters.clone(), Vec::new());
    for buffer in &case.buffers {
        let on_device = match buffer.is_uploaded {
            true => DeviceBuffer::from_slice(&buffer.bytes)?,
            // SAFETY: on the emulated device, unwritten bytes read as zero.
            false => unsafe { DeviceBuffer::uninitialized(buffer.bytes.len())? },
        };
        let mut passed = on_device.as_device_ptr().as_raw();
        if buffer.is_texture {
            passed = texture(passed, buffer.bytes.len())?;
        }
        buffer.pass(passed, &mut packed);
        buffers.push(on_device);
    }
    let start = packed.as_mut_ptr();
    let pointers: Vec<*mut c_void> = (case.offsets.iter())
        .map(|&offset| start.wrapping_add(offset).cast())
        .collect();
    let [grid, block] = [case.grid, case.block].map(<(u32, u32, u32)>::from);
    let function = module.get_function(&case.kernel)?;
    runner::allow_shared_bytes(&function, case.shared)?;
    emulated::take_activity();
    // SAFETY: the parameters are the kernel's, and the emulator stops any access outside the buffers.
    unsafe { stream.launch(&function, grid, block, case.shared, &pointers)? };
    stream.synchronize()?;
    for buffer in &buffers {
        buffer.as_host_vec()?;
    }
    Ok(!emulated::take_activity().findings.is_empty())
}

fn texture(address: u64, bytes: usize) -> Result<u64> {
    let mut handle = 0;
    // SAFETY: all zeros is a valid value of both descriptions, and the pointers are to live values.
    unsafe {
        let (mut memory, mut view): (sys::CUDA_RESOURCE_DESC, sys::CUDA_TEXTURE_DESC) =
            std::mem::zeroed();
        memory.resType = sys::CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
        let linear = &mut memory.res.linear;
        (linear.devPtr, linear.sizeInBytes, linear.numChannels) = (address, bytes, 1);
        linear.format = sys::CUarray_format::CU_AD_FORMAT_SIGNED_INT32;
        view.flags = sys::CU_TRSF_READ_AS_INTEGER;
        driver::check(sys::cuTexObjectCreate(
            &mut handle,
            &memory,
            &view,
            ptr::null(),
        ))?;
    }
    Ok(handle)
}
