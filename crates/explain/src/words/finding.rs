//! What is said of a bug in a kernel: its message, and where it is.

use std::fmt::{self, Display, Formatter};

use super::image::texel;
use super::symbol::plain;
use crate::data::{
    Access, Byte, Distance, Finding, FindingCause, FindingKind, Lack, Limit, Place, Unsupported,
    Usage, Use,
};

impl Finding {
    /// A bug that one thread has shown once, at an instruction whose text is given.
    pub fn new(
        cause: FindingCause,
        kernel: &str,
        (block, thread): ([u32; 3], [u32; 3]),
        place: Place,
        instruction: &str,
    ) -> Self {
        Self {
            kind: cause.kind(),
            kernel: kernel.to_owned(),
            block,
            thread,
            space: None,
            address: None,
            message: cause.to_string(),
            source: place.source,
            ptx_line: place.ptx_line,
            instruction: instruction.to_owned(),
            other: None,
            count: 1,
            fatal: cause.kind().is_fatal(),
            cause,
        }
    }
}

impl Display for FindingCause {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::OutOfBounds {
                access,
                bytes,
                miss,
            } => write!(f, "this {access} of {bytes} bytes {miss}"),
            Self::BadFree => f.write_str(
                "this frees a pointer that malloc did not return, or that is already freed",
            ),
            Self::BadCall { address } => {
                write!(f, "a call to {address:#x}, where there is no function")
            }
            Self::BadJump { entry, entries } => {
                write!(f, "a jump to entry {entry} of a table of {entries}")
            }
            Self::BadTexture { handle } => write!(
                f,
                "{handle:#x} is not a texture object, or is one that was destroyed"
            ),
            Self::BadSurface { handle } => write!(
                f,
                "{handle:#x} is not a surface object, or is one that was destroyed"
            ),
            Self::WrongGeometry { used, actual } => write!(
                f,
                "this instruction takes {used} coordinates, and its object is {actual}"
            ),
            Self::OutsideSurface {
                access,
                place: [x, y, slice],
                layout,
            } => {
                let column = x.div_euclid(layout.texel_bytes.into());
                let texel = texel(layout.geometry, [column, *y, *slice]);
                write!(f, "this {access} of {texel} is outside {layout}")
            }
            Self::MisalignedSurface { access, bytes, x } => write!(
                f,
                "this {access} of {bytes} bytes is at x = {x}, which is no multiple of {bytes}"
            ),
            Self::StackOverflow { function, depth } => write!(
                f,
                "the stack overflows on calling `{}`, {depth} calls deep; does a recursion never \
                 end?",
                plain(function)
            ),
            Self::StackLimit {
                function,
                depth,
                bytes,
                limit,
            } => write!(
                f,
                "the stack overflows on calling `{}`, {depth} calls deep: that takes at least \
                 {bytes} bytes, and a card gives this thread {limit}",
                plain(function)
            ),
            Self::Misaligned {
                access,
                bytes,
                past,
            } => write!(
                f,
                "this {access} of {bytes} bytes needs an address that is a multiple of {bytes}, \
                 and is {past} past one"
            ),
            Self::Race {
                access,
                byte,
                other,
                thread,
                block,
                distance,
                is_same_instruction,
                lacks,
            } => {
                let byte = or_memory(byte);
                write!(
                    f,
                    "this {access} of {byte} races with the {other} by thread {thread:?}"
                )?;
                if *distance == Distance::Grid {
                    write!(f, " of block {block:?}")?;
                }
                let is_one_store = *is_same_instruction && *access == Access::Write;
                match lacks {
                    Some(lack) => write!(f, "; {lack}"),
                    None => write!(f, "; {}", ordering_needed(*distance, is_one_store)),
                }
            }
            Self::ReadOnlyWritten { access, byte } => {
                let byte = or_memory(byte);
                match access {
                    Access::Read => write!(
                        f,
                        "this reads {byte} through the read-only cache, but the same launch writes it"
                    ),
                    _ => write!(
                        f,
                        "this changes {byte}, which the same launch reads through the read-only cache"
                    ),
                }?;
                f.write_str(
                    "; that cache never sees a write, barrier or not. Is one buffer passed twice?",
                )
            }
            Self::InFlight {
                access,
                byte,
                other,
            } => {
                let work = match other {
                    Access::Read => "a bulk copy or a `wgmma` may still be reading",
                    _ => "an asynchronous copy may still be filling",
                };
                write!(
                    f,
                    "this {access} of {} comes too early: {work} it",
                    or_memory(byte)
                )
            }
            Self::NoProxyFence { byte } => write!(
                f,
                "this reads {} asynchronously, and may miss the ordinary store to it: no proxy \
                 fence lies between them",
                or_memory(byte)
            ),
            Self::SumsInFlight { used } => write!(
                f,
                "a sum of this `wgmma` is taken before the wait for it, and {used}"
            ),
            Self::BadProduct(fault) => fault.fmt(f),
            Self::BadCopy(fault) => fault.fmt(f),
            Self::BadMbarrier(fault) => fault.fmt(f),
            Self::BadCluster(fault) => fault.fmt(f),
            Self::PartOfWarp { present } => write!(
                f,
                "this instruction takes all 32 lanes of a warp, and only {present:#010x} run it"
            ),
            Self::Unwritten { byte, used } => {
                let byte = or_memory(byte);
                write!(
                    f,
                    "this reads {byte}, which nothing has written, and {used}"
                )
            }
            Self::ShuffledFromAbsentLane {
                lane,
                is_in_mask,
                used,
            } => {
                let absence = match is_in_mask {
                    true => "has exited or does not exist",
                    false => "is outside its mask",
                };
                write!(
                    f,
                    "this shuffle reads lane {lane}, which {absence}, and {used}"
                )
            }
            Self::MaskNamesAbsentLanes { mask, present, .. } => write!(
                f,
                "the mask {mask:#010x} names lanes that never get here; only {present:#010x} do"
            ),
            Self::MaskOmitsLane { mask, .. } => write!(
                f,
                "this lane takes part, but the mask {mask:#010x} leaves it out"
            ),
            Self::MasksDiffer {
                mask, lane, other, ..
            } => write!(
                f,
                "the mask {mask:#010x} names lane {lane}, whose own mask is {other:#010x}; lanes \
                 that meet must all have the same"
            ),
            Self::ExitedBeforeBarrier { present, threads } => write!(
                f,
                "only {present} of the block's {threads} threads reach this barrier, and the rest \
                 skip it and exit. That is allowed, as long as nothing here needs their work"
            ),
            Self::SafeKernelSkipsBarrier { present, threads } => write!(
                f,
                "only {present} of the block's {threads} threads reach this barrier; this thread \
                 exited without it. In a safe kernel every thread takes every barrier"
            ),
            Self::DifferentBarrier { waits_at } => write!(
                f,
                "not all threads reach this barrier; this thread waits at another one, at {}",
                briefly(waits_at)
            ),
            Self::Deadlock => f.write_str(
                "this thread waits here for ever: the others have exited, or wait at different \
                 barriers",
            ),
            Self::Trap => f.write_str(
                "the thread hit a trap, which is how a kernel panics; an index out of range is \
                 the usual cause",
            ),
            Self::Panic { message, at } => match at {
                Some(at) => write!(f, "the thread panicked at {at}: {message}"),
                None => write!(f, "the thread panicked: {message}"),
            },
            Self::Assertion {
                condition,
                file,
                line,
            } => write!(f, "the assertion `{condition}` failed, at {file}:{line}"),
            Self::Runaway { budget } => write!(
                f,
                "the budget of {budget} instructions ran out with no block finished and no new \
                 memory touched. If this loop is only long, raise that limit with `inspect --budget` \
                 or `GPULAB_EMULATED_BUDGET`; otherwise it never ends, or waits in vain"
            ),
            Self::TooManyWaiting {
                resident,
                blocks,
                threads,
            } => write!(
                f,
                "{resident} blocks of {threads} threads wait here, which is the emulator's limit on \
                 waiting threads, so the rest of the {blocks} blocks cannot start, and no `--budget` \
                 would help. If they wait for those, the kernel may be right, but it hangs on a card \
                 too unless all its blocks fit there at once"
            ),
            Self::Unsupported { name } => {
                write!(f, "the emulator does not support `{name}`, and stops here")
            }
        }
    }
}

impl Display for Lack {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Acquire => "the flag that orders them was read, but not acquired",
            Self::Scope => "one of the two is atomic only within its own block or cluster",
            Self::ClusterBarrier => "a block barrier does not order two blocks of a cluster",
            Self::Atomicity => "`volatile` orders nothing, so they need a barrier between them",
            Self::TileBarrier => "one is asynchronous, and the other comes neither before its start nor after its wait",
        })
    }
}

impl Display for Unsupported {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Place { source, ptx_line } = &self.place;
        write!(f, "the emulator does not support `{}`, at ", self.name)?;
        match source {
            Some(source) => write!(f, "{source} (PTX line {ptx_line})"),
            None => write!(f, "PTX line {ptx_line}"),
        }
    }
}

fn or_memory(byte: &Option<Byte>) -> String {
    byte.as_ref().map_or("memory".to_owned(), Byte::to_string)
}

/// Such as "lib.rs:12" or "PTX line 40".
fn briefly(place: &Place) -> String {
    match &place.source {
        Some(source) => {
            let name = source.file.rsplit('/').next().unwrap_or_default();
            format!("{name}:{}", source.line)
        }
        None => format!("PTX line {}", place.ptx_line),
    }
}

/// No barrier can come between two threads' runs of one store.
fn ordering_needed(distance: Distance, is_one_store: bool) -> &'static str {
    match distance {
        _ if is_one_store => "give each thread its own place, or use an atomic",
        Distance::Warp => "even lanes of one warp need a warp or block barrier between them",
        Distance::Block => "put a block barrier between them",
        Distance::Grid => {
            "blocks are ordered only by a release and an acquire of one flag, or by separate launches"
        }
    }
}

impl Display for Use {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let usage = match self.usage {
            Usage::Address => "is used as an address",
            Usage::Branch => "decides a branch",
            Usage::Callee => "is called as a function",
            Usage::TextureIndex => "is used as a texture's index",
            Usage::SurfaceIndex => "is used as a surface's coordinate",
            Usage::AtomicOperand => "is an atomic's operand",
            Usage::AtomicTarget => "is updated atomically",
            Usage::BarrierVote => "is counted at a barrier",
            Usage::WarpMask => "is a warp's mask",
            Usage::SourceLane => "picks a lane",
            Usage::GlobalStore => "is stored to global memory",
            Usage::Printed => "is printed",
        };
        write!(f, "the value {usage} at {}", briefly(&self.place))
    }
}

impl Display for FindingKind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// The short form, which quotes no source. [`Reporter::finding`](crate::Reporter::finding) has the full one.
impl Display for Finding {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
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

impl Display for Limit {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Output(bytes) => {
                let mebibytes = bytes >> 20;
                write!(
                    f,
                    "The kernel printed more than {mebibytes} MiB; the rest was dropped."
                )
            }
            Self::Findings(most) => write!(
                f,
                "There were more than {most} findings; the rest were dropped."
            ),
            Self::Barriers => f.write_str(
                "A block passed too many barriers and fences to count; its later accesses were \
                 not checked for races.",
            ),
        }
    }
}
