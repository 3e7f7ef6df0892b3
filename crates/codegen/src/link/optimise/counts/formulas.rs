//! How often a loop passes each of its tests. Every count is exact, also where a step would wrap.

use super::course::{Course, Courses};
use super::gaps::gap;
use super::less;
use super::linear::Linear;
use super::ranges::{Limit, range_step};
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
    /// Of `left > size`, or `>=`, where each round takes `size` away.
    Chunks {
        left: Linear<'m>,
        size: Linear<'m>,
        is_strict: bool,
    },
    /// Of `low < high`, where each round moves both one step towards the other.
    Closing { low: Linear<'m>, high: Linear<'m> },
    /// Of a value that moves from `start` towards a limit, and never wraps past it.
    Rise { limit: Limit<'m>, start: Linear<'m> },
}

/// A count for each of the loop's tests, if all have one.
pub fn counts<'m>(
    courses: &Courses<'_, 'm>,
    mut tests: Vec<Comparison<'m>>,
) -> Option<Vec<Count<'m>>> {
    let mut counts = Vec::new();
    let alone = |one| {
        Some((
            meeting(courses, one)
                .or_else(|| room(courses, one))
                .or_else(|| closing(courses, one))?,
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
            .or_else(|| tests.iter().find_map(|&one| chunks(courses, one, &tests)))
            .or_else(|| alone(first))?;
        tests.retain(|one| !used.contains(one));
        counts.push(count);
    }
    counts.first()?;
    Some(counts)
}

/// The side that changes, how it is compared, and the other side.
pub fn sides<'m>(
    courses: &Courses<'_, 'm>,
    test: Comparison<'m>,
) -> Option<(Course<'m>, Comparison<'m>, Linear<'m>)> {
    [test, test.mirrored()].into_iter().find_map(|test| {
        let (value, end) = (courses.of(test.left)?, courses.of(test.right)?);
        (end.is_fixed() && !value.is_fixed()).then_some((value, test, end.first))
    })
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

/// `left > size` or `left >= size`, and any `left != 0` that the first implies.
fn chunks<'m>(
    courses: &Courses<'_, 'm>,
    test: Comparison<'m>,
    all: &[Comparison<'m>],
) -> Option<(Count<'m>, Vec<Comparison<'m>>)> {
    let (left, turned, size) = sides(courses, test)?;
    (size.bits == 64 && left.step.is(&size.times(-1))).then_some(())?;
    let is_strict = match turned.predicate {
        Predicate::Greater(Sign::Unsigned) => true,
        Predicate::AtLeast(Sign::Unsigned) => false,
        _ => return None,
    };
    let is_implied = |&other: &Comparison<'m>| {
        sides(courses, other).is_some_and(|(value, other, end)| {
            (other.predicate, end.as_number()) == (Predicate::NotEqual, Some(0))
                && value.first.is(&left.first)
                && value.step.is(&left.step)
        })
    };
    let implied = all
        .iter()
        .copied()
        .filter(|one| is_strict && is_implied(one));
    let used = implied.chain([test]).collect();
    let left = left.first;
    Some((
        Count::Chunks {
            left,
            size,
            is_strict,
        },
        used,
    ))
}

/// `low < high`, as in a loop that reverses a slice. Neither can wrap, since each has the other to go.
fn closing<'m>(courses: &Courses<'_, 'm>, test: Comparison<'m>) -> Option<Count<'m>> {
    let mut ways = [test, test.mirrored()].into_iter();
    let test = ways.find(|one| matches!(one.predicate, Predicate::Less(_)))?;
    let (low, high, sign) = (
        courses.of(test.left)?,
        courses.of(test.right)?,
        test.predicate.sign()?,
    );
    ([&low, &high].map(|one| one.step.as_number()) == [Some(1), Some(-1)]).then(|| Count::Closing {
        low: low.first.unsigned(sign),
        high: high.first.unsigned(sign),
    })
}

impl<'m> Count<'m> {
    pub fn bits(&self) -> u32 {
        match self {
            Self::Meeting { distance: any, .. }
            | Self::Room { bytes: any, .. }
            | Self::Chunks { left: any, .. }
            | Self::Closing { low: any, .. }
            | Self::Gap { first: any, .. } => any.bits,
            Self::Rise { start, .. } => start.bits,
        }
    }

    /// Whether LLVM can count it, as a loop's only test.
    pub fn is_plain(&self) -> bool {
        !matches!(
            self,
            Self::Room { .. }
                | Self::Chunks { .. }
                | Self::Closing { .. }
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
            Self::Chunks {
                left,
                size,
                is_strict,
            } => {
                let (all, none) = (left.build(builder), constant(0));
                let spare = builder.select(is_zero(all), none, constant((*is_strict).into()));
                let rounds = steps_in(builder.binary(Opcode::Subtract, all, spare), size);
                // Taking nothing away never ends, and nor in effect do 2^64 rounds.
                let endless = match is_strict {
                    true => builder.select(is_zero(all), none, constant(-1)),
                    false => constant(-1),
                };
                builder.select(is_zero(size.build(builder)), endless, rounds)
            }
            Self::Closing { low, high } => {
                let is_open = builder.compare(less(low.build(builder), high.build(builder)));
                let between = high.minus(low).offset(-1).build(builder);
                let later = builder.binary(Opcode::ShiftRight, between, constant(1));
                let rounds = builder.binary(Opcode::Add, later, constant(1));
                builder.select(is_open, rounds, constant(0))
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
