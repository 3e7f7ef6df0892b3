//! The tests that end a loop's rounds, and the counter that takes their place.

use super::super::checks::Check;
use super::super::early::is_harmless;
use super::super::facts::Claim;
use super::super::flow::{Loop, only};
use super::less;
use crate::llvm::{Block, Builder, Comparison, Instruction, Opcode, Predicate, Value};

/// A branch that leaves the loop unless `stays` holds.
#[derive(Clone, Copy)]
pub struct End<'m> {
    pub block: Block<'m>,
    pub stays: Claim<'m>,
    exit: Block<'m>,
}

impl<'m> End<'m> {
    fn of(within: &Loop<'m>, block: Block<'m>) -> Option<Self> {
        let (condition, [yes, no]) = block.branch()?;
        let (truth, exit) = match (within.contains(yes), within.contains(no)) {
            (true, false) => (true, no),
            (false, true) => (false, yes),
            _ => return None,
        };
        let stays = (condition, truth);
        Check::ending(block)
            .is_none()
            .then_some(Self { block, stays, exit })
    }

    fn leaves_like(self, other: Self) -> bool {
        let agrees =
            |phi: Instruction<'m>| phi.incoming_from(self.block) == phi.incoming_from(other.block);
        self.exit == other.exit && self.exit.phis().into_iter().all(agrees)
    }
}

/// The branches that a round ends with, in order, with no work between them.
pub fn ends<'m>(of: &Loop<'m>) -> Vec<End<'m>> {
    let mut ends: Vec<End> = Vec::new();
    let mut next = of.latch();
    while let Some(block) = next {
        match End::of(of, block) {
            Some(end) => ends.insert(0, end),
            None if block.successors().len() == 1 => {}
            _ => break,
        }
        let is_arithmetic = |one: Instruction| one.opcode() == Opcode::Branch || is_harmless(one);
        let can_pass = block != of.header && block.instructions().into_iter().all(is_arithmetic);
        next = only(&block.predecessors()).filter(|_| can_pass);
    }
    ends
}

/// Has the loop go round again so many times, in place of its `ends`.
pub fn end_after<'m>(of: &Loop<'m>, ends: &[End<'m>], rounds: Value<'m>) -> Option<()> {
    let (preheader, latch, last) = (of.preheader()?, of.latch()?, ends.last()?);
    let (builder, bits) = (Builder::before(latch.terminator()), rounds.integer_bits()?);
    let round = Builder::before(of.header.instructions()[0]).phi(rounds);
    round.add_incoming(builder.constant(bits, 0), preheader);
    round.add_incoming(
        builder.binary(Opcode::Add, *round, builder.constant(bits, 1)),
        latch,
    );
    if !ends.iter().all(|&end| end.leaves_like(*last)) {
        choose_exit(ends);
    }
    for end in ends {
        end.block.set_condition(builder.truth(end.stays.1));
    }
    let goes_on = Comparison {
        predicate: Predicate::NotEqual,
        ..less(*round, rounds)
    };
    let test = if last.stays.1 {
        goes_on
    } else {
        goes_on.negated()
    };
    last.block
        .set_condition(Builder::before(last.block.terminator()).compare(test));
    Some(())
}

/// Makes the tests again on the last one's way out, to see which of them the loop leaves by.
fn choose_exit(ends: &[End]) -> Option<()> {
    let (last, earlier) = ends.split_last()?;
    let function = last.block.function();
    let mut here = function.add_block();
    last.block.redirect(last.exit, here);
    for end in earlier {
        let next = function.add_block();
        let ways = if end.stays.1 {
            [next, end.exit]
        } else {
            [end.exit, next]
        };
        (Builder::at_end(here).on_line_of(end.block.terminator())).branch(end.stays.0, ways);
        for phi in end.exit.phis() {
            phi.add_incoming(phi.incoming_from(end.block), here);
        }
        here = next;
    }
    Builder::at_end(here).jump(last.exit);
    last.exit.rename_predecessor(last.block, here);
    Some(())
}
