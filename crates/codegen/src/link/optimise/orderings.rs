//! An inclusive range skips ahead by a `match` on `next.cmp(&end)`, of which one arm ends the loop.
//! This makes that arm a test of its own, like any other loop's.

use std::cmp::Ordering;

use super::flow::{Flow, Loop};
use crate::llvm::{Block, Builder, Comparison, Module, Predicate, Sign};

pub fn test_in_turn(module: &Module) {
    for function in module.functions() {
        let flow = Flow::of(function);
        let leaving = |&block| Some((block, leaving_side(flow.innermost_loop(block)?, block)?));
        let found: Vec<_> = flow.order.iter().filter_map(leaving).collect();
        for (block, side) in found {
            split(block, side);
        }
    }
}

/// The ordering, other than `Equal`, at which `block` leaves the loop, if there is just one.
fn leaving_side<'m>(of: &Loop<'m>, block: Block<'m>) -> Option<Ordering> {
    let stays = |ordering: Ordering| Some(of.contains(block.case(ordering as i64)?));
    match [Ordering::Less, Ordering::Equal, Ordering::Greater].map(stays) {
        _ if of.latches.contains(&block) => None,
        [Some(true), Some(true), Some(false)] => Some(Ordering::Greater),
        [Some(false), Some(true), Some(true)] => Some(Ordering::Less),
        _ => None,
    }
}

fn split(block: Block, leaving: Ordering) -> Option<()> {
    let switch = block.terminator();
    let call = switch.operands()[0].as_instruction()?;
    let sign = match call.callee()?.name().get(..10)? {
        "llvm.ucmp." => Sign::Unsigned,
        "llvm.scmp." => Sign::Signed,
        _ => return None,
    };
    let [out, equal, other] =
        [leaving, Ordering::Equal, leaving.reverse()].map(|one| block.case(one as i64));
    let (out, equal, other) = (out?, equal?, other?);
    // Each phi has one value for this block, and the arm that cannot happen has no phi.
    let is_plain = |next: Block| match [out, equal, other].contains(&next) {
        true => {
            next.predecessors()
                .iter()
                .filter(|&&one| one == block)
                .count()
                == 1
        }
        false => next.phis().is_empty(),
    };
    if equal == other || !block.successors().into_iter().all(is_plain) {
        return None;
    }
    let test = |predicate| Comparison {
        left: call.operands()[0],
        predicate,
        right: call.operands()[1],
    };
    let is_past = test(match leaving {
        Ordering::Greater => Predicate::Greater(sign),
        _ => Predicate::Less(sign),
    });

    let inside = block.function().add_block();
    let builder = Builder::at_end(inside).on_line_of(switch);
    builder.branch(builder.compare(test(Predicate::Equal)), [equal, other]);
    for next in [equal, other] {
        next.rename_predecessor(block, inside);
    }
    let builder = Builder::at_end(block).on_line_of(switch);
    builder.branch(builder.compare(is_past), [out, inside]);
    switch.remove();
    Some(())
}
