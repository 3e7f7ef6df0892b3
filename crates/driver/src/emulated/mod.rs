//! The emulated device: what it did, and how it is set up.
//!
//! Each thread has its own [`Settings`] and its own [`Activity`], so tests on parallel threads neither
//! see nor disturb one another. Threads that share a buffer, module, stream or event share their
//! context as they would on a card, and still have their own activity.
//!
//! ```
//! use cust::prelude::*;
//! use driver::{Choice, emulated};
//!
//! driver::select(Some(Choice::Emulated))?;
//! let _context = cust::quick_init()?;
//! let _buffer = DeviceBuffer::from_slice(&[0_i32; 256])?;
//!
//! let activity = emulated::take_activity();
//! assert_eq!(activity.traffic.bytes_to_device, 1024);
//! activity.assert_no_findings();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod activity;
mod arena;
pub(crate) mod contexts;
pub(crate) mod copies;
pub(crate) mod devices;
mod faults;
pub(crate) mod launches;
pub(crate) mod machine;
pub(crate) mod managed;
pub(crate) mod memory;
pub(crate) mod modules;
pub(crate) mod queue;
pub(crate) mod settings;
pub(crate) mod streams;
mod watch;

pub use activity::{Activity, Finding, HostFinding, Traffic};
pub use emulator::{Counts, Report};
pub use pages::{Cause, PAGE_BYTES, Processor, Transfer};
pub use settings::Settings;

use serde::Serialize;

use crate::{Choice, Error};
use machine::with;

/// Takes everything that this thread's work has done since the last take.
///
/// Work that the thread has queued is run first, as if it had synchronised. On a real GPU the activity
/// is empty.
pub fn take_activity() -> Activity {
    // A kernel's failure is among the findings, and the program's next call returns it.
    let _ = queue::finish_own_work();
    with(|machine| std::mem::take(&mut machine.own_account().activity))
}

/// Selects the emulated device, and sets it up for this thread. Call it before making a context.
///
/// # Errors
/// If a setting is out of range, or the process already uses a real GPU.
pub fn configure(settings: Settings) -> Result<(), Error> {
    settings.validate()?;
    crate::select(Some(Choice::Emulated))?;
    with(|machine| machine.own_account().configure(settings))
}

/// This thread's settings: those of the environment, until [`configure`] is called.
pub fn settings() -> Settings {
    with(|machine| machine.own_account().settings)
}

/// Sets [`Settings::instruction_budget`] for this thread's later launches.
pub fn set_instruction_budget(warp_instructions: u64) {
    with(|machine| machine.own_account().settings.instruction_budget = warp_instructions);
}

/// Who holds a copy of one managed page. An untouched page is nowhere.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Page {
    /// Whether the host does.
    pub host: bool,
    /// The ordinals of the GPUs that do.
    pub gpus: Vec<u32>,
}

/// Where each [page](PAGE_BYTES) of a managed range is now. Nothing moves, and no queued work runs.
///
/// `None` unless the range lies within one managed allocation of the emulated device.
pub fn residency(address: u64, bytes: usize) -> Option<Vec<Page>> {
    with(|machine| machine.residency(address, bytes as u64))
}
