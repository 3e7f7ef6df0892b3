//! Each answer is judged by a worker: this program, started again with a job in a file and with
//! [standard settings](crate::environment). A worker never runs an answer's code itself, so if it
//! dies, that is the machine's fault, and no verdict.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::builder::Builder;
use crate::process::{self, Ending, Limits};
use crate::verdict::{Answer, Draft};
use crate::{Folder, Lesson, Status, Timing, Verdict, environment, judge, timing};

/// Only a build that never ends comes near this. Answers have tighter limits of their own.
const WORKER: Limits = Limits {
    seconds: 180,
    cpu_seconds: None,
};
const QUESTION: Limits = Limits {
    seconds: 60,
    cpu_seconds: None,
};
/// The libraries are built once, on a machine that may be slow.
const FIRST_BUILD: Limits = Limits {
    seconds: 3600,
    cpu_seconds: None,
};

#[derive(Serialize, Deserialize)]
enum Job {
    IsPrepared {
        host: bool,
    },
    Prepare {
        host: bool,
    },
    BuildKernels(Lesson),
    Pack {
        lesson: Lesson,
        answer: String,
        folder: PathBuf,
    },
    Judge {
        lesson: Lesson,
        answer: String,
        seed: u64,
    },
    Time {
        lesson: Lesson,
        answer: String,
    },
}

/// Judges answers.
pub struct Checker {
    builder: Builder,
    worker_arguments: &'static [&'static str],
    notify: fn(&str),
}

/// What became of one of a lesson's own files, beside what should have.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proof {
    /// `exercise.rs`, `solution.rs` or `wasteful.rs`.
    pub file: &'static str,
    /// What it has to do, such as "pass".
    pub duty: &'static str,
    /// Whether it does.
    pub holds: bool,
    /// The verdict on it.
    pub verdict: Verdict,
}

impl Checker {
    /// This program, given `worker_arguments` and then a path, has to call [`work`] with that path.
    /// `notify` is told the reason for any long wait.
    ///
    /// # Errors
    /// Where the user has no cache folder.
    pub fn new(worker_arguments: &'static [&'static str], notify: fn(&str)) -> Result<Self> {
        Ok(Self {
            builder: Builder::open()?,
            worker_arguments,
            notify,
        })
    }

    /// Builds the libraries that these lessons need, which takes minutes the first time. A check
    /// does this by itself.
    ///
    /// # Errors
    /// Where the machine cannot build them.
    pub fn prepare(&self, lessons: &[Lesson]) -> Result<()> {
        let _lock = self.lock_and_prepare(lessons.iter().any(Lesson::is_host))?;
        for lesson in lessons.iter().filter(|lesson| lesson.is_host()) {
            let built = self.finish::<()>(&Job::BuildKernels(lesson.clone()));
            built.with_context(|| format!("cannot use the lesson {}", lesson.name))?;
        }
        Ok(())
    }

    fn lock_and_prepare(&self, for_host: bool) -> Result<fs::File> {
        let waiting = "Waiting for another `gpulab learn` to finish its build.";
        let lock = self.builder.lock(|| (self.notify)(waiting))?;
        let kernels = "Building cuda_std for the GPU. This is done once, in a minute or so.";
        let host = "Building cust and the emulated device. This is done once, in a minute or two.";
        for (host, notice) in [(false, kernels), (true, host)] {
            if (for_host || !host) && !self.finish::<bool>(&Job::IsPrepared { host })? {
                (self.notify)(notice);
                self.finish::<()>(&Job::Prepare { host })?;
            }
        }
        Ok(lock)
    }

    /// Judges the answer in a learner's folder, and returns its text too.
    ///
    /// # Errors
    /// As for [`Checker::check`].
    pub fn check_in(
        &self,
        folder: &Folder,
        lesson: &Lesson,
        seed: u64,
    ) -> Result<(String, Verdict)> {
        match Self::answer_in(folder, lesson)? {
            Ok(text) => self.check(lesson, &text, seed).map(|it| (text, it)),
            Err(verdict) => Ok((String::new(), verdict)),
        }
    }

    /// The text of a learner's answer, or the verdict on a file that is none.
    pub(crate) fn answer_in(folder: &Folder, lesson: &Lesson) -> judge::OrVerdict<String> {
        let draft = match folder.answer(lesson) {
            Ok(Some(text)) => return Ok(Ok(text)),
            Ok(None) => Draft::new("missing", "there is no such file")
                .help("`gpulab learn init` restores it, and leaves the others as they are"),
            // Whoever may read the file might find a right answer in it.
            Err(error) if error.is::<io::Error>() => return Err(error.context(unchecked(lesson))),
            Err(error) => Draft::new("missing", format!("{error:#}")),
        };
        Ok(Err(
            Answer { lesson, text: "" }.fails(Status::Missing, draft)
        ))
    }

    /// Judges an answer on the emulated device, with inputs made from `seed`.
    ///
    /// # Errors
    /// Where the lesson or the machine is at fault. Anything that the answer does is a verdict.
    pub fn check(&self, lesson: &Lesson, answer: &str, seed: u64) -> Result<Verdict> {
        let judge = |answer: &str| {
            let (lesson, answer) = (lesson.clone(), answer.to_owned());
            self.send(&Job::Judge {
                lesson,
                answer,
                seed,
            })
        };
        let check = || {
            let _lock = self.lock_and_prepare(lesson.is_host())?;
            if let Some(verdict) = judge(answer)? {
                return Ok(verdict);
            }
            // The time may have gone on a library that had to be built again, or on other programs.
            ensure!(
                judge(&lesson.exercise)?.is_some(),
                "this machine is too busy to check even the exercise as it was given"
            );
            let too_slow = || {
                Answer {
                    lesson,
                    text: answer,
                }
                .died(Ending::OutOfTime, "")
            };
            Ok(judge(answer)?.unwrap_or_else(too_slow))
        };
        check().with_context(|| unchecked(lesson))
    }

    /// Times an answer and the solution on the real GPU, if there is one. `verdict` is the one that
    /// this answer got: what is not clean never reaches a card.
    ///
    /// # Errors
    /// Says why there is no time, although there is a GPU.
    pub fn time(&self, lesson: &Lesson, answer: &str, verdict: &Verdict) -> Result<Option<Timing>> {
        if !verdict.is_clean() {
            return Ok(None);
        }
        let _lock = self.lock_and_prepare(lesson.is_host())?;
        self.finish(&Job::Time {
            lesson: lesson.clone(),
            answer: answer.to_owned(),
        })
    }

    /// Builds a clean answer and the solution into `folder`, for timing on another machine.
    pub(crate) fn pack(&self, lesson: &Lesson, answer: &str, folder: &Path) -> Result<()> {
        let _lock = self.lock_and_prepare(lesson.is_host())?;
        self.finish(&Job::Pack {
            lesson: lesson.clone(),
            answer: answer.to_owned(),
            folder: std::path::absolute(folder)?,
        })
    }

    /// Checks a lesson itself: that its exercise compiles and fails, its solution passes, and its
    /// wasteful answer is right and misses a budget.
    ///
    /// # Errors
    /// As for [`Checker::check`].
    pub fn prove(&self, lesson: &Lesson, seed: u64) -> Result<Vec<Proof>> {
        ensure!(
            lesson.has_solution(),
            "{} needs a file `solution.rs` to be verified",
            lesson.name
        );
        let prove = |file, text: &str, duty, holds: fn(Status) -> bool| {
            let verdict = self.check(lesson, text, seed)?;
            let holds = holds(verdict.status);
            Ok(Proof {
                file,
                duty,
                holds,
                verdict,
            })
        };
        let fails = |status| !matches!(status, Status::Passed | Status::CompileError);
        let mut proofs = vec![
            prove("exercise.rs", &lesson.exercise, "compile and fail", fails),
            prove("solution.rs", &lesson.solution, "pass", |it| {
                it == Status::Passed
            }),
        ];
        if let Some(text) = &lesson.wasteful {
            let duty = "be right and miss a budget";
            proofs.push(prove("wasteful.rs", text, duty, |it| {
                it == Status::OverBudget
            }));
        }
        proofs.into_iter().collect()
    }

    fn finish<T: DeserializeOwned>(&self, job: &Job) -> Result<T> {
        (self.send(job)?).with_context(|| format!("the checker {}", Ending::OutOfTime))
    }

    /// Returns the worker's result, or `None` if it ran out of time. The caller holds the lock.
    fn send<T: DeserializeOwned>(&self, job: &Job) -> Result<Option<T>> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let path = folder.path().join("job");
        let written = fs::write(&path, serde_json::to_vec(job)?);
        written.with_context(|| format!("cannot write {}", path.display()))?;

        let mut command = Command::new(env::current_exe()?);
        command.args(self.worker_arguments).arg(&path);
        environment::standardise(&mut command);
        command.env("GPULAB_CACHE", compile::cache_dir()?);
        command.env("TMPDIR", folder.path());
        if let Job::Time { .. } = job {
            let choice = environment::DEVICE_CHOICE.into_iter();
            command.envs(choice.filter_map(|name| Some((name, env::var_os(name)?))));
        }
        let (place, limits) = match job {
            // It asks rustc, which can hang where it has too little memory to start.
            Job::IsPrepared { .. } => (self.builder.root(), QUESTION),
            Job::Prepare { .. } => (self.builder.root(), FIRST_BUILD),
            // From there, a finding names its file as `exercises/NAME.rs`.
            _ => (self.builder.kernel_workspace(), WORKER),
        };
        command.current_dir(place);
        match process::run(command, limits)? {
            (Ending::Exited(0), _) => {}
            (Ending::OutOfTime, _) => return Ok(None),
            (ending, printed) => bail!(
                "the checker {ending}. Is this machine short of memory or disk space?\n{}",
                printed.trim()
            ),
        }
        let reply = fs::read(path.with_extension("reply"))?;
        let reply: std::result::Result<T, String> = serde_json::from_slice(&reply)?;
        reply.map(Some).map_err(|error| anyhow!(error))
    }
}

fn unchecked(lesson: &Lesson) -> String {
    format!("could not check {}", lesson.name)
}

/// Does the job in the file at `path`, for the [`Checker`] that started this process.
///
/// # Errors
/// If that is no job.
pub fn work(path: &Path) -> Result<()> {
    ensure!(path.ends_with("job"), "only `gpulab learn` starts a worker");
    let job: Job = serde_json::from_slice(&fs::read(path)?)?;
    let builder = Builder::open()?;
    match &job {
        Job::IsPrepared { host } => reply(path, builder.is_prepared(*host)),
        Job::Prepare { host } => reply(path, builder.prepare(*host)),
        Job::BuildKernels(lesson) => reply(path, builder.given_kernels(lesson).map(drop)),
        Job::Judge {
            lesson,
            answer: text,
            seed,
        } => reply(path, judge::judge(&builder, Answer { lesson, text }, *seed)),
        Job::Pack {
            lesson,
            answer: text,
            folder,
        } => reply(
            path,
            timing::pack(&builder, Answer { lesson, text }, folder),
        ),
        Job::Time {
            lesson,
            answer: text,
        } => reply(path, timing::time(&builder, Answer { lesson, text })),
    }
}

fn reply(job: &Path, result: Result<impl Serialize>) -> Result<()> {
    let result = result.map_err(|error| format!("{error:#}"));
    Ok(fs::write(
        job.with_extension("reply"),
        serde_json::to_vec(&result)?,
    )?)
}
