//! Recognises the tests by which a range steps towards its end, in each form that LLVM leaves them.

use super::course::{Course, Courses};
use super::formulas::{Count, sides};
use super::linear::Linear;
use crate::llvm::{Builder, Comparison, Predicate, Sign, Value};

/// The test `value <= end`, or `<`. All is turned so that the numbers are unsigned and `value` rises.
#[derive(Clone)]
pub struct Limit<'m> {
    pub value: Course<'m>,
    end: Linear<'m>,
    is_strict: bool,
    sign: Sign,
    falls: bool,
}

/// A range's `nth`, of which `test` is the last part. Returns the tests that it accounts for.
///
/// ```text
/// i != end && i + 1 <= end && i + 1 + skipped does not overflow && i + 1 + skipped <= end
/// ```
///
/// With `i` in the range, these say that `i + step <= end`, in numbers that never wrap. Only an
/// inclusive range has the first two.
pub fn range_step<'m>(
    courses: &Courses<'_, 'm>,
    test: Comparison<'m>,
    all: &[Comparison<'m>],
) -> Option<(Count<'m>, Vec<Comparison<'m>>)> {
    let written = limits(courses, test);
    let unwritten: Vec<Limit> = written.iter().filter_map(Limit::at_end_of_type).collect();
    written.into_iter().chain(unwritten).find_map(|limit| {
        let mut others = all.iter().copied().filter(|&one| one != test);
        let mut used = vec![test];
        used.extend(others.find(|&one| limit.is_guarded_by(courses, one)));
        if used.len() == 1 && !limit.cannot_overflow(courses, test) {
            return None;
        }
        let stop = all.iter().find(|&&one| limit.stops_at_end(courses, one));
        if stop.is_none() && !limit.is_strict {
            return None;
        }
        let is_implied = |other: &Limit<'m>| {
            let follows = match (limit.is_strict, other.is_strict) {
                // With no `step_by`, an inclusive range tests `i < end && i + 1 <= end`.
                (true, false) => {
                    limit.value.step.as_number() == Some(1) && limit.is_after(&other.value, 2)
                }
                (own, others) => own == others && limit.is_after(&other.value, 1),
            };
            limit.is_read_like(other) && follows && other.end.is(&limit.end)
        };
        used.extend(stop);
        used.extend(
            all.iter()
                .filter(|&&one| limits(courses, one).iter().any(is_implied)),
        );
        let start = limit.value.first.minus(&limit.value.step);
        Some((Count::Rise { limit, start }, used))
    })
}

impl<'m> Limit<'m> {
    /// The highest value that passes, if any does.
    pub fn last(&self) -> Linear<'m> {
        self.end.offset(-i64::from(self.is_strict))
    }

    /// Down to 0, `i - step >= 0` goes without saying. This gives that limit, from `i != 0`.
    fn at_end_of_type(&self) -> Option<Self> {
        let Course { first, step } = self.value.clone();
        (self.is_strict && self.end.as_number() == Some(-1)).then(|| Self {
            value: Course {
                first: first.plus(&step),
                step,
            },
            is_strict: false,
            ..self.clone()
        })
    }

    fn is_read_like(&self, other: &Self) -> bool {
        (self.sign, self.falls, self.end.bits) == (other.sign, other.falls, other.end.bits)
    }

    /// Whether `other` is `i + offset`, where this limits `i + step`.
    fn is_after(&self, other: &Course<'m>, offset: i64) -> bool {
        let Course { first, step } = &self.value;
        other.step.is(step) && other.first.is(&first.minus(step).offset(offset))
    }

    fn turn(&self, courses: &Courses<'_, 'm>, value: Value<'m>) -> Option<Course<'m>> {
        Some(turned(&courses.of(value)?, self.sign, self.falls))
    }

    /// Whether `test` says that `(i + 1) + skipped` does not overflow.
    fn is_guarded_by(&self, courses: &Courses<'_, 'm>, test: Comparison<'m>) -> bool {
        let by_sum = |test: Comparison<'m>| {
            let rising = if self.falls { test.mirrored() } else { test };
            let (before, after) = (
                self.turn(courses, test.left)?,
                self.turn(courses, test.right)?,
            );
            Some(
                rising.predicate == Predicate::AtMost(self.sign)
                    && self.is_after(&before, 1)
                    && after.step.is(&self.value.step)
                    && after.first.is(&self.value.first),
            )
        };
        let by_limit = |other: &Self| {
            // A strict limit of 0 would never hold.
            let is_sure = !other.is_strict || other.end.as_number().is_some_and(|end| end != 0);
            is_sure
                && self.is_read_like(other)
                && self.is_after(&other.value, 1)
                && other.last().is(&self.value.step.times(-1))
        };
        [test, test.mirrored()]
            .into_iter()
            .any(|one| by_sum(one) == Some(true))
            || limits(courses, test).iter().any(by_limit)
    }

    /// Whether that needs no test: nothing is skipped, or LLVM has shown that it always passes.
    fn cannot_overflow(&self, courses: &Courses<'_, 'm>, test: Comparison<'m>) -> bool {
        let is_sure_sum = |side: Value<'m>| {
            let sum = side
                .as_instruction()
                .filter(|one| one.never_wraps(self.sign))?;
            let [before, skipped] = sum.as_sum()?;
            let skipped = skipped.as_signed()?;
            let is_forwards = match self.sign {
                Sign::Signed => self.falls == (skipped < 0),
                Sign::Unsigned => !self.falls,
            };
            Some(is_forwards && self.is_after(&self.turn(courses, before)?, 1))
        };
        self.value.step.as_number() == Some(1)
            || [test.left, test.right]
                .into_iter()
                .any(|side| is_sure_sum(side) == Some(true))
    }

    /// Whether `test` is `i != end`.
    fn stops_at_end(&self, courses: &Courses<'_, 'm>, test: Comparison<'m>) -> bool {
        sides(courses, test).is_some_and(|(value, test, end)| {
            test.predicate == Predicate::NotEqual
                && self.is_after(&turned(&value, self.sign, self.falls), 0)
                && self.last().is(&turned_number(&end, self.sign, self.falls))
        })
    }

    /// Builds `value <= end`, or `<`, turned back to how the source has it, so that LLVM knows it.
    pub fn build(&self, value: &Linear<'m>, builder: &Builder<'m>) -> Value<'m> {
        let [left, right] =
            [value, &self.end].map(|one| turned_number(one, self.sign, self.falls).build(builder));
        let (left, right) = if self.falls {
            (right, left)
        } else {
            (left, right)
        };
        let predicate = match self.is_strict {
            true => Predicate::Less(self.sign),
            false => Predicate::AtMost(self.sign),
        };
        builder.compare(Comparison {
            left,
            predicate,
            right,
        })
    }
}

/// Each way to read `test` as a limit. LLVM writes `i > 0` as `i != 0`, and so for each end of a type.
pub fn limits<'m>(courses: &Courses<'_, 'm>, test: Comparison<'m>) -> Vec<Limit<'m>> {
    use Predicate::*;
    let Some((value, test, end)) = sides(courses, test) else {
        return Vec::new();
    };
    let read = |(sign, falls)| {
        let (value, end) = (
            turned(&value, sign, falls),
            turned_number(&end, sign, falls),
        );
        let is_strict = match if falls { test.mirrored() } else { test }.predicate {
            Less(own) if own == sign => true,
            AtMost(own) if own == sign => false,
            NotEqual if end.as_number() == Some(-1) => true,
            _ => return None,
        };
        // LLVM writes `i <= 6` as `i < 7`, but not always yet.
        let (end, is_strict) = match end.as_number() {
            Some(last) if !is_strict && last != -1 => (end.offset(1), true),
            _ => (end, is_strict),
        };
        Some(Limit {
            value,
            end,
            is_strict,
            sign,
            falls,
        })
    };
    let ways = [Sign::Unsigned, Sign::Signed].map(|sign| [(sign, false), (sign, true)]);
    ways.into_iter().flatten().filter_map(read).collect()
}

fn turned_number<'m>(number: &Linear<'m>, sign: Sign, falls: bool) -> Linear<'m> {
    let number = number.unsigned(sign);
    if falls { number.inverted() } else { number }
}

fn turned<'m>(value: &Course<'m>, sign: Sign, falls: bool) -> Course<'m> {
    Course {
        first: turned_number(&value.first, sign, falls),
        step: value.step.times(if falls { -1 } else { 1 }),
    }
}
