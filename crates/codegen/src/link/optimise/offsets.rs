//! Reaches neighbouring elements of a buffer or of shared memory from one pointer, by fixed offsets.
//!
//! Unrolled, `tile[k][8 * x + n]` leaves an address for each `k` and `n`. Each takes a register, and
//! ptxas cannot see that four of them make one 16-byte access. LLVM's own pass for this
//! [is faulty](crate::link::faulty_passes): it moves a constant out of a sum that may wrap. This one
//! looks inside a widened sum only where that cannot wrap.

use std::collections::HashMap;

use super::flow::Flow;
use crate::llvm::{AddressSpace, Builder, Instruction, Module, Opcode, Sign, Value};

/// How far into an index to look.
const DEPTH: u32 = 6;

/// All of an address but its constant.
#[derive(PartialEq, Eq, Hash)]
struct Variable<'m> {
    start: Value<'m>,
    is_generic: bool,
    /// Each is widened with zeros, and multiplied by its number.
    terms: Vec<(Value<'m>, i64)>,
}

/// LLVM writes `(x & !7) + 7` as `x | 7`, which hides that it neighbours `(x & !7) + 6`. This makes it
/// a sum again, and tells whether there was any. LLVM's combiner then finds that the masks are equal.
pub fn show_constants(module: &Module) -> bool {
    let mut has_changed = false;
    for address in module.instructions() {
        if let Some((from, index, bytes)) = address.as_step()
            && from.base().address_space() == Some(AddressSpace::Shared)
            && let Some((Opcode::Or, sides)) = index.operation()
            && let (Some(bits), None) = (sides[1].as_signed(), index.as_sum())
        {
            let builder = Builder::before(address);
            let (bytes, number) = (bytes.cast_signed(), |n: i64| builder.constant(64, n));
            let rest = builder.binary(Opcode::And, sides[0], number(!bits));
            let start = builder.offset(from, builder.binary(Opcode::Multiply, rest, number(bytes)));
            address.replace_with(builder.offset(start, number(bits.wrapping_mul(bytes))));
            has_changed = true;
        }
    }
    has_changed
}

pub fn from_one_pointer(module: &Module) {
    for function in module.functions() {
        let flow = Flow::of(function);
        let mut earlier: HashMap<Variable, Vec<(Instruction, Value, i64)>> = HashMap::new();
        let mut ranks: HashMap<(Value, i64), usize> = HashMap::new();
        for access in flow.order.iter().flat_map(|block| block.instructions()) {
            let position = match access.opcode() {
                Opcode::Load => 0,
                Opcode::Store => 1,
                _ => continue,
            };
            let pointer = access.operands()[position];
            let Some((mut variable, constant)) = split(pointer) else {
                continue;
            };
            // `row + x` and `x + row` are the same.
            for &term in &variable.terms {
                let next = ranks.len();
                ranks.entry(term).or_insert(next);
            }
            variable.terms.sort_by_key(|term| ranks[term]);
            // A pointer that an earlier access has used is sure to be valid.
            let alike = earlier.entry(variable).or_default();
            let has_run = |other: Instruction| {
                flow.dominators(access.block())
                    .any(|one| one == other.block())
            };
            match alike.iter().find(|(other, ..)| has_run(*other)) {
                Some(&(_, first, _)) if without_offset(first) == without_offset(pointer) => {}
                Some(&(_, first, first_constant)) => {
                    let builder = Builder::before(access);
                    let distance = builder.constant(64, constant.wrapping_sub(first_constant));
                    access.set_operand(position, builder.offset(first, distance));
                }
                None => alike.push((access, pointer, constant)),
            }
        }
    }
}

fn without_offset(pointer: Value) -> Value {
    match pointer.as_step() {
        Some((from, index, _)) if index.as_signed().is_some() => without_offset(from),
        _ => pointer,
    }
}

/// A pointer into a parameter or a static, as its variable part and its constant bytes.
fn split(pointer: Value) -> Option<(Variable, i64)> {
    if pointer.base().as_instruction().is_some() {
        return None;
    }
    let (mut start, mut terms, mut constant) = (pointer, Vec::new(), 0i64);
    loop {
        if let Some((from, index, bytes)) = start.as_step() {
            constant = constant.wrapping_add(gather(index, bytes as i64, &mut terms, DEPTH));
            start = from;
        } else if let Some(from) = start.before_space_cast() {
            start = from;
        } else {
            break;
        }
    }
    let is_generic = pointer.address_space()? == AddressSpace::Generic;
    (!terms.is_empty()).then_some((
        Variable {
            start,
            is_generic,
            terms,
        },
        constant,
    ))
}

/// Adds the variables of `value * scale` to `terms`, and returns its constant. An address wraps at 64
/// bits, so any arithmetic of that width can be multiplied out. Narrower arithmetic must not wrap.
fn gather<'m>(value: Value<'m>, scale: i64, terms: &mut Vec<(Value<'m>, i64)>, depth: u32) -> i64 {
    let number = |value: Value| value.as_integer().map(u64::cast_signed);
    if let Some(number) = number(value) {
        return number.wrapping_mul(scale);
    }
    let mut inside = |value: Value<'m>, scale: i64| gather(value, scale, terms, depth - 1);
    if let Some(step) = value.as_instruction().filter(|_| depth > 0) {
        let is_exact = value.integer_bits() == Some(64) || step.never_wraps(Sign::Unsigned);
        match (step.opcode(), &step.operands()[..]) {
            (Opcode::ZeroExtend, &[narrow]) => return inside(narrow, scale),
            (Opcode::Add | Opcode::Or, &[a, b])
                if step.as_sum().is_some() && (is_exact || step.opcode() == Opcode::Or) =>
            {
                return inside(a, scale).wrapping_add(inside(b, scale));
            }
            (Opcode::Multiply, &[a, b]) if is_exact && let Some(factor) = number(b) => {
                return inside(a, scale.wrapping_mul(factor));
            }
            (Opcode::ShiftLeft, &[a, b]) if is_exact && let Some(bits @ 0..64) = number(b) => {
                return inside(a, scale << bits);
            }
            _ => {}
        }
    }
    terms.push((value, scale));
    0
}
