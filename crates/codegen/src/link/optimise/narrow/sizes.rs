//! Shows by induction that a loop's variables stay small: if they are at the start of one round, the
//! tests on the way round keep them so for the next.

use super::super::counters::{Variable, without_offset};
use super::super::facts;
use super::super::flow::{Flow, Loop};
use super::{WIDE, largest};
use crate::llvm::{Block, Comparison, Instruction, Opcode, Predicate, Sign, Value};

/// The sum of three such numbers fits 32 bits.
pub const SMALL: u32 = 1 << 30;
const ANY: u128 = u64::MAX as u128;
const DEPTH: u32 = 6;

pub struct Sizes<'l, 'm> {
    flow: &'l Flow<'m>,
    of: &'l Loop<'m>,
    small: Vec<Variable<'m>>,
    /// What holds between them at the start of each round, as `low < high` or `k != 0` does.
    order: Vec<Comparison<'m>>,
    /// All of this rests on these values from before the loop being [`SMALL`],
    pub assumed: Vec<Value<'m>>,
    /// and on these comparisons.
    pub at_first: Vec<Comparison<'m>>,
    may_assume: bool,
}

impl<'l, 'm> Sizes<'l, 'm> {
    /// For as many of `variables` as stay small, if any does.
    pub fn of(flow: &'l Flow<'m>, of: &'l Loop<'m>, small: Vec<Variable<'m>>) -> Option<Self> {
        small.first()?;
        let latch = of.latch()?;
        let goes_round = facts::claim_on_edge(latch, of.header).map(facts::implied_by);
        let goes_round = goes_round.unwrap_or_default();
        let between_variables = |part: fn(&Variable<'m>) -> Value<'m>| -> Vec<Comparison<'m>> {
            let before = |side| small.iter().find(|one| one.next == side).map(part);
            let moved = |test: &Comparison<'m>| {
                let zero = Some(test.right).filter(|side| side.as_integer() == Some(0));
                let (left, right) = (before(test.left)?, before(test.right).or(zero)?);
                Some(Comparison {
                    left,
                    right,
                    ..*test
                })
            };
            goes_round.iter().filter_map(moved).collect()
        };
        let mut sizes = Self {
            flow,
            of,
            order: between_variables(|one| *one.current),
            at_first: between_variables(|one| one.start),
            small: small.clone(),
            assumed: Vec::new(),
            may_assume: true,
        };
        let known = [sizes.known_in(latch), goes_round].concat();
        let mut staying = small.clone();
        staying.retain(|one| {
            [one.start, one.next].map(|value| sizes.most(value, &known, DEPTH) <= SMALL.into())
                == [true; 2]
        });
        sizes.may_assume = false;
        match staying.len() == small.len() {
            true => Some(sizes),
            false => Self::of(flow, of, staying),
        }
    }

    /// Whether `value` is a 64-bit integer that fits 32 bits in `block`.
    pub fn fits(&mut self, value: Value<'m>, block: Block<'m>) -> bool {
        value.integer_bits() == Some(WIDE)
            && self.most(value, &self.known_in(block), DEPTH) <= u32::MAX.into()
    }

    /// Whether it does, or is from before the loop and can be assumed to, as a slice's length can.
    pub fn can_fit(&mut self, value: Value<'m>, block: Block<'m>) -> bool {
        self.may_assume = self.of.is_fixed(value);
        let fits = self.fits(value, block);
        self.may_assume = false;
        fits
    }

    fn known_in(&self, block: Block<'m>) -> Vec<Comparison<'m>> {
        let passed = self
            .flow
            .dominators(block)
            .take_while(|&one| self.of.contains(one));
        let promise = |one: Instruction<'m>| {
            (one.callee()?.name() == "llvm.assume").then(|| one.operands()[0].as_comparison())?
        };
        let promised = passed.flat_map(Block::instructions).filter_map(promise);
        let tested = facts::with_checks(self.flow, block);
        promised.chain(tested).chain(self.order.clone()).collect()
    }

    /// The most that `value` can be, where the comparisons `known` hold.
    fn most(&mut self, value: Value<'m>, known: &[Comparison<'m>], depth: u32) -> u128 {
        if self.of.is_fixed(value) {
            return self.most_before_loop(value);
        }
        let Some(depth) = depth.checked_sub(1) else {
            return ANY;
        };
        let mut most = self
            .by_parts(value, known, depth)
            .unwrap_or(ANY)
            .min(largest(value));
        for test in known.iter().filter_map(|test| test.about(value)) {
            let gap = match test.predicate {
                _ if most < SMALL.into() => break,
                Predicate::Less(Sign::Unsigned) => 1,
                Predicate::AtMost(Sign::Unsigned) => 0,
                _ => continue,
            };
            most = most.min(self.most(test.right, known, depth).saturating_sub(gap));
        }
        most
    }

    /// A test of `first + half` also limits `first + (if above { half + 1 } else { 0 })`.
    fn most_of_sum(
        &mut self,
        [a, b]: [Value<'m>; 2],
        known: &[Comparison<'m>],
        depth: u32,
    ) -> u128 {
        if let (Some((Opcode::Select, x)), Some(depth)) = (b.operation(), depth.checked_sub(1)) {
            let [yes, no] = [x[1], x[2]].map(|arm| self.most_of_sum([a, arm], known, depth));
            return yes.max(no);
        }
        let (part, offset) = without_offset(b);
        let is_near = |sum: &Value<'m>| {
            let terms = sum.as_sum().zip(part);
            terms.is_some_and(|(terms, part)| terms == [a, part] || terms == [part, a])
        };
        match known
            .iter()
            .map(|test| test.left)
            .find(is_near)
            .filter(|_| offset > 0)
        {
            Some(near) => self.most(near, known, depth) + u128::from(offset.unsigned_abs()),
            None => self.most(a, known, depth) + self.most(b, known, depth),
        }
    }

    fn most_before_loop(&mut self, value: Value<'m>) -> u128 {
        let most = largest(value);
        let is_open = most > SMALL.into() && value.as_integer().is_none();
        if is_open && self.may_assume && !self.assumed.contains(&value) {
            self.assumed.push(value);
        }
        if self.assumed.contains(&value) {
            SMALL.into()
        } else {
            most
        }
    }

    fn by_parts(&mut self, value: Value<'m>, known: &[Comparison<'m>], depth: u32) -> Option<u128> {
        let one = value.as_instruction()?;
        let x = one.operands();
        let (of, is_choice) = (self.of, |term: Value| {
            matches!(term.operation(), Some((Opcode::Select, _)))
        });
        let mut most = |value| self.most(value, known, depth);
        Some(match one.opcode() {
            Opcode::Phi if one.block() == of.header => {
                let is_small = self.small.iter().any(|variable| variable.current == one);
                is_small.then_some(SMALL.into())?
            }
            Opcode::Phi => {
                let arm = |(value, from)| {
                    let edge = facts::claim_on_edge(from, one.block()).map(facts::implied_by);
                    self.most(
                        value,
                        &[self.known_in(from), edge.unwrap_or_default()].concat(),
                        depth,
                    )
                };
                one.incoming().into_iter().map(arm).max()?
            }
            Opcode::Select => most(x[1]).max(most(x[2])),
            Opcode::Add if x[1].as_signed() == Some(-1) => {
                is_positive(x[0], known).then(|| most(x[0]))?
            }
            Opcode::Add => match upper_end([x[0], x[1]], known) {
                Some(end) => most(end),
                None if is_choice(x[0]) => self.most_of_sum([x[1], x[0]], known, depth),
                None => self.most_of_sum([x[0], x[1]], known, depth),
            },
            Opcode::Subtract => {
                let cannot_wrap = one.never_wraps(Sign::Unsigned) || is_at_most(x[1], x[0], known);
                cannot_wrap.then(|| most(x[0]))?
            }
            Opcode::Or => most(x[0]) + most(x[1]),
            Opcode::ShiftLeft => most(x[0]) << x[1].as_integer().filter(|&shift| shift < 32)?,
            Opcode::ShiftRight => most(x[0]) >> x[1].as_integer()?.min(WIDE.into()),
            Opcode::And if of.is_fixed(x[1]) => most(x[1]),
            Opcode::And => most(x[0]).min(most(x[1])),
            Opcode::Remainder => most(x[1]),
            _ => return None,
        })
    }
}

fn is_positive<'m>(value: Value<'m>, known: &[Comparison<'m>]) -> bool {
    let mut tests = known.iter().filter_map(|test| test.about(value));
    tests.any(|test| match test.predicate {
        Predicate::NotEqual => test.right.as_integer() == Some(0),
        other => other == Predicate::Greater(Sign::Unsigned),
    })
}

fn is_at_most<'m>(low: Value<'m>, high: Value<'m>, known: &[Comparison<'m>]) -> bool {
    let says_so = |test: Comparison<'m>| {
        use {Predicate::*, Sign::Unsigned};
        test.right == high && matches!(test.predicate, Less(Unsigned) | AtMost(Unsigned))
    };
    let (part, offset) = without_offset(low);
    let is_half = matches!(part.and_then(Value::operation),
        Some((Opcode::ShiftRight, x)) if x[0] == high && x[1].as_integer() > Some(0));
    (is_half && (offset == 0 || (offset == 1 && is_positive(high, known))))
        || known.iter().filter_map(|test| test.about(low)).any(says_so)
}

/// `high`, if these are the terms of `low + (high - low) / 2`.
fn upper_end<'m>([a, b]: [Value<'m>; 2], known: &[Comparison<'m>]) -> Option<Value<'m>> {
    [(a, b), (b, a)].into_iter().find_map(|(low, half)| {
        let (Opcode::ShiftRight, halved) = half.operation()? else {
            return None;
        };
        let (Opcode::Subtract, x) = halved[0].operation()? else {
            return None;
        };
        (x[1] == low && is_at_most(low, x[0], known)).then_some(x[0])
    })
}
