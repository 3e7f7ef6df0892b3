//! The limits of a loop's counters, from the test that ends it.

use super::super::counters::Variable;
use super::super::facts;
use super::super::flow::Loop;
use super::limits::{Limits, Trend};
use super::numbers::span;
use super::{Bounds, Promise};
use crate::llvm::{Comparison, Opcode, Predicate, Sign, Value};

/// A counter that is compared with an end. One that falls is negated here, so that it rises.
#[derive(Clone, Copy)]
struct Counted<'m> {
    start: Limits<'m>,
    /// What it can be in any round but the first. It has a high limit only.
    later: Limits<'m>,
}

/// A test that the loop passes to go round again. Its left side is a variable.
#[derive(Clone, Copy)]
pub(super) struct Test<'m> {
    comparison: Comparison<'m>,
    /// Whether it is of the value for the next round.
    is_of_next: bool,
}

fn falls(step: Value) -> bool {
    step.as_signed().is_some_and(|step| step < 0)
}

impl<'m> Bounds<'_, 'm> {
    pub(super) fn counter_limits(
        &mut self,
        of: &Loop<'m>,
        variable: Variable<'m>,
    ) -> Option<Limits<'m>> {
        let taken = variable.taken(of);
        let step = variable.step(of).or(taken)?;
        let falls = taken.is_some() || falls(step);
        let limits = match self.counted(of, variable) {
            Some(Counted { start, later }) => {
                let (maths, (low, high), last) = (&self.maths, start.both()?, later.high?);
                let limits = start.with(
                    later,
                    Some(maths.provided(low, last.valid)),
                    Some(maths.max(high, last)),
                );
                if falls { maths.negate(limits) } else { limits }
            }
            // `step_by` and `enumerate` keep a second variable, which ends the loop.
            None => {
                let rounds = Variable::all(of)
                    .into_iter()
                    .find_map(|one| self.later_rounds(of, one))?;
                let facts = self.before(of)?;
                let start = self.term(variable.start, Sign::Signed, &facts)?;
                let step = self.term(step, Sign::Signed, &facts)?;
                let moved = self.maths.multiply(rounds, step);
                self.maths.add(
                    start,
                    if taken.is_some() {
                        self.maths.negate(moved)
                    } else {
                        moved
                    },
                )
            }
        };
        limits.both()?;
        let number = self
            .flow
            .loops
            .iter()
            .position(|one| one.header == of.header)?;
        let own = Trend {
            rises: 1 << (number % 64),
            falls: 0,
        };
        let trend = limits.trend.with(if falls { own.reversed() } else { own });
        Some(Limits { trend, ..limits })
    }

    fn before(&self, of: &Loop<'m>) -> Option<Vec<Comparison<'m>>> {
        Some(self.about_rounds(facts::between(
            self.flow,
            self.outer,
            of.preheader()?,
            of.header,
        )))
    }

    pub(super) fn tests(&self, of: &Loop<'m>, variable: Variable<'m>) -> Vec<Test<'m>> {
        let facts = of
            .latch()
            .map(|latch| facts::between(self.flow, of, latch, of.header));
        let test = |fact: Comparison<'m>| {
            let comparison = fact
                .about(variable.next)
                .or(fact.about(*variable.current))?;
            let is_of_next = comparison.left == variable.next;
            of.is_fixed(comparison.right).then_some(Test {
                comparison,
                is_of_next,
            })
        };
        facts.into_iter().flatten().filter_map(test).collect()
    }

    fn counted(&mut self, of: &Loop<'m>, variable: Variable<'m>) -> Option<Counted<'m>> {
        let mut tests = self.tests(of, variable);
        // The loop's own test is a `<` if it has one. A `!=` is then a `break`, which may never come.
        tests.sort_by_key(|test| test.comparison.predicate == Predicate::NotEqual);
        tests
            .into_iter()
            .find_map(|test| self.counted_by(of, variable, test))
    }

    fn counted_by(
        &mut self,
        of: &Loop<'m>,
        variable: Variable<'m>,
        test: Test<'m>,
    ) -> Option<Counted<'m>> {
        let (step, width) = (variable.step(of)?, variable.current.integer_bits()?);
        let (falls, comparison) = (falls(step), test.comparison);
        let predicate = if falls {
            comparison.mirrored()
        } else {
            comparison
        }
        .predicate;
        let gap = match predicate {
            Predicate::Less(_) => 1,
            Predicate::NotEqual if matches!(step.as_signed(), Some(1 | -1)) => 1,
            Predicate::AtMost(_) => 0,
            _ => return None,
        };
        let sign = predicate.sign().unwrap_or(if width < 32 {
            Sign::Unsigned
        } else {
            Sign::Signed
        });
        let facts = self.before(of)?;
        let step = self.read(step, Sign::Signed, &facts);
        let [start, end] =
            [variable.start, comparison.right].map(|one| self.read(one, sign, &facts));
        let maths = &self.maths;
        let rising = |limits: Limits<'m>| if falls { maths.negate(limits) } else { limits };
        let (start, end, step) = (
            rising(start),
            rising(end),
            maths.fitting(rising(step), 64, Sign::Unsigned),
        );
        let (latest_start, longest_step) = (start.high?, step.high?);

        let last_to_pass = maths.sum(end.high?, maths.constant(-gap));
        let last = if test.is_of_next {
            last_to_pass
        } else {
            maths.sum(last_to_pass, longest_step)
        };
        let is_sure = if predicate == Predicate::NotEqual {
            // It would miss an end that it starts past.
            if start.trend.rises != 0 && end.trend.rises != 0 {
                return None;
            }
            maths.at_most(
                maths.sum(latest_start, maths.constant(test.is_of_next.into())),
                end.low?,
            )
        } else {
            // It would pass the test again if a step wrapped.
            let stepped = if test.is_of_next {
                maths.sum(maths.max(latest_start, last), longest_step)
            } else {
                last
            };
            let (least, most) = span(width, sign).into_inner();
            let furthest = if falls {
                (-least).min(i64::MAX.into())
            } else {
                most
            };
            maths.at_most(stepped, maths.constant(furthest))
        };
        let high = Some(maths.provided(last, maths.all(&[is_sure, longest_step.valid])));
        if let Some(sum) = variable
            .next
            .as_instruction()
            .filter(|sum| sum.opcode() == Opcode::Add)
            && test.is_of_next
            && !falls
            && predicate != Predicate::NotEqual
            && !sum.never_wraps(sign)
        {
            let valid = maths.all(&[high?.valid, start.low?.valid]);
            self.counter_promises.push(Promise { sum, sign, valid });
        }
        Some(Counted {
            start,
            later: end.with(step, None, high),
        })
    }

    /// From 0 to the most rounds after the first, if `variable` ends the loop.
    fn later_rounds(&mut self, of: &Loop<'m>, variable: Variable<'m>) -> Option<Limits<'m>> {
        let (distance, step) = match variable.stride() {
            Some(stride) => (self.pointer_distance(of, variable, stride)?, stride),
            None => {
                let step = variable.step(of)?.as_signed()?.checked_abs()?;
                let Counted { start, later } = self.counted(of, variable)?;
                (self.maths.add(later, self.maths.negate(start)), step)
            }
        };
        let maths = &self.maths;
        let rounds = maths.quotient(
            maths.max(distance.high?, maths.constant(0)),
            maths.constant(step.into()),
        );
        Some(maths.up_to(Limits {
            high: Some(rounds),
            ..distance
        }))
    }

    /// The bytes from the first round's pointer to the last's, for a slice's iterator.
    fn pointer_distance(
        &self,
        of: &Loop<'m>,
        variable: Variable<'m>,
        stride: i64,
    ) -> Option<Limits<'m>> {
        let mut tests = self.tests(of, variable).into_iter();
        let test = tests.find(|test| test.comparison.predicate == Predicate::NotEqual)?;
        let (start, end) = (variable.start, test.comparison.right);
        if !self.outer.is_fixed(start) || !self.outer.is_fixed(end) {
            return None;
        }
        let (maths, builder) = (&self.maths, &self.maths.builder);
        let bytes = builder.binary(
            Opcode::Subtract,
            builder.address(end),
            builder.address(start),
        );
        let last_step = maths.constant(if test.is_of_next {
            -i128::from(stride)
        } else {
            0
        });
        let distance = maths.within(
            maths.sum(maths.integer(bytes, Sign::Signed), last_step),
            span(64, Sign::Unsigned),
        );
        let rest = builder.binary(
            Opcode::Remainder,
            maths.value(distance, 64),
            builder.constant(64, stride),
        );
        let meets_end = maths.equal(maths.integer(rest, Sign::Signed), maths.constant(0));
        Some(Limits::exactly(maths.provided(distance, meets_end)))
    }
}
