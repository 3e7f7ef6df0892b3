//! Variables that a loop steps evenly.

use super::flow::Loop;
use crate::llvm::{Instruction, Opcode, Sign, Value};

/// A variable of a loop: `start` in the first round, and then what `next` was in the round before.
#[derive(Clone, Copy)]
pub struct Variable<'m> {
    pub current: Instruction<'m>,
    pub start: Value<'m>,
    pub next: Value<'m>,
    /// Which of the phi's operands `next` is.
    position: usize,
}

impl<'m> Variable<'m> {
    pub fn all(of: &Loop<'m>) -> Vec<Self> {
        let variable = |current: Instruction<'m>| {
            let incoming: [_; 2] = current.incoming().try_into().ok()?;
            let position = incoming
                .iter()
                .position(|&(_, from)| Some(from) == of.latch())?;
            let (start, next) = (incoming[1 - position].0, incoming[position].0);
            Some(Self {
                current,
                start,
                next,
                position,
            })
        };
        of.header.phis().into_iter().filter_map(variable).collect()
    }

    pub fn set_next(self, next: Value<'m>) {
        self.current.set_operand(self.position, next);
    }

    pub fn set_start(self, start: Value<'m>) {
        self.current.set_operand(1 - self.position, start);
    }

    /// What each round adds, if it is an integer and that is always the same.
    pub fn step(self, of: &Loop<'m>) -> Option<Value<'m>> {
        let step = match self.next.as_sum()? {
            [counter, step] | [step, counter] if counter == *self.current => step,
            _ => return None,
        };
        of.is_fixed(step).then_some(step)
    }

    /// What each round subtracts, if that is always the same. LLVM turns a constant into a step.
    pub fn taken(self, of: &Loop<'m>) -> Option<Value<'m>> {
        let (Opcode::Subtract, x) = self.next.operation()? else {
            return None;
        };
        (x[0] == *self.current && of.is_fixed(x[1]) && x[1].as_integer().is_none()).then_some(x[1])
    }

    /// The bytes that each round adds, if it is a pointer that moves forwards.
    pub fn stride(self) -> Option<i64> {
        let address = self.next.as_instruction()?;
        let (bytes, operands) = (address.element_bytes()?, address.operands());
        let [pointer, count] = operands.try_into().ok()?;
        let stride = count.as_signed()?.checked_mul(bytes.try_into().ok()?)?;
        (pointer == *self.current && stride > 0).then_some(stride)
    }
}

/// A constant's value.
pub fn number(constant: Value, sign: Sign) -> Option<i128> {
    match sign {
        Sign::Unsigned => constant.as_integer().map(i128::from),
        Sign::Signed => constant.as_signed().map(i128::from),
    }
}

/// Splits `x + 1 + 2` into `x` and 3. A constant has no `x`.
pub fn without_offset(value: Value) -> (Option<Value>, i64) {
    let sum = value
        .as_sum()
        .and_then(|[x, offset]| Some((x, offset.as_signed()?)));
    match (value.as_signed(), sum) {
        (Some(number), _) => (None, number),
        (_, Some((x, offset))) => {
            let (x, more) = without_offset(x);
            (x, offset.wrapping_add(more))
        }
        _ => (Some(value), 0),
    }
}
