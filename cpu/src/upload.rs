//! A fast upload from ordinary memory.
//!
//! The GPU's copy engine reads only pinned memory. Given a `Vec`, the driver first copies it to a
//! pinned buffer on one thread, and that copy is slower than the link. Several threads, each filling
//! one pinned buffer while its other is on the way, keep the link busy.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use bytemuck::Pod;
use cust::context::{Context, CurrentContext};
use cust::memory::{DeviceBuffer, DeviceCopy, LockedBuffer};
use cust::stream::{Stream, StreamFlags};
use cust::sys;

use crate::{Error, Gpu, Result};

const SLOT_BYTES: usize = 1 << 20;
/// More threads than this only compete for the host's memory.
const MOST_THREADS: usize = 8;

/// A ring of pinned buffers. Pinning is slow, so make one and keep it.
///
/// ```
/// # let gpu = cpu::Gpu::open(None)?;
/// let values: Vec<i32> = (0..1000).collect();
/// let mut on_device = cust::memory::DeviceBuffer::zeroed(values.len())?;
/// cpu::Uploader::new(&gpu)?.upload(&values, &mut on_device)?;
/// assert_eq!(on_device.as_host_vec()?, values);
/// # Ok::<(), cpu::Error>(())
/// ```
pub struct Uploader {
    /// Two slots for each thread.
    ring: Vec<[Slot; 2]>,
    context: Context,
}

struct Slot {
    pinned: LockedBuffer<u8>,
    stream: Stream,
}

impl Uploader {
    /// Pins 2 MiB for each thread that it will use.
    ///
    /// # Errors
    /// Where the memory cannot be pinned.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let context = Context::new(gpu.device())?;
        let threads = thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MOST_THREADS);
        let ring = (0..threads).map(|_| Ok([Slot::new()?, Slot::new()?]));
        Ok(Self {
            ring: ring.collect::<Result<_>>()?,
            context,
        })
    }

    /// Copies `from` into `to`, and returns when it has all arrived.
    ///
    /// # Errors
    /// Where the lengths differ, or a copy fails.
    pub fn upload<T: Pod + DeviceCopy>(
        &mut self,
        from: &[T],
        to: &mut DeviceBuffer<T>,
    ) -> Result<()> {
        if from.len() != to.len() {
            let (from, to) = (from.len(), to.len());
            return Err(Error::BadInput(format!(
                "{from} elements do not match a buffer of {to}"
            )));
        }
        let job = Job {
            bytes: bytemuck::cast_slice(from),
            destination: to.as_device_ptr().as_raw(),
            next: AtomicUsize::new(0),
            context: &self.context,
        };
        let threads = self
            .ring
            .iter_mut()
            .take(job.bytes.len().div_ceil(SLOT_BYTES));
        thread::scope(|scope| {
            let started: Vec<_> = threads
                .map(|slots| scope.spawn(|| job.help(slots)))
                .collect();
            started
                .into_iter()
                .try_for_each(|thread| thread.join().expect("copying does not panic"))
        })
    }
}

impl Slot {
    fn new() -> Result<Self> {
        Ok(Self {
            pinned: LockedBuffer::new(&0, SLOT_BYTES)?,
            stream: Stream::new(StreamFlags::DEFAULT, None)?,
        })
    }
}

/// One upload, which the threads share.
struct Job<'a> {
    bytes: &'a [u8],
    destination: u64,
    /// The number of the first chunk that no thread has taken.
    next: AtomicUsize,
    context: &'a Context,
}

impl Job<'_> {
    fn help(&self, slots: &mut [Slot; 2]) -> Result<()> {
        CurrentContext::set_current(self.context)?;
        let sent = self.send_chunks(slots);
        let [first, second] = slots.each_ref().map(|slot| slot.stream.synchronize());
        sent.and(first.and(second).map_err(Error::from))
    }

    fn send_chunks(&self, slots: &mut [Slot; 2]) -> Result<()> {
        loop {
            for slot in slots.iter_mut() {
                let number = self.next.fetch_add(1, Ordering::Relaxed);
                let Some(chunk) = self.bytes.chunks(SLOT_BYTES).nth(number) else {
                    return Ok(());
                };
                // The slot's last chunk must have left before it is overwritten.
                slot.stream.synchronize()?;
                slot.pinned[..chunk.len()].copy_from_slice(chunk);
                let (to, from) = (
                    self.destination + (number * SLOT_BYTES) as u64,
                    slot.pinned.as_ptr(),
                );
                // SAFETY: both sides hold the chunk, and `help` waits for the stream.
                driver::check(unsafe {
                    sys::cuMemcpyHtoDAsync_v2(to, from.cast(), chunk.len(), slot.stream.as_inner())
                })?;
            }
        }
    }
}
