//! Among checks of nearby elements of one slice, some make the others needless.

use super::checks::Check;
use super::counters::without_offset;
use super::{facts, narrow};
use crate::llvm::{Predicate, Sign, Value};

/// The check `start + offset < length`, in 64 bits.
#[derive(Clone, Copy)]
pub struct Neighbour<'m> {
    start: Option<Value<'m>>,
    offset: i32,
    pub length: Value<'m>,
}

impl<'m> Neighbour<'m> {
    pub fn of(check: Check<'m>) -> Option<Self> {
        let comparison = facts::as_comparison((check.condition, check.passes_if))?;
        let mut sides = [comparison, comparison.mirrored()].into_iter();
        let below = sides.find(|one| one.predicate == Predicate::Less(Sign::Unsigned))?;
        let (start, offset) = without_offset(below.left);
        (below.left.integer_bits() == Some(64)).then_some(Self {
            start,
            offset: offset.try_into().ok()?,
            length: below.right,
        })
    }

    /// The others of `run` that have the same start and length.
    fn others(self, run: &[Check<'m>]) -> impl Iterator<Item = Self> {
        let all = run.iter().filter_map(|&check| Self::of(check));
        all.filter(move |other| (other.start, other.length) == (self.start, self.length))
    }

    /// `x[i + 3]` covers `x[i + 1]`, where no such sum can wrap.
    fn is_covered(self, run: &[Check<'m>]) -> bool {
        let most = self.start.map_or(0, narrow::largest);
        let covers = |other: Self| {
            other.offset > self.offset
                && most + u128::from(other.offset.unsigned_abs()) <= u64::MAX.into()
        };
        self.offset >= 0 && self.others(run).any(covers)
    }

    /// `x[i - 1]` and `x[i + 1]` cover `x[i]`, if the length is below 2^63.
    pub fn is_between(self, run: &[Check<'m>]) -> bool {
        !self.is_covered(run)
            && self
                .others(run)
                .any(|other| other.offset < self.offset && !other.is_covered(run))
            && self.others(run).any(|other| other.offset > self.offset)
    }
}

/// Whether other checks of `run` cover `check`. After that of `x[0]`, LLVM writes that of `x[1]` as `len != 1`.
pub fn is_needless<'m>(check: Check<'m>, run: &[Check<'m>]) -> bool {
    let of_constant = || {
        let test = facts::as_comparison((check.condition, check.passes_if))?;
        let offset = test.right.as_signed()?.try_into().ok()?;
        let (start, length) = (None, test.left);
        (test.predicate == Predicate::NotEqual).then_some(Neighbour {
            start,
            offset,
            length,
        })
    };
    (Neighbour::of(check).or_else(of_constant)).is_some_and(|one| one.is_covered(run))
}
