//! Unified addressing: host and GPUs share one address space, so a pointer says where it lives.
//!
//! That is all it does. Nothing migrates, and the host still cannot read through a device pointer:
//! for that there is managed memory.

use anyhow::{Result, ensure};
use cust::error::CudaError;
use cust::memory::LockedBuffer;
use cust::prelude::*;
use cust::sys::{self, CUmemorytype, CUpointer_attribute::*};
use examples::measure;

const N: usize = 1024;

fn home(address: u64) -> Result<&'static str> {
    let ask = |attribute| {
        let mut answer = 0_u32;
        // SAFETY: both attributes asked for here fit in 4 bytes.
        let status =
            unsafe { sys::cuPointerGetAttribute((&raw mut answer).cast(), attribute, address) };
        driver::check(status).map(|()| answer)
    };
    Ok(match ask(CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
        // The driver has never heard of plain memory.
        Err(CudaError::InvalidValue) => "pageable",
        Err(error) => return Err(error.into()),
        Ok(_) if ask(CU_POINTER_ATTRIBUTE_IS_MANAGED)? != 0 => "managed",
        Ok(kind) if kind == CUmemorytype::CU_MEMORYTYPE_HOST as u32 => "pinned",
        Ok(_) => "device",
    })
}

fn main() -> Result<()> {
    let _context = examples::start()?;
    let numbers: Vec<i32> = (0..N as i32).collect();
    let mut result = vec![0; N];
    let device = DeviceBuffer::<i32>::zeroed(N)?;
    let mut pinned = LockedBuffer::new(&0, N)?;
    let mut managed = match examples::no_managed_memory()? {
        None => Some(UnifiedBuffer::new(&0, N)?),
        Some(reason) => {
            println!("  no managed buffer: {reason}");
            None
        }
    };

    let mut route = vec![
        ("pageable", numbers.as_ptr() as u64),
        ("device", device.as_device_ptr().as_raw()),
        ("pinned", pinned.as_mut_ptr() as u64),
    ];
    route.extend(
        managed
            .as_mut()
            .map(|one| ("managed", one.as_mut_ptr() as u64)),
    );
    route.push(("pageable", result.as_mut_ptr() as u64));
    for &(kind, address) in &route {
        let found = home(address)?;
        println!("  {address:#x} is {found} memory");
        ensure!(found == kind, "it should be {kind} memory");
    }

    // One call copies in any direction, because the pointers tell the driver which.
    for &[(from_kind, from), (to_kind, to)] in route.array_windows() {
        measure(&format!("cuMemcpy, {from_kind} to {to_kind}"), || {
            // SAFETY: every buffer on the route has N elements.
            Ok(driver::check(unsafe {
                sys::cuMemcpy(to, from, N * size_of::<i32>())
            })?)
        })?;
    }
    ensure!(result == numbers, "the data changed on the way");
    println!("Right: the data came through every kind of memory.");
    Ok(())
}
