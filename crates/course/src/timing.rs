//! A learner's time beside the solution's, on a real GPU. It has no part in the verdict.

use std::fmt;

use anyhow::{Context as _, Result, anyhow, ensure};
use cust::error::CudaResult;
use cust::prelude::*;
use driver::Kind;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::kernel::{self, Loaded};
use crate::verdict::Answer;
use crate::workshop::Workshop;
use crate::{Lesson, Verdict, harness, host};

const SAMPLES: usize = 9;
/// A sample is this many launches in a row, so that the cost of the events is small beside it.
const LAUNCHES: usize = 10;
const SLOW_SECONDS: f64 = 0.005;

/// Two median times, from one run on one card.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timing {
    /// The card's name.
    pub gpu: String,
    /// The sizes, such as `n = 4194304`.
    pub case: String,
    /// The answer's time: that of one launch, or of all of a host exercise's `run`.
    pub microseconds: f64,
    /// The solution's.
    pub solution_microseconds: f64,
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "on {}, with {}: yours {:.1} µs, the solution {:.1} µs",
            self.gpu, self.case, self.microseconds, self.solution_microseconds
        )
    }
}

/// `None` where there is no GPU, or the lesson has no sizes to time.
pub(crate) fn time(workshop: &Workshop, answer: Answer) -> Result<Option<Timing>> {
    let lesson = answer.lesson;
    if lesson.manifest.timed.is_none() || driver::select(None)? == Kind::Emulated {
        return Ok(None);
    }
    let solution = Answer {
        text: &lesson.solution,
        lesson,
    };
    let unbuilt = |verdict: Verdict| anyhow!(verdict.problems[0].message.clone());
    if lesson.is_host() {
        cust::init(CudaFlags::empty())?;
        let case = timed_case(lesson)?;
        let time = |answer| {
            let program = host::Program::build(workshop, answer, &case)?;
            program.map_err(unbuilt)?.time(&case)
        };
        let ((yours, outputs), (solutions, right)) = (time(answer)?, time(solution)?);
        return compare(&case, [yours, solutions], [outputs, right]).map(Some);
    }
    let small = Case::new(lesson, &lesson.manifest.cases[0], &mut fastrand::Rng::new())?;
    let build = |answer| kernel::build(workshop, answer, &small)?.map_err(unbuilt);
    let (yours, solutions) = (build(answer)?, build(solution)?);
    // SAFETY: `build` checked both signatures, and a checker times only what it found clean.
    unsafe { time_kernels(lesson, &yours, &solutions) }.map(Some)
}

/// Times two builds of a kernel exercise on the real GPU, turn about, and compares their outputs.
///
/// # Errors
/// Where there is no GPU, a launch fails, or the outputs differ.
///
/// # Safety
/// Both kernels have the lesson's signature, and touch only the memory that they are given.
pub unsafe fn time_kernels(lesson: &Lesson, ptx: &str, solution_ptx: &str) -> Result<Timing> {
    driver::select(Some(driver::Choice::Gpu))?;
    let _context = cust::quick_init()?;
    let case = timed_case(lesson)?;
    let measure = || -> CudaResult<_> {
        let both = [Loaded::new(ptx, &case)?, Loaded::new(solution_ptx, &case)?];
        // A slow answer is not made to repeat itself: one launch tells enough.
        let once = [sample(&both[0], 1)?, sample(&both[1], 1)?];
        let mut seconds = [Vec::new(), Vec::new()];
        for _ in 0..SAMPLES {
            for ((loaded, once), seconds) in both.iter().zip(once).zip(&mut seconds) {
                let is_slow = once > SLOW_SECONDS;
                seconds.push(if is_slow {
                    once
                } else {
                    sample(loaded, LAUNCHES)?
                });
            }
        }
        Ok((seconds, [both[0].outputs()?, both[1].outputs()?]))
    };
    let (seconds, outputs) = measure().map_err(|error| anyhow!(harness::explain(error)))?;
    compare(&case, seconds, outputs)
}

/// The seconds that a launch takes, on average.
fn sample(loaded: &Loaded, launches: usize) -> CudaResult<f64> {
    let (start, end) = (
        Event::new(EventFlags::DEFAULT)?,
        Event::new(EventFlags::DEFAULT)?,
    );
    // This launch keeps the GPU busy while the host queues the others.
    loaded.launch()?;
    start.record(&loaded.stream)?;
    (0..launches).try_for_each(|_| loaded.launch())?;
    end.record(&loaded.stream)?;
    end.synchronize()?;
    Ok(f64::from(end.elapsed_time_f32(&start)?) / 1e3 / launches as f64)
}

fn timed_case(lesson: &Lesson) -> Result<Case> {
    let sizes = lesson.manifest.timed.as_ref();
    let sizes = sizes.context("the lesson has no `timed` sizes")?;
    Case::new(lesson, sizes, &mut fastrand::Rng::new())
}

fn compare(case: &Case, seconds: [Vec<f64>; 2], outputs: [Vec<Vec<u8>>; 2]) -> Result<Timing> {
    ensure!(
        case.agree(&outputs[0], &outputs[1]),
        "with {}, its output on the GPU differs from the solution's",
        case.name
    );
    let [microseconds, solution_microseconds] = seconds.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        seconds
            .get(seconds.len() / 2)
            .map_or(f64::NAN, |median| median * 1e6)
    });
    Ok(Timing {
        gpu: Device::get_device(0)?.name()?,
        case: case.name.clone(),
        microseconds,
        solution_microseconds,
    })
}
