//! How often a loop passes each of its tests. Every count is exact, also where a step would wrap.

use super::course::{Course, Courses};
use super::less;
use super::linear::Linear;
use crate::llvm::{Builder, Comparison, Opcode, Predicate, Sign, Value};

/// How often one test passes, or a few that belong together.
pub enum Count<'m> {
    /// Of `i != end`, in constant steps. It may step over its end.
    Meeting { distance: Linear<'m>, step: i64 },
    /// Of `step - 1 < bytes / size`, where a slice's iterator has `bytes` left.
    Room {
        bytes: Linear<'m>,
        size: i64,
        step: Linear<'m>,
    },
    /// Of `value < end`, where no step that starts below `end` can wrap.
    Gap {
        first: Linear<'m>,
        end: i64,
        step: i64,
        falls: bool,
    },
    /// Of a value that moves from `start` towards a limit, and never wraps past it.
    Rise { limit: Limit<'m>, start: Linear<'m> },
}

/// The test `value <= end`, or `<`. All is turned so that the numbers are unsigned and `value` rises.
#[derive(Clone)]
pub struct Limit<'m> {
    value: Course<'m>,
    end: Linear<'m>,
    is_strict: bool,
    sign: Sign,
    falls: bool,
}

/// A count for each of the loop's tests, if all have one.
pub fn counts<'m>(
    courses: &Courses<'_, 'm>,
    mut tests: Vec<Comparison<'m>>,
) -> Option<Vec<Count<'m>>> {
    let mut counts = Vec::new();
    let alone = |one| {
        Some((
            meeting(courses, one).or_else(|| room(courses, one))?,
            vec![one],
        ))
    };
    while let Some(&first) = tests.first() {
        let (count, used) = (tests.iter().find_map(|&one| gap(courses, one, &tests)))
            .or_else(|| {
                tests
                    .iter()
                    .find_map(|&one| range_step(courses, one, &tests))
            })
            .or_else(|| alone(first))?;
        tests.retain(|one| !used.contains(one));
        counts.push(count);
    }
    counts.first()?;
    Some(counts)
}

/// The side that changes, how it is compared, and the other side.
fn sides<'m>(
    courses: &Courses<'_, 'm>,
    test: Comparison<'m>,
) -> Option<(Course<'m>, Comparison<'m>, Linear<'m>)> {
    [test, test.mirrored()].into_iter().find_map(|test| {
        let (value, end) = (courses.of(test.left)?, courses.of(test.right)?);
        (end.is_fixed() && !value.is_fixed()).then_some((value, test, end.first))
    })
}

/// Each way to read `test` as a limit. LLVM writes `i > 0` as `i != 0`, and so for each end of a type.
fn limits<'m>(courses: &Courses<'_, 'm>, test: Comparison<'m>) -> Vec<Limit<'m>> {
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

/// `i != end`.
fn meeting<'m>(courses: &Courses<'_, 'm>, test: Comparison<'m>) -> Option<Count<'m>> {
    let (value, test, end) = sides(courses, test)?;
    // LLVM will soon drop an `Option`'s test for null, and the rest is counted then.
    let step = value
        .step
        .as_number()
        .filter(|_| !test.right.is_null_pointer())?;
    // A pointer that steps over its end would take for ever to come round to it.
    let is_sure = matches!(step, 1 | -1) || test.left.address_space().is_some();
    (test.predicate == Predicate::NotEqual && is_sure).then_some(())?;
    let distance = end.minus(&value.first).times(step.signum());
    Some(Count::Meeting {
        distance,
        step: step.checked_abs()?,
    })
}

/// `skipped < bytes / size`, where each round takes `skipped + 1` elements.
fn room<'m>(courses: &Courses<'_, 'm>, test: Comparison<'m>) -> Option<Count<'m>> {
    let mut ways = [test, test.mirrored()].into_iter();
    let test = ways.find(|one| one.predicate == Predicate::Less(Sign::Unsigned))?;
    let (bytes, size) = match test.right.operation()? {
        (Opcode::ShiftRight, x) => (x[0], 1 << x[1].as_integer().filter(|&shift| shift < 31)?),
        (Opcode::Divide, x) => (x[0], x[1].as_signed().filter(|&size| size > 0)?),
        _ => (test.right, 1),
    };
    let (skipped, bytes) = (courses.of(test.left)?, courses.of(bytes)?);
    let step = skipped.first.offset(1);
    (skipped.is_fixed() && bytes.step.is(&step.times(-size))).then_some(Count::Room {
        bytes: bytes.first,
        size,
        step,
    })
}

/// `test` and the others that compare the same counter with a constant. Each fails for a run of its
/// values. If those runs join into one that no step can cross, the loop ends where it comes to that.
fn gap<'m>(
    courses: &Courses<'_, 'm>,
    test: Comparison<'m>,
    all: &[Comparison<'m>],
) -> Option<(Count<'m>, Vec<Comparison<'m>>)> {
    let (counter, ..) = sides(courses, test)?;
    let step = counter.step.as_number()?;
    let size = 1_i128 << counter.first.bits;
    let (mut used, mut runs) = (Vec::new(), Vec::new());
    for &one in all {
        if let Some((value, test, end)) =
            sides(courses, one).filter(|(value, ..)| value.step.is(&counter.step))
            && let Some(offset) = value.first.minus(&counter.first).as_number()
        {
            let (start, length) = failing_run(test.predicate, end.as_number()?, size)?;
            used.push(one);
            runs.push((start - i128::from(offset), length));
        }
    }
    let joined = |&(start, _): &(i128, i128)| {
        let mut runs: Vec<_> = runs
            .iter()
            .map(|&(own, length)| ((own - start).rem_euclid(size), length))
            .collect();
        runs.sort_unstable();
        let join =
            |end: i128, (own, length): (i128, i128)| (own <= end).then(|| end.max(own + length));
        Some((start, runs.into_iter().try_fold(0, join)?))
    };
    let (start, length) = runs.iter().find_map(joined)?;
    // The bytes left in a slice of `f32` are a multiple of 4, so a run of 5 stops a step of 8.
    let (spacing, offset) = counter.first.spacing(step);
    let landing = (i128::from(offset) - start).rem_euclid(spacing.into());
    (landing + i128::from(step).abs() - i128::from(spacing) < length && length < size)
        .then_some(())?;
    // Turned so that it rises, and fails at the type's highest values.
    let first = match step > 0 {
        true => counter.first.offset(-(start + length) as i64),
        false => counter.first.times(-1).offset((start - 1) as i64),
    };
    Some((
        Count::Gap {
            first,
            end: -length as i64,
            step: step.checked_abs()?,
            falls: step < 0,
        },
        used,
    ))
}

/// The first value that fails a comparison with `end`, and how many do, of a type that has `size` values.
fn failing_run(predicate: Predicate, end: i64, size: i128) -> Option<(i128, i128)> {
    let (least, end) = match predicate.sign() {
        Some(Sign::Signed) => (-size / 2, end.into()),
        _ => (0, i128::from(end).rem_euclid(size)),
    };
    let (start, past) = match predicate {
        Predicate::Equal => return None,
        Predicate::NotEqual => (end, end + 1),
        Predicate::Less(_) => (end, least + size),
        Predicate::AtMost(_) => (end + 1, least + size),
        Predicate::Greater(_) => (least, end + 1),
        Predicate::AtLeast(_) => (least, end),
    };
    Some((start, past - start))
}

/// A range's `nth`, of which `test` is the last part. Returns the tests that it accounts for.
///
/// ```text
/// i != end && i + 1 <= end && i + 1 + skipped does not overflow && i + 1 + skipped <= end
/// ```
///
/// With `i` in the range, these say that `i + step <= end`, in numbers that never wrap. Only an
/// inclusive range has the first two.
fn range_step<'m>(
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
    fn last(&self) -> Linear<'m> {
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
    fn build(&self, value: &Linear<'m>, builder: &Builder<'m>) -> Value<'m> {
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

impl<'m> Count<'m> {
    pub fn bits(&self) -> u32 {
        match self {
            Self::Meeting { distance: any, .. }
            | Self::Room { bytes: any, .. }
            | Self::Gap { first: any, .. } => any.bits,
            Self::Rise { start, .. } => start.bits,
        }
    }

    /// Whether LLVM can count it, as a loop's only test.
    pub fn is_plain(&self) -> bool {
        !matches!(
            self,
            Self::Room { .. }
                | Self::Gap {
                    step: 2..,
                    falls: true,
                    ..
                }
        )
    }

    pub fn build(&self, builder: &Builder<'m>) -> Value<'m> {
        let constant = |number| builder.constant(self.bits(), number);
        let is_zero = |left| {
            builder.compare(Comparison {
                left,
                predicate: Predicate::Equal,
                right: constant(0),
            })
        };
        // A step of 0 is one that has wrapped, and so is longer than any distance.
        let steps_in = |distance, step: &Linear<'m>| {
            let step = builder.freeze(step.build(builder));
            let divisor = builder.select(is_zero(step), constant(1), step);
            builder.select(
                is_zero(step),
                constant(0),
                builder.binary(Opcode::Divide, distance, divisor),
            )
        };
        match self {
            Self::Meeting { distance, step } => {
                let distance = distance.build(builder);
                let [steps, rest] = [Opcode::Divide, Opcode::Remainder]
                    .map(|one| builder.binary(one, distance, constant(*step)));
                builder.select(is_zero(rest), steps, constant(-1))
            }
            Self::Room { bytes, size, step } => steps_in(
                builder.binary(Opcode::Divide, bytes.build(builder), constant(*size)),
                step,
            ),
            Self::Gap {
                first, end, step, ..
            } => {
                let is_inside = builder.compare(less(first.build(builder), constant(*end)));
                let distance = first.inverted().offset(*end).build(builder);
                let later = builder.binary(Opcode::Divide, distance, constant(*step));
                builder.select(
                    is_inside,
                    builder.binary(Opcode::Add, later, constant(1)),
                    constant(0),
                )
            }
            Self::Rise { limit, start } => {
                let distance = limit.last().minus(start);
                // The step from just before the type's first value does not count as an overflow.
                let is_before = is_zero(start.offset(1).build(builder));
                let is_inside = builder.binary(Opcode::Or, limit.build(start, builder), is_before);
                builder.select(
                    is_inside,
                    steps_in(distance.build(builder), &limit.value.step),
                    constant(0),
                )
            }
        }
    }
}
