//! A managed static: one variable that the host and a kernel both use in place.
//!
//! Its page moves between them, and its address stays the same. The kernel is in
//! `managed-kernels/src/lib.rs`.

use anyhow::{Result, ensure};
use cust::prelude::*;
use examples::measure;

fn main() -> Result<()> {
    let _context = examples::start()?;
    if let Some(reason) = examples::no_managed_memory()? {
        return examples::skip(reason);
    }
    // Loading the module is what allocates the variable.
    let module = Module::from_ptx(examples::MANAGED_PTX, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    // cust gives a symbol's address only as text.
    let address = format!("{:p}", module.get_global::<[i32; 4]>(c"SCORES")?);
    let scores = usize::from_str_radix(address.trim_start_matches("0x"), 16)? as *mut [i32; 4];
    println!("  SCORES is at {address} on both sides");

    // SAFETY: a managed variable is valid on the host while its module is loaded, and no kernel runs.
    unsafe { (*scores)[0] = 10 };
    measure("the GPU doubles it", || {
        // SAFETY: one block of 4 threads.
        unsafe { launch!(module.double_scores<<<1, 4, 0, stream>>>())? };
        Ok(stream.synchronize()?)
    })?;
    // SAFETY: as above; the kernel has finished.
    let result = measure("the CPU reads it", || Ok(unsafe { scores.read() }))?;

    ensure!(result == [20, 4, 6, 8], "{result:?} is wrong");
    println!("Right: {result:?}, with no copy in the program.");
    Ok(())
}
