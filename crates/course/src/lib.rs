//! The lessons of `gpulab learn`, and the checker that judges a learner's answers.
//!
//! An answer passes when its output is right on fresh random inputs, the emulated device finds no
//! bug in it, and its counts are within the lesson's budgets. A [`Checker`] works that out in a
//! process of its own, so nothing that an answer does can stop the next one from being judged.

mod author;
mod book;
mod budget;
mod builder;
mod call;
mod case;
mod catalogue;
mod checker;
pub mod console;
mod elements;
mod environment;
mod expected;
mod folder;
mod formula;
mod gains;
mod gradebook;
pub mod harness;
mod host;
mod judge;
mod kernel;
mod lesson;
mod page;
mod pipeline;
mod process;
mod progress;
mod reference;
mod tally;
mod text;
mod timing;
mod tutor;
mod verdict;
mod watch;

pub use author::verify;
pub use book::write_book;
pub use catalogue::Catalogue;
pub use checker::{Checker, Proof, work};
pub use folder::Folder;
pub use gains::{pack_lessons, time_lessons, time_packed_lessons};
pub use gradebook::Gradebook;
pub use lesson::Lesson;
pub use progress::{Progress, State};
pub use timing::{Timing, time_kernels};
pub use tutor::{Tutor, fresh_seed};
pub use verdict::{Problem, Spent, Status, Verdict};
pub use watch::Watcher;
