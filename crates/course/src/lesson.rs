//! A lesson is a folder of data: `lesson.toml`, an explanation, and Rust files.
//!
//! The format is strict. A misspelt key would otherwise drop a budget without a word.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use rustc_codegen_nvvm::Architecture;
use serde::{Deserialize, Serialize};

use crate::Timing;
use crate::formula::Formula;

/// The file in which a lesson keeps its [`Timing`].
pub const TIMES: &str = "times.json";
/// The latest version of the format. Each has only added keys, so all are read alike.
const VERSION: i64 = 3;

/// The named numbers of one test case, such as `n = 33`.
pub type Sizes = BTreeMap<String, u64>;

/// One exercise, with all that is needed to teach and to judge it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lesson {
    /// Its folder's name, such as `07-race`. Lessons are taken in the order of their names.
    pub name: String,
    /// The Markdown that its author wrote. [`Lesson::page`] adds the budgets.
    pub explanation: String,
    /// The file that the learner starts from.
    pub exercise: String,
    /// A file that passes. It is empty in a lesson that was handed out without one.
    pub solution: String,
    /// A file that is right, and misses a budget.
    pub wasteful: Option<String>,
    /// For a host exercise, the kernels that it launches.
    pub kernels: Option<String>,
    /// The right answer as a function for the CPU.
    pub(crate) reference: Option<String>,
    /// The text of `times.json`, if it has been timed on a card.
    times_text: Option<String>,
    /// False for a teacher's.
    pub(crate) is_built_in: bool,
    pub(crate) manifest: Manifest,
    /// The text of `lesson.toml`.
    manifest_text: String,
}

/// `lesson.toml`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    version: i64,
    title: String,
    part: Option<String>,
    /// Whether the answer may have no `unsafe`. A host exercise then makes typed launches.
    #[serde(default)]
    pub safe: bool,
    /// What its kernels are built for, such as `sm_80`, if the default will not do.
    arch: Option<String>,
    #[serde(default)]
    hints: Vec<String>,
    pub cases: Vec<Sizes>,
    pub timed: Option<Sizes>,
    pub launch: Option<Launch>,
    #[serde(default, rename = "symbol")]
    pub symbols: Vec<Argument>,
    #[serde(rename = "argument")]
    pub arguments: Vec<Argument>,
    #[serde(default, rename = "budget")]
    pub budgets: Vec<Budget>,
}

/// How a kernel exercise is launched. Each dimension is a formula.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Launch {
    pub kernel: String,
    pub grid: Vec<Formula>,
    pub block: Vec<Formula>,
}

/// An argument, or a variable of the module.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Argument {
    pub name: String,
    /// As for `gpulab inspect --arg`, with formulas in `{{ }}`.
    pub spec: String,
    /// For an output, the formula of its element `i`.
    pub expect: Option<Formula>,
    /// Marks an output whose right contents come from `reference.rs`.
    #[serde(default)]
    pub output: bool,
    /// Whether the elements that a right answer changes may change places among themselves.
    #[serde(default)]
    pub any_order: bool,
    /// A float that is smaller than this is held to the tolerance of this one.
    pub floor: Option<f64>,
    /// Whether a host exercise is kept from finding this symbol.
    #[serde(default)]
    pub secret: bool,
    /// In a host exercise, the answer's function that puts this buffer in memory of its choice.
    pub placed_by: Option<String>,
}

impl Argument {
    pub fn is_output(&self) -> bool {
        self.output || self.expect.is_some()
    }
}

/// A limit on what a right answer may spend.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Budget {
    pub what: String,
    pub count: Formula,
    pub at_most: Option<Formula>,
    pub at_least: Option<Formula>,
    pub why: String,
    /// Text that marks the line to show, for a count that belongs to no line of a kernel.
    pub near: Option<String>,
}

impl Lesson {
    /// Makes a lesson of the files that `read` finds in its folder.
    pub(crate) fn read(name: &str, read: impl Fn(&str) -> Result<Option<String>>) -> Result<Self> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_plain),
            "a lesson's name is letters, digits, `-` and `_`, such as `17-histogram`; rename it"
        );
        let require = |file| read(file)?.with_context(|| format!("it needs a file `{file}`"));
        let manifest_text = require("lesson.toml")?;
        let manifest = Manifest::parse(&manifest_text)?;
        let has_reference = manifest.arguments.iter().any(|one| one.output);
        let lesson = Self {
            name: name.to_owned(),
            manifest,
            manifest_text,
            explanation: require("explanation.md")?,
            exercise: require("exercise.rs")?,
            solution: read("solution.rs")?.unwrap_or_default(),
            wasteful: read("wasteful.rs")?,
            kernels: read("kernels.rs")?,
            reference: has_reference.then(|| require("reference.rs")).transpose()?,
            times_text: read(TIMES)?,
            is_built_in: false,
        };
        ensure!(
            lesson.manifest.launch.is_some() != lesson.kernels.is_some(),
            "it needs one of a `[launch]` table (a kernel exercise) and a file `kernels.rs` (a \
             host exercise), and not both"
        );
        ensure!(
            lesson.manifest.budgets.is_empty()
                || lesson.wasteful.is_some()
                || !lesson.has_solution(),
            "it has a budget, so it needs a file `wasteful.rs` that misses it"
        );
        lesson.times()?;
        Ok(lesson)
    }

    /// The files of its folder, by name.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let files = [
            ("lesson.toml", Some(&self.manifest_text)),
            ("explanation.md", Some(&self.explanation)),
            ("exercise.rs", Some(&self.exercise)),
            ("solution.rs", self.has_solution().then_some(&self.solution)),
            ("wasteful.rs", self.wasteful.as_ref()),
            ("kernels.rs", self.kernels.as_ref()),
            ("reference.rs", self.reference.as_ref()),
            (TIMES, self.times_text.as_ref()),
        ];
        (files.into_iter()).filter_map(|(name, text)| Some((name, text?.as_str())))
    }

    /// What a card took for its slower version and its solution.
    pub(crate) fn times(&self) -> Result<Option<Timing>> {
        let times = self.times_text.as_deref().map(serde_json::from_str);
        (times.transpose()).with_context(|| format!("in {TIMES}, which `gpulab learn time` writes"))
    }

    /// What it is about, in a few words.
    pub fn title(&self) -> &str {
        &self.manifest.title
    }

    /// The part of the course that it belongs to.
    pub fn part(&self) -> &str {
        self.manifest.part.as_deref().unwrap_or("More lessons")
    }

    /// False for a lesson that was handed out without its answers.
    pub fn has_solution(&self) -> bool {
        !self.solution.is_empty()
    }

    /// Whether it has sizes to time, and a solution to time an answer against.
    pub(crate) fn can_be_timed(&self) -> bool {
        self.manifest.timed.is_some() && self.has_solution()
    }

    /// Its hints, the gentlest first.
    pub fn hints(&self) -> &[String] {
        &self.manifest.hints
    }

    /// Whether the learner writes the host's side, rather than a kernel.
    pub fn is_host(&self) -> bool {
        self.kernels.is_some()
    }

    /// The learner's file, from the course folder.
    pub fn file(&self) -> String {
        format!("exercises/{}.rs", self.name)
    }
}

impl Manifest {
    fn parse(text: &str) -> Result<Self> {
        // The version comes first: a later format may have keys that this one refuses.
        let table: toml::Table = text.parse().context("lesson.toml is not TOML")?;
        match table.get("version").and_then(toml::Value::as_integer) {
            Some(1..=VERSION) => {}
            Some(other) if other > VERSION => {
                bail!("it is in format {other}, and this gpulab reads {VERSION}; update gpulab")
            }
            _ => bail!("lesson.toml has to begin with `version = {VERSION}`"),
        }
        let manifest: Self = toml::from_str(text).context("in lesson.toml")?;
        manifest.validate()?;
        Ok(manifest)
    }

    /// The architecture that it asks for.
    pub fn architecture(&self) -> Result<Option<Architecture>> {
        let parsed = self.arch.as_deref().map(str::parse).transpose();
        parsed.context("in the `arch` of lesson.toml")
    }

    fn validate(&self) -> Result<()> {
        let oldest = Architecture::default();
        ensure!(
            self.architecture()?.is_none_or(|it| it.includes(oldest)),
            "`arch` has to be {oldest} or later; leave it out to get {oldest}"
        );
        ensure!(!self.cases.is_empty(), "`cases` needs at least one case");
        ensure!(
            self.arguments.iter().any(Argument::is_output),
            "no argument has an `expect` or `output = true`, so every answer would be right"
        );
        ensure!(
            !self.symbols.iter().any(Argument::is_output),
            "a symbol is an input, and cannot have an `expect` or be an `output`"
        );
        for one in self.arguments.iter().chain(&self.symbols) {
            let name = &one.name;
            ensure!(
                !(one.output && one.expect.is_some()),
                "`{name}` needs one of `expect` and `output = true`, and not both"
            );
            ensure!(
                one.is_output() || !one.any_order && one.floor.is_none(),
                "`{name}` is no output, so it cannot have `any_order` or a `floor`"
            );
            ensure!(
                one.floor.is_none_or(|it| it.is_finite() && it >= 0.0),
                "the `floor` of `{name}` has to be a number from 0"
            );
        }
        let is_secret = |all: &[Argument]| all.iter().any(|one| one.secret);
        ensure!(
            !(is_secret(&self.arguments) || self.launch.is_some() && is_secret(&self.symbols)),
            "only a symbol of a host exercise can be `secret`"
        );
        let is_placed = |all: &[Argument]| all.iter().any(|one| one.placed_by.is_some());
        ensure!(
            !(is_placed(&self.symbols) || self.launch.is_some() && is_placed(&self.arguments)),
            "only an argument of a host exercise can have a `placed_by`"
        );
        for shape in self.launch.iter().flat_map(|one| [&one.grid, &one.block]) {
            ensure!(
                (1..=3).contains(&shape.len()),
                "`grid` and `block` each have one to three formulas"
            );
        }
        for budget in &self.budgets {
            ensure!(
                budget.at_most.is_some() != budget.at_least.is_some(),
                "the budget of {} needs one of `at_most` and `at_least`",
                budget.what
            );
        }
        Ok(())
    }
}
