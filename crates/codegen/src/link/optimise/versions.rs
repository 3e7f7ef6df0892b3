//! Gives a loop two versions: one without the checks that are sure to pass, and one as it was.
//!
//! ```text
//! if y * n + n - 1 < a.len() { the loop, with no check of a[y * n + k] } else { the loop }
//! ```

use std::collections::HashSet;

use super::bounds::Bounds;
use super::checks::Check;
use super::duplicate::{Duplicate, can_be_copied};
use super::facts;
use super::flow::{Flow, Loop};
use super::{merge, narrow};
use crate::llvm::{Block, Builder, Function, Instruction, Module, Unrolling, Value};

/// Past this, the time to compile second versions costs more than their checks do.
const MOST_LOOPS: usize = 64;

/// Of the loops that are `wanted`.
pub fn check_before_loops(module: &Module, wanted: fn(&Loop) -> bool) {
    for function in module.functions() {
        in_function(function, wanted);
    }
}

/// Outer loops come first, since their test runs least often. An inner loop gets the checks left over.
fn in_function(function: Function, wanted: fn(&Loop) -> bool) {
    let mut done: HashSet<Block> = HashSet::new();
    for _ in 0..MOST_LOOPS {
        let flow = Flow::of(function);
        let mut waiting = flow
            .loops
            .iter()
            .filter(|one| done.insert(one.header) && wanted(one));
        match waiting.find_map(|one| split(&flow, one)) {
            Some(checked_version) => done.extend(checked_version),
            None => return,
        }
    }
}

/// Returns the blocks of the second version, if it made one.
fn split<'m>(flow: &Flow<'m>, of: &Loop<'m>) -> Option<Vec<Block<'m>>> {
    let checks: Vec<Check> = of
        .blocks
        .iter()
        .filter_map(|&block| Check::ending(block))
        .collect();
    let preheader = of.preheader().filter(|_| can_be_copied(of))?;
    let mut bounds = Bounds::new(flow, of, preheader);
    let (mut sure, mut conditions, mut promises) = (Vec::new(), Vec::new(), Vec::new());
    for check in checks {
        if let Some((condition, more)) =
            bounds.always((check.condition, check.passes_if), check.block)
            && condition.as_integer() != Some(0)
        {
            sure.push(check);
            conditions.push(condition);
            promises.extend(more);
        } else {
            merge::note_unused(check);
        }
    }
    let mut slow: Vec<Instruction> = of
        .instructions()
        .filter(|&one| narrow::is_slow(one))
        .collect();
    slow.retain(|&one| {
        bounds
            .has_narrow_operands(one)
            .map(|fit| conditions.push(fit))
            .is_some()
    });
    conditions.first()?;
    promises.append(&mut bounds.counter_promises);
    promises.retain(|promise| promise.valid.as_integer() != Some(0));
    conditions.extend(promises.iter().map(|promise| promise.valid));

    let all_pass = bounds.maths.all(&conditions);
    let checked_version = all_pass
        .as_integer()
        .is_none()
        .then(|| add_version(flow, of, preheader, all_pass));
    for check in sure {
        if let Some(comparison) = facts::as_comparison((check.condition, check.passes_if)) {
            merge::note_loads_in_bounds(comparison, check.pass);
        }
        check.remove();
    }
    slow.into_iter().for_each(narrow::operands);
    for promise in promises {
        promise.sum.promise_no_wrap(promise.sign);
    }
    checked_version
}

/// Copies the loop, and runs the copy unless `condition` is true.
pub fn add_version<'m>(
    flow: &Flow<'m>,
    of: &Loop<'m>,
    preheader: Block<'m>,
    condition: Value<'m>,
) -> Vec<Block<'m>> {
    let function = of.header.function();
    let [fork, to_original, to_copy] = [(); 3].map(|()| function.add_block());
    let blocks = Duplicate::of(&of.blocks, [preheader, to_copy]).blocks;

    let at_end = |block| Builder::at_end(block).on_line_of(preheader.terminator());
    at_end(fork).branch(condition, [to_original, to_copy]);
    at_end(to_original).jump(of.header);
    at_end(to_copy).jump(blocks[&of.header]);
    preheader.redirect(of.header, fork);
    of.header.rename_predecessor(preheader, to_original);

    // The copy seldom runs, so it should stay small.
    for inner in flow.loops.iter().filter(|inner| of.contains(inner.header)) {
        let latches: Vec<Block> = inner.latches.iter().map(|latch| blocks[latch]).collect();
        Block::set_unrolling(&latches, Unrolling::Never);
    }
    blocks.into_values().collect()
}
