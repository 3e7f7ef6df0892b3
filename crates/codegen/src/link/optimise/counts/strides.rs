//! `while i < n { i += s }` has no count that is always right, since `s` may be 0 or the sum may wrap.
//! A test before the loop rules out both. It also asks for enough rounds to pay for the division.

use super::super::counters::Variable;
use super::super::duplicate::can_be_copied;
use super::super::facts;
use super::super::flow::{Flow, Loop, change_innermost_loops};
use super::super::versions::add_version;
use super::course::Courses;
use super::ends::{end_after, ends};
use super::{less, ranges};
use crate::llvm::{Builder, Instruction, Module, Opcode, Predicate, Sign};

/// LLVM would not unroll a longer loop.
const MOST_INSTRUCTIONS: usize = 40;
const FEWEST_ROUNDS: i64 = 8;

pub fn count_long_ones(module: &Module) {
    change_innermost_loops(module, count);
}

fn count<'m>(flow: &Flow<'m>, of: &Loop<'m>) -> Option<()> {
    let (preheader, latch) = (of.preheader()?, of.latch()?);
    let is_wanted = of.instructions().count() <= MOST_INSTRUCTIONS
        && of.instructions().any(Instruction::is_plain_load)
        && !latch.is_never_unrolled();
    (is_wanted && can_be_copied(of)).then_some(())?;
    let end = ends(of).pop().filter(|end| end.block == latch)?;
    let test = facts::as_comparison(end.stays)?;
    let (variable, test) =
        (Variable::all(of).into_iter()).find_map(|one| Some((one, test.about(one.next)?)))?;
    let (sum, sign) = (variable.next.as_instruction()?, test.predicate.sign()?);
    let limit = ranges::limits(&Courses::new(of, Vec::new()), test).pop()?;
    // ptxas unrolls a loop with a constant step itself, however few its rounds.
    let bits = limit.value.step.bits;
    (limit.value.step.as_number().is_none() && bits >= 32).then_some(())?;

    let before = Builder::before(preheader.terminator());
    let constant = |number| before.constant(bits, number);
    let [first, step, distance, room] = [
        &limit.value.first,
        &limit.value.step,
        &limit.last().minus(&limit.value.first),
        &limit.last().inverted(),
    ]
    .map(|one| before.freeze(one.build(&before)));
    // For a step of 0, this is the largest number.
    let skipped = before.binary(Opcode::Add, step, constant(-1));
    let share = before.binary(Opcode::Divide, distance, constant(FEWEST_ROUNDS - 1));
    // Neither the step to `first` nor the one past the end may wrap.
    let is_long = [share, first, room]
        .map(|most| before.compare(less(skipped, most)))
        .into_iter()
        .fold(
            before.freeze(limit.build(&limit.value.first, &before)),
            |all, one| before.binary(Opcode::And, all, one),
        );
    add_version(flow, of, preheader, is_long);

    let before = Builder::before(of.preheader()?.terminator());
    let later = before.binary(Opcode::Divide, distance, step);
    end_after(of, &[end], before.binary(Opcode::Add, later, constant(1)))?;
    let rises = matches!(test.predicate, Predicate::Less(_) | Predicate::AtMost(_));
    if rises && sum.opcode() == Opcode::Add && sign == Sign::Unsigned {
        sum.promise_no_wrap(sign);
    }
    Some(())
}
