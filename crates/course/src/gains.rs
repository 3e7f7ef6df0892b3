//! What each lesson gains on a card: the time of its slower version beside its solution's.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::console::say;
use crate::lesson::TIMES;
use crate::{Checker, Lesson, Timing, Verdict, timing};

const SOLUTION: &str = "solution.rs";
/// In a packed lesson, this holds the name of the slower version's file.
const SLOWER: &str = "slower.txt";

/// Times each lesson's slower version beside its solution on the real GPU, and prints both. With
/// `save`, a folder of lessons, each also gets a `times.json` there, from which its page quotes.
///
/// # Errors
/// Where none could be timed, or a file cannot be written.
pub fn time_lessons(checker: &Checker, lessons: &[Lesson], save: Option<&Path>) -> Result<()> {
    report(lessons, save, |lesson| {
        let (file, text, verdict) = slower_version(checker, lesson)?;
        let timing = checker.time(lesson, text, &verdict)?;
        let timing = timing.context("that needs a GPU, a solution and `timed` sizes")?;
        Ok((file.to_owned(), timing))
    })
}

/// Builds what [`time_lessons`] would time into `folder`. That needs Rust, and no GPU.
///
/// # Errors
/// Where a lesson cannot be built, or a file cannot be written.
pub fn pack_lessons(checker: &Checker, lessons: &[Lesson], folder: &Path) -> Result<()> {
    for lesson in lessons {
        if !lesson.can_be_timed() {
            say!(
                "{} is left out: it needs a solution and `timed` sizes",
                lesson.name
            )?;
            continue;
        }
        let (file, text, _) = slower_version(checker, lesson)
            .with_context(|| format!("cannot pack {}", lesson.name))?;
        let own = folder.join(&lesson.name);
        let made = fs::create_dir_all(&own).and_then(|()| fs::write(own.join(SLOWER), file));
        made.with_context(|| format!("cannot write in {}", own.display()))?;
        checker.pack(lesson, text, &own)?;
        say!("{} is packed", lesson.name)?;
    }
    Ok(())
}

/// [`time_lessons`] for a `folder` from [`pack_lessons`]. That needs a GPU, and no Rust.
///
/// # Errors
/// As for [`time_lessons`].
///
/// # Safety
/// The folder is as it was packed. Its programs and kernels are run.
pub unsafe fn time_packed_lessons(
    folder: &Path,
    lessons: &[Lesson],
    save: Option<&Path>,
) -> Result<()> {
    driver::select(Some(driver::Choice::Gpu))?;
    let folder = std::path::absolute(folder)?;
    report(lessons, save, |lesson| {
        let own = folder.join(&lesson.name);
        let file = fs::read_to_string(own.join(SLOWER));
        let file = file
            .with_context(|| format!("{} is not from `gpulab learn time --pack`", own.display()))?;
        // SAFETY: only clean answers are packed.
        Ok((file, unsafe { timing::time_packed(lesson, &own) }?))
    })
}

fn report(
    lessons: &[Lesson],
    save: Option<&Path>,
    time: impl Fn(&Lesson) -> Result<(String, Timing)>,
) -> Result<()> {
    let folder_of = |lesson: &Lesson| Some(save?.join(&lesson.name));
    for folder in lessons.iter().filter_map(folder_of) {
        ensure!(
            folder.is_dir(),
            "there is no {}; name the folder that the lessons come from",
            folder.display()
        );
    }
    let mut any = false;
    for lesson in lessons {
        let (file, mut timing) = match time(lesson) {
            Ok(timed) => timed,
            Err(error) => {
                say!("{} is not timed: {error:#}", lesson.name)?;
                continue;
            }
        };
        any = true;
        timing.is_solution_alone = file == SOLUTION;
        say!(
            "{}, on {} with {}: {file} {:.1} µs, solution.rs {:.1} µs",
            lesson.name,
            timing.gpu,
            timing.case,
            timing.microseconds,
            timing.solution_microseconds
        )?;
        if let Some(path) = folder_of(lesson).map(|folder| folder.join(TIMES)) {
            let written = fs::write(&path, serde_json::to_string_pretty(&timing)? + "\n");
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    ensure!(any, "no lesson was timed");
    Ok(())
}

/// The exercise if that is right and clean, or else the wasteful answer. With neither, the solution stands in.
fn slower_version<'a>(
    checker: &Checker,
    lesson: &'a Lesson,
) -> Result<(&'static str, &'a str, Verdict)> {
    let versions = [
        ("exercise.rs", Some(&lesson.exercise)),
        ("wasteful.rs", lesson.wasteful.as_ref()),
        (SOLUTION, lesson.has_solution().then_some(&lesson.solution)),
    ];
    for (file, text) in versions {
        let Some(text) = text else { continue };
        let verdict = checker.check(lesson, text, crate::fresh_seed())?;
        if verdict.is_clean() {
            return Ok((file, text, verdict));
        }
    }
    bail!("it has no right answer to time")
}
