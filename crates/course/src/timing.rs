//! A learner's time beside the solution's, on a real GPU. It has no part in the verdict.

use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context as _, Result, anyhow, ensure};
use compile::Target;
use driver::{Choice, Kind};
use runner::{Buffers, Device, Kernel, Quartiles};
use rustc_codegen_nvvm::Architecture;
use serde::{Deserialize, Serialize};

use crate::builder::Builder;
use crate::case::Case;
use crate::expected::Expected;
use crate::verdict::Answer;
use crate::{Lesson, Verdict, host, kernel};

const PACKED: [&str; 2] = ["answer", "solution"];
const ROUNDS: usize = 21;
/// An answer that takes longer is not made to repeat itself: one launch tells enough.
const SLOW_MICROSECONDS: f64 = 5000.0;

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
    /// Whether the solution stood in for the answer, since the lesson has no slower version.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_solution_alone: bool,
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

/// `None` where there is no GPU, or the lesson has no sizes to time or no solution.
pub(crate) fn time(builder: &Builder, answer: Answer) -> Result<Option<Timing>> {
    let lesson = answer.lesson;
    if !lesson.can_be_timed() || driver::select(None)? == Kind::Emulated {
        return Ok(None);
    }
    // In the cache, since the system's temporary folder may not allow programs to run.
    let folder = tempfile::tempdir_in(builder.root()).context("cannot make a temporary folder")?;
    pack(builder, answer, folder.path())?;
    // SAFETY: a checker times only what it found clean.
    unsafe { time_packed(lesson, folder.path()) }.map(Some)
}

/// Builds an answer and the solution into `folder`, from which a machine with no Rust can time them.
pub(crate) fn pack(builder: &Builder, answer: Answer, folder: &Path) -> Result<()> {
    let lesson = answer.lesson;
    let solution = Answer {
        text: &lesson.solution,
        lesson,
    };
    let unbuilt = |verdict: Verdict| anyhow!(verdict.problems[0].message.clone());
    let case = Case::new(lesson, &lesson.manifest.cases[0], &mut fastrand::Rng::new())?;
    for (name, answer) in PACKED.into_iter().zip([answer, solution]) {
        let path = folder.join(name);
        let saved = match lesson.is_host() {
            true => (host::Program::build(builder, answer, &case)?.map_err(unbuilt)?).save(&path),
            false => {
                let ptx = kernel::build(builder, answer, &case)?.map_err(unbuilt)?;
                fs::write(path.with_extension("ptx"), ptx)
            }
        };
        saved.with_context(|| format!("cannot write in {}", folder.display()))?;
    }
    Ok(())
}

/// Times what [`pack`] left in `folder`.
///
/// # Safety
/// Its kernels touch only the memory that they are given.
pub(crate) unsafe fn time_packed(lesson: &Lesson, folder: &Path) -> Result<Timing> {
    if let Some(needed) = lesson.manifest.architecture()? {
        let device = Device::open(Some(Choice::Gpu))?;
        ensure_card_has(needed, &device.name()?, device.capability()?)?;
    }
    let [yours, solutions] = PACKED.map(|name| {
        let path = folder.join(name);
        let ptx = fs::read_to_string(path.with_extension("ptx"));
        let ptx = ptx.with_context(|| format!("cannot read {}.ptx", path.display()))?;
        anyhow::Ok((path, ptx))
    });
    let (yours, solutions) = (yours?, solutions?);
    if !lesson.is_host() {
        // SAFETY: it checks both signatures, and the caller vouches for the rest.
        return unsafe { time_kernels(lesson, &yours.1, &solutions.1) };
    }
    let case = timed_case(lesson)?;
    let time = |(path, ptx)| {
        let (seconds, outputs) = host::Program::saved(lesson, path, ptx).time(&case)?;
        let microseconds = seconds.iter().map(|seconds| seconds * 1e6);
        anyhow::Ok((Quartiles::of(microseconds.collect()), outputs))
    };
    let ((yours, outputs), (solutions, right)) = (time(yours)?, time(solutions)?);
    compare(
        &Device::open(None)?,
        &case,
        [yours, solutions],
        [outputs, right],
    )
}

/// Fails unless a card of this compute capability times ten runs code for `needed`.
fn ensure_card_has(needed: Architecture, card: &str, capability: u32) -> Result<()> {
    let own = Architecture::all().filter(|it| it.capability() == capability);
    // A card that the back end does not know runs the code of those before it.
    let mut offered = own.chain([Target::for_card(capability).rust]);
    ensure!(
        offered.any(|it| it.includes(needed)),
        "it needs a card that runs {needed}, and {card} is sm_{capability}"
    );
    Ok(())
}

/// Times two builds of a kernel exercise on the real GPU, turn about, and compares their outputs.
///
/// # Errors
/// Where there is no GPU, a launch fails, or the outputs differ.
///
/// # Safety
/// Both kernels have the lesson's signature, and touch only the memory that they are given.
pub unsafe fn time_kernels(lesson: &Lesson, ptx: &str, solution_ptx: &str) -> Result<Timing> {
    let device = Device::open(Some(Choice::Gpu))?;
    let case = timed_case(lesson)?;
    let inputs = case.inputs();
    let mut buffers = Buffers::upload(&device, &inputs)?;
    let mut run = |ptx: &str| {
        let kernel = Kernel::load(&device, ptx.as_bytes(), kernel::check(ptx, &case)?, &inputs)?;
        buffers.restore()?;
        // SAFETY: the inputs are this launch's, and the caller vouches for the kernel.
        unsafe { buffers.launch(&kernel) }?;
        anyhow::Ok((kernel, case.outputs_among(buffers.download()?)))
    };
    let ((yours, outputs), (solution, right)) = (run(ptx)?, run(solution_ptx)?);
    let kernels = [yours, solution];
    // SAFETY: as above.
    let mut time = |rounds| unsafe { buffers.time(&kernels, rounds) };
    let mut times = time(1)?;
    if times.iter().all(|once| once.median <= SLOW_MICROSECONDS) {
        times = time(ROUNDS)?;
    }
    compare(&device, &case, [times[0], times[1]], [outputs, right])
}

fn timed_case(lesson: &Lesson) -> Result<Case> {
    let sizes = lesson.manifest.timed.as_ref();
    let sizes = sizes.context("the lesson has no `timed` sizes")?;
    Case::new(lesson, sizes, &mut fastrand::Rng::new())
}

fn compare(
    device: &Device,
    case: &Case,
    [yours, solution]: [Quartiles; 2],
    [outputs, right]: [Vec<Vec<u8>>; 2],
) -> Result<Timing> {
    // Equal bytes spare the decoding of millions of elements.
    ensure!(
        outputs == right
            || Expected::as_in(case, &right)
                .first_mistake(&outputs)
                .is_none(),
        "with {}, its output on the GPU differs from the solution's",
        case.name
    );
    Ok(Timing {
        gpu: device.name()?,
        case: case.name.clone(),
        microseconds: yours.median,
        solution_microseconds: solution.median,
        is_solution_alone: false,
    })
}

#[cfg(test)]
mod tests {
    use super::ensure_card_has;

    #[test]
    fn a_card_without_the_lessons_instructions_is_refused_with_the_reason() {
        let on = |needed: &str, card| ensure_card_has(needed.parse().unwrap(), "this one", card);
        assert_eq!(
            on("sm_80", 75).unwrap_err().to_string(),
            "it needs a card that runs sm_80, and this one is sm_75"
        );
        for (needed, card) in [("sm_80", 80), ("sm_80", 95), ("sm_90a", 90)] {
            assert!(on(needed, card).is_ok(), "{needed} on {card}");
        }
        assert!(on("sm_80", 61).is_err() && on("sm_90a", 100).is_err());
    }
}
