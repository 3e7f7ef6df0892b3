//! One job over each kind of memory.
//!
//! Each function starts with the inputs on the host and a poisoned output, and measures from there
//! until the host has the result. Allocating and filling are not measured. `watch` only
//! tells `--html` which buffers to draw.

use clap::ValueEnum;
use cpu::data::poison;
use cpu::{Buffer, Error, Gpu, Input, Output, Result, overlap_chunks};
use cust::device::DeviceAttribute;
use cust::error::{CudaError, CudaResult};
use cust::memory::{CopyDestination, DeviceBuffer, LockedBuffer, MemoryAdvise, UnifiedBuffer};
use serde::Serialize;

use crate::job::Job;
use crate::meter::Meter;
use crate::report::{Outcome, Run};
use crate::timeline::watch;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Memory {
    Pageable,
    Pinned,
    Overlapped,
    ZeroCopy,
    Managed,
    Prefetched,
    Advised,
}

impl Memory {
    pub fn run(self, gpu: &Gpu, job: &Job) -> Result<Run> {
        let outcome = match self {
            Self::Pageable => pageable(gpu, job)?,
            Self::Pinned => pinned(gpu, job)?,
            Self::Overlapped => overlapped(gpu, job)?,
            Self::ZeroCopy => zero_copy(gpu, job)?,
            Self::Managed | Self::Prefetched | Self::Advised => {
                managed_if_possible(gpu, job, self)?
            }
        };
        Ok(Run {
            job: job.task,
            memory: self,
            outcome,
        })
    }
}

/// Plain `Vec`s. The driver copies them through a pinned buffer of its own, while the host waits.
fn pageable(gpu: &Gpu, job: &Job) -> Result<Outcome> {
    let mut result = poison(&job.expected);
    let mut device_inputs = each_input(job, |input| DeviceBuffer::zeroed(input.len()))?;
    let mut device_output = DeviceBuffer::from_slice(&result)?;

    watch(&job.inputs, &result);
    watch(&device_inputs, &device_output);
    let meter = Meter::start(gpu, job.bytes());
    for (device_input, input) in device_inputs.iter_mut().zip(&job.inputs) {
        device_input.copy_from(input)?;
    }
    let (inputs, output) = (views(&device_inputs), Output::from(&mut device_output));
    gpu.run(|queue| meter.kernel(queue, || job.launch(queue, &inputs, output)))?;
    device_output.copy_to(&mut result)?;
    meter.finish(&result, &job.expected)
}

/// Page-locked buffers, which the copy engine reads directly.
fn pinned(gpu: &Gpu, job: &Job) -> Result<Outcome> {
    let host_inputs = each_input(job, LockedBuffer::from_slice)?;
    let mut result = LockedBuffer::from_slice(&poison(&job.expected))?;
    let mut device_inputs = each_input(job, |input| DeviceBuffer::zeroed(input.len()))?;
    let mut device_output = DeviceBuffer::from_slice(&result)?;

    watch(&host_inputs, &result);
    watch(&device_inputs, &device_output);
    let meter = Meter::start(gpu, job.bytes());
    gpu.run(|queue| {
        let mut inputs = Vec::new();
        for (host, device) in host_inputs
            .iter()
            .zip(device_inputs.iter_mut().map(Output::from))
        {
            queue.copy(host, device)?;
            inputs.push(device.into());
        }
        let output = Output::from(&mut device_output);
        meter.kernel(queue, || job.launch(queue, &inputs, output))?;
        queue.copy(output, &mut result)
    })?;
    meter.finish(&result, &job.expected)
}

/// The same in chunks, on three streams, so that one chunk comes down while the next goes up.
fn overlapped(gpu: &Gpu, job: &Job) -> Result<Outcome> {
    let chunks = overlap_chunks(job.inputs[0].len());
    let (expected, places) = job.in_chunks(&chunks);
    let host_inputs = each_input(job, LockedBuffer::from_slice)?;
    let mut result = LockedBuffer::from_slice(&poison(&expected))?;
    let mut device_inputs = each_input(job, |input| DeviceBuffer::zeroed(input.len()))?;
    let mut device_output = DeviceBuffer::from_slice(&result)?;

    watch(&host_inputs, &result);
    watch(&device_inputs, &device_output);
    let meter = Meter::start(gpu, job.bytes());
    gpu.run_overlapped(|queues| {
        let staging: Vec<Output<i32>> = device_inputs.iter_mut().map(Output::from).collect();
        let (device_output, result) = (Output::from(&mut device_output), Output::from(&mut result));
        for ((chunk, place), queue) in chunks.into_iter().zip(places).zip(queues.iter().cycle()) {
            let mut inputs = Vec::new();
            for (host, device) in views(&host_inputs).into_iter().zip(&staging) {
                let device = device.slice(chunk.clone())?;
                queue.copy(host.slice(chunk.clone())?, device)?;
                inputs.push(device.into());
            }
            let output = device_output.slice(place.clone())?;
            meter.kernel(queue, || job.launch(queue, &inputs, output))?;
            queue.copy(output, result.slice(place)?)?;
        }
        Ok(())
    })?;
    meter.finish(&result, &expected)
}

/// No copies: the kernel reads and writes pinned memory over the link.
fn zero_copy(gpu: &Gpu, job: &Job) -> Result<Outcome> {
    let host_inputs = each_input(job, LockedBuffer::from_slice)?;
    let mut result = LockedBuffer::from_slice(&poison(&job.expected))?;

    watch(&host_inputs, &result);
    let meter = Meter::start(gpu, job.bytes());
    let (inputs, output) = (views(&host_inputs), Output::from(&mut result));
    gpu.run(|queue| meter.kernel(queue, || job.launch(queue, &inputs, output)))?;
    meter.finish(&result, &job.expected)
}

/// One pointer for both sides. Pages move when they are touched, or ahead of that when prefetched.
/// Read-mostly advice makes the prefetch copy an input's pages, so that the host keeps them too.
fn managed(gpu: &Gpu, job: &Job, memory: Memory) -> Result<Outcome> {
    let inputs = each_input(job, UnifiedBuffer::from_slice)?;
    let mut result = UnifiedBuffer::from_slice(&poison(&job.expected))?;
    // cust would hand the driver an empty buffer's dangling pointer.
    let prefetch = memory != Memory::Managed && !inputs[0].is_empty();

    watch(&inputs, &result);
    let meter = Meter::start(gpu, job.bytes());
    if prefetch {
        if memory == Memory::Advised {
            inputs
                .iter()
                .try_for_each(|input| input.advise_read_mostly(true))?;
            result.preferred_location(Some(gpu.device()))?;
        }
        gpu.run(|queue| {
            let mut buffers = inputs.iter().chain([&result]);
            Ok(buffers
                .try_for_each(|buffer| buffer.prefetch_to_device(queue.stream(), &gpu.device()))?)
        })?;
    }
    let (inputs, output) = (views(&inputs), Output::from(&mut result));
    gpu.run(|queue| meter.kernel(queue, || job.launch(queue, &inputs, output)))?;
    if prefetch {
        gpu.run(|queue| Ok(result.prefetch_to_host(queue.stream())?))?;
    }
    meter.finish(&result, &job.expected)
}

fn managed_if_possible(gpu: &Gpu, job: &Job, memory: Memory) -> Result<Outcome> {
    if let Some(reason) = driver::managed_refusal() {
        return Ok(Outcome::skipped(reason));
    }
    if gpu.attribute(DeviceAttribute::ManagedMemory)? == 0 {
        return Ok(Outcome::skipped("this card has no managed memory"));
    }
    if memory != Memory::Managed && gpu.attribute(DeviceAttribute::ConcurrentManagedAccess)? == 0 {
        return Ok(Outcome::skipped(
            "prefetching needs concurrent managed access, which this card lacks (as on Windows and WSL)",
        ));
    }
    match managed(gpu, job, memory) {
        Err(Error::Cuda {
            code: CudaError::OutOfMemory,
            explanation,
        }) => Ok(Outcome::skipped(explanation)),
        other => other,
    }
}

fn each_input<B>(job: &Job, allocate: impl Fn(&[i32]) -> CudaResult<B>) -> CudaResult<Vec<B>> {
    job.inputs.iter().map(|input| allocate(input)).collect()
}

fn views<B: Buffer<i32>>(buffers: &[B]) -> Vec<Input<'_, i32>> {
    buffers.iter().map(Input::from).collect()
}
