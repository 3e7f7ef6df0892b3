//! Hiding one transfer behind another.
//!
//! The link to the GPU carries data both ways at once. Cut into chunks on different streams, one
//! chunk's result comes down while the next chunk's inputs go up.

use std::ops::Range;
use std::time::Instant;

use cust::memory::{DeviceBuffer, LockedBuffer};
use driver::Kind;

use crate::device::STREAMS;
use crate::{Add, Error, Gpu, Input, Number, Output, Result};

/// Starting a copy costs a few microseconds, which chunks this large hide.
const CHUNK_ELEMENTS: usize = 1 << 22;
/// Nothing hides the last chunk's download, so the chunks shrink to this.
const LAST_CHUNK_ELEMENTS: usize = 1 << 17;

/// Cuts `0..len` into at least one chunk for overlapped streams. Near the end, each takes half of
/// what is left.
pub fn overlap_chunks(len: usize) -> Vec<Range<usize>> {
    let smallest = (len / 4).clamp(1, LAST_CHUNK_ELEMENTS);
    let chunk_from = |start: usize| {
        // A multiple of 64 keeps every chunk aligned as an allocation is.
        let size = ((len - start) / 2)
            .clamp(smallest, CHUNK_ELEMENTS)
            .next_multiple_of(64);
        start..len.min(start + size)
    };
    let next = |last: &Range<usize>| (last.end < len).then(|| chunk_from(last.end));
    std::iter::successors(Some(chunk_from(0)), next).collect()
}

/// How a [`HostAdder`] keeps both directions of the link busy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// The copy engines move chunks through device buffers.
    Chunks,
    /// The kernel reads and writes the pinned memory itself.
    ZeroCopy,
}

/// Adds arrays in pinned memory, of any length, through 144 MiB of device buffers.
///
/// Which [`Route`] is faster depends on the machine around the card, by as much as a fifth. So the
/// first large adds try both in turn, and later ones take the better.
pub struct HostAdder<T: Number> {
    /// A chunk of `a`, `b` and `c` for each stream.
    chunks: Vec<[DeviceBuffer<T>; 3]>,
    /// The seconds for each element that each trial took.
    trials: Vec<(Route, f64)>,
}

impl<T: Number> HostAdder<T> {
    /// How many adds try a route before one is chosen.
    pub const TRIALS: usize = 6;

    /// Allocates the device buffers. Open a [`Gpu`] first.
    ///
    /// # Errors
    /// Where the device has no room.
    pub fn new() -> Result<Self> {
        let chunk = || DeviceBuffer::zeroed(CHUNK_ELEMENTS);
        let chunks = (0..STREAMS).map(|_| Ok([chunk()?, chunk()?, chunk()?]));
        Ok(Self {
            chunks: chunks.collect::<Result<_>>()?,
            trials: Vec::new(),
        })
    }

    /// The fastest route so far.
    pub fn route(&self) -> Route {
        let fastest = self.trials.iter().min_by(|a, b| a.1.total_cmp(&b.1));
        fastest.map_or(Route::Chunks, |&(route, _)| route)
    }

    /// `c = a + b`.
    ///
    /// # Errors
    /// Where the lengths differ, or the GPU fails.
    pub fn add(
        &mut self,
        gpu: &Gpu,
        a: &LockedBuffer<T>,
        b: &LockedBuffer<T>,
        c: &mut LockedBuffer<T>,
    ) -> Result<()> {
        // A small add, or an emulated one, says nothing about the link.
        if self.trials.len() == Self::TRIALS || a.len() < CHUNK_ELEMENTS || gpu.kind() != Kind::Gpu
        {
            return self.add_by(self.route(), gpu, a, b, c);
        }
        let route = [Route::Chunks, Route::ZeroCopy][self.trials.len() % 2];
        let started = Instant::now();
        self.add_by(route, gpu, a, b, c)?;
        self.trials
            .push((route, started.elapsed().as_secs_f64() / a.len() as f64));
        Ok(())
    }

    /// [`HostAdder::add`] by the route that you choose.
    ///
    /// # Errors
    /// Where the lengths differ, or the GPU fails.
    pub fn add_by(
        &mut self,
        route: Route,
        gpu: &Gpu,
        a: &LockedBuffer<T>,
        b: &LockedBuffer<T>,
        c: &mut LockedBuffer<T>,
    ) -> Result<()> {
        let lengths = [a.len(), b.len(), c.len()];
        if lengths != [a.len(); 3] {
            return Err(Error::BadInput(format!(
                "the arrays have {lengths:?} elements, and must match"
            )));
        }
        if route == Route::ZeroCopy {
            return gpu.run(|queue| queue.add(Add::Tuned, a, b, c));
        }
        let (a, b, c) = (Input::from(a), Input::from(b), Output::from(c));
        let staging = self
            .chunks
            .iter_mut()
            .map(|three| three.each_mut().map(Output::from));
        let staging: Vec<[Output<T>; 3]> = staging.collect();
        gpu.run_overlapped(|queues| {
            for (n, range) in overlap_chunks(a.len()).into_iter().enumerate() {
                let queue = &queues[n % STREAMS];
                let [x, y, z] = staging[n % STREAMS].map(|chunk| chunk.slice(0..range.len()));
                let (x, y, z) = (x?, y?, z?);
                queue.copy(a.slice(range.clone())?, x)?;
                queue.copy(b.slice(range.clone())?, y)?;
                queue.add(Add::Tuned, x, y, z)?;
                queue.copy(z, c.slice(range)?)?;
            }
            Ok(())
        })
    }
}
