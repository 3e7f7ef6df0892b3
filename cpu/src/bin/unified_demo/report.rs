//! What the demo found. `--json` prints exactly this.

use cpu::{Lookup, Sum};
use driver::Kind;
use driver::emulated::Traffic;
use emulator::Counts;
use serde::Serialize;

use crate::job::Task;
use crate::memory::Memory;

#[derive(Serialize)]
pub struct Report {
    pub device: DeviceInfo,
    pub elements: usize,
    pub seed: u64,
    pub runs: Vec<Run>,
    pub sum_ladder: Vec<SumRun>,
    pub lookups: Vec<LookupRun>,
}

impl Report {
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        (self.runs.iter().map(|run| &run.outcome))
            .chain(self.sum_ladder.iter().map(|run| &run.outcome))
            .chain(self.lookups.iter().map(|run| &run.outcome))
    }

    pub fn has_wrong_result(&self) -> bool {
        self.outcomes()
            .any(|outcome| outcome.status == Status::Wrong)
    }
}

#[derive(Serialize)]
pub struct DeviceInfo {
    pub kind: Kind,
    pub name: String,
}

#[derive(Serialize)]
pub struct Run {
    pub job: Task,
    pub memory: Memory,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
pub struct SumRun {
    #[serde(skip)]
    pub step: Sum,
    pub kernel: &'static str,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
pub struct LookupRun {
    #[serde(skip)]
    pub lookup: Lookup,
    pub kernel: &'static str,
    pub keys: Keys,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Keys {
    Uniform,
    Random,
}

#[derive(Serialize)]
pub struct Outcome {
    pub status: Status,
    /// Why it was skipped, or what was wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub cost: Option<Cost>,
}

impl Outcome {
    pub fn skipped(reason: impl Into<String>) -> Self {
        Self {
            status: Status::Skipped,
            reason: Some(reason.into()),
            cost: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Ok,
    Skipped,
    Wrong,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Cost {
    Timed {
        total_microseconds: f64,
        kernel_microseconds: f64,
        gigabytes_per_second: f64,
    },
    Counted {
        traffic: Traffic,
        counts: Box<Counts>,
    },
}
