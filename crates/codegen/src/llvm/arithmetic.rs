//! Integer constants, comparisons, and promises that arithmetic does not wrap.

use std::ffi::{c_int, c_uint};

use super::api::{Handle, context, llvm};
use super::{Instruction, Opcode, Value};

/// How an integer's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Unsigned,
    Signed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Equal,
    NotEqual,
    Less(Sign),
    AtMost(Sign),
    Greater(Sign),
    AtLeast(Sign),
}

/// In the order of `LLVMIntPredicate`, which starts at [`FIRST_PREDICATE`].
const PREDICATES: [Predicate; 10] = {
    use {Predicate::*, Sign::*};
    [
        Equal,
        NotEqual,
        Greater(Unsigned),
        AtLeast(Unsigned),
        Less(Unsigned),
        AtMost(Unsigned),
        Greater(Signed),
        AtLeast(Signed),
        Less(Signed),
        AtMost(Signed),
    ]
};
const FIRST_PREDICATE: c_int = 32;

impl Predicate {
    pub(super) fn number(self) -> c_int {
        let position = PREDICATES.iter().position(|&one| one == self);
        FIRST_PREDICATE + position.expect("all are listed") as c_int
    }

    pub fn sign(self) -> Option<Sign> {
        match self {
            Self::Equal | Self::NotEqual => None,
            Self::Less(sign) | Self::AtMost(sign) | Self::Greater(sign) | Self::AtLeast(sign) => {
                Some(sign)
            }
        }
    }
}

/// A statement about two integers or two pointers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Comparison<'m> {
    pub left: Value<'m>,
    pub predicate: Predicate,
    pub right: Value<'m>,
}

impl<'m> Comparison<'m> {
    /// The statement that is true where this one is false.
    pub fn negated(self) -> Self {
        use Predicate::*;
        let predicate = match self.predicate {
            Equal => NotEqual,
            NotEqual => Equal,
            Less(sign) => AtLeast(sign),
            AtMost(sign) => Greater(sign),
            Greater(sign) => AtMost(sign),
            AtLeast(sign) => Less(sign),
        };
        Self { predicate, ..self }
    }

    /// The same statement, with its sides changed over.
    pub fn mirrored(self) -> Self {
        use Predicate::*;
        let predicate = match self.predicate {
            Less(sign) => Greater(sign),
            AtMost(sign) => AtLeast(sign),
            Greater(sign) => Less(sign),
            AtLeast(sign) => AtMost(sign),
            symmetric => symmetric,
        };
        let (left, right) = (self.right, self.left);
        Self {
            left,
            predicate,
            right,
        }
    }

    /// The same statement with `value` on the left, if that is one of its sides.
    pub fn about(self, value: Value<'m>) -> Option<Self> {
        [self, self.mirrored()]
            .into_iter()
            .find(|one| one.left == value)
    }
}

impl<'m> Value<'m> {
    /// The value of a constant of up to 64 bits, read as signed.
    pub fn as_signed(self) -> Option<i64> {
        self.as_integer()
            .map(|_| llvm!(LLVMConstIntGetSExtValue(self.raw)))
    }

    /// A constant in this value's module. Panics unless `bits` is from 1 to 128.
    pub fn constant(self, bits: u32, number: i64) -> Self {
        assert!((1..=128).contains(&bits));
        let unused = 64_u32.saturating_sub(bits);
        let fitted = number << unused >> unused;
        let of_type = llvm!(LLVMIntTypeInContext(context(), bits));
        self.related(llvm!(LLVMConstInt(of_type, fitted as u64, 1)))
    }

    /// Its opcode and operands, if it is an instruction.
    pub fn operation(self) -> Option<(Opcode, Vec<Self>)> {
        let instruction = self.as_instruction()?;
        Some((instruction.opcode(), instruction.operands()))
    }

    /// The opcode of an instruction, or of the same work on constants.
    fn any_opcode(self) -> Option<Opcode> {
        match llvm!(LLVMIsAConstantExpr(self.raw)).present() {
            Some(_) => Some(Opcode::numbered(llvm!(LLVMGetConstOpcode(self.raw)))),
            None => self.as_instruction().map(Instruction::opcode),
        }
    }

    /// Panics unless this is an instruction or a constant expression with that many operands.
    fn operand(self, position: c_uint) -> Self {
        assert!(
            self.any_opcode().is_some()
                && (position as c_int) < llvm!(LLVMGetNumOperands(self.raw))
        );
        self.related(llvm!(LLVMGetOperand(self.raw, position)))
    }

    /// The pointer that this one is worked out from, by offsets and changes of address space.
    pub fn base(self) -> Self {
        match self.any_opcode() {
            Some(Opcode::Address | Opcode::AddressSpaceCast) => self.operand(0).base(),
            _ => self,
        }
    }

    /// The pointer that this one is an offset from, if it is sure to be within the same allocation.
    pub fn stepped_within(self) -> Option<Self> {
        let is_address = self.any_opcode()? == Opcode::Address;
        (is_address && llvm!(LLVMIsInBounds(self.raw)) != 0).then(|| self.operand(0))
    }

    /// The same pointer in another address space, if this one was cast from that.
    pub fn before_space_cast(self) -> Option<Self> {
        (self.any_opcode()? == Opcode::AddressSpaceCast).then(|| self.operand(0))
    }

    /// The pointer, the 64-bit index and the size of an element, if this address has one index.
    pub fn as_step(self) -> Option<(Self, Self, u64)> {
        let is_step =
            self.any_opcode()? == Opcode::Address && llvm!(LLVMGetNumOperands(self.raw)) == 2;
        (is_step && self.operand(1).integer_bits() == Some(64)).then(|| {
            let layout = llvm!(LLVMGetModuleDataLayout(self.module.raw));
            let element = llvm!(LLVMGetGEPSourceElementType(self.raw));
            (
                self.operand(0),
                self.operand(1),
                llvm!(LLVMABISizeOfType(layout, element)),
            )
        })
    }

    pub fn as_comparison(self) -> Option<Comparison<'m>> {
        let (Opcode::Compare, operands) = self.operation()? else {
            return None;
        };
        let number = llvm!(LLVMGetICmpPredicate(self.raw));
        Some(Comparison {
            left: operands[0],
            predicate: PREDICATES[(number - FIRST_PREDICATE) as usize],
            right: operands[1],
        })
    }

    /// Its two sides, if it is the smaller of two unsigned integers.
    pub fn as_smaller(self) -> Option<[Self; 2]> {
        let call = self.as_instruction()?;
        let is_min = call.callee()?.name().starts_with("llvm.umin.");
        is_min.then(|| [0, 1].map(|position| call.operands()[position]))
    }

    /// Its two terms, if it is a sum. LLVM writes one that cannot carry as an `or`.
    pub fn as_sum(self) -> Option<[Self; 2]> {
        let (opcode, operands) = self.operation()?;
        let cannot_carry = opcode == Opcode::Or && llvm!(LLVMGetIsDisjoint(self.raw)) != 0;
        (opcode == Opcode::Add || cannot_carry).then(|| [operands[0], operands[1]])
    }
}

impl Instruction<'_> {
    fn can_wrap(self) -> bool {
        use Opcode::*;
        matches!(self.opcode(), Add | Subtract | Multiply | ShiftLeft)
    }

    /// Whether it widens an integer that is known not to be negative.
    pub fn widens_natural_number(self) -> bool {
        self.opcode() == Opcode::ZeroExtend && llvm!(LLVMGetNNeg(self.raw)) != 0
    }

    /// Whether it is arithmetic whose result is poison if it wraps.
    pub fn never_wraps(self, sign: Sign) -> bool {
        self.can_wrap()
            && 0 != match sign {
                Sign::Unsigned => llvm!(LLVMGetNUW(self.raw)),
                Sign::Signed => llvm!(LLVMGetNSW(self.raw)),
            }
    }

    /// Panics unless it is arithmetic that can wrap.
    pub fn promise_no_wrap(self, sign: Sign) {
        assert!(self.can_wrap());
        match sign {
            Sign::Unsigned => llvm!(LLVMSetNUW(self.raw, 1)),
            Sign::Signed => llvm!(LLVMSetNSW(self.raw, 1)),
        }
    }
}
