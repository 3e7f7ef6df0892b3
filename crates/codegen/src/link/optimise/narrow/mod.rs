//! Does in 32 bits what needs no more. A `usize` takes two registers, and two instructions to add or
//! compare. To divide one takes several times as long.

mod sizes;
mod variables;

pub use variables::uneven_indices;

use super::checks::Check;
use super::counters::Variable;
use super::facts;
use super::flow::{Flow, Loop};
use crate::llvm::{Builder, Comparison, Instruction, Module, Opcode, Predicate, Sign, Value};

const NARROW: u32 = 32;
const WIDE: u32 = 64;

/// Whether it takes several times as long as it would in 32 bits.
pub fn is_slow(instruction: Instruction) -> bool {
    use Opcode::*;
    matches!(instruction.opcode(), Divide | Remainder | UnsignedToFloat)
        && instruction.operands()[0].integer_bits() == Some(WIDE)
}

/// Of an instruction that [`is_slow`], and whose operands fit 32 bits.
pub fn operands(wide: Instruction) {
    let builder = Builder::before(wide);
    let short = |position: usize| builder.resize(wide.operands()[position], NARROW, Sign::Unsigned);
    wide.replace_with(match wide.opcode() {
        Opcode::UnsignedToFloat => builder.to_float(short(0), wide),
        opcode => builder.resize(
            builder.binary(opcode, short(0), short(1)),
            WIDE,
            Sign::Unsigned,
        ),
    });
}

/// The bounds check of an `i32` index takes three instructions. Where enough checks of a `run` have one
/// length, this gives whether `check` passes by one comparison, with a limit that they share.
pub fn signed_check<'m>(
    check: Check<'m>,
    run: &[Check<'m>],
    builder: &Builder<'m>,
) -> Option<Value<'m>> {
    const FEWEST_CHECKS: usize = 4;
    let (index, length) = signed_index(check)?;
    let alike = run.iter().filter_map(|&other| signed_index(other));
    (alike.filter(|&(_, other)| other == length).count() >= FEWEST_CHECKS).then_some(())?;
    // A length that no `i32` widens to is above every index but the negative ones.
    let short = builder.resize(length, NARROW, Sign::Signed);
    let is_same = builder.compare(Comparison {
        left: builder.resize(short, WIDE, Sign::Signed),
        predicate: Predicate::Equal,
        right: length,
    });
    let limit = builder.select(is_same, short, builder.constant(NARROW, i32::MIN.into()));
    Some(builder.compare(Comparison {
        left: index,
        predicate: Predicate::Less(Sign::Unsigned),
        right: limit,
    }))
}

/// The two sides of `index as usize < length`, for an `i32`.
fn signed_index(check: Check) -> Option<(Value, Value)> {
    let test = facts::as_comparison((check.condition, check.passes_if))?;
    let mut sides = [test, test.mirrored()].into_iter();
    let test = sides.find(|one| one.predicate == Predicate::Less(Sign::Unsigned))?;
    let (Opcode::SignExtend, x) = test.left.operation()? else {
        return None;
    };
    let widths = [x[0], test.right].map(Value::integer_bits);
    (widths == [Some(NARROW), Some(WIDE)]).then_some((x[0], test.right))
}

/// Compares and converts in 32 bits what plainly fits. For `hash % 3 == 1`, the upper half is then
/// never worked out.
pub fn small_operands(module: &Module) {
    let fits = |side: Value| side.integer_bits() == Some(WIDE) && largest(side) <= u32::MAX.into();
    for wide in module.instructions() {
        if is_unsigned_comparison(wide) && wide.operands().into_iter().all(fits) {
            comparison(wide);
        } else if is_slow(wide) && wide.operands().into_iter().all(fits) {
            operands(wide);
        }
    }
}

fn is_unsigned_comparison(instruction: Instruction) -> bool {
    (instruction.as_comparison()).is_some_and(|test| test.predicate.sign() != Some(Sign::Signed))
}

fn comparison(wide: Instruction) {
    let (builder, test) = (
        Builder::before(wide),
        wide.as_comparison().expect("it compares"),
    );
    let [left, right] =
        [test.left, test.right].map(|side| builder.resize(side, NARROW, Sign::Unsigned));
    wide.replace_with(builder.compare(Comparison {
        left,
        right,
        ..test
    }));
}

/// Ends each loop by a 32-bit counter, where that is sure to be enough.
pub fn counters(module: &Module) {
    for function in module.functions() {
        let flow = Flow::of(function);
        for of in &flow.loops {
            Variable::all(of)
                .into_iter()
                .find_map(|variable| counter(&flow, of, variable));
        }
    }
}

fn counter<'m>(flow: &Flow<'m>, of: &Loop<'m>, wide: Variable<'m>) -> Option<()> {
    let (latch, preheader) = (of.latch()?, of.preheader()?);
    let goes_round = facts::claim_on_edge(latch, of.header)?;
    let test = facts::as_comparison(goes_round)?.about(wide.next)?;
    let step = wide
        .step(of)?
        .as_signed()
        .filter(|_| wide.current.integer_bits() == Some(WIDE))?;
    let fits = |value| largest(value) <= u32::MAX.into();
    let mut known = facts::with_checks(flow, preheader).filter_map(|fact| fact.about(wide.start));
    let below = Predicate::Less(Sign::Unsigned);
    let starts_low = largest(wide.start) < u32::MAX.into()
        || known.any(|fact| fact.predicate == below && fits(fact.right));
    let stays_narrow = step == 1 && test.predicate == below && starts_low;
    if !stays_narrow || !of.is_fixed(test.right) || !fits(test.right) {
        return None;
    }
    let before = Builder::before(preheader.terminator());
    let [start, right] =
        [wide.start, test.right].map(|one| before.resize(one, NARROW, Sign::Unsigned));
    let current = Builder::before(wide.current).phi(start);
    let builder = Builder::before(latch.terminator());
    let left = builder.binary(Opcode::Add, *current, builder.constant(NARROW, step));
    current.add_incoming(start, preheader);
    current.add_incoming(left, latch);
    let test = Comparison {
        left,
        right,
        ..test
    };
    latch.set_condition(builder.compare(if goes_round.1 { test } else { test.negated() }));
    Some(())
}

/// The most that an unsigned integer of up to 64 bits can be, by how it is made.
pub fn largest(value: Value) -> u128 {
    const DEPTH: u32 = 4;
    largest_within(value, DEPTH)
}

fn largest_within(value: Value, depth: u32) -> u128 {
    let any = u128::from(u64::MAX) >> WIDE.saturating_sub(value.integer_bits().unwrap_or(WIDE));
    let Some((opcode, operands)) = value.operation().filter(|_| depth > 0) else {
        return value.as_integer().map_or(any, u128::from);
    };
    let operand = |position: usize| largest_within(operands[position], depth - 1);
    let shift = || {
        operands[1]
            .as_integer()
            .filter(|&shift| shift < WIDE.into())
    };
    any.min(match opcode {
        Opcode::ZeroExtend | Opcode::ShiftRight | Opcode::Divide => operand(0),
        Opcode::Add | Opcode::Or => operand(0) + operand(1),
        Opcode::Multiply => operand(0) * operand(1),
        Opcode::ShiftLeft => shift().map_or(any, |shift| operand(0) << shift),
        Opcode::And | Opcode::Remainder => operand(0).min(operand(1)),
        Opcode::Call if operands[operands.len() - 1].name() == "llvm.umin.i64" => {
            operand(0).min(operand(1))
        }
        _ => any,
    })
}
