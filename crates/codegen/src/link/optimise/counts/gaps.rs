//! Counts tests against constants, such as the `i != 1 && i - 1 >= 3` of `(1..=n).rev().step_by(3)`.

use super::course::Courses;
use super::formulas::{Count, sides};
use crate::llvm::{Comparison, Predicate, Sign};

/// `test` and the others that compare the same counter with a constant. Each fails for a run of its
/// values. If those runs join into one that no step can cross, the loop ends where it comes to that.
pub fn gap<'m>(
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
