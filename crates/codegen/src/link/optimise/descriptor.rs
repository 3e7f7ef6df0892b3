//! On sm_80 and later, each access to global memory names a descriptor in a register that the whole
//! warp shares. ptxas fills that just before the first access. If a check comes earlier, it takes the
//! warp for divided, and in a loop that threads leave one by one it fills it again for every load.
//!
//! So such a kernel starts with a load that never runs. That makes a search up to 30% faster.

use super::checks::Check;
use super::flow::Flow;
use crate::llvm::{AddressSpace, Block, Instruction, Module, Opcode};

const IDLE_LOAD: &str = "{ // Never runs, and has ptxas prepare for global memory before any check.
\t.reg .pred never; .reg .b32 threads; .reg .b64 nowhere;
\tmov.u32 threads, %ntid.x;
\tmov.u64 nowhere, 0;
\tsetp.eq.u32 never, threads, 0;
\t@never ld.volatile.global.u32 threads, [nowhere];
\t}";

pub fn fill_first(module: &Module) {
    for kernel in module.kernels() {
        let flow = Flow::of(kernel);
        let uses_global = |block: Block| block.instructions().into_iter().any(may_reach_global);
        let follows_check = |header: Block<'_>| {
            let before: Vec<Block> = flow.dominators(header).skip(1).collect();
            let mut first = before
                .into_iter()
                .rev()
                .take_while(|&one| !uses_global(one));
            first.any(|one| Check::ending(one).is_some())
        };
        let mut loops = flow.loops.iter();
        if loops.any(|of| of.blocks.iter().copied().any(uses_global) && follows_check(of.header)) {
            flow.order[0].terminator().add_ptx_before(IDLE_LOAD, &[]);
        }
    }
}

fn may_reach_global(access: Instruction) -> bool {
    let pointer = match access.opcode() {
        Opcode::Load => access.operands()[0],
        Opcode::Store => access.operands()[1],
        _ => return false,
    };
    let base = pointer.base();
    matches!(
        base.address_space(),
        Some(AddressSpace::Generic | AddressSpace::Global)
    ) && !matches!(base.operation(), Some((Opcode::StackSlot, _)))
}
