//! Times work on the GPU, after nvbench: a cold L2 cache, and none of the cost of launching.

use std::sync::atomic::{AtomicU32, Ordering};

use cpu::{Gpu, Queue, Result};
use cust::device::DeviceAttribute;
use cust::event::{Event, EventFlags};
use cust::function::Function;
use cust::launch;
use cust::memory::{DeviceBuffer, LockedBuffer};
use cust::module::Module;
use serde::Serialize;

pub struct Stopwatch {
    module: Module,
    /// Writing this pushes everything else out of the L2 cache.
    flush: DeviceBuffer<u8>,
    released: LockedBuffer<u32>,
    events: [Event; 2],
}

impl Stopwatch {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            module: Module::from_ptx(cpu::PTX, &[])?,
            flush: DeviceBuffer::zeroed(2 * gpu.attribute(DeviceAttribute::L2CacheSize)?.max(1))?,
            released: LockedBuffer::new(&0, 1)?,
            events: [
                Event::new(EventFlags::DEFAULT)?,
                Event::new(EventFlags::DEFAULT)?,
            ],
        })
    }

    /// The microseconds that the GPU takes for everything that `work` queues.
    pub fn time<'a>(
        &mut self,
        gpu: &'a Gpu,
        work: impl FnOnce(&Queue<'a>) -> Result<()>,
    ) -> Result<f64> {
        let hold: Function = self.module.get_function("hold")?;
        let [start, end] = &self.events;
        // SAFETY: the word is pinned and aligned, and the kernel reads it atomically.
        let released = unsafe { AtomicU32::from_ptr(self.released.as_mut_ptr()) };
        released.store(0, Ordering::SeqCst);
        gpu.run(|queue| {
            let stream = queue.stream();
            // SAFETY: `run` waits for the stream, and both buffers outlive it.
            unsafe {
                self.flush.set_8_async(0, stream)?;
                launch!(hold<<<1, 1, 0, stream>>>(released.as_ptr() as u64))?;
            }
            start.record(stream)?;
            let queued = work(queue).and(end.record(stream).map_err(Into::into));
            released.store(1, Ordering::SeqCst);
            queued
        })?;
        Ok(f64::from(end.elapsed_time_f32(start)?) * 1e3)
    }
}

/// The middle half of some samples, in microseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Quartiles {
    pub lower: f64,
    pub median: f64,
    pub upper: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Faster,
    Tie,
    Slower,
}

impl Quartiles {
    fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let at = |quarters: usize| samples[(samples.len() - 1) * quarters / 4];
        Self {
            lower: at(1),
            median: at(2),
            upper: at(3),
        }
    }

    /// Where the middle halves overlap, the difference is within the noise.
    pub fn against(&self, other: &Self) -> Verdict {
        if self.upper < other.lower {
            Verdict::Faster
        } else if self.lower > other.upper {
            Verdict::Slower
        } else {
            Verdict::Tie
        }
    }
}

/// Samples each of `contenders` once a round. The order is new in each round, because what ran
/// just before changes a time by a percent or two.
pub fn alternate(
    contenders: usize,
    rounds: usize,
    mut sample: impl FnMut(usize) -> Result<f64>,
) -> Result<Vec<Quartiles>> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut order: Vec<usize> = (0..contenders).collect();
    let mut samples = vec![Vec::new(); contenders];
    for _ in 0..rounds {
        random.shuffle(&mut order);
        for &contender in &order {
            samples[contender].push(sample(contender)?);
        }
    }
    Ok(samples.into_iter().map(Quartiles::of).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_nothing() {
        let quartiles = Quartiles::of(vec![900.0, 2.0, 4.0, 1.0, 3.0]);
        assert_eq!(
            quartiles,
            Quartiles {
                lower: 2.0,
                median: 3.0,
                upper: 4.0
            }
        );
    }

    #[test]
    fn overlapping_quartiles_are_a_tie() {
        let around = |median: f64| Quartiles::of((-2..=2).map(|d| median + f64::from(d)).collect());
        assert_eq!(around(10.0).against(&around(12.0)), Verdict::Tie);
        assert_eq!(around(10.0).against(&around(12.5)), Verdict::Faster);
        assert_eq!(around(12.5).against(&around(10.0)), Verdict::Slower);
    }

    #[test]
    fn every_round_has_every_contender_and_none_is_always_first() {
        let mut order = Vec::new();
        let times = alternate(3, 21, |contender| {
            order.push(contender);
            Ok(contender as f64)
        });
        let medians: Vec<f64> = times.unwrap().iter().map(|time| time.median).collect();
        assert_eq!(medians, [0.0, 1.0, 2.0]);
        for contender in 0..3 {
            assert!(order.chunks(3).all(|round| round.contains(&contender)));
            assert!(order.chunks(3).any(|round| round[0] == contender));
        }
    }
}
