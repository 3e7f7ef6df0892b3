//! To skip `n` items, as `step_by` does, a `zip` of slices counts its way there:
//!
//! ```text
//! end = i + min(len - i, n);  while i < end { i += 1 }
//! ```
//!
//! Where `i + n < len`, that is `i += n`.

use super::super::counters::Variable;
use super::super::early::is_idle;
use super::super::facts;
use super::super::flow::{Flow, Loop, only};
use super::phases;
use crate::llvm::{Block, Comparison, Opcode, Predicate, Sign, Unrolling, Value};

pub fn split<'m>(flow: &Flow<'m>, of: &Loop<'m>) -> Option<()> {
    let mut inner =
        (flow.loops.iter()).filter(|one| one.header != of.header && of.contains(one.header));
    inner.find_map(|count| {
        let (counter, end, leaves) = idle_count(count)?;
        let start = counter.start;
        let skipped = match end.as_sum()? {
            [one, other] | [other, one] if one == start => other.as_instruction()?,
            _ => return None,
        };
        let (length, wanted) = limited_skip(*skipped, start)?;
        // For one item, LLVM goes by the test that `skipped` is made from.
        let (decided, usual) = match skipped.opcode() {
            Opcode::ZeroExtend => (
                skipped.operands()[0].as_instruction()?,
                start.constant(1, 1),
            ),
            _ => (skipped, wanted),
        };
        let is_even = Variable::all(of).iter().any(|one| *one.current == start);
        (is_even && of.is_fixed(length) && of.is_fixed(wanted)).then_some(())?;

        let test = |left, predicate, right| Comparison {
            left,
            predicate,
            right,
        };
        let copy = phases::hand_over(of, decided, |builder| {
            let sum = builder.binary(Opcode::Add, start, wanted);
            let [fits, is_inside] = [
                test(start, Predicate::AtMost(Sign::Unsigned), sum),
                test(sum, Predicate::Less(Sign::Unsigned), length),
            ]
            .map(|one| builder.compare(one));
            builder.binary(Opcode::And, fits, is_inside)
        })?;
        // All that the copy will do is find that no item is left.
        let latches: Vec<Block> = of.latches.iter().map(|one| copy.blocks[one]).collect();
        Block::set_unrolling(&latches, Unrolling::Never);
        decided.replace_with(usual);
        counter.set_start(end);
        count.header.set_condition(end.constant(1, leaves.into()));
        Some(())
    })
}

/// Of `while i < end { i += 1 }`: the counter, `end`, and the truth at which its branch leaves.
fn idle_count<'m>(of: &Loop<'m>) -> Option<(Variable<'m>, Value<'m>, bool)> {
    let counter = only(&Variable::all(of))?;
    let is_straight = |block: &Block| block.successors().len() == 1;
    let stays = facts::stays(of, of.header)?;
    let test = facts::as_comparison(stays)?.about(*counter.current)?;
    (of.instructions().all(is_idle)
        && of.blocks[1..].iter().all(is_straight)
        && counter.step(of)?.as_integer() == Some(1)
        && test.predicate == Predicate::Less(Sign::Unsigned)
        && of.is_fixed(test.right))
    .then_some((counter, test.right, !stays.1))
}

/// `len` and `n`, if `skipped` is `min(len - start, n)`. For an `n` of 1, LLVM writes `len != start`.
fn limited_skip<'m>(skipped: Value<'m>, start: Value<'m>) -> Option<(Value<'m>, Value<'m>)> {
    if let (Opcode::ZeroExtend, x) = skipped.operation()? {
        let test = x[0].as_comparison()?.about(start)?;
        let one = skipped.constant(skipped.integer_bits()?, 1);
        return (test.predicate == Predicate::NotEqual).then_some((test.right, one));
    }
    let [a, b] = skipped.as_smaller()?;
    [(a, b), (b, a)].into_iter().find_map(|(left, wanted)| {
        let (Opcode::Subtract, x) = left.operation()? else {
            return None;
        };
        (x[1] == start).then_some((x[0], wanted))
    })
}
