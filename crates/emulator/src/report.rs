//! What a launch leaves behind: counts, output and findings. It holds no times.

use std::fmt;
use std::ops::AddAssign;

use serde::Serialize;

/// Everything that the emulator learned from one launch. It is the same on every run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The kernel's name.
    pub kernel: String,
    /// Blocks in x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block in x, y and z.
    pub block: [u32; 3],
    /// False if a trap, a runaway or a deadlock stopped the launch early.
    pub completed: bool,
    /// The counts of the whole launch.
    pub totals: Counts,
    /// Each instruction that ran, in PTX order. One in a library function appears once for each
    /// of the user's lines that called it.
    pub instructions: Vec<InstructionCounts>,
    /// Each source line that ran, by file and line. Empty if the PTX has no line table.
    pub lines: Vec<LineCounts>,
    /// What the kernel printed.
    pub output: String,
    /// The bugs found, in the order in which they first showed.
    pub findings: Vec<Finding>,
    /// Limits that the launch ran into, such as output that was cut short.
    pub notes: Vec<String>,
}

impl Report {
    /// The first finding that makes a launch fail on a real GPU, if there is one.
    pub fn fatal_finding(&self) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.fatal)
    }
}

macro_rules! counts {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// Events counted over a launch, a source line or an instruction.
        ///
        /// A request is one instruction run by one warp with at least one active lane. An ideal
        /// figure is what the same requests would cost with the best possible addresses.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub struct Counts {
            $($(#[$doc])* pub $field: u64,)*
        }

        impl AddAssign<&Counts> for Counts {
            fn add_assign(&mut self, other: &Counts) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

counts! {
    /// Instructions run, counted once for each warp.
    warp_instructions,
    /// Instructions run, counted once for each thread that reached them.
    thread_instructions,
    /// Conditional branches, counted once for each warp.
    branches,
    /// Branches at which the lanes of a warp went different ways.
    divergent_branches,
    /// Requests that load from shared memory.
    shared_load_requests,
    /// Passes through the banks that those loads took.
    shared_load_wavefronts,
    /// Their passes without bank conflicts.
    shared_load_wavefronts_ideal,
    /// Requests that store to shared memory.
    shared_store_requests,
    /// Passes through the banks that those stores took.
    shared_store_wavefronts,
    /// Their passes without bank conflicts.
    shared_store_wavefronts_ideal,
    /// Atomic requests on shared memory.
    shared_atomic_requests,
    /// Passes through the banks that those atomics took.
    shared_atomic_wavefronts,
    /// Their passes without bank conflicts.
    shared_atomic_wavefronts_ideal,
    /// Shared wavefronts beyond the ideal: loads, stores and atomics together.
    bank_conflicts,
    /// Requests that load from global memory.
    global_load_requests,
    /// The 32-byte sectors that those loads touched.
    global_load_sectors,
    /// The fewest sectors that could hold the bytes loaded.
    global_load_sectors_ideal,
    /// Requests that store to global memory.
    global_store_requests,
    /// The 32-byte sectors that those stores touched.
    global_store_sectors,
    /// The fewest sectors that could hold the bytes stored.
    global_store_sectors_ideal,
    /// Atomic requests on global memory.
    global_atomic_requests,
    /// The 32-byte sectors that those atomics touched.
    global_atomic_sectors,
    /// Loads from constant memory, counted once for each warp: the ideal of `constant_requests`.
    constant_loads,
    /// What the constant cache served: one request for each distinct address of each load.
    constant_requests,
    /// Texture fetches, counted once for each warp.
    texture_requests,
    /// The 32-byte sectors that those fetches touched, counted for each eight lanes.
    texture_sectors,
}

/// A place in the source from which the PTX was compiled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct SourceLocation {
    /// The path as the PTX's `.file` directive has it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if unknown.
    pub column: u32,
}

impl fmt::Display for SourceLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column > 0 {
            write!(f, ":{}", self.column)?;
        }
        Ok(())
    }
}

/// The counts of one PTX instruction.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct InstructionCounts {
    /// Its line in the PTX, from 1.
    pub ptx_line: u32,
    /// Its text, with single spaces.
    pub text: String,
    /// The user's line that it belongs to.
    pub source: Option<SourceLocation>,
    /// What it cost.
    pub counts: Counts,
    /// For a shared, global, constant or texture access, the first request furthest from its ideal.
    pub worst_request: Option<Request>,
}

/// The counts of one source line.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LineCounts {
    /// The path as the PTX's `.file` directive has it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// What it cost.
    pub counts: Counts,
    /// Its instructions, as indices into [`Report::instructions`].
    pub instructions: Vec<usize>,
}

/// One warp's access to memory.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// The memory that it went to. A generic address is resolved.
    pub space: Space,
    /// What it did there.
    pub access: Access,
    /// The bytes that each lane moved.
    pub bytes_per_lane: u32,
    /// Each lane's address, or `None` for an inactive lane. A shared address is the offset in the
    /// block's shared memory, so its bank is `address / 4 % 32`.
    pub addresses: [Option<u64>; 32],
    /// Its wavefronts (shared), sectors (global, texture) or requests (constant).
    pub cost: u32,
    /// The least that it could have cost.
    pub ideal: u32,
    /// The block that made it.
    pub block: [u32; 3],
    /// The warp within that block.
    pub warp: u32,
}

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Space {
    /// Device memory, and host memory that the device can reach.
    Global,
    /// A block's on-chip memory.
    Shared,
    /// Read-only memory behind the constant cache.
    Constant,
    /// A thread's stack.
    Local,
    /// A kernel's parameters.
    Parameter,
    /// Global memory read through a texture object.
    Texture,
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    /// A load.
    Read,
    /// A store.
    Write,
    /// A read and a write in one step.
    Atomic,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic update",
        })
    }
}

/// A kind of bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    /// An access outside every live allocation or variable.
    OutOfBounds,
    /// An address that is no multiple of the access's size.
    Misaligned,
    /// Two threads touch the same bytes, one of them writes, and nothing orders them.
    Race,
    /// A value from memory that nothing has written is used.
    Uninitialized,
    /// A barrier that not all threads reach.
    Barrier,
    /// A value shuffled from a lane outside the mask is used.
    Shuffle,
    /// A Rust panic, a failed assertion or a `trap` instruction.
    Trap,
    /// The instruction budget ran out.
    Runaway,
}

impl FindingKind {
    /// The name that JSON and messages use, such as `out-of-bounds`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::Misaligned => "misaligned",
            Self::Race => "race",
            Self::Uninitialized => "uninitialized",
            Self::Barrier => "barrier",
            Self::Shuffle => "shuffle",
            Self::Trap => "trap",
            Self::Runaway => "runaway",
        }
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A bug, described by the first thread that showed it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of bug it is.
    pub kind: FindingKind,
    /// The kernel's name.
    pub kernel: String,
    /// The thread's block.
    pub block: [u32; 3],
    /// The thread within its block.
    pub thread: [u32; 3],
    /// The memory concerned, if any.
    pub space: Option<Space>,
    /// The address concerned, if any. A shared address is the offset in the block's shared memory.
    pub address: Option<u64>,
    /// What happened, in a sentence.
    pub message: String,
    /// The user's line, if the PTX has a line table.
    pub source: Option<SourceLocation>,
    /// The instruction's line in the PTX.
    pub ptx_line: u32,
    /// For a race, the earlier of the two accesses.
    pub other: Option<OtherAccess>,
    /// How many times threads showed this bug at this place.
    pub count: u64,
    /// Whether a bug of this sort can end or hang a launch on a real GPU. The others only give
    /// wrong results.
    pub fatal: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}\n  at ", self.kind, self.message)?;
        match &self.source {
            Some(source) => write!(f, "{source}")?,
            None => write!(f, "PTX line {}", self.ptx_line)?,
        }
        let Self {
            kernel,
            block,
            thread,
            ..
        } = self;
        write!(
            f,
            " in kernel `{kernel}`, block {block:?}, thread {thread:?}"
        )?;
        if let Some(address) = self.address {
            write!(f, ", address {address:#x}")?;
        }
        if self.count > 1 {
            write!(f, " ({} times in all)", self.count)?;
        }
        if let Some(other) = &self.other {
            write!(f, "\n  the other {} is at ", other.access)?;
            match &other.source {
                Some(source) => write!(f, "{source}")?,
                None => write!(f, "PTX line {}", other.ptx_line)?,
            }
        }
        Ok(())
    }
}

/// The earlier access of a race.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OtherAccess {
    /// What it did.
    pub access: Access,
    /// Its thread's block.
    pub block: [u32; 3],
    /// Its thread within that block.
    pub thread: [u32; 3],
    /// The user's line, if the PTX has a line table.
    pub source: Option<SourceLocation>,
    /// The instruction's line in the PTX.
    pub ptx_line: u32,
}
