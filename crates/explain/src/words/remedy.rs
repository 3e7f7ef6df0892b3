//! What usually mends a bug in a kernel.

use crate::data::{Access, Finding, FindingCause, FindingKind, Lack, Miss, Object, ObjectKind};

impl Finding {
    /// What usually mends it.
    pub fn remedy(&self) -> &'static str {
        match self.cause {
            FindingCause::StackOverflow { .. } | FindingCause::StackLimit { .. } => {
                "recurse less deeply, keep large arrays out of the recursion, or use a loop; \
                 `GPULAB_STACK=64KiB` or `ResourceLimit::StackSize` gives each thread more"
            }
            FindingCause::Race {
                lacks: Some(Lack::Acquire),
                ..
            } => {
                "read the flag with `Acquire`, as `load_acquire` does, or put a fence between that read and this access"
            }
            FindingCause::BadTexture { .. } | FindingCause::BadSurface { .. } => {
                "pass the object's handle, not its array's, and keep the object until the launch ends"
            }
            FindingCause::WrongGeometry { .. } => {
                "use the fetch that suits the array, or make the array with the size and the flags \
                 that this one needs"
            }
            FindingCause::OutOfBounds {
                miss:
                    Miss::Freed(Object {
                        kind: ObjectKind::Array(_),
                        ..
                    }),
                ..
            } => "destroy an array only after the textures and the surfaces that were made from it",
            FindingCause::MisalignedSurface { .. } => {
                "a surface counts x in bytes, so multiply the column by the size of a texel"
            }
            FindingCause::ReadOnlyWritten { .. } if self.involves_a_texture() => {
                "sample one image and write another, and swap the two between launches"
            }
            FindingCause::ReadOnlyWritten { .. } => {
                "write to another buffer; to work in place, read through the same raw pointer, \
                 with no `&[T]`, `const __restrict__` or `__ldg`"
            }
            FindingCause::Race {
                lacks: Some(Lack::TileBarrier),
                ..
            } => {
                "a wait covers only its own thread's work: put a block barrier after the wait, and \
                 another between a tile's last read and its refill"
            }
            FindingCause::Race {
                lacks: Some(Lack::ClusterBarrier),
                ..
            } => {
                "put a cluster barrier between them, or let the first arrive at an mbarrier that the \
                 second waits at"
            }
            FindingCause::Race { block, .. } if block != self.block => {
                "blocks share no barrier: give each its own element, use an atomic, or have the \
                 reader wait for a flag that the writer sets afterwards"
            }
            FindingCause::InFlight {
                other: Access::Read,
                ..
            } => "wait for the group that reads the tile, and pass a barrier, before refilling it",
            FindingCause::InFlight { .. } => {
                "commit the copy's group, wait for it, and then pass a block barrier; with an \
                 mbarrier, check the parity that is waited for and the bytes that it expects"
            }
            FindingCause::NoProxyFence { .. } => {
                "put `fence.proxy.async` after the stores, in each thread that makes them, before the barrier"
            }
            FindingCause::SumsInFlight { .. } => {
                "leave the sums alone until `wgmma.commit_group` and a `wgmma.wait_group` that covers it"
            }
            FindingCause::BadProduct(fault) => fault.remedy(),
            FindingCause::BadCopy(fault) => fault.remedy(),
            FindingCause::BadMbarrier(fault) => fault.remedy(),
            FindingCause::BadCluster(fault) => fault.remedy(),
            FindingCause::PartOfWarp { .. } => {
                "launch whole warps, and branch around it only on what all 32 lanes agree on; pad a \
                 ragged tile with zeros"
            }
            FindingCause::MasksDiffer { .. } => {
                "work the mask out once, with a ballot before the branch, and give it to every lane"
            }
            FindingCause::ExitedBeforeBarrier { .. } => {
                "if the others need those threads' part, guard the accesses and return after the barrier"
            }
            FindingCause::SafeKernelSkipsBarrier { .. } => {
                "keep the barrier out of the `if`, and do not return before it"
            }
            FindingCause::TooManyWaiting { .. } => {
                "launch fewer blocks and give each more work, or split the kernel in two where it waits"
            }
            FindingCause::Panic { .. } => {
                "check the launch's shape and arguments, or guard the line: a panic stops every thread"
            }
            FindingCause::Unsupported { .. } => "run this kernel on a card",
            _ => remedy(self.kind),
        }
    }

    fn involves_a_texture(&self) -> bool {
        let other = self.other.as_ref().map(|other| &other.instruction);
        let is_fetch = |text: &String| text.contains("tex.") || text.contains("tld4.");
        is_fetch(&self.instruction) || other.is_some_and(is_fetch)
    }
}

/// What usually mends a bug of this kind.
pub fn remedy(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::OutOfBounds => {
            "compare the index with the length first: a grid usually has more threads than elements"
        }
        FindingKind::Misaligned => {
            "start the access at a multiple of its size, or move the odd elements one at a time"
        }
        FindingKind::Race => {
            "give each thread its own element, or use an atomic; within a block, a barrier between \
             the two accesses orders them"
        }
        FindingKind::Uninitialized => {
            "write the memory first: shared memory and new buffers do not start as zeros"
        }
        FindingKind::Barrier => {
            "move the barrier out of the branch, so that every thread of the block reaches it"
        }
        FindingKind::Shuffle => "read only from lanes that are in the mask and run the shuffle",
        FindingKind::Trap => {
            "look for an index past the end, a division by zero, an `unwrap` or a failed assertion"
        }
        FindingKind::Runaway => {
            "check that the loop ends for every thread, and waits for nothing that never comes"
        }
    }
}
