//! The places where a page can be. A GPU can map the host's pages; nothing can map a GPU's.

use std::fmt;

use serde::{Serialize, Serializer};

/// The most GPUs that the model tells apart.
pub const MAX_GPUS: u32 = 8;

/// The host or a GPU. In text and JSON it is `cpu`, `gpu0`, `gpu1` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Processor {
    /// The host.
    Cpu,
    /// The GPU with this ordinal, which is below [`MAX_GPUS`].
    Gpu(u32),
}

impl Processor {
    pub(crate) fn can_map(self, place: Self) -> bool {
        place == self || place == Self::Cpu
    }

    pub(crate) fn index(self) -> usize {
        match self {
            Self::Cpu => 0,
            Self::Gpu(ordinal) => ordinal as usize + 1,
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => f.pad("cpu"),
            Self::Gpu(ordinal) => f.pad(&format!("gpu{ordinal}")),
        }
    }
}

impl Serialize for Processor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A set of processors. In JSON it is a list.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Processors(u16);

impl Processors {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// The set of one processor.
    pub fn only(processor: Processor) -> Self {
        Self(1 << processor.index())
    }

    /// Whether the processor is in the set.
    pub fn contains(self, processor: Processor) -> bool {
        self.0 & Self::only(processor).0 != 0
    }

    /// Whether the set has no members.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members, the CPU first.
    pub fn iter(self) -> impl Iterator<Item = Processor> {
        let all = std::iter::once(Processor::Cpu).chain((0..MAX_GPUS).map(Processor::Gpu));
        all.filter(move |&processor| self.contains(processor))
    }

    pub(crate) fn is_several(self) -> bool {
        self.0.count_ones() > 1
    }

    pub(crate) fn with(self, processor: Processor) -> Self {
        Self(self.0 | Self::only(processor).0)
    }

    pub(crate) fn without(self, processor: Processor) -> Self {
        Self(self.0 & !Self::only(processor).0)
    }

    pub(crate) fn shared_with(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Debug for Processors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Serialize for Processors {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
