//! On sm_80 and later, each access to global memory names a descriptor in a register that the whole
//! warp shares. ptxas fills that just before the first access. If a check comes earlier, it takes the
//! warp for divided, and wherever threads may part after that it fills it again for every load.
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

/// Fewer fills than this cost less than the load does.
const FEWEST_ACCESSES: usize = 8;

pub fn fill_first(module: &Module) {
    for kernel in module.kernels() {
        let flow = Flow::of(kernel);
        let seldom_runs = |block| {
            flow.innermost_loop(block)
                .is_some_and(|of| of.latches[0].is_never_unrolled())
        };
        let mut late = flow.order.clone();
        late.retain(|&one| accesses(one) > 0 && !seldom_runs(one) && follows_check(&flow, one));
        let in_loop = late.iter().any(|&one| flow.innermost_loop(one).is_some());
        let are_many = late.iter().copied().map(accesses).sum::<usize>() >= FEWEST_ACCESSES;
        if in_loop || (are_many && late.into_iter().any(may_divide_warp)) {
            flow.order[0].terminator().add_ptx_before(IDLE_LOAD, &[]);
        }
    }
}

/// Whether a check comes before any access on the way to `block`. One in a loop does not count, since
/// ptxas fills the register in front of the loop.
fn follows_check<'m>(flow: &Flow<'m>, block: Block<'m>) -> bool {
    let before: Vec<Block> = flow.dominators(block).skip(1).collect();
    let mut first = before
        .into_iter()
        .rev()
        .take_while(|&one| accesses(one) == 0);
    first.any(|one| Check::ending(one).is_some() && flow.innermost_loop(one).is_none())
}

fn accesses(block: Block) -> usize {
    block
        .instructions()
        .into_iter()
        .filter(|&one| may_reach_global(one))
        .count()
}

/// ptxas gives a division or a square root a branch for its rare cases.
fn may_divide_warp(block: Block) -> bool {
    let has_rare_case = |one: Instruction| {
        one.opcode() == Opcode::FloatDivide
            || one
                .callee()
                .is_some_and(|callee| callee.name().contains("sqrt"))
    };
    (block.successors().len() > 1 && Check::ending(block).is_none())
        || block.instructions().into_iter().any(has_rare_case)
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
