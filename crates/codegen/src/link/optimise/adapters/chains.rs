//! Each round of a `chain` asks whether its first iterator has ended, and a `peekable` asks the same
//! of its only one. Once the answer is yes it stays so, and each answer gets a loop of its own.

use super::super::counters::Variable;
use super::super::duplicate::uses;
use super::super::early::is_harmless;
use super::super::facts::{self, Claim};
use super::super::flow::{Flow, Loop};
use super::round::Round;
use super::{is_from, phases};
use crate::llvm::{Block, Instruction, Opcode, Predicate, Value};

const MOST_STEPS: usize = 16;
const FILES: [&str; 2] = ["iter/adapters/chain.rs", "iter/adapters/peekable.rs"];

pub fn split<'m>(flow: &Flow<'m>, of: &Loop<'m>) -> Option<()> {
    let mut in_every_round: Vec<Block> = flow.dominators(of.latch()?).collect();
    in_every_round.retain(|&block| flow.is_directly_in(of, block));
    let mut choices = in_every_round
        .into_iter()
        .rev()
        .flat_map(Block::instructions);
    choices.find_map(|choice| {
        let condition = match choice.opcode() {
            Opcode::Branch => choice.block().branch()?.0,
            Opcode::Select if choice.integer_bits() != Some(1) => choice.operands()[0],
            _ => return None,
        };
        let test = condition
            .as_instruction()
            .filter(|_| !of.is_fixed(condition))?;
        let steps = steps_to(of, test)?;
        steps
            .iter()
            .chain([&choice])
            .find(|&&one| is_from(one, &FILES))?;
        let mut variables = Variable::all(of);
        variables.retain(|one| steps.contains(&one.current));
        // Where `peek` finds nothing, the round is the last.
        let is_peek = choice.opcode() == Opcode::Branch
            && (choice.block().successors().iter()).all(|&next| of.contains(next));
        let has_ended = |&truth: &bool| {
            let holds_on = |round| lasts(of, &round, (condition, truth), &variables);
            goes_round(of, (condition, !truth)).is_some_and(|round| !keeps(&round, &variables))
                && goes_round(of, (condition, truth)).map_or(is_peek, holds_on)
        };
        separate(of, test, [true, false].into_iter().find(has_ended)?)
    })
}

/// Hands over to a copy where `test` gives `ended`. Each loop is then sure of its answer.
fn separate<'m>(of: &Loop<'m>, test: Instruction<'m>, ended: bool) -> Option<()> {
    let later = test
        .block()
        .instructions()
        .into_iter()
        .skip_while(|&one| one != test);
    let place = later.skip(1).find(|one| one.opcode() != Opcode::Phi)?;
    let readers = uses(test);
    let copy = phases::hand_over(of, place, |builder| match ended {
        true => builder.not(*test),
        false => *test,
    })?;
    for (user, position, _) in readers {
        user.set_operand(position, test.constant(1, (!ended).into()));
    }
    (copy.value(*test).as_instruction()?).replace_with(test.constant(1, ended.into()));
    Some(())
}

/// The instructions of the loop that `test` is worked out by, if it rests on its variables alone.
fn steps_to<'m>(of: &Loop<'m>, test: Instruction<'m>) -> Option<Vec<Instruction<'m>>> {
    let (mut steps, mut pending) = (Vec::new(), vec![test]);
    while let Some(one) = pending.pop() {
        steps.push(one);
        if one.opcode() != Opcode::Phi || one.block() != of.header {
            (is_harmless(one) && steps.len() < MOST_STEPS).then_some(())?;
            let inside = one.operands().into_iter().filter(|&x| !of.is_fixed(x));
            pending.extend(inside.filter_map(Value::as_instruction));
        }
    }
    Some(steps)
}

/// A round in which `claim` holds, if another may follow it.
fn goes_round<'m>(of: &Loop<'m>, (condition, truth): Claim<'m>) -> Option<Round<'m>> {
    let mut known = vec![(condition, condition.constant(1, truth.into()))];
    if let Some(test) = facts::as_comparison((condition, truth))
        && test.predicate == Predicate::Equal
        && test.right.as_integer().is_some()
    {
        known.push((test.left, test.right));
    }
    let round = Round::supposing(of, known);
    round.may_go(of.latch()?, of.header).then_some(round)
}

/// Whether `round`, in which `claim` about `variables` holds, is followed by others in which it holds too.
fn lasts<'m>(
    of: &Loop<'m>,
    round: &Round<'m>,
    claim: Claim<'m>,
    variables: &[Variable<'m>],
) -> bool {
    let next = variables
        .iter()
        .map(|one| (*one.current, round.value(one.next)));
    let constants = next.filter(|(_, next)| next.as_integer().is_some() || next.is_null_pointer());
    let later = Round::supposing(of, constants);
    later.value(claim.0).as_integer() == Some(claim.1.into()) || keeps(round, variables)
}

fn keeps<'m>(round: &Round<'m>, variables: &[Variable<'m>]) -> bool {
    variables
        .iter()
        .all(|one| round.value(one.next) == *one.current)
}
