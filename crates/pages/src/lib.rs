//! A model of how NVIDIA's Linux driver places and moves managed memory, on a PCIe card.
//!
//! A page appears where it is first touched. A processor that touches a page that it has not mapped
//! faults, and the driver then moves, copies or maps that page and some of its neighbours.
//!
//! The model holds no bytes and has no clock, so it leaves out what depends on timing: the caller
//! says which faults make a batch, and pages are never pinned for thrashing.
//!
//! ```
//! use pages::{BLOCK_BYTES, Model, Processor};
//!
//! let mut model = Model::new(true);
//! model.add(0..BLOCK_BYTES);
//! for address in (0..BLOCK_BYTES).step_by(4096) {
//!     model.access(Processor::Cpu, true, &[address]);
//! }
//! assert_eq!(model.take_events().cpu_faults, 6);
//! ```

mod block;
mod events;
mod model;
mod prefetcher;
mod processor;

pub use events::{Cause, Events, Transfer};
pub use model::{Advice, Model, Permission, Requests};
pub use processor::{MAX_GPUS, Processor, Processors};

/// The unit of residency.
pub const PAGE_BYTES: u64 = 4 << 10;
/// The least that the prefetcher moves.
pub const BIG_PAGE_BYTES: u64 = 64 << 10;
/// The most that one fault or one transfer moves.
pub const BLOCK_BYTES: u64 = 2 << 20;
