//! Each round of `chunks(size)` takes `left.min(size)` elements. That is `size` in all but the last,
//! which gets a copy of the body to itself.

use super::super::counters::Variable;
use super::super::flow::Loop;
use super::{is_from, phases};
use crate::llvm::{Builder, Comparison, Instruction, Opcode, Predicate, Sign, Value};

pub fn split(of: &Loop) -> Option<()> {
    Variable::all(of).into_iter().find_map(|variable| {
        let left = *variable.current;
        let (limited, size) = limited_by_size(left, variable.next)?;
        of.is_fixed(size).then_some(())?;
        let more_follow = Comparison {
            left,
            predicate: Predicate::Greater(Sign::Unsigned),
            right: size,
        };
        let copy = phases::hand_over(of, limited, |builder| builder.compare(more_follow))?;
        let (usual, last) = match *limited == variable.next {
            true => (
                Builder::before(limited).binary(Opcode::Subtract, left, size),
                left.constant(left.integer_bits()?, 0),
            ),
            false => (size, copy.value(left)),
        };
        // After that round nothing is left, which is no more than `size` either.
        (copy.value(*limited).as_instruction()?).replace_with(last);
        limited.replace_with(usual);
        Some(())
    })
}

/// The `min` in `left - left.min(size)`, or all of `left.saturating_sub(size)`, and that size.
fn limited_by_size<'m>(left: Value<'m>, next: Value<'m>) -> Option<(Instruction<'m>, Value<'m>)> {
    let (next, x) = (next.as_instruction()?, next.operation()?.1);
    (x.first() == Some(&left)).then_some(())?;
    if next
        .callee()
        .is_some_and(|one| one.name().starts_with("llvm.usub.sat."))
    {
        // A reversed range steps like that too, and is counted as it is.
        return is_from(next, &["slice/iter.rs"]).then_some((next, x[1]));
    }
    (next.opcode() == Opcode::Subtract).then_some(())?;
    match x[1].as_smaller()? {
        [one, size] | [size, one] if one == left => Some((x[1].as_instruction()?, size)),
        _ => None,
    }
}
