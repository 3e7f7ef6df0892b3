//! The sum ladder and the lookups, on data that is already in device memory.

use cpu::data::{self, Random};
use cpu::{Gpu, Lookup, Output, Queue, Result, Sum};
use cust::memory::{CopyDestination, DeviceBuffer};
use driver::Kind;
use gpu::lookup::Table;

use crate::meter::Meter;
use crate::report::{Keys, LookupRun, Outcome, SumRun};

pub fn sum_ladder(gpu: &Gpu, len: usize, random: &mut Random) -> Result<Vec<SumRun>> {
    let values = random.integers(len);
    let expected = [data::sum(&values)];
    let values = DeviceBuffer::from_slice(&values)?;
    let mut runs = Vec::new();
    for step in Sum::ALL {
        let mut total = DeviceBuffer::from_slice(&data::poison(&expected))?;
        let output = Output::from(&mut total);
        let meter = measure(gpu, 4 * len, |queue| queue.sum_by(step, &values, output))?;
        runs.push(SumRun {
            kernel: step.kernel(),
            outcome: check(meter, &total, &expected)?,
            step,
        });
    }
    Ok(runs)
}

pub fn lookups(
    gpu: &Gpu,
    len: usize,
    table: &Table,
    random: &mut Random,
) -> Result<Vec<LookupRun>> {
    let mut runs = Vec::new();
    for (keys, values) in [
        (Keys::Uniform, random.uniform_keys(len)),
        (Keys::Random, random.keys(len)),
    ] {
        let expected = data::lookup(table, &values);
        let (values, poison) = (DeviceBuffer::from_slice(&values)?, data::poison(&expected));
        for lookup in Lookup::ALL {
            let mut found = DeviceBuffer::from_slice(&poison)?;
            let output = Output::from(&mut found);
            let meter = measure(gpu, 8 * len, |queue| queue.lookup(lookup, &values, output))?;
            runs.push(LookupRun {
                kernel: lookup.kernel(),
                keys,
                outcome: check(meter, &found, &expected)?,
                lookup,
            });
        }
    }
    Ok(runs)
}

fn measure<'a>(
    gpu: &'a Gpu,
    bytes: usize,
    launch: impl Fn(&Queue<'a>) -> Result<()>,
) -> Result<Meter> {
    let meter = Meter::start(gpu, bytes).kernels_only();
    gpu.run(|queue| {
        if gpu.kind() == Kind::Gpu {
            // A first launch loads the kernel, and keeps the card busy while the timed one is queued.
            launch(queue)?;
        }
        meter.kernel(queue, || launch(queue))
    })?;
    Ok(meter)
}

fn check(meter: Meter, output: &DeviceBuffer<i32>, expected: &[i32]) -> Result<Outcome> {
    let mut result = vec![0; output.len()];
    output.copy_to(&mut result)?;
    meter.finish(&result, expected)
}
