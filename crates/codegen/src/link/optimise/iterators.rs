//! Turns what is left of Rust's iterators into the loops that a C programmer would write. LLVM can
//! count the rounds of those.

use super::counters::{Variable, number};
use super::facts::{self, Parts};
use super::flow::{Flow, Loop};
use crate::llvm::{Block, Builder, Comparison, Instruction, Module, Opcode, Predicate, Value};

/// LLVM takes a `continue` for the end of an inner loop. This sends it to the end of its own.
pub fn join_continues(module: &Module) {
    for function in module.functions() {
        for of in Flow::of(function)
            .loops
            .iter()
            .filter(|of| of.latches.len() > 1)
        {
            let always_steps = |phi: Instruction| {
                let mut next = phi
                    .incoming()
                    .into_iter()
                    .filter(|&(_, from)| of.contains(from));
                let (first, _) = next.next().expect("it has a latch");
                first != *phi && !of.is_fixed(first) && next.all(|(other, _)| other == first)
            };
            if of.header.phis().into_iter().any(always_steps) {
                add_latch(of);
            }
        }
    }
}

fn add_latch(of: &Loop) {
    let latch = of.header.function().add_block();
    let builder = Builder::at_end(latch).on_line_of(of.latches[0].terminator());
    for phi in of.header.phis() {
        let (joined, new) = (builder.phi(*phi), Builder::before(phi).phi(*phi));
        for (value, from) in phi.incoming() {
            (if of.contains(from) { joined } else { new }).add_incoming(value, from);
        }
        new.add_incoming(*joined, latch);
        phi.replace_with(*new);
    }
    builder.jump(of.header);
    for &old in &of.latches {
        old.redirect(of.header, latch);
        Block::move_unrolling(old, latch);
    }
}

/// A range's iterator steps only if it has not ended, which LLVM cannot count the rounds of. But it
/// has not ended wherever the loop goes round.
pub fn step_plainly(module: &Module) {
    for function in module.functions() {
        let flow = Flow::of(function);
        for of in &flow.loops {
            let Some(latch) = of.latch() else { continue };
            let known = facts::between(&flow, of, latch, of.header);
            let builder = Builder::before(latch.terminator());
            for variable in Variable::all(of) {
                let next = given(&known, variable.next, &builder);
                let next = step_at_end(variable, next, &known, &builder).unwrap_or(next);
                variable.set_next(next);
                end_inclusive_plainly(of, variable, &builder);
            }
        }
    }
}

/// Gives a flag a constant for its next value, where every way round the loop sets it to the same.
pub fn settle_flags(module: &Module) {
    for function in module.functions() {
        let flow = Flow::of(function);
        flow.loops.iter().for_each(|of| settle_flags_of(&flow, of));
    }
}

fn settle_flags_of<'m>(flow: &Flow<'m>, of: &Loop<'m>) {
    for variable in Variable::all(of) {
        let is_flag =
            |one: &Instruction| one.opcode() == Opcode::Phi && one.integer_bits() == Some(1);
        let Some(phi) = variable.next.as_instruction().filter(is_flag) else {
            continue;
        };
        let builder = Builder::before(phi.block().terminator());
        let on_its_way = |(value, from)| {
            given(
                &facts::between(flow, of, from, phi.block()),
                value,
                &builder,
            )
        };
        let arms: Vec<Value> = phi.incoming().into_iter().map(on_its_way).collect();
        if arms[0].as_integer().is_some() && arms.iter().all(|&arm| arm == arms[0]) {
            variable.set_next(arms[0]);
        }
    }
}

/// A simpler value that is the same where the comparisons `known` hold.
fn given<'m>(known: &[Comparison<'m>], value: Value<'m>, builder: &Builder<'m>) -> Value<'m> {
    let truth = |condition| facts::truth(condition, known);
    let simpler = || match value.operation()? {
        (Opcode::Select, x) => Some(given(known, x[if truth(x[0])? { 1 } else { 2 }], builder)),
        (Opcode::ZeroExtend, x) => {
            Some(builder.constant(value.integer_bits()?, truth(x[0])?.into()))
        }
        (Opcode::SignExtend, x) => {
            Some(builder.constant(value.integer_bits()?, -i64::from(truth(x[0])?)))
        }
        // A reversed range steps by `i.saturating_sub(1)`.
        (Opcode::Call, x)
            if x[x.len() - 1].name().starts_with("llvm.usub.sat.")
                && x[1].as_integer() == Some(1) =>
        {
            let number = |number| Some(builder.constant(value.integer_bits()?, number));
            let is_positive = Comparison {
                left: x[0],
                predicate: Predicate::NotEqual,
                right: number(0)?,
            };
            known.contains(&is_positive).then_some(())?;
            Some(builder.binary(Opcode::Add, x[0], number(-1)?))
        }
        _ => None,
    };
    simpler().unwrap_or(value)
}

/// An iterator steps at the start of a round. Done at the end, as in C, it needs one variable less.
fn step_at_end<'m>(
    variable: Variable<'m>,
    next: Value<'m>,
    known: &[Comparison<'m>],
    builder: &Builder<'m>,
) -> Option<Value<'m>> {
    let (Opcode::Add | Opcode::Subtract | Opcode::Address, operands) = next.operation()? else {
        return None;
    };
    operands
        .iter()
        .find(|&&operand| operand == *variable.current)?;
    let copy = builder.copy(next.as_instruction()?);
    for (position, operand) in operands.into_iter().enumerate() {
        copy.set_operand(position, given(known, operand, builder));
    }
    Some(*copy)
}

/// `a..=b` may end at the type's last value, so its loop is this:
///
/// ```text
/// more = i < b;  i += more as usize;  if more && i <= b { go round }
/// ```
///
/// This makes it `if i < b { i += 1; go round }`.
fn end_inclusive_plainly<'m>(
    of: &Loop<'m>,
    variable: Variable<'m>,
    builder: &Builder<'m>,
) -> Option<()> {
    let latch = of.latch()?;
    let goes_round = facts::claim_on_edge(latch, of.header)?;
    let Parts::Both(both) = facts::parts(goes_round) else {
        return None;
    };
    let both = [
        facts::as_comparison(both[0])?,
        facts::as_comparison(both[1])?,
    ];
    let about = |value: Value<'m>| both.iter().find_map(|one| one.about(value));
    let (more, within) = (about(*variable.current)?, about(variable.next)?);
    let alone = [more, more.mirrored()];
    let next = given(&alone, variable.next, builder);
    let next = step_at_end(variable, next, &alone, builder)?;
    let step = match next.as_sum()? {
        [counter, step] if counter == *variable.current => {
            step.as_signed().filter(|step| matches!(step, 1 | -1))?
        }
        _ => return None,
    };

    let sign = within.predicate.sign()?;
    let (before, up_to) = match step {
        1 => (Predicate::Less(sign), Predicate::AtMost(sign)),
        _ => (Predicate::Greater(sign), Predicate::AtLeast(sign)),
    };
    let end = more.right;
    let is_just_past =
        |other: Value<'m>| Some(number(other, sign)? - number(end, sign)? == step.into());
    let ends_there = (within.predicate == up_to && within.right == end)
        || (within.predicate == before && is_just_past(within.right) == Some(true));
    // Where both ends are constants, LLVM has turned the `<` into a `!=`.
    let starts_inside =
        || Some((number(end, sign)? - number(variable.start, sign)?) * i128::from(step) >= 0);
    let means_before = more.predicate == before
        || (more.predicate == Predicate::NotEqual && starts_inside() == Some(true));
    if ends_there && means_before {
        let more = Comparison {
            predicate: before,
            ..more
        };
        latch.set_condition(builder.compare(if goes_round.1 { more } else { more.negated() }));
    }
    Some(())
}
