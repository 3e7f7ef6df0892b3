//! Moves an iterator's `next`, the head of its loop, to the end of the round before.
//!
//! ```text
//! loop { head; body }    becomes    head; loop { body; head }
//! ```
//!
//! `skip` and `step_by` do something else in their first round. That is now in front of the loop, and
//! what is left steps evenly. LLVM does this only for a head of one block.

use std::collections::HashSet;

use super::checks::Check;
use super::counters::Variable;
use super::duplicate::{Duplicate, uses};
use super::early::{is_harmless, is_idle};
use super::facts::{self, Claim};
use super::flow::{Flow, Loop};
use crate::llvm::{Block, Builder, Comparison, Function, Instruction, Module, Opcode, Value};

const MOST_INSTRUCTIONS: usize = 80;

/// Returns the names of the functions that it changed.
pub fn move_to_ends(module: &Module) -> Vec<String> {
    let changed = module
        .functions()
        .into_iter()
        .filter(|&one| in_function(one));
    changed.map(|function| function.name()).collect()
}

fn in_function(function: Function) -> bool {
    let (mut done, mut moved) = (HashSet::new(), false);
    loop {
        let flow = Flow::of(function);
        let mut waiting = flow.loops.iter().filter(|one| done.insert(one.header));
        let Some(body) = waiting.find_map(|one| move_to_end(&flow, one)) else {
            return moved;
        };
        done.insert(body);
        moved = true;
    }
}

/// Returns the loop's new header.
fn move_to_end<'m>(flow: &Flow<'m>, of: &Loop<'m>) -> Option<Block<'m>> {
    let (preheader, latch) = (of.preheader()?, of.latch()?);
    // Only a head with a loop in it needs the wider search.
    let inner =
        || (flow.loops.iter()).filter(|one| one.header != of.header && of.contains(one.header));
    let skipping = inner().next().and_then(|_| find_head(flow, of, true));
    let skipping = skipping.filter(|(head, _)| {
        inner().any(|one| head.contains(&one.header)) && first_round_differs(of, head)
    });
    let (mut head, body) = skipping
        .or_else(|| find_head(flow, of, false).filter(|(head, _)| is_worth_moving(of, head)))?;

    let end = add_end(body);
    head.push(end);
    leave_flags(&head, body);
    take_skips(of, &head, end);
    let first = Duplicate::of(&head, [preheader, preheader]);
    first.meet(&head, [end, body], |place| !head.contains(&place));
    preheader.redirect(of.header, first.blocks[&of.header]);
    for phi in of.header.phis() {
        phi.replace_with(phi.incoming_from(latch));
    }
    Block::move_unrolling(latch, end);
    Some(body)
}

fn first_round_differs<'m>(of: &Loop<'m>, head: &[Block<'m>]) -> bool {
    let is_in_head = |user: Value<'m>| {
        user.as_instruction()
            .is_some_and(|user| head.contains(&user.block()))
    };
    Variable::all(of).iter().any(|one| {
        // A loop that ends by such a variable has only one round.
        let mut claims = head.iter().filter_map(|&block| facts::stays(of, block));
        let ends_loop = claims.any(|claim| claim.0 == *one.current);
        of.is_fixed(one.next) && !ends_loop && one.current.users().into_iter().any(is_in_head)
    })
}

/// LLVM's own way does for a loop with one plain test.
fn is_worth_moving<'m>(of: &Loop<'m>, head: &[Block<'m>]) -> bool {
    let variables = Variable::all(of);
    let claims: Vec<Claim> = head
        .iter()
        .filter_map(|&one| facts::stays(of, one))
        .collect();
    let tests: Vec<Comparison> = claims.iter().copied().flat_map(facts::implied_by).collect();
    let step_in = |test: &Comparison<'m>| {
        let is_tested =
            |one: &&Variable<'m>| test.about(*one.current).or(test.about(one.next)).is_some();
        variables.iter().find(is_tested)?.step(of)?.as_signed()
    };

    let last_claim = of.latch().and_then(|latch| facts::stays(of, latch));
    // A search ends its rounds by testing an element. Only a loop that ends them by counting is unrolled.
    let is_search = last_claim.is_some_and(|claim| !facts::is_about_counters(of, claim.0));
    // `take(n).sum()` counts down at the end of a round.
    let last_tests = last_claim.map(facts::implied_by).unwrap_or_default();
    let is_uneven = claims.len().max(tests.len()) > 1
        || last_tests.iter().any(|test| step_in(test) == Some(-1))
        || tests
            .iter()
            .any(|test| step_in(test).is_some_and(|step| step < -1));
    first_round_differs(of, head)
        || ((is_uneven || is_search)
            && claims
                .iter()
                .all(|claim| facts::is_about_counters(of, claim.0)))
}

/// The blocks up to the last way out that comes before any real work, and the block after them. One
/// that `may_search` can read memory and have loops, as `skip_while` does.
fn find_head<'m>(
    flow: &Flow<'m>,
    of: &Loop<'m>,
    may_search: bool,
) -> Option<(Vec<Block<'m>>, Block<'m>)> {
    let only_counts = |block: Block<'m>| {
        let is_arithmetic = |one: Instruction| is_idle(one) || (may_search && one.is_plain_load());
        (may_search || flow.is_directly_in(of, block))
            && Check::ending(block).is_none()
            && block.instructions().into_iter().all(is_arithmetic)
    };
    let passed = flow.dominators(of.latch()?);
    let cuts = passed.take_while(|&one| one != of.header).map(|body| {
        let mut head = of.blocks.clone();
        head.retain(|&block| !flow.dominators(block).any(|one| one == body));
        (head, body)
    });
    let possible = cuts.filter(|(head, body)| {
        let length: usize = head.iter().map(|one| one.instructions().len()).sum();
        length <= MOST_INSTRUCTIONS
            && (!may_search || flow.is_directly_in(of, *body))
            && head.iter().all(|&block| only_counts(block))
            && body.predecessors().iter().all(|one| head.contains(one))
    });
    // Of equals this takes the last, which is the shortest.
    let best = possible.max_by_key(|(head, _)| exits(of, head));
    best.filter(|(head, _)| exits(of, head) > 0 && of.is_closed())
}

fn exits<'m>(of: &Loop<'m>, blocks: &[Block<'m>]) -> usize {
    let next = blocks.iter().flat_map(|block| block.successors());
    next.filter(|&one| !of.contains(one)).count()
}

/// Puts a block on every way into `body`, which takes over its phis.
fn add_end(body: Block) -> Block {
    let (end, before) = (body.function().add_block(), body.predecessors());
    let builder = Builder::at_end(end).on_line_of(before[0].terminator());
    body.phis().into_iter().for_each(|phi| builder.take(phi));
    for block in before {
        block.redirect(body, end);
    }
    builder.jump(body);
    end
}

/// An inclusive range notes whether an item is its last. Where no test of the head needs that, it
/// moves to the `body` with all that follows from it, or the loop would keep a variable for each.
fn leave_flags<'m>(head: &[Block<'m>], body: Block<'m>) {
    let all = || head.iter().flat_map(|block| block.instructions());
    let flags: Vec<Instruction> = all()
        .filter(|one| one.opcode() == Opcode::Compare)
        .collect();
    for flag in flags {
        let mut following = vec![flag];
        for one in all() {
            if following.iter().any(|&made| one.operands().contains(&made)) {
                following.push(one);
            }
        }
        let can_move = |&one: &Instruction<'m>| {
            let is_fine = |(user, _, place)| following.contains(&user) || !head.contains(&place);
            head.contains(&one.block()) && is_harmless(one) && uses(one).into_iter().all(is_fine)
        };
        if following.iter().all(can_move) {
            let builder = Builder::before(body.instructions()[0]);
            following.into_iter().for_each(|one| builder.take(one));
        }
    }
}

/// The body may start by adding what the head skipped, as in `pointer + skipped`. That sum moves to
/// the `end` of the head, or the loop would keep a variable for what its first round skips.
fn take_skips<'m>(of: &Loop<'m>, head: &[Block<'m>], end: Block<'m>) {
    let settled = Variable::all(of)
        .into_iter()
        .filter(|one| of.is_fixed(one.next));
    let chosen = head[1..].iter().flat_map(|block| block.phis());
    let mut skips: Vec<Value> = settled
        .map(|one| one.current)
        .chain(chosen)
        .map(|one| *one)
        .collect();
    let is_ready = |value: Value<'m>| {
        of.is_fixed(value)
            || value
                .as_instruction()
                .is_some_and(|one| head.contains(&one.block()))
    };
    let builder = Builder::before(end.terminator());
    for one in of.instructions() {
        let operands = one.operands();
        if matches!(
            one.opcode(),
            Opcode::Add | Opcode::Subtract | Opcode::Address
        ) && operands.iter().any(|operand| skips.contains(operand))
            && operands.iter().all(|&operand| is_ready(operand))
        {
            if operands
                .iter()
                .all(|&operand| skips.contains(&operand) || of.is_fixed(operand))
            {
                skips.push(*one);
            }
            if !is_ready(*one) {
                builder.take(one);
            }
        }
    }
}
