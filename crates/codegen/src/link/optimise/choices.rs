//! A search for the best element notes its place: `if better { place = k }`. Unrolled, each copy works
//! out `k + 1`, `k + 2` and so on, in two registers. This notes the lower halves, which takes one
//! conditional addition each, and works out the whole place once.

use std::collections::HashSet;

use super::counters::without_offset;
use crate::llvm::{Builder, Comparison, Instruction, Module, Opcode, Predicate, Sign, Value};

const FEWEST_CHOICES: usize = 4;

/// `if taken { start + offset } else { kept }`.
#[derive(Clone, Copy)]
struct Choice<'m> {
    made: Instruction<'m>,
    is_taken_if: bool,
    offset: i16,
    kept: Value<'m>,
}

pub fn note_offsets<'m>(module: &'m Module) {
    let mut done = HashSet::new();
    for last in module.instructions().into_iter().rev() {
        let arms = Some(last.operands())
            .filter(|_| last.opcode() == Opcode::Select && !done.contains(&last));
        let starts = arms.iter().flat_map(|x| &x[1..]);
        for start in starts.filter_map(|&arm| without_offset(arm).0) {
            let before = |later: &Choice<'m>| {
                choice(later.kept, start).filter(|_| later.kept.users().len() == 1)
            };
            let run: Vec<Choice> = std::iter::successors(choice(*last, start), before).collect();
            if run.len() >= FEWEST_CHOICES {
                done.extend(run.iter().map(|one| one.made));
                rewrite(&run, start);
                break;
            }
        }
    }
}

fn choice<'m>(value: Value<'m>, start: Value<'m>) -> Option<Choice<'m>> {
    let made = value
        .as_instruction()
        .filter(|one| one.opcode() == Opcode::Select)?;
    let x = made.operands();
    value.integer_bits().filter(|&bits| bits == 64)?;
    [(true, x[1], x[2]), (false, x[2], x[1])]
        .into_iter()
        .find_map(|(is_taken_if, taken, kept)| {
            let (own, offset) = without_offset(taken);
            let offset = offset.try_into().ok().filter(|_| own == Some(start))?;
            Some(Choice {
                made,
                is_taken_if,
                offset,
                kept,
            })
        })
}

/// `run` has the last choice first.
fn rewrite<'m>(run: &[Choice<'m>], start: Value<'m>) {
    let (first, last) = (run[run.len() - 1], run[0].made);
    let builder = Builder::before(first.made);
    let low_start = builder.freeze(builder.resize(start, 32, Sign::Unsigned));
    // No offset is this far.
    let none = builder.binary(
        Opcode::Add,
        low_start,
        builder.constant(32, i32::MIN.into()),
    );
    let low = run.iter().rev().fold(none, |kept, one| {
        let (builder, condition) = (Builder::before(one.made), one.made.operands()[0]);
        let taken = builder.binary(
            Opcode::Add,
            low_start,
            builder.constant(32, one.offset.into()),
        );
        match one.is_taken_if {
            true => builder.select(condition, taken, kept),
            false => builder.select(condition, kept, taken),
        }
    });
    let builder = Builder::before(last);
    let is_kept = builder.compare(Comparison {
        left: low,
        predicate: Predicate::Equal,
        right: none,
    });
    let offset = builder.binary(Opcode::Subtract, low, low_start);
    let place = builder.binary(Opcode::Add, start, builder.resize(offset, 64, Sign::Signed));
    last.replace_with(builder.select(is_kept, first.kept, place));
}
