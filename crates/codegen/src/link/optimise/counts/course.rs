//! How a value changes from round to round, for as long as its loop goes on.

use super::super::counters::Variable;
use super::super::facts;
use super::super::flow::Loop;
use super::linear::Linear;
use crate::llvm::{Comparison, Opcode, Value};

/// It is `first` in the first round, and each round adds `step`. Both are known before the loop.
#[derive(Clone)]
pub struct Course<'m> {
    pub first: Linear<'m>,
    pub step: Linear<'m>,
}

impl Course<'_> {
    pub fn is_fixed(&self) -> bool {
        self.step.as_number() == Some(0)
    }
}

pub struct Courses<'l, 'm> {
    of: &'l Loop<'m>,
    variables: Vec<Variable<'m>>,
    /// What holds wherever the loop goes round.
    known: Vec<Comparison<'m>>,
}

impl<'l, 'm> Courses<'l, 'm> {
    pub fn new(of: &'l Loop<'m>, known: Vec<Comparison<'m>>) -> Self {
        let variables = Variable::all(of);
        Self {
            of,
            variables,
            known,
        }
    }

    pub fn of(&self, value: Value<'m>) -> Option<Course<'m>> {
        let now = self.linear(value)?;
        let step = now.replacing(|value| match self.variable(value) {
            Some(variable) => Some(self.linear(value)?.plus(&self.step(variable)?)),
            None => self.linear(value).filter(|_| self.of.is_fixed(value)),
        });
        let first = |value| self.linear(self.variable(value).map_or(value, |one| one.start));
        Some(Course {
            step: step?.minus(&now),
            first: now.replacing(first)?,
        })
    }

    /// What each round adds, if that is always the same.
    pub fn step(&self, variable: Variable<'m>) -> Option<Linear<'m>> {
        let now = self.linear(*variable.current)?;
        let next = self.linear(variable.next)?.replacing(|value| {
            let distance = self
                .variable(value)
                .and_then(|other| self.distance(variable, other));
            distance
                .map(|distance| now.plus(&distance))
                .or_else(|| self.linear(value))
        })?;
        Some(next.minus(&now))
            .filter(|step| step.terms.iter().all(|&(one, _)| self.of.is_fixed(one)))
    }

    /// An iterator keeps both `i` and `i + 1`. Two variables that start and step the same distance apart stay so.
    fn distance(&self, from: Variable<'m>, to: Variable<'m>) -> Option<Linear<'m>> {
        let apart = |a, b| {
            let (a, b) = (self.linear(a)?, self.linear(b)?);
            (a.bits == b.bits).then(|| b.minus(&a))
        };
        let at_first = apart(from.start, to.start)?;
        apart(from.next, to.next).filter(|later| later.is(&at_first))
    }

    fn variable(&self, value: Value<'m>) -> Option<Variable<'m>> {
        self.variables
            .iter()
            .copied()
            .find(|one| *one.current == value)
    }

    fn linear(&self, value: Value<'m>) -> Option<Linear<'m>> {
        Linear::of(value, &|value| self.chosen(value))
    }

    /// The arm that a choice takes.
    fn chosen(&self, value: Value<'m>) -> Value<'m> {
        let truth = |condition| facts::truth(condition, &self.known);
        let simpler = || match value.operation()? {
            (Opcode::Select, x) => Some(self.chosen(x[if truth(x[0])? { 1 } else { 2 }])),
            (Opcode::ZeroExtend, x) => {
                Some(value.constant(value.integer_bits()?, truth(x[0])?.into()))
            }
            (Opcode::SignExtend, x) => {
                Some(value.constant(value.integer_bits()?, -i64::from(truth(x[0])?)))
            }
            _ => None,
        };
        simpler().unwrap_or(value)
    }
}
