//! A module's statics, in device and in constant memory: copy to, copy from, address and size.
//!
//! The host finds a static by its name. What it gets is a device address, which it cannot read
//! through, and a size. The kernel is `polynomial` in `kernels/src/lib.rs`.

use anyhow::{Result, ensure};
use cust::prelude::*;
use examples::measure;

fn main() -> Result<()> {
    let _context = examples::start()?;
    let module = Module::from_ptx(examples::EXAMPLE_PTX, &[])?;
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;

    // cust asks the driver for each address and size, and panics unless the size is the type's.
    let mut coefficients = module.get_global::<[i32; 3]>(c"COEFFICIENTS")?;
    let values = module.get_global::<[i32; 8]>(c"VALUES")?;
    let (mut before, mut after) = ([0; 8], [0; 8]);
    let abc = [2, -3, 5];
    println!(
        "  COEFFICIENTS (constant) has {} bytes at {coefficients:p}",
        size_of_val(&abc)
    );
    println!(
        "  VALUES (device) has {} bytes at {values:p}",
        size_of_val(&before)
    );

    measure("copy from VALUES", || Ok(values.copy_to(&mut before)?))?;
    measure("copy to COEFFICIENTS", || Ok(coefficients.copy_from(&abc)?))?;
    // SAFETY: one block of 8 threads. The kernel needs no arguments, since it names its statics.
    unsafe { launch!(module.polynomial<<<1, 8, 0, stream>>>())? };
    stream.synchronize()?;
    values.copy_to(&mut after)?;

    ensure!(
        before == [0, 1, 2, 3, 4, 5, 6, 7],
        "the initial value is lost"
    );
    ensure!(
        after == before.map(|x| 2 * x * x - 3 * x + 5),
        "{after:?} is wrong"
    );
    println!("Right: {before:?} became {after:?}.");
    Ok(())
}
