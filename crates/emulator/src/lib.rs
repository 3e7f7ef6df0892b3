//! Runs PTX on the CPU a warp at a time, counts its memory accesses and finds its bugs.

mod address;
mod check;
mod code;
mod cost;
mod lanes;
mod launch;
pub mod limits;
mod lower;
mod memory;
mod module;
mod program;
mod report;
mod run;
mod semantics;

pub use launch::{ExternalAccess, Launch, LaunchError, Options};
pub use memory::{External, Memory, MemoryError, Region, RegionKind, TexelFormat, Texture};
pub use module::{Module, Symbol};
pub use program::{Kernel, Parameter, Program, Variable};
pub use ptx::Error as PtxError;
pub use report::{
    Access, Counts, Finding, FindingKind, InstructionCounts, LineCounts, OtherAccess, Report,
    Request, SourceLocation, Space,
};
