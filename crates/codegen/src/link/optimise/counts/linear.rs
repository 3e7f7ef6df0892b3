//! Integers and pointers as sums of multiples, so that `(i + 1) + (s - 1)` is seen to be `i + s`.

use crate::llvm::{AddressSpace, Builder, Opcode, Sign, Value};

const DEPTH: u32 = 8;

/// `constant + factor * value + ...`, wrapped to `bits`. A pointer stands for its address.
#[derive(Clone)]
pub struct Linear<'m> {
    pub bits: u32,
    constant: i64,
    /// No factor is 0, and no value is there twice.
    pub terms: Vec<(Value<'m>, i64)>,
}

impl<'m> Linear<'m> {
    pub fn number(bits: u32, number: i64) -> Self {
        Self {
            bits,
            constant: wrapped(number, bits),
            terms: Vec::new(),
        }
    }

    /// `simpler` may give another value that is known to be the same.
    pub fn of(value: Value<'m>, simpler: &dyn Fn(Value<'m>) -> Value<'m>) -> Option<Self> {
        let bits = match value.address_space() {
            Some(space) => (space == AddressSpace::Generic).then_some(64)?,
            None => value
                .integer_bits()
                .filter(|bits| (8..=64).contains(bits))?,
        };
        Some(Self::within(value, bits, simpler, DEPTH))
    }

    fn within(
        value: Value<'m>,
        bits: u32,
        simpler: &dyn Fn(Value<'m>) -> Value<'m>,
        depth: u32,
    ) -> Self {
        let value = simpler(value);
        let part = |value| Self::within(value, bits, simpler, depth - 1);
        let by_parts = || {
            if let Some((pointer, index, bytes)) = value.as_step() {
                return Some(part(pointer).plus(&part(index).times(bytes as i64)));
            }
            let (opcode, x) = value.operation()?;
            Some(match opcode {
                _ if value.as_sum().is_some() => part(x[0]).plus(&part(x[1])),
                Opcode::Subtract => part(x[0]).minus(&part(x[1])),
                Opcode::Multiply => part(x[0]).times(x[1].as_signed()?),
                Opcode::ShiftLeft => {
                    let shift = x[1].as_integer().filter(|&shift| shift < bits.into())?;
                    part(x[0]).times(1 << shift)
                }
                Opcode::Xor if x[1].as_signed() == Some(-1) => part(x[0]).inverted(),
                Opcode::PointerToInteger if bits == 64 => {
                    (x[0].address_space()? == AddressSpace::Generic).then(|| part(x[0]))?
                }
                _ => return None,
            })
        };
        match value.as_signed() {
            Some(number) => Self::number(bits, number),
            None => (depth > 0).then(by_parts).flatten().unwrap_or(Self {
                bits,
                constant: 0,
                terms: vec![(value, 1)],
            }),
        }
    }

    pub fn as_number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// A power of two, and an offset from its multiples that this keeps, however often `step` is added.
    pub fn spacing(&self, step: i64) -> (u64, i64) {
        let factors = self
            .terms
            .iter()
            .fold(step, |all, &(_, factor)| all | factor);
        (
            1 << factors.trailing_zeros().min(self.bits - 1),
            self.constant,
        )
    }

    pub fn is(&self, other: &Self) -> bool {
        self.bits == other.bits && self.minus(other).as_number() == Some(0)
    }

    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = self.offset(other.constant);
        for &(value, factor) in &other.terms {
            match sum.terms.iter_mut().find(|(known, _)| *known == value) {
                Some((_, known)) => *known = known.wrapping_add(factor),
                None => sum.terms.push((value, factor)),
            }
        }
        sum.times(1)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.times(-1))
    }

    pub fn offset(&self, by: i64) -> Self {
        Self {
            constant: wrapped(self.constant.wrapping_add(by), self.bits),
            ..self.clone()
        }
    }

    pub fn times(&self, factor: i64) -> Self {
        let scaled = |number: i64| wrapped(number.wrapping_mul(factor), self.bits);
        let terms = self.terms.iter().map(|&(value, own)| (value, scaled(own)));
        Self {
            bits: self.bits,
            constant: scaled(self.constant),
            terms: terms.filter(|&(_, factor)| factor != 0).collect(),
        }
    }

    /// `!self`, which turns the order of numbers round.
    pub fn inverted(&self) -> Self {
        self.times(-1).offset(-1)
    }

    /// A number whose unsigned order is the order of this one with `sign`.
    pub fn unsigned(&self, sign: Sign) -> Self {
        match sign {
            Sign::Unsigned => self.clone(),
            Sign::Signed => self.offset(1 << (self.bits - 1)),
        }
    }

    /// With `other` in the place of each value.
    pub fn replacing(&self, other: impl Fn(Value<'m>) -> Option<Self>) -> Option<Self> {
        let start = Self::number(self.bits, self.constant);
        self.terms.iter().try_fold(start, |sum, &(value, factor)| {
            Some(sum.plus(&other(value)?.times(factor)))
        })
    }

    pub fn build(&self, builder: &Builder<'m>) -> Value<'m> {
        let constant = |number| builder.constant(self.bits, number);
        let add = |sum, &(value, factor): &(Value<'m>, i64)| {
            let value = match value.address_space() {
                Some(_) => builder.address(value),
                None => value,
            };
            let term = builder.binary(Opcode::Multiply, value, constant(factor));
            builder.binary(Opcode::Add, sum, term)
        };
        self.terms.iter().fold(constant(self.constant), add)
    }
}

fn wrapped(number: i64, bits: u32) -> i64 {
    number << (64 - bits) >> (64 - bits)
}
