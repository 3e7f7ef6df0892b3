//! A stream, and the borrows of everything that was queued on it.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

use cust::memory::DeviceBuffer;
use cust::stream::{Stream, StreamFlags};
use cust::sys;

use crate::{Gpu, Input, Output, Result};

/// A stream with the working memory of its sums. Two streams cannot share that.
pub(crate) struct Lane {
    stream: Stream,
    pub slots: RefCell<DeviceBuffer<u64>>,
    pub partial_sums: RefCell<DeviceBuffer<i32>>,
}

impl Lane {
    pub fn new() -> Result<Self> {
        Ok(Self {
            stream: Stream::new(StreamFlags::DEFAULT, None)?,
            slots: RefCell::new(DeviceBuffer::from_slice(&[])?),
            partial_sums: RefCell::new(DeviceBuffer::from_slice(&[])?),
        })
    }
}

/// Takes copies and launches, which the GPU does in order. [`Gpu::run`] lends one.
///
/// Each call checks its lengths first, and returns [`crate::Error::BadInput`] without queueing
/// anything where they disagree or where the output overlaps an input.
pub struct Queue<'a> {
    pub(crate) gpu: &'a Gpu,
    pub(crate) lane: &'a Lane,
    /// Stops the compiler from shortening `'a`, and with it the buffers' borrows.
    borrows: PhantomData<Cell<&'a ()>>,
}

impl<'a> Queue<'a> {
    pub(crate) fn new(gpu: &'a Gpu, lane: &'a Lane) -> Self {
        Self {
            gpu,
            lane,
            borrows: PhantomData,
        }
    }

    /// cust's stream, for events and prefetches.
    pub fn stream(&self) -> &Stream {
        &self.lane.stream
    }

    /// Copies between any two kinds of memory. The addresses tell the driver which way.
    pub fn copy<T: 'a>(
        &self,
        from: impl Into<Input<'a, T>>,
        to: impl Into<Output<'a, T>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        let (source, bytes) = (from.address(), from.bytes());
        to.check(from.len(), &[from])?;
        if bytes > 0 {
            let stream = self.stream().as_inner();
            // SAFETY: both hold `bytes` bytes, and stay borrowed until the stream is done.
            driver::check(unsafe { sys::cuMemcpyAsync(to.address(), source, bytes, stream) })?;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<()> {
        let finished = self.stream().synchronize();
        std::mem::forget(self);
        Ok(finished?)
    }
}

/// After an error or a panic, the borrows must still outlast the work.
impl Drop for Queue<'_> {
    fn drop(&mut self) {
        _ = self.stream().synchronize();
    }
}
