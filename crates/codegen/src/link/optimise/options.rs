//! An `Option<&T>` is a pointer, with null for `None`. LLVM does not see that a pointer which a loop
//! steps through a slice is never null, and goes on testing it.

use std::collections::HashSet;

use super::references::arms;
use crate::llvm::{Builder, Function, Instruction, Module, Opcode, Predicate, Value};

/// The most choices between a test and the pointers that it is of.
const DEPTH: u32 = 3;

/// Turns `(if ended { null } else { pointer }) == null` into `ended`.
pub fn test_for_end(module: &Module) {
    for function in module.functions() {
        for one in function.instructions() {
            if let Some(test) = one
                .as_comparison()
                .filter(|test| test.right.is_null_pointer())
                && matches!(test.predicate, Predicate::Equal | Predicate::NotEqual)
                && is_known(function, test.left, DEPTH)
            {
                let is_null = is_null(function, test.left);
                one.replace_with(match test.predicate {
                    Predicate::Equal => is_null,
                    _ => Builder::before(one).not(is_null),
                });
            }
        }
    }
}

fn is_known<'m>(function: Function<'m>, pointer: Value<'m>, depth: u32) -> bool {
    let are_known =
        |arms: Vec<Value<'m>>| arms.iter().all(|&arm| is_known(function, arm, depth - 1));
    pointer.is_null_pointer()
        || is_never_null(function, pointer)
        || (depth > 0 && arms(pointer).is_some_and(are_known))
}

/// Builds the answer for a pointer that [`is_known`].
fn is_null<'m>(function: Function<'m>, pointer: Value<'m>) -> Value<'m> {
    let choice = pointer
        .as_instruction()
        .filter(|_| !is_never_null(function, pointer));
    let Some(choice) = choice else {
        return pointer.constant(1, pointer.is_null_pointer().into());
    };
    let (builder, x) = (Builder::before(choice), choice.operands());
    if choice.opcode() == Opcode::Select {
        return builder.select(x[0], is_null(function, x[1]), is_null(function, x[2]));
    }
    let either: Instruction = builder.phi(builder.truth(true));
    either.take_incoming(choice, |arm, _| is_null(function, arm));
    *either
}

/// Whether it is always within a variable, or within what a reference parameter points at.
fn is_never_null<'m>(function: Function<'m>, pointer: Value<'m>) -> bool {
    const MOST_VALUES: usize = 32;
    let (mut seen, mut pending) = (HashSet::new(), vec![pointer]);
    while let Some(one) = pending.pop() {
        if !seen.insert(one) {
            continue;
        }
        let is_variable = one.as_static().is_some()
            || one
                .as_instruction()
                .is_some_and(|slot| slot.opcode() == Opcode::StackSlot);
        let sources = (one.stepped_within().or(one.before_space_cast())).map(|from| vec![from]);
        match sources.or_else(|| arms(one)) {
            _ if seen.len() > MOST_VALUES => return false,
            Some(sources) => pending.extend(sources),
            None if is_variable || function.parameter_has_attribute(one, "nonnull") => {}
            None => return false,
        }
    }
    true
}
