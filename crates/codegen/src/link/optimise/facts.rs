//! What is known at a place, from the branches on the way to it.

use std::collections::HashSet;

use super::checks::Check;
use super::flow::{Flow, Loop, only};
use crate::llvm::{Block, Comparison, Opcode, Predicate, Sign, Value};

/// A condition, and the truth that it has or should have.
pub type Claim<'m> = (Value<'m>, bool);

/// How a claim is made of others.
pub enum Parts<'m> {
    Both([Claim<'m>; 2]),
    Either([Claim<'m>; 2]),
    Single(Claim<'m>),
}

pub fn parts((condition, truth): Claim) -> Parts {
    let constant = |value: Value| value.as_integer().map(|bit| bit == 1);
    // Rust's `a && b` is a `select` of `b` or false.
    let (is_and, a, b) = match condition.operation() {
        Some((Opcode::Xor, x)) if constant(x[1]) == Some(true) => return parts((x[0], !truth)),
        Some((Opcode::And, x)) => (true, x[0], x[1]),
        Some((Opcode::Or, x)) => (false, x[0], x[1]),
        Some((Opcode::Select, x)) if constant(x[2]) == Some(false) => (true, x[0], x[1]),
        Some((Opcode::Select, x)) if constant(x[1]) == Some(true) => (false, x[0], x[2]),
        _ => return Parts::Single((condition, truth)),
    };
    match is_and == truth {
        true => Parts::Both([(a, truth), (b, truth)]),
        false => Parts::Either([(a, truth), (b, truth)]),
    }
}

pub fn as_comparison((condition, truth): Claim) -> Option<Comparison> {
    let comparison = condition.as_comparison()?;
    Some(if truth {
        comparison
    } else {
        comparison.negated()
    })
}

/// What `condition` is, if the comparisons `known` say so.
pub fn truth<'m>(condition: Value<'m>, known: &[Comparison<'m>]) -> Option<bool> {
    let is_known = |&truth: &bool| match parts((condition, truth)) {
        Parts::Single(claim) => as_comparison(claim).is_some_and(|one| known.contains(&one)),
        _ => false,
    };
    [true, false].into_iter().find(is_known)
}

/// The most comparisons that are taken from one claim.
const MOST_FACTS: usize = 16;

/// The comparisons that hold if `claim` does.
pub fn implied_by(claim: Claim) -> Vec<Comparison> {
    let (mut facts, mut pending) = (Vec::new(), vec![claim]);
    for _ in 0..2 * MOST_FACTS {
        match pending.pop().map(parts) {
            Some(Parts::Both(both)) => pending.extend(both),
            Some(Parts::Single(one)) => facts.extend(as_comparison(one)),
            Some(Parts::Either(_)) => {}
            None => break,
        }
    }
    // LLVM writes `x >= 0 && y >= 0` as `(x | y) >= 0`, and likewise for `x < 1024 && y < 1024`.
    let mut next = 0;
    while let Some(&fact) = facts.get(next).filter(|_| next < MOST_FACTS) {
        let limits_bits = matches!(
            (fact.predicate, fact.right.as_signed()),
            (Predicate::Greater(Sign::Signed), Some(-1))
                | (Predicate::AtLeast(Sign::Signed), Some(0))
                | (
                    Predicate::Less(Sign::Unsigned) | Predicate::AtMost(Sign::Unsigned),
                    Some(_)
                )
        );
        if let (true, Some((Opcode::Or, sides))) = (limits_bits, fact.left.operation()) {
            facts.extend(sides.into_iter().map(|left| Comparison { left, ..fact }));
        }
        next += 1;
    }
    facts
}

/// The claim that holds on the way from `from` straight to `to`, if there is a choice.
pub fn claim_on_edge<'m>(from: Block<'m>, to: Block<'m>) -> Option<Claim<'m>> {
    let (condition, [yes, no]) = from.branch()?;
    (yes != no).then_some((condition, to == yes))
}

/// What holds where `block` stays in the loop, if it may also leave.
pub fn stays<'m>(of: &Loop<'m>, block: Block<'m>) -> Option<Claim<'m>> {
    let mut inside = block.successors();
    inside.retain(|&next| of.contains(next));
    claim_on_edge(block, only(&inside)?)
}

/// All that the function has shown by the start of `block`.
pub fn with_checks<'m>(flow: &Flow<'m>, block: Block<'m>) -> impl Iterator<Item = Comparison<'m>> {
    let claim = |to: Block<'m>| claim_on_edge(only(&to.predecessors())?, to);
    flow.dominators(block)
        .filter_map(claim)
        .flat_map(implied_by)
}

/// What this round of `within` has shown by the start of `block`. Checks do not count: one that passes
/// says how long a slice is, which is a poor limit for an index.
pub fn at<'m>(flow: &Flow<'m>, within: &Loop<'m>, block: Block<'m>) -> Vec<Comparison<'m>> {
    let passed = flow
        .dominators(block)
        .take_while(|&one| one != within.header);
    let from_entry = |to: Block<'m>| Some(on_edge(only(&to.predecessors())?, to));
    passed.filter_map(from_entry).flatten().collect()
}

/// The same, on the way from `from` straight to `to`.
pub fn between<'m>(
    flow: &Flow<'m>,
    within: &Loop<'m>,
    from: Block<'m>,
    to: Block<'m>,
) -> Vec<Comparison<'m>> {
    match within.contains(from) {
        true => [on_edge(from, to), at(flow, within, from)].concat(),
        false => Vec::new(),
    }
}

fn on_edge<'m>(from: Block<'m>, to: Block<'m>) -> Vec<Comparison<'m>> {
    let claim = claim_on_edge(from, to).filter(|_| Check::ending(from).is_none());
    claim.map(implied_by).unwrap_or_default()
}

/// Whether `condition` is about counters and pointers alone, where `x * x < 4.0` is about the loop's work.
pub fn is_about_counters<'m>(of: &Loop<'m>, condition: Value<'m>) -> bool {
    use Opcode::*;
    let mut pending: Vec<Value> = vec![condition];
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        match value
            .operation()
            .filter(|_| !of.is_fixed(value) && seen.insert(value))
        {
            None => {}
            Some((Load | Multiply | FloatCompare | Remainder | SignedRemainder, _)) => {
                return false;
            }
            Some((_, operands)) => pending.extend(operands),
        }
    }
    true
}
