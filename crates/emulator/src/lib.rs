//! Runs PTX on the CPU a warp at a time, counts its memory accesses and finds its bugs.
#![allow(dead_code)]

mod launch;
pub mod limits;
mod memory;
mod module;
mod program;
mod report;

pub use launch::{ExternalAccess, Launch, LaunchError, Options};
pub use memory::{External, Memory, MemoryError, Region, RegionKind, TexelFormat, Texture};
pub use module::{Module, Symbol};
pub use program::{Kernel, Parameter, Program, Variable};
pub use ptx::Error as PtxError;
pub use report::{
    Access, Counts, Finding, FindingKind, InstructionCounts, LineCounts, OtherAccess, Report,
    Request, SourceLocation, Space,
};
