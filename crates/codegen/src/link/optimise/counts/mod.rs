//! Ends a loop by one counter, where it had several tests or one that LLVM cannot count.
//!
//! `(a..=b).step_by(s)` tests for its last value, for an overflow and for its end, and `take` or `zip`
//! adds another test. The rounds can be worked out before the loop: here `(b - a) / s` after the first.
//! Only a loop with such a count can lose its bounds checks, or be unrolled.

mod course;
mod ends;
mod formulas;
mod gaps;
mod linear;
mod ranges;
mod strides;

pub use strides::count_long_ones;

use super::counters::Variable;
use super::duplicate::uses;
use super::early::is_harmless;
use super::facts::{self, Claim, Parts};
use super::flow::{Flow, Loop};
use crate::llvm::{
    Block, Builder, Comparison, Function, Instruction, Module, Opcode, Predicate, Sign, Value,
};
use course::Courses;
use ends::{End, end_after, ends};

const MOST_TESTS: usize = 12;
const FEWEST_ROUNDS: u64 = 4;

pub fn end_by_one_counter(module: &Module) {
    module.functions().into_iter().for_each(in_function);
}

pub fn in_function(function: Function) {
    let flow = Flow::of(function);
    for of in &flow.loops {
        let ends = ends(of);
        // The first may be a `break` that cannot be counted.
        (0..ends.len()).find_map(|start| count(&flow, of, &ends[start..]));
    }
}

/// LLVM's `loop-reduce` may work out the count again in each round, and the loop could then not be
/// unrolled. This moves it back.
pub fn keep_before_loops(module: &Module) {
    for function in module.functions() {
        for of in &Flow::of(function).loops {
            if let Some((preheader, latch)) = of.preheader().zip(of.latch())
                && let Some(test) = latch
                    .branch()
                    .and_then(|(condition, _)| condition.as_comparison())
            {
                for side in [test.left, test.right]
                    .into_iter()
                    .filter_map(Value::as_instruction)
                {
                    if !of.is_fixed(*side)
                        && is_harmless(side)
                        && side.operands().into_iter().all(|one| of.is_fixed(one))
                    {
                        Builder::before(preheader.terminator()).take(side);
                    }
                }
            }
        }
    }
}

fn count<'m>(flow: &Flow<'m>, of: &Loop<'m>, ends: &[End<'m>]) -> Option<()> {
    let preheader = of.preheader()?;
    let mut pending: Vec<Claim> = ends.iter().map(|end| end.stays).collect();
    let (mut fixed, mut known) = (Vec::new(), Vec::new());
    while let Some(claim) = pending.pop() {
        match facts::parts(claim) {
            _ if fixed.len() + known.len() + pending.len() > MOST_TESTS => return None,
            _ if of.is_fixed(claim.0) => fixed.push(claim),
            Parts::Both(both) => pending.extend(both),
            Parts::Single(one) => known.push(facts::as_comparison(one)?),
            Parts::Either(_) => return None,
        }
    }
    let hidden: Vec<Comparison> = known
        .iter()
        .filter_map(|&test| hidden_test(test, preheader))
        .collect();
    known.extend(hidden);
    let given = fixed.iter().flat_map(|&claim| facts::implied_by(claim));
    let courses = Courses::new(
        of,
        given
            .chain(facts::with_checks(flow, preheader))
            .chain(known.clone())
            .collect(),
    );
    let counts = formulas::counts(&courses, known.clone())?;
    step_evenly(of, &courses);
    if known.len() + fixed.len() == 1 && counts[0].is_plain() {
        return Some(());
    }

    let before = Builder::before(preheader.terminator());
    let bits = counts.iter().map(formulas::Count::bits).max()?.max(32);
    // A later test may be of poison where an earlier one fails, hence `freeze`.
    let each = counts
        .iter()
        .map(|one| before.freeze(before.resize(one.build(&before), bits, Sign::Unsigned)));
    let each: Vec<Value> = each.collect();
    // LLVM writes out so few rounds, each with its own tests.
    if each.iter().any(|one| {
        one.as_integer()
            .is_some_and(|rounds| rounds < FEWEST_ROUNDS)
    }) {
        return Some(());
    }
    let mut rounds = each
        .into_iter()
        .reduce(|a, b| before.select(before.compare(less(a, b)), a, b))?;
    for (condition, truth) in fixed {
        let (condition, none) = (before.freeze(condition), before.constant(bits, 0));
        rounds = match truth {
            true => before.select(condition, rounds, none),
            false => before.select(condition, none, rounds),
        };
    }
    end_after(of, ends, rounds)
}

/// LLVM drops the first half of `i != 0 && (if i == 0 { i } else { i - 1 }) >= 3`. This finds it again.
fn hidden_test<'m>(test: Comparison<'m>, anywhere: Block<'m>) -> Option<Comparison<'m>> {
    let (Opcode::Select, x) = test.left.operation()? else {
        return None;
    };
    let choice = x[0].as_comparison()?;
    choice.right.as_integer().and(test.right.as_integer())?;
    (choice.predicate == Predicate::Equal && choice.left == x[1]).then_some(())?;
    // Of constants, this builds only its answer.
    let passes = Builder::before(anywhere.terminator()).compare(Comparison {
        left: choice.right,
        ..test
    });
    (passes.as_integer() == Some(0)).then_some(choice.negated())
}

/// Has each variable add its own step, where it was worked out from another or by a choice.
fn step_evenly<'m>(of: &Loop<'m>, courses: &Courses<'_, 'm>) -> Option<()> {
    let [before, builder] =
        [of.preheader()?, of.latch()?].map(|one| Builder::before(one.terminator()));
    let is_even =
        |one: &Variable<'m>| one.step(of).or(one.taken(of)).is_some() || one.stride().is_some();
    let uneven = Variable::all(of).into_iter().filter(|one| !is_even(one));
    let in_any_round = Courses::new(of, Vec::new());
    let steps: Vec<_> = uneven
        .filter_map(|one| Some((one, courses.step(one)?, in_any_round.step(one).is_some())))
        .collect();
    for (variable, step, is_always) in steps {
        let (current, step) = (*variable.current, step.build(&before));
        let stepped = |builder: &Builder<'m>| match current.address_space() {
            Some(_) => builder.offset(current, step),
            None => builder.binary(Opcode::Add, current, step),
        };
        // The loop's test should go on being about this variable, as in `for x in y + 1..n`.
        let is_tested = |old: &Instruction| {
            let is_sum = old.opcode() == Opcode::Add && !of.is_fixed(**old);
            is_always
                && is_sum
                && old
                    .users()
                    .iter()
                    .any(|user| user.as_comparison().is_some())
        };
        if let Some(old) = variable.next.as_instruction().filter(is_tested) {
            let new = stepped(&Builder::before(old));
            for (user, position, _) in uses(old) {
                user.set_operand(position, new);
            }
        } else {
            variable.set_next(stepped(&builder));
        }
    }
    Some(())
}

fn less<'m>(left: Value<'m>, right: Value<'m>) -> Comparison<'m> {
    Comparison {
        left,
        predicate: Predicate::Less(Sign::Unsigned),
        right,
    }
}
