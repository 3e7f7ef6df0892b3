//! What kind of machine the emulated device pretends to be.

use std::sync::LazyLock;

use serde::Serialize;

use crate::selection::{Error, switch, variable};

const GPUS: &str = "a number from 1 to 8";
const MEMORY: &str = "a size from 1MiB to 64GiB";

/// The emulated machine. Each field has an environment variable, named here, for plain cust programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Settings {
    /// How many GPUs there are, from 1 to 8: `GPULAB_EMULATED_GPUS`.
    pub gpus: u32,
    /// Each GPU's memory, from 1 MiB to 64 GiB: `GPULAB_EMULATED_MEMORY`.
    pub memory_bytes: u64,
    /// False for managed memory as on Windows and WSL: `GPULAB_EMULATED_CONCURRENT=off`.
    pub concurrent_managed_access: bool,
    /// The warp instructions that a kernel may run with no progress before it is a `runaway`:
    /// `GPULAB_EMULATED_BUDGET`.
    pub instruction_budget: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gpus: 1,
            memory_bytes: emulator::limits::DEVICE_MEMORY_BYTES,
            concurrent_managed_access: true,
            instruction_budget: emulator::Options::default().instruction_budget,
        }
    }
}

fn gpus_in_range(gpus: &u32) -> bool {
    (1..=pages::MAX_GPUS).contains(gpus)
}

fn memory_in_range(bytes: &u64) -> bool {
    (1 << 20..=64 << 30).contains(bytes)
}

impl Settings {
    pub(super) fn validate(&self) -> Result<(), Error> {
        let (setting, value, expected) = if !gpus_in_range(&self.gpus) {
            ("gpus", self.gpus.to_string(), GPUS)
        } else if !memory_in_range(&self.memory_bytes) {
            ("memory_bytes", self.memory_bytes.to_string(), MEMORY)
        } else {
            return Ok(());
        };
        Err(Error::BadSetting {
            setting,
            value,
            expected,
        })
    }
}

/// The settings with which every thread starts.
pub(crate) fn from_environment() -> Result<Settings, Error> {
    static SETTINGS: LazyLock<Result<Settings, Error>> = LazyLock::new(|| {
        let default = Settings::default();
        let gpus = variable("GPULAB_EMULATED_GPUS", GPUS, |text| {
            text.parse().ok().filter(gpus_in_range)
        })?;
        let memory_bytes = variable("GPULAB_EMULATED_MEMORY", MEMORY, |text| {
            parse_size::parse_size(text).ok().filter(memory_in_range)
        })?;
        let budget = variable("GPULAB_EMULATED_BUDGET", "a number above 0", |text| {
            text.replace('_', "").parse().ok().filter(|&n: &u64| n > 0)
        })?;
        Ok(Settings {
            gpus: gpus.unwrap_or(default.gpus),
            memory_bytes: memory_bytes.unwrap_or(default.memory_bytes),
            concurrent_managed_access: switch("GPULAB_EMULATED_CONCURRENT")?,
            instruction_budget: budget.unwrap_or(default.instruction_budget),
        })
    });
    SETTINGS.clone()
}
