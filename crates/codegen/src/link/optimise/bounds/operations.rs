//! The limits of each kind of instruction's result, from those of its operands.

use super::super::facts;
use super::super::flow::Loop;
use super::limits::Limits;
use super::{Bounds, Facts};
use crate::llvm::{Block, Instruction, Opcode, Sign, Value};

/// A constant factor with more bits than this is a hash's, which is meant to wrap.
const HASH_BITS: u32 = 24;

impl<'f, 'm> Bounds<'f, 'm> {
    /// [`Self::read`], from the instruction alone.
    pub(super) fn result(
        &mut self,
        value: Value<'m>,
        width: u32,
        sign: Sign,
        facts: Facts<'_, 'm>,
    ) -> Option<Limits<'m>> {
        let instruction = value.as_instruction()?;
        let operands = instruction.operands();
        match instruction.opcode() {
            Opcode::Select => {
                let [yes, no] = [(true, 1), (false, 2)].map(|(truth, arm)| {
                    let facts = [facts, &facts::implied_by((operands[0], truth))].concat();
                    self.read(operands[arm], sign, &facts)
                });
                Some(self.maths.either(yes, no))
            }
            Opcode::Phi if self.loop_starting_at(instruction.block()).is_none() => {
                let arms = instruction.incoming().into_iter().map(|(arm, from)| {
                    let facts = facts::between(self.flow, self.outer, from, instruction.block());
                    self.read(arm, sign, &self.about_rounds(facts))
                });
                let arms: Vec<Limits> = arms.collect();
                arms.into_iter().reduce(|a, b| self.maths.either(a, b))
            }
            Opcode::Call => {
                let (limits, known) = self.intrinsic(instruction, facts)?;
                Some(self.as_read(limits, known, width, sign))
            }
            _ => {
                let limits = self.unwrapped(instruction, width, sign, facts)?;
                Some(self.maths.fitting(limits, width, sign))
            }
        }
    }

    pub(super) fn loop_starting_at(&self, block: Block<'m>) -> Option<&'f Loop<'m>> {
        self.flow
            .innermost_loop(block)
            .filter(|found| found.header == block)
    }

    fn intrinsic(
        &mut self,
        call: Instruction<'m>,
        facts: Facts<'_, 'm>,
    ) -> Option<(Limits<'m>, Sign)> {
        let (callee, operands) = (call.callee()?.name(), call.operands());
        let name = callee.strip_prefix("llvm.")?.rsplit_once('.')?.0;
        let sign = match name {
            "umin" | "umax" | "usub.sat" => Sign::Unsigned,
            "smin" | "smax" => Sign::Signed,
            _ => return None,
        };
        let [a, b] = [0, 1].map(|position| self.read(operands[position], sign, facts));
        let maths = &self.maths;
        let limits = match name {
            "umin" | "smin" => maths.smaller(a, b),
            "umax" | "smax" => maths.larger(a, b),
            _ => maths.larger(maths.add(a, maths.negate(b)), maths.just(0)),
        };
        Some((limits, sign))
    }

    /// The limits of a number that has the same low `width` bits as the result. Sums and products
    /// may wrap on the way, as long as the whole index does not.
    fn unwrapped(
        &mut self,
        instruction: Instruction<'m>,
        width: u32,
        sign: Sign,
        facts: Facts<'_, 'm>,
    ) -> Option<Limits<'m>> {
        use {Opcode::*, Sign::*};
        let (opcode, x) = (instruction.opcode(), instruction.operands());
        let power = || {
            x[1].as_integer()
                .filter(|&shift| shift < u64::from(width.min(62)))
                .map(|shift| 1_i128 << shift)
        };
        let read_as = if matches!(opcode, SignedDivide | SignedShiftRight) {
            Signed
        } else {
            Unsigned
        };
        let limits = match opcode {
            _ if instruction.as_sum().is_some() => {
                let (a, b) = (self.term(x[0], sign, facts)?, self.term(x[1], sign, facts)?);
                self.maths.add(a, b)
            }
            Subtract => {
                let (a, b) = (self.term(x[0], sign, facts)?, self.term(x[1], sign, facts)?);
                self.maths.add(a, self.maths.negate(b))
            }
            // LLVM writes `n - 1 - i` as `n + !i`.
            Xor if x[1].as_signed() == Some(-1) => {
                let a = self.term(x[0], sign, facts)?;
                self.maths.offset(self.maths.negate(a), -1)
            }
            Multiply
                if x[1]
                    .as_signed()
                    .is_none_or(|factor| factor.unsigned_abs() >> HASH_BITS == 0) =>
            {
                let (a, b) = (self.term(x[0], sign, facts)?, self.term(x[1], sign, facts)?);
                self.maths.multiply(a, b)
            }
            ShiftLeft => {
                let a = self.term(x[0], sign, facts)?;
                self.maths.multiply(a, self.maths.just(power()?))
            }
            // LLVM writes `x & 0xff` as a byte.
            Truncate => match self.term(x[0], sign, facts) {
                None if width == 8 && sign == Unsigned => {
                    self.maths.up_to(self.maths.just(u8::MAX.into()))
                }
                wide => wide?,
            },
            ZeroExtend | SignExtend => {
                let narrow = if opcode == ZeroExtend {
                    Unsigned
                } else {
                    Signed
                };
                self.promise(x[0], narrow);
                // A falling counter adds a negative number, which as unsigned always wraps.
                if instruction.widens_natural_number()
                    && let Some(next) = self.untested_step(x[0])
                    && next
                        .as_sum()
                        .is_some_and(|[_, step]| step.as_signed() < Some(0))
                {
                    self.promise(x[0], Signed);
                }
                self.read(x[0], narrow, facts)
            }
            ShiftRight | SignedShiftRight => {
                let (a, power) = (self.read(x[0], read_as, facts), power()?);
                let bits_left = width - power.trailing_zeros();
                match a.high {
                    // The top bits of a hash.
                    None if opcode == ShiftRight && bits_left <= 16 => {
                        self.maths.up_to(self.maths.just((1 << bits_left) - 1))
                    }
                    _ => self.maths.divide(a, self.maths.just(power)),
                }
            }
            Divide | SignedDivide => {
                let [a, b] = [0, 1].map(|position| self.read(x[position], read_as, facts));
                self.maths.divide(a, b)
            }
            Remainder => {
                let divisor = self.read(x[1], Unsigned, facts);
                self.maths.up_to(self.maths.offset(divisor, -1))
            }
            SignedRemainder => {
                let [a, divisor] = [0, 1].map(|position| self.read(x[position], Signed, facts));
                let (maths, zero) = (&self.maths, self.maths.constant(0));
                let rest = maths.offset(maths.fitting(divisor, width, Unsigned), -1);
                let is_positive = a
                    .low
                    .map_or(maths.builder.truth(false), |low| maths.at_most(zero, low));
                // Unless `(x % n + n) % n` or the like follows, a negative `x` would fail the check.
                let mends_sign = |user: Value<'m>| {
                    user.as_comparison().is_some()
                        || user.as_sum().is_some_and(|terms| terms.contains(&x[1]))
                };
                let low = match a.low.is_none() || instruction.users().into_iter().any(mends_sign) {
                    true => maths.choose(is_positive, zero, maths.minus(rest.high?)),
                    false => maths.provided(zero, is_positive),
                };
                Limits {
                    low: Some(low),
                    ..rest
                }
            }
            And => {
                let is_mask =
                    self.outer.is_fixed(x[1]) && x[1].as_signed().is_none_or(|mask| mask >= 0);
                let limits = self.read(x[usize::from(is_mask)], Unsigned, facts);
                self.maths.up_to(limits)
            }
            Xor if width == 8 && sign == Unsigned => {
                self.maths.up_to(self.maths.just(u8::MAX.into()))
            }
            Phi => self.counter(instruction)?,
            _ => return None,
        };
        limits.both().map(|_| limits)
    }

    /// [`Self::unwrapped`], for an operand.
    pub(super) fn term(
        &mut self,
        value: Value<'m>,
        sign: Sign,
        facts: Facts<'_, 'm>,
    ) -> Option<Limits<'m>> {
        let width = value.integer_bits().filter(|&bits| bits <= 64)?;
        let is_plain =
            !self.outer.is_fixed(value) && facts.iter().all(|fact| fact.about(value).is_none());
        let instruction = value.as_instruction().filter(|one| match one.opcode() {
            Opcode::Select | Opcode::Call => false,
            Opcode::Phi => is_plain && self.loop_starting_at(one.block()).is_some(),
            _ => is_plain,
        });
        if let Some(instruction) = instruction {
            self.step()?;
            return self.unwrapped(instruction, width, sign, facts);
        }
        // A `u32` past 2^31 is more often a small negative offset than a large index.
        let is_wide = width >= 32 || value.as_integer().is_some();
        let limits = self.read(value, if is_wide { Sign::Signed } else { sign }, facts);
        limits.both().map(|_| limits)
    }
}
