//! Puts the emulator's findings and counts into words, on the user's own lines.
//!
//! [`costly_lines`] works out what a launch wasted, and why. A [`Reporter`] shows that, and each
//! finding, as rustc shows a warning or an error.

mod advice;
mod cost;
mod diagnostic;
mod sources;

pub use advice::remedy;
pub use cost::{Cost, CostKind, costly_lines};
pub use diagnostic::Reporter;
pub use sources::{Place, Sources};
