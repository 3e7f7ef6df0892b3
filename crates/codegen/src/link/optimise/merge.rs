//! Tests a run of checks with one branch, so that the loads between them can all start at once.
//!
//! ```text
//! check i; x = a[i]; check j; y = a[j]    becomes    check i and j; x = a[i]; y = a[j]
//! ```
//!
//! If that fails, the checks are tried again in their order, and the same one panics as before. A run
//! ends at anything that could be missed after the panic, such as a store to a buffer.

use std::collections::HashSet;

use super::checks::Check;
use super::detours::Detour;
use super::early::{is_harmless, is_note};
use super::flow::{Flow, only};
use super::neighbours::{Neighbour, is_needless};
use super::opaque::Opaque;
use super::references::is_constant_memory;
use super::{narrow, unroll};
use crate::llvm::{
    AddressSpace, Block, Builder, Comparison, Instruction, Module, Opcode, Predicate, Sign, Value,
};

/// Each check of a run keeps its index in a register until the branch.
const LONGEST_RUN: usize = 32;
/// Marks a load that is within its slice whatever a check with the mark [`UNUSED`] finds. Any other
/// may be the very test that put it in bounds: that looks like a check where failing it leads to a panic.
const IN_BOUNDS: &str = "gpulab.in_bounds";
const UNUSED: &str = "gpulab.unused";

pub fn neighbouring_checks<'m>(module: &'m Module, opaque: Opaque<'m>) {
    for function in module.functions() {
        let mut taken: HashSet<Block> = HashSet::new();
        for block in Flow::of(function).order {
            if let Some(first) = Check::ending(block).filter(|_| !taken.contains(&block)) {
                let run = gather(first);
                taken.extend(run.iter().map(|check| check.block));
                if run.len() > 1 {
                    merge(&run, opaque);
                }
            }
        }
    }
}

/// `comparison` is sure to hold in `block`. If it is the bounds check of one of the kernel's slices,
/// this marks the loads that it guards. In `x[columns[j]]`, several rounds can then read `columns` early.
pub fn note_loads_in_bounds<'m>(comparison: Comparison<'m>, block: Block<'m>) {
    let parameters = block.function().parameters();
    let slices = parameters
        .windows(2)
        .filter(|_| block.function().is_kernel());
    for slice in slices {
        let check = comparison
            .about(slice[1])
            .filter(|one| one.predicate == Predicate::Greater(Sign::Unsigned));
        let element = check.map(|check| (Opcode::Address, vec![slice[0], check.right]));
        for load in block.instructions() {
            if element.is_some()
                && load.is_plain_load()
                && load.operands()[0].operation() == element
            {
                load.mark(IN_BOUNDS);
            }
        }
    }
}

/// `check` stays in its loop, and no other was removed on the strength of it.
pub fn note_unused(check: Check) {
    check.block.terminator().mark(UNUSED);
}

/// The run that starts with `first`. What its checks need is moved in front of the first one.
fn gather(first: Check) -> Vec<Check> {
    let mut run = vec![first];
    let mut later: HashSet<Block> = HashSet::new();
    let mut block = first.pass;
    let mut is_joined = false;
    while run.len() < LONGEST_RUN
        && (is_joined || (only(&block.predecessors()).is_some() && block.phis().is_empty()))
    {
        later.insert(block);
        let instructions = block.instructions();
        let body = &instructions[block.phis().len()..instructions.len() - 1];
        if !body.iter().all(|&one| is_unseen(one)) {
            break;
        }
        if let Some(detour) = Detour::at(block).filter(|one| !one.has_check()) {
            later.extend(detour.arms.concat());
            (block, is_joined) = (detour.join, true);
            continue;
        }
        let Some(check) = Check::ending(block) else {
            break;
        };
        let Some(mut needed) = used_by_failure(check) else {
            break;
        };
        needed.push(check.condition);
        let mut moves = Vec::new();
        let loads_may_pass = run
            .iter()
            .all(|check| check.block.terminator().is_marked(UNUSED));
        let may_pass = |one: Instruction| {
            let is_in_bounds = || {
                (loads_may_pass && one.is_marked(IN_BOUNDS))
                    || (one.is_plain_load()
                        && is_constant_memory(one.function(), one.operands()[0])
                        && run.iter().all(|&check| is_of_floats(check)))
            };
            is_harmless(one)
                || (is_in_bounds() && run.iter().all(|&check| is_unrelated(check, one)))
        };
        if !needed
            .into_iter()
            .all(|value| can_move(value, &later, &may_pass, &mut moves))
        {
            break;
        }
        let builder = Builder::before(first.block.terminator());
        moves.into_iter().for_each(|one| builder.take(one));
        run.push(check);
        (block, is_joined) = (check.pass, false);
    }
    run
}

/// Such a check, as in `partial_cmp(..).unwrap()`, says nothing of where a slice ends.
fn is_of_floats(check: Check) -> bool {
    matches!(check.condition.operation(), Some((Opcode::FloatCompare, _)))
}

/// After `assert!(i == n)`, LLVM may read `a[i]` as `a[n]`, which is in bounds only past that check.
/// It cannot make such use of a limit on something loaded, that shares no value with `load`'s address.
fn is_unrelated<'m>(check: Check<'m>, load: Instruction<'m>) -> bool {
    let is_limit = is_of_floats(check)
        || (check.condition.as_comparison()).is_some_and(|test| test.predicate.sign().is_some());
    let (tested, address) = (
        ingredients(check.condition),
        ingredients(load.operands()[0]),
    );
    let is_loaded = |value: &Value| matches!(value.operation(), Some((Opcode::Load, _)));
    is_limit && tested.iter().any(is_loaded) && tested.is_disjoint(&address)
}

/// All that `value` is worked out from, back to loads, phis and parameters.
fn ingredients(value: Value) -> HashSet<Value> {
    let (mut all, mut pending) = (HashSet::new(), vec![value]);
    while let Some(one) = pending.pop() {
        if one.as_integer().is_none() && one.as_function().is_none() && all.insert(one) {
            let made = one
                .operation()
                .filter(|(opcode, _)| !matches!(opcode, Opcode::Load | Opcode::Phi));
            pending.extend(made.into_iter().flat_map(|(_, operands)| operands));
        }
    }
    all
}

/// Everything that the panic reads, if it is one block.
pub fn used_by_failure(check: Check) -> Option<Vec<Value>> {
    let used = check
        .failure
        .instructions()
        .into_iter()
        .flat_map(|one| match one.opcode() {
            Opcode::Phi => one
                .incoming()
                .into_iter()
                .filter(|&(_, from)| from == check.block)
                .map(|(value, _)| value)
                .collect(),
            _ => one.operands(),
        });
    check
        .failure
        .successors()
        .is_empty()
        .then(|| used.collect())
}

/// Whether `value` can be had before the blocks `later`. Adds what must move to `moves`, in order.
pub fn can_move<'m>(
    value: Value<'m>,
    later: &HashSet<Block<'m>>,
    may_pass: &dyn Fn(Instruction) -> bool,
    moves: &mut Vec<Instruction<'m>>,
) -> bool {
    const MOST_MOVES: usize = 64;
    let Some(one) = value
        .as_instruction()
        .filter(|one| later.contains(&one.block()) && !moves.contains(one))
    else {
        return true;
    };
    let can = may_pass(one)
        && one
            .operands()
            .into_iter()
            .all(|operand| can_move(operand, later, may_pass, moves));
    moves.push(one);
    can && moves.len() <= MOST_MOVES
}

/// Whether nobody could tell that it had not run before a panic.
pub fn is_unseen(instruction: Instruction) -> bool {
    use Opcode::*;
    is_harmless(instruction)
        || instruction.is_plain_load()
        || (instruction.opcode() == Store && ends_with_launch(instruction.operands()[1]))
        || matches!(
            instruction.opcode(),
            Divide | Remainder | SignedDivide | SignedRemainder
        )
        || is_note(instruction)
        || instruction.callee().is_some_and(unroll::is_exchange)
}

/// Whether `pointer` is into shared memory or the stack.
fn ends_with_launch(pointer: Value) -> bool {
    let base = pointer.base();
    base.address_space() == Some(AddressSpace::Shared)
        || matches!(base.operation(), Some((Opcode::StackSlot, _)))
}

fn merge<'m>(run: &[Check<'m>], opaque: Opaque<'m>) {
    let (first, function) = (run[0], run[0].block.function());
    let builder = Builder::before(first.block.terminator());
    let needed = run.iter().filter(|&&check| !is_needless(check, run));
    let middle = |check: &Check<'m>| Neighbour::of(*check).filter(|one| one.is_between(run));
    // A later condition may be poison where an earlier check fails, hence `freeze`. The copy stops LLVM
    // from comparing only the largest index, which takes twice the instructions in 64 bits.
    let passes = needed.map(|check| {
        let passes = match middle(check) {
            Some(middle) => builder.compare(Comparison {
                left: middle.length,
                predicate: Predicate::AtLeast(Sign::Signed),
                right: builder.constant(64, 0),
            }),
            None => narrow::signed_check(*check, run, &builder)
                .unwrap_or_else(|| check.orient(&builder, check.condition)),
        };
        builder.call(opaque.copy, &[builder.freeze(passes)])
    });
    let all_pass = passes.reduce(|all, next| builder.binary(Opcode::And, all, next));

    let retries: Vec<Block> = run.iter().map(|_| function.add_block()).collect();
    // Where only the test of a length failed, every check passes after all.
    let after_all = run.iter().find_map(middle).map(|_| first.pass);
    for (position, (&check, &retry)) in run.iter().zip(&retries).enumerate() {
        let builder = Builder::at_end(retry).on_line_of(check.block.terminator());
        match retries.get(position + 1).copied().or(after_all) {
            Some(next) => {
                let sides = if check.passes_if {
                    [next, check.failure]
                } else {
                    [check.failure, next]
                };
                builder.branch(check.condition, sides);
            }
            None => builder.jump(check.failure),
        }
        check.failure.rename_predecessor(check.block, retry);
        if position > 0 {
            // Both ways now lead to `pass`, and a phi needs a value for each.
            for phi in check.pass.phis() {
                phi.add_incoming(phi.incoming_from(check.block), check.block);
            }
            check.block.redirect(check.failure, check.pass);
        }
    }
    first.block.redirect(first.failure, retries[0]);
    first
        .block
        .set_condition(first.orient(&builder, all_pass.expect("a run has checks")));
}
