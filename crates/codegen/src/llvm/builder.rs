//! Adds instructions to a block. Each method panics on operands of the wrong type.

use std::ffi::{c_char, c_int, c_uint};

use super::api::{BlockRef, BuilderRef, Handle, TypeRef, ValueRef, context, llvm};
use super::{Block, Comparison, Function, Instruction, Opcode, Sign, Value};

const UNNAMED: *const c_char = c"".as_ptr();

/// A place in a block. Arithmetic on constants gives a constant, and adds nothing.
pub struct Builder<'m> {
    pub(super) raw: BuilderRef,
    block: Block<'m>,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}

impl<'m> Builder<'m> {
    pub fn at_end(block: Block<'m>) -> Self {
        let raw = llvm!(LLVMCreateBuilderInContext(context()));
        llvm!(LLVMPositionBuilderAtEnd(raw, block.handle()));
        Self { raw, block }
    }

    /// What it builds is on `instruction`'s line.
    pub fn before(instruction: Instruction<'m>) -> Self {
        let builder = Self::at_end(instruction.block());
        llvm!(LLVMPositionBuilderBefore(builder.raw, instruction.raw));
        builder
    }

    pub fn after_phis(block: Block<'m>) -> Self {
        Self::before(block.instructions()[block.phis().len()])
    }

    /// Puts what it builds on `instruction`'s line.
    pub fn on_line_of(self, instruction: Instruction<'m>) -> Self {
        let location = llvm!(LLVMInstructionGetDebugLoc(instruction.raw));
        llvm!(LLVMSetCurrentDebugLocation2(self.raw, location));
        self
    }

    fn own(&self, value: Value<'m>) -> ValueRef {
        assert!(std::ptr::eq(value.module, self.block.module));
        value.raw
    }

    fn integer(&self, value: Value<'m>) -> ValueRef {
        assert!(value.integer_bits().is_some());
        self.own(value)
    }

    fn condition(&self, value: Value<'m>) -> ValueRef {
        assert_eq!(value.integer_bits(), Some(1));
        self.own(value)
    }

    fn target(&self, block: Block<'m>) -> BlockRef {
        assert!(block.function() == self.block.function());
        block.handle()
    }

    pub fn constant(&self, bits: u32, number: i64) -> Value<'m> {
        self.block.constant(bits, number)
    }

    pub fn truth(&self, truth: bool) -> Value<'m> {
        self.constant(1, truth.into())
    }

    /// Integer arithmetic, which wraps.
    pub fn binary(&self, opcode: Opcode, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        use Opcode::*;
        let shifts = matches!(opcode, ShiftLeft | ShiftRight | SignedShiftRight);
        let divides = matches!(opcode, Divide | Remainder);
        assert!(shifts || divides || matches!(opcode, Add | Subtract | Multiply | And | Or | Xor));
        left.assert_same_type(right);
        let (opcode, left) = (opcode as c_int, self.integer(left));
        (self.block).related(llvm!(LLVMBuildBinOp(
            self.raw, opcode, left, right.raw, UNNAMED
        )))
    }

    pub fn not(&self, condition: Value<'m>) -> Value<'m> {
        self.binary(Opcode::Xor, condition, self.truth(true))
    }

    pub fn compare(&self, comparison: Comparison<'m>) -> Value<'m> {
        let Comparison {
            left,
            predicate,
            right,
        } = comparison;
        left.assert_same_type(right);
        assert!(left.integer_bits().is_some() || left.address_space().is_some());
        let (predicate, left) = (predicate.number(), self.own(left));
        (self.block).related(llvm!(LLVMBuildICmp(
            self.raw, predicate, left, right.raw, UNNAMED
        )))
    }

    pub fn select(&self, condition: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        yes.assert_same_type(no);
        let (condition, yes) = (self.condition(condition), self.own(yes));
        (self.block).related(llvm!(LLVMBuildSelect(
            self.raw, condition, yes, no.raw, UNNAMED
        )))
    }

    /// Widens or narrows an integer.
    pub fn resize(&self, value: Value<'m>, bits: u32, sign: Sign) -> Value<'m> {
        let of_type = llvm!(LLVMTypeOf(self.constant(bits, 0).raw));
        let (value, signed) = (self.integer(value), c_int::from(sign == Sign::Signed));
        (self.block).related(llvm!(LLVMBuildIntCast2(
            self.raw, value, of_type, signed, UNNAMED
        )))
    }

    /// An unsigned integer as a float of the type of `like`.
    pub fn to_float(&self, value: Value<'m>, like: Instruction<'m>) -> Value<'m> {
        assert_eq!(like.opcode(), Opcode::UnsignedToFloat);
        let (value, of_type) = (self.integer(value), llvm!(LLVMTypeOf(self.own(*like))));
        like.related(llvm!(LLVMBuildUIToFP(self.raw, value, of_type, UNNAMED)))
    }

    /// The bits of `value` in the type of `like`, which must be as wide.
    pub fn same_bits(&self, value: Value<'m>, like: Value<'m>) -> Value<'m> {
        let (value, of_type) = (self.own(value), llvm!(LLVMTypeOf(self.own(like))));
        like.related(llvm!(LLVMBuildBitCast(self.raw, value, of_type, UNNAMED)))
    }

    /// The address that is `bytes` past `pointer`.
    pub fn offset(&self, pointer: Value<'m>, bytes: Value<'m>) -> Value<'m> {
        assert!(pointer.address_space().is_some());
        let (byte, bytes) = (
            llvm!(LLVMTypeOf(self.constant(8, 0).raw)),
            self.integer(bytes),
        );
        pointer.related(llvm!(LLVMBuildGEP2(
            self.raw,
            byte,
            self.own(pointer),
            &bytes,
            1,
            UNNAMED
        )))
    }

    /// A pointer as a 64-bit integer.
    pub fn address(&self, pointer: Value<'m>) -> Value<'m> {
        assert!(pointer.address_space().is_some());
        let of_type = llvm!(LLVMTypeOf(self.constant(64, 0).raw));
        pointer.related(llvm!(LLVMBuildPtrToInt(
            self.raw,
            self.own(pointer),
            of_type,
            UNNAMED
        )))
    }

    /// The same integer, or any fixed one in place of poison.
    pub fn freeze(&self, value: Value<'m>) -> Value<'m> {
        match value.as_integer() {
            Some(_) => value,
            None => value.related(llvm!(LLVMBuildFreeze(
                self.raw,
                self.integer(value),
                UNNAMED
            ))),
        }
    }

    /// A phi with no values yet, of the type of the instruction `like`.
    pub fn phi(&self, like: Value<'m>) -> Instruction<'m> {
        let of_type = llvm!(LLVMTypeOf(self.own(like)));
        Instruction(like.related(llvm!(LLVMBuildPhi(self.raw, of_type, UNNAMED))))
    }

    pub fn call(&self, function: Function<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let signature = llvm!(LLVMGlobalGetValueType(self.own(**function)));
        let mut expected = vec![TypeRef::NULL; llvm!(LLVMCountParamTypes(signature)) as usize];
        llvm!(LLVMGetParamTypes(signature, expected.as_mut_ptr()));
        let raw: Vec<ValueRef> = arguments.iter().map(|&one| self.own(one)).collect();
        let given = raw.iter().map(|&one| llvm!(LLVMTypeOf(one)));
        assert!(given.eq(expected), "the arguments of {}", function.name());
        let (start, count) = (raw.as_ptr(), raw.len() as c_uint);
        function.related(llvm!(LLVMBuildCall2(
            self.raw,
            signature,
            function.raw,
            start,
            count,
            UNNAMED
        )))
    }

    pub fn jump(&self, to: Block<'m>) {
        llvm!(LLVMBuildBr(self.raw, self.target(to)));
    }

    pub fn branch(&self, condition: Value<'m>, [yes, no]: [Block<'m>; 2]) {
        let (yes, no) = (self.target(yes), self.target(no));
        llvm!(LLVMBuildCondBr(
            self.raw,
            self.condition(condition),
            yes,
            no
        ));
    }

    /// Adds a copy of `instruction`, with the same operands and on the same line.
    pub fn copy(&self, instruction: Instruction<'m>) -> Instruction<'m> {
        let copy = llvm!(LLVMInstructionClone(self.own(*instruction)));
        self.insert(copy);
        Instruction(instruction.related(copy))
    }

    /// Moves `instruction` here. It keeps its line.
    pub fn take(&self, instruction: Instruction<'m>) {
        assert!(
            llvm!(LLVMIsATerminatorInst(instruction.raw))
                .present()
                .is_none()
        );
        llvm!(LLVMInstructionRemoveFromParent(self.own(*instruction)));
        self.insert(instruction.raw);
    }

    fn insert(&self, instruction: ValueRef) {
        let location = llvm!(LLVMInstructionGetDebugLoc(instruction));
        llvm!(LLVMInsertIntoBuilder(self.raw, instruction));
        llvm!(LLVMInstructionSetDebugLoc(instruction, location));
    }
}
