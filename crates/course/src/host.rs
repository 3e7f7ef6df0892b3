//! A host exercise: the answer is the function `run` of a real cust program, which links `driver`.
//! The program is started once for each case, under [`harness`](crate::harness).

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use driver::Kind;
use serde::Deserialize;

use crate::builder::Builder;
use crate::call::{Call, read_outputs, write_inputs};
use crate::case::Case;
use crate::judge::{OrVerdict, Run};
use crate::process::{self, Ending, Limits};
use crate::tally::Counts;
use crate::verdict::{Answer, Draft, Problem};
use crate::{Lesson, Status, harness};

const EMULATED: Limits = Limits {
    seconds: 20,
    cpu_seconds: Some(2),
};
/// NVIDIA's driver waits by spinning, and reserves much memory.
const ON_A_GPU: Limits = Limits {
    seconds: 30,
    cpu_seconds: None,
};

/// A built answer.
pub struct Program<'a> {
    answer: Answer<'a>,
    path: PathBuf,
    ptx: String,
}

/// The harness's `outcome.json`, and what else it left.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome {
    error: Option<String>,
    /// Each one's kind, message, line and diagnostic.
    findings: Vec<(String, String, Option<u32>, Option<String>)>,
    counts: Counts,
    seconds: Vec<f64>,
    #[serde(skip)]
    outputs: Vec<Vec<u8>>,
    #[serde(skip)]
    printed: String,
}

impl<'a> Program<'a> {
    pub fn build(builder: &Builder, answer: Answer<'a>, case: &Case) -> OrVerdict<Self> {
        let ptx = builder.given_kernels(answer.lesson)?;
        let main = main_for(case, answer.lesson.manifest.safe);
        Ok(
            match builder.build_program(answer.lesson, answer.text, &main)? {
                Ok(path) => Ok(Self { answer, path, ptx }),
                Err(messages) => Err(answer.does_not_compile(&messages)),
            },
        )
    }

    /// Copies the program to `path`, and its kernels' PTX beside it.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        fs::copy(&self.path, path)?;
        fs::write(path.with_extension("ptx"), &self.ptx)
    }

    /// One that was saved. Its source is not at hand, so a verdict names no line of it.
    pub fn saved(lesson: &'a Lesson, path: PathBuf, ptx: String) -> Self {
        let answer = Answer { lesson, text: "" };
        Self { answer, path, ptx }
    }

    /// Runs one case on the emulated device.
    pub fn emulate(&self, case: &Case) -> OrVerdict<Run> {
        let answer = self.answer;
        let outcome = match self.start(case, Kind::Emulated)? {
            Ok(outcome) => outcome,
            Err(verdict) => return self.control(case).and(Ok(Err(verdict))),
        };
        if let (Some(error), []) = (outcome.error, &outcome.findings[..]) {
            self.control(case)?;
            let mut symbols = case.symbols.iter().map(|it| &it.declared);
            let secret = symbols.find(|it| it.secret && error.contains(&it.name));
            let draft = Draft::new("crash", format!("`run` returned an error: {error}"));
            let mut draft = draft.at(answer.line_with("fn run"), "");
            if let Some(secret) = secret {
                draft = draft.help(format!("only the kernels can read `{}`", secret.name));
            }
            return Ok(Err(answer
                .fails(Status::Crashed, draft)
                .printing(&outcome.printed)));
        }
        let findings = outcome
            .findings
            .into_iter()
            .map(|(kind, message, line, diagnostic)| {
                let line = line.or(answer.line_with("launch!"));
                match diagnostic {
                    Some(rendered) => Problem {
                        kind,
                        message,
                        line,
                        rendered,
                    },
                    None => answer.problem(Draft::new(&kind, message).at(line, "look here")),
                }
            });
        Ok(Ok(Run {
            findings: findings.collect(),
            outputs: Some(outcome.outputs),
            counts: outcome.counts,
            printed: outcome.printed,
            ..Run::default()
        }))
    }

    /// The seconds that each of several runs took on the GPU, and the outputs.
    pub fn time(&self, case: &Case) -> Result<(Vec<f64>, Vec<Vec<u8>>)> {
        let outcome = self.start(case, Kind::Gpu)?;
        let outcome = outcome.map_err(|verdict| anyhow!(verdict.problems[0].message.clone()))?;
        match outcome.error {
            Some(error) => bail!(error),
            None => Ok((outcome.seconds, outcome.outputs)),
        }
    }

    /// Fails if the program does with the answer left out. The fault is then the machine's.
    fn control(&self, case: &Case) -> Result<()> {
        let (bench, mut command) = self.set_up(case, Kind::Emulated)?;
        command.arg(harness::CONTROL);
        let (ending, printed) = process::run(command, EMULATED)?;
        let cause = match read_outcome(bench.path()) {
            Some(Outcome { error: None, .. }) => return Ok(()),
            outcome => outcome.and_then(|it| it.error).unwrap_or(printed),
        };
        bail!(
            "this machine cannot run a host program, even with no answer in it: it {ending}. Is \
             it short of memory or disk space?\n{}",
            cause.trim()
        )
    }

    /// A folder with the case in it, and the command that runs the program there.
    fn set_up(&self, case: &Case, device: Kind) -> Result<(tempfile::TempDir, Command)> {
        let bench = tempfile::tempdir().context("cannot make a temporary folder")?;
        let folder = bench.path();
        let write = || {
            let mut ptx = self.ptx.clone();
            fs::create_dir(folder.join("symbols"))?;
            for symbol in &case.symbols {
                let mut name = symbol.declared.name.clone();
                if symbol.declared.secret {
                    name = format!("secret_{:016x}", fastrand::u64(..));
                    ptx = renamed(&ptx, &symbol.declared.name, &name);
                }
                fs::write(folder.join("symbols").join(name), &symbol.bytes)?;
            }
            fs::write(folder.join("kernels.ptx"), ptx)
        };
        write().with_context(|| format!("cannot write in {}", folder.display()))?;
        write_inputs(folder, case.arguments.iter())?;

        let mut command = Command::new(&self.path);
        command.arg(folder).current_dir(folder);
        if device == Kind::Emulated {
            command.env_clear();
        }
        command.env("GPULAB_DEVICE", device.to_string());
        Ok((bench, command))
    }

    fn start(&self, case: &Case, device: Kind) -> OrVerdict<Outcome> {
        let (bench, command) = self.set_up(case, device)?;
        let limits = match device {
            Kind::Emulated => EMULATED,
            Kind::Gpu => ON_A_GPU,
        };
        let (ending, printed) = process::run(command, limits)?;
        ensure!(
            ending != Ending::Signalled(libc::SIGKILL),
            "something killed the answer's program, as the system does when it has no memory left"
        );

        let read = || {
            Some(Outcome {
                outputs: read_outputs(bench.path(), case)?,
                printed: printed.clone(),
                ..read_outcome(bench.path())?
            })
        };
        let outcome = read().filter(|_| ending == Ending::Exited(0));
        // Rust turns the segmentation fault of a full stack into an abort.
        let ending = match ending {
            Ending::Signalled(_) if printed.contains("has overflowed its stack") => {
                Ending::Signalled(libc::SIGSEGV)
            }
            other => other,
        };
        Ok(outcome.ok_or_else(|| self.answer.died(ending, &printed)))
    }
}

fn read_outcome(folder: &Path) -> Option<Outcome> {
    serde_json::from_slice(&fs::read(folder.join("outcome.json")).ok()?).ok()
}

/// `ptx`, with another name for one identifier.
fn renamed(ptx: &str, from: &str, to: &str) -> String {
    let ends_name = |c: char| !(c.is_alphanumeric() || "_$".contains(c));
    let rename = |piece: &str| match piece.trim_end_matches(ends_name) == from {
        true => piece.replacen(from, to, 1),
        false => piece.to_owned(),
    };
    ptx.split_inclusive(ends_name).map(rename).collect()
}

/// A `main` that calls `run` with the kernels, and a slice or a value for each argument.
fn main_for(case: &Case, is_typed: bool) -> String {
    let Call {
        reads,
        passed,
        writes,
    } = Call::of(case.arguments.iter(), true);
    let (kernels, explain) = match is_typed {
        true => (
            "unsafe { cuda_std::host::Kernels::from_module(module) }",
            "|error| error.to_string()",
        ),
        false => ("module", "harness::explain"),
    };
    format!(
        "fn main() {{\n    let (bench, module) = harness::Bench::open();\n    \
         let kernels = {kernels};\n{reads}    \
         bench.run(|| exercise::run(&kernels, {passed}).map_err({explain}));\n{writes}}}\n"
    )
}
