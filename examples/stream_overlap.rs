//! Streams: cut the work into chunks, so that one chunk goes up while another comes down.
//!
//! Work in one stream runs in order, and work in different streams may overlap. The same bytes move
//! either way; a GPU just spends less time waiting. The host memory has to be pinned.

use anyhow::{Result, ensure};
use cust::memory::{AsyncCopyDestination, LockedBuffer};
use cust::prelude::*;
use examples::measure;

fn main() -> Result<()> {
    let _context = examples::start()?;
    let module = Module::from_ptx(examples::LAB_PTX, &[])?;
    let add = module.get_function("vector_add")?;

    let n = examples::elements()?;
    let numbers: Vec<i32> = (0..n as i32).collect();
    let (input, mut output) = (
        LockedBuffer::from_slice(&numbers)?,
        LockedBuffer::new(&0, n)?,
    );

    for (label, count) in [("one stream", 1), ("eight streams", 8)] {
        let streams = (0..count).map(|_| Stream::new(StreamFlags::DEFAULT, None));
        let streams = streams.collect::<Result<Vec<_>, _>>()?;
        let (x, doubled) = (DeviceBuffer::zeroed(n)?, DeviceBuffer::zeroed(n)?);
        output.fill(-1);

        measure(label, || {
            let len = n / count;
            for (index, stream) in streams.iter().enumerate() {
                let chunk = index * len..(index + 1) * len;
                let (mut x, doubled) = (x.index(chunk.clone()), doubled.index(chunk.clone()));
                let (from, to) = (x.as_device_ptr(), doubled.as_device_ptr());
                let blocks = len.div_ceil(256) as u32;
                // SAFETY: each stream has a chunk to itself, and the host waits for them all below.
                unsafe {
                    x.async_copy_from(&input[chunk.clone()], stream)?;
                    launch!(add<<<blocks, 256, 0, stream>>>(from, len, from, len, to))?;
                    doubled.async_copy_to(&mut output[chunk], stream)?;
                }
            }
            Ok(streams.iter().try_for_each(Stream::synchronize)?)
        })?;

        let right = output.iter().zip(&numbers).all(|(&sum, &x)| sum == 2 * x);
        ensure!(right, "the sums are wrong with {label}");
    }
    println!("Right: all {n} sums, both ways.");
    Ok(())
}
