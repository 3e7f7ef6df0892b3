//! A binary search or a merge does little but work out its next index. If all that it starts from is
//! at most 2^30, a second version of the loop does that in 32 bits.

use super::super::counters::Variable;
use super::super::duplicate::can_be_copied;
use super::super::facts;
use super::super::flow::{Flow, Loop, change_innermost_loops};
use super::super::versions::add_version;
use super::sizes::{SMALL, Sizes};
use super::{NARROW, WIDE, comparison, is_unsigned_comparison};
use crate::llvm::{Builder, Comparison, Instruction, Module, Opcode, Predicate, Sign, Value};

/// In a longer loop, the indices are a small share of the work.
const MOST_INSTRUCTIONS: usize = 200;

pub fn uneven_indices(module: &Module) {
    change_innermost_loops(module, in_loop);
}

fn in_loop<'m>(flow: &Flow<'m>, of: &Loop<'m>) -> Option<()> {
    let (preheader, latch) = (of.preheader()?, of.latch()?);
    let is_short = of.instructions().count() <= MOST_INSTRUCTIONS;
    (is_short && can_be_copied(of) && !latch.is_never_unrolled()).then_some(())?;
    let mut variables = Variable::all(of);
    // A loop that is ended by a counter will be unrolled, and then steps its counter seldom.
    let goes_round = facts::between(flow, of, latch, of.header);
    let is_counter = |one: &Variable<'m>| {
        let is_tested =
            |test: &Comparison<'m>| test.about(one.next).or(test.about(*one.current)).is_some();
        (one.step(of).is_some() || one.stride().is_some()) && goes_round.iter().any(is_tested)
    };
    (!variables.iter().any(is_counter)).then_some(())?;
    variables.retain(|one| one.current.integer_bits() == Some(WIDE));
    let mut sizes = Sizes::of(flow, of, variables)?;

    let is_narrow =
        |one: Instruction<'m>| {
            use Opcode::*;
            let (x, block) = (one.operands(), one.block());
            match one.opcode() {
                Compare if is_unsigned_comparison(one) => [[x[0], x[1]], [x[1], x[0]]]
                    .into_iter()
                    .any(|[side, other]| {
                        !of.is_fixed(side) && sizes.fits(side, block) && sizes.can_fit(other, block)
                    }),
                Add | Subtract | And | Or | Select | Phi => sizes.fits(*one, block),
                ShiftLeft | ShiftRight => {
                    x[1].as_integer().is_some_and(|shift| shift < NARROW.into())
                        && sizes.fits(x[0], block)
                        && sizes.fits(*one, block)
                }
                _ => false,
            }
        };
    // By position, since the second version gives the header new phis.
    let narrow: Vec<bool> = of.instructions().map(is_narrow).collect();

    let before = Builder::before(preheader.terminator());
    let is_small = |&left: &Value<'m>| Comparison {
        left,
        predicate: Predicate::AtMost(Sign::Unsigned),
        right: before.constant(WIDE, SMALL.into()),
    };
    let tests = sizes.assumed.iter().map(is_small).chain(sizes.at_first);
    let all_hold = tests
        .map(|test| before.freeze(before.compare(test)))
        .reduce(|a, b| before.binary(Opcode::And, a, b));
    if let Some(all_hold) = all_hold {
        add_version(flow, of, preheader, all_hold);
    }
    let all: Vec<Instruction> = of.instructions().collect();
    for (one, _) in all
        .into_iter()
        .zip(narrow)
        .filter(|&(_, is_narrow)| is_narrow)
    {
        rebuild(one);
    }
    Some(())
}

/// LLVM then drops each narrowing that follows a widening.
fn rebuild<'m>(wide: Instruction<'m>) {
    let builder = Builder::before(wide);
    let short = |builder: &Builder<'m>, value| builder.resize(value, NARROW, Sign::Unsigned);
    let x = wide.operands();
    let narrow: Value = match wide.opcode() {
        Opcode::Compare => return comparison(wide),
        Opcode::Select => builder.select(x[0], short(&builder, x[1]), short(&builder, x[2])),
        Opcode::Phi => {
            let phi = builder.phi(builder.constant(NARROW, 0));
            phi.take_incoming(wide, |value, from| {
                short(&Builder::before(from.terminator()), value)
            });
            let widened = Builder::after_phis(wide.block()).resize(*phi, WIDE, Sign::Unsigned);
            return wide.replace_with(widened);
        }
        opcode => builder.binary(opcode, short(&builder, x[0]), short(&builder, x[1])),
    };
    wide.replace_with(builder.resize(narrow, WIDE, Sign::Unsigned));
}
