//! Works out, in front of a loop, whether a check will pass in every round.
//!
//! For `a[y * n + k]` with `k` in `0..n`, the index is from `y * n` to `y * n + n - 1`. Nothing here
//! trusts that arithmetic does not wrap, since LLVM may have learnt that from the very check. An answer
//! may always be "no": the loop then runs with its checks, and only speed is lost.

use std::collections::HashMap;

use super::counters::Variable;
use super::facts::{self, Claim, Parts};
use super::flow::{Flow, Loop};
use super::narrow;
use crate::llvm::{Block, Builder, Comparison, Instruction, Opcode, Predicate, Sign, Value};

mod limits;
mod numbers;
mod operations;
mod rounds;

use limits::Limits;
use numbers::Arithmetic;

/// The most values that are looked at for one check.
const STEPS: u32 = 200;

type Facts<'f, 'm> = &'f [Comparison<'m>];

pub struct Bounds<'f, 'm> {
    flow: &'f Flow<'m>,
    outer: &'f Loop<'m>,
    pub maths: Arithmetic<'m>,
    counters: HashMap<Instruction<'m>, Limits<'m>>,
    steps_left: u32,
    /// Those for the claim in hand.
    promises: Vec<Promise<'m>>,
    pub counter_promises: Vec<Promise<'m>>,
}

/// A sum in an index that does not wrap, if `valid`. Knowing that, LLVM can step a pointer instead.
pub struct Promise<'m> {
    pub sum: Instruction<'m>,
    pub sign: Sign,
    pub valid: Value<'m>,
}

impl<'f, 'm> Bounds<'f, 'm> {
    /// It adds its instructions to `preheader`.
    pub fn new(flow: &'f Flow<'m>, outer: &'f Loop<'m>, preheader: Block<'m>) -> Self {
        let maths = Arithmetic {
            builder: Builder::before(preheader.terminator()),
        };
        Self {
            flow,
            outer,
            maths,
            counters: HashMap::new(),
            steps_left: 0,
            promises: Vec::new(),
            counter_promises: Vec::new(),
        }
    }

    /// A condition that is true only if `claim` holds each time that the loop comes to `block`.
    pub fn always(
        &mut self,
        claim: Claim<'m>,
        block: Block<'m>,
    ) -> Option<(Value<'m>, Vec<Promise<'m>>)> {
        self.steps_left = STEPS;
        self.promises.clear();
        let holds = self.holds(claim, &self.facts_at(block))?;
        Some((holds, std::mem::take(&mut self.promises)))
    }

    /// A condition that is true only if each operand always fits a `u32`.
    pub fn has_narrow_operands(&mut self, instruction: Instruction<'m>) -> Option<Value<'m>> {
        self.steps_left = STEPS;
        let facts = self.facts_at(instruction.block());
        let fits = |operand| {
            // A hash has no limits but those of its type.
            if narrow::largest(operand) <= u32::MAX.into() {
                return Some(self.maths.builder.truth(true));
            }
            let high = self.read(operand, Sign::Unsigned, &facts).high?;
            Some(
                self.maths
                    .at_most(high, self.maths.constant(u32::MAX.into())),
            )
        };
        let fit: Vec<Value> = instruction
            .operands()
            .into_iter()
            .map(fits)
            .collect::<Option<_>>()?;
        Some(self.maths.all(&fit)).filter(|fit| fit.as_integer() != Some(0))
    }

    fn facts_at(&self, block: Block<'m>) -> Vec<Comparison<'m>> {
        self.about_rounds(facts::at(self.flow, self.outer, block))
    }

    fn about_rounds(&self, mut facts: Vec<Comparison<'m>>) -> Vec<Comparison<'m>> {
        facts.retain(|fact| !(self.outer.is_fixed(fact.left) && self.outer.is_fixed(fact.right)));
        facts
    }

    fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }

    fn holds(&mut self, claim: Claim<'m>, facts: Facts<'_, 'm>) -> Option<Value<'m>> {
        self.step()?;
        let holds = match facts::parts(claim) {
            _ if self.outer.is_fixed(claim.0) => {
                let condition = self.maths.builder.freeze(claim.0);
                if claim.1 {
                    condition
                } else {
                    self.maths.builder.not(condition)
                }
            }
            Parts::Both([a, b]) => {
                let both = [self.holds(a, facts)?, self.holds(b, facts)?];
                self.maths.all(&both)
            }
            Parts::Either(either) => {
                let known = either
                    .map(|one| self.holds(one, facts))
                    .into_iter()
                    .flatten();
                known.reduce(|a, b| self.maths.builder.binary(Opcode::Or, a, b))?
            }
            Parts::Single(one) if one.0 != claim.0 => self.holds(one, facts)?,
            Parts::Single(one) => self.comparison_holds(facts::as_comparison(one)?, facts)?,
        };
        (holds.as_integer() != Some(0)).then_some(holds)
    }

    fn comparison_holds(
        &mut self,
        comparison: Comparison<'m>,
        facts: Facts<'_, 'm>,
    ) -> Option<Value<'m>> {
        let Comparison {
            left,
            predicate,
            right,
        } = match comparison.predicate {
            Predicate::Greater(_) | Predicate::AtLeast(_) => comparison.mirrored(),
            _ => comparison,
        };
        let width = left.integer_bits().filter(|&bits| bits <= 64)?;
        let sign = predicate.sign().unwrap_or(Sign::Signed);
        let a = self.read(left, sign, facts);
        if sign == Sign::Unsigned && self.outer.is_fixed(right) && right.as_integer().is_none() {
            // The usual bounds check. Compared as it is, the length needs no test of its own.
            let (high, builder) = (a.high?, &self.maths.builder);
            let (left, right) = (self.maths.value(high, width), builder.freeze(right));
            let holds = builder.compare(Comparison {
                left,
                predicate,
                right,
            });
            return Some(self.maths.all(&[
                self.maths.within(high, numbers::span(width, sign)).valid,
                holds,
            ]));
        }
        let b = self.read(right, sign, facts);
        let maths = &self.maths;
        match predicate {
            _ if a.trend.opposes(b.trend.reversed()) => None,
            Predicate::Less(_) => Some(maths.less(a.high?, b.low?)),
            Predicate::AtMost(_) => Some(maths.at_most(a.high?, b.low?)),
            // A signed division fails for `MIN / -1`, and the divisor is the cheaper half of that.
            Predicate::NotEqual if right.as_signed() != Some(-1 << (width - 1)) => {
                let (below, above) = (maths.less(a.high?, b.low?), maths.less(b.high?, a.low?));
                Some(maths.builder.binary(Opcode::Or, below, above))
            }
            _ => None,
        }
    }

    /// The limits of an integer that is read with `sign`, where `facts` hold.
    fn read(&mut self, value: Value<'m>, sign: Sign, facts: Facts<'_, 'm>) -> Limits<'m> {
        let width = value.integer_bits().filter(|&bits| bits <= 64);
        let (Some(width), Some(())) = (width, self.step()) else {
            return self.maths.unknown(sign);
        };
        if self.outer.is_fixed(value) {
            return Limits::exactly(self.maths.integer(value, sign));
        }
        let about: Vec<Comparison> = facts.iter().filter_map(|fact| fact.about(value)).collect();
        if about.is_empty() {
            let limits = self.result(value, width, sign, facts);
            return limits.unwrap_or_else(|| self.maths.unknown(sign));
        }
        let others: Vec<Comparison> = facts
            .iter()
            .copied()
            .filter(|fact| fact.about(value).is_none())
            .collect();
        let limits = self.result(value, width, Sign::Signed, &others);
        let mut limits = limits.unwrap_or_else(|| self.maths.unknown(Sign::Signed));
        for fact in about {
            let other = self.read(fact.right, Sign::Signed, &others);
            limits = self
                .narrowed(limits, fact.predicate, other)
                .unwrap_or(limits);
        }
        self.as_read(limits, Sign::Signed, width, sign)
    }

    /// Limits for reading with `sign`, from those for reading with `known`.
    fn as_read(&self, limits: Limits<'m>, known: Sign, width: u32, sign: Sign) -> Limits<'m> {
        if known == sign {
            limits
        } else {
            self.maths.fitting(limits, width, sign)
        }
    }

    /// What a comparison with `other` adds to `limits`. Both are for reading as signed.
    fn narrowed(
        &self,
        limits: Limits<'m>,
        predicate: Predicate,
        other: Limits<'m>,
    ) -> Option<Limits<'m>> {
        let (maths, zero) = (&self.maths, self.maths.constant(0));
        let strict = i128::from(matches!(
            predicate,
            Predicate::Less(_) | Predicate::Greater(_)
        ));
        let below = || maths.offset(Limits { low: None, ..other }, -strict);
        let above = || {
            maths.offset(
                Limits {
                    high: None,
                    ..other
                },
                strict,
            )
        };
        let allowed = match predicate {
            Predicate::Less(Sign::Signed) | Predicate::AtMost(Sign::Signed) => below(),
            Predicate::Greater(Sign::Signed) | Predicate::AtLeast(Sign::Signed) => above(),
            // Unsigned, a negative number is above all the others.
            Predicate::Less(_) | Predicate::AtMost(_) => {
                let is_positive = maths.at_most(zero, other.low?);
                let [low, high] =
                    [zero, below().high?].map(|one| Some(maths.provided(one, is_positive)));
                Limits { low, high, ..other }
            }
            Predicate::Greater(_) | Predicate::AtLeast(_) => {
                let are_positive = [limits.low?, other.low?].map(|low| maths.at_most(zero, low));
                let low = maths.choose(maths.all(&are_positive), above().low?, limits.low?);
                Limits {
                    low: Some(low),
                    high: None,
                    ..other
                }
            }
            Predicate::Equal => other,
            // LLVM writes `i > 0` as `i != 0`.
            Predicate::NotEqual => {
                let excluded = other.single()?;
                let inside = |end, by| {
                    maths.choose(
                        maths.equal(end, excluded),
                        maths.sum(end, maths.constant(by)),
                        end,
                    )
                };
                let (low, high) = (
                    limits.low.map(|low| inside(low, 1)),
                    limits.high.map(|high| inside(high, -1)),
                );
                return Some(Limits {
                    low,
                    high,
                    ..limits
                });
            }
        };
        Some(maths.common(limits, allowed))
    }

    fn promise(&mut self, value: Value<'m>, sign: Sign) -> Option<()> {
        let value = self.untested_step(value).unwrap_or(value);
        if self
            .promises
            .iter()
            .any(|known| *known.sum == value && known.sign == sign)
        {
            return None;
        }
        let sum = value
            .as_instruction()
            .filter(|sum| sum.opcode() == Opcode::Add && !sum.never_wraps(sign))?;
        let terms = value.as_sum().filter(|_| !self.outer.is_fixed(value))?;
        if sign == Sign::Unsigned && terms[1].as_signed().is_some_and(|number| number < 0) {
            return None;
        }
        let facts = self.facts_at(sum.block());
        let [a, b] = terms.map(|term| self.read(term, sign, &facts));
        let valid = self
            .maths
            .fitting(self.maths.add(a, b), value.integer_bits()?, sign)
            .high?
            .valid;
        self.promises.push(Promise { sum, sign, valid });
        for term in terms {
            self.promise(term, sign);
        }
        Some(())
    }

    /// The next value of a counter in constant steps that does not end its loop. One that does has a promise already.
    fn untested_step(&self, value: Value<'m>) -> Option<Value<'m>> {
        let (of, variable) = self.variable(
            value
                .as_instruction()
                .filter(|_| !self.outer.is_fixed(value))?,
        )?;
        variable.step(of)?.as_signed()?;
        self.tests(of, variable).is_empty().then_some(variable.next)
    }

    fn variable(&self, phi: Instruction<'m>) -> Option<(&'f Loop<'m>, Variable<'m>)> {
        let of = self.loop_starting_at(phi.block())?;
        let variable = Variable::all(of)
            .into_iter()
            .find(|one| one.current == phi)?;
        Some((of, variable))
    }

    fn counter(&mut self, phi: Instruction<'m>) -> Option<Limits<'m>> {
        if let Some(&known) = self.counters.get(&phi) {
            return Some(known);
        }
        let (of, variable) = self.variable(phi)?;
        let limits = self.counter_limits(of, variable)?;
        self.counters.insert(phi, limits);
        Some(limits)
    }
}
