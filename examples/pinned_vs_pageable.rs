//! Pinned memory against pageable memory.
//!
//! The GPU's copy engine can only reach pages that the system has promised not to move. A `Vec` has
//! no such promise, so the driver copies it through a pinned buffer of its own. The same bytes cross
//! the bus, but more slowly, and an "asynchronous" download into a `Vec` makes the host wait.

use anyhow::{Result, ensure};
use cust::memory::{AsyncCopyDestination, LockedBuffer};
use cust::prelude::*;
use cust::sys;
use examples::measure;

fn main() -> Result<()> {
    let _context = examples::start()?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    let numbers: Vec<i32> = (0..examples::elements()? as i32).collect();
    let (mut pageable, mut pinned) = (numbers.clone(), LockedBuffer::from_slice(&numbers)?);

    for (name, mut host) in [("pageable", &mut pageable[..]), ("pinned", &mut pinned[..])] {
        let mut device = DeviceBuffer::<i32>::zeroed(host.len())?;
        measure(&format!("{name}, up"), || Ok(device.copy_from(&host)?))?;
        host.fill(-1);

        let busy = measure(&format!("{name}, down"), || {
            // SAFETY: nothing touches either buffer until the stream has been synchronised.
            let status = unsafe {
                device.async_copy_to(&mut host, &stream)?;
                sys::cuStreamQuery(stream.as_inner())
            };
            stream.synchronize()?;
            Ok(status == sys::CUresult::CUDA_ERROR_NOT_READY)
        })?;
        let when = if busy { "before" } else { "only after" };
        println!("    async_copy_to returned {when} the copy had finished");
        ensure!(*host == numbers, "the {name} round trip changed the data");
    }
    println!("Right: both round trips.");
    Ok(())
}
