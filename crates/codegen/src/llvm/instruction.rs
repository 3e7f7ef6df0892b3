//! Instructions, and the places in the source that they come from.

use std::ffi::{c_int, c_uint};
use std::path::Path;

use super::api::{Handle, MetadataRef, llvm};
use super::function::{ITSELF, kind};
use super::value::kind_of;
use super::{Attributes, Builder, Function, Symbol, Value};

kind_of! {
    /// One step of a function. As a value, it is that step's result.
    Instruction: Value
}

macro_rules! opcodes {
    ($($name:ident = $number:literal,)*) => {
        /// The instructions that the linker tells apart.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Opcode {
            $($name = $number,)*
            Other = 0,
        }

        impl Opcode {
            /// The numbers are those of `LLVMOpcode`, which LLVM keeps stable.
            pub(super) fn numbered(number: c_int) -> Self {
                match number {
                    $($number => Self::$name,)*
                    // LLVM 23 tells branches with and without a condition apart.
                    70 | 71 => Self::Branch,
                    _ => Self::Other,
                }
            }
        }
    };
}

opcodes! {
    Return = 1,
    Branch = 2,
    Switch = 3,
    Unreachable = 7,
    Add = 8,
    FloatAdd = 9,
    Subtract = 10,
    FloatSubtract = 11,
    Multiply = 12,
    FloatMultiply = 13,
    Divide = 14,
    SignedDivide = 15,
    FloatDivide = 16,
    Remainder = 17,
    SignedRemainder = 18,
    FloatRemainder = 19,
    ShiftLeft = 20,
    ShiftRight = 21,
    SignedShiftRight = 22,
    And = 23,
    Or = 24,
    Xor = 25,
    StackSlot = 26,
    Load = 27,
    Store = 28,
    Address = 29,
    Truncate = 30,
    ZeroExtend = 31,
    SignExtend = 32,
    FloatToUnsigned = 33,
    FloatToSigned = 34,
    UnsignedToFloat = 35,
    SignedToFloat = 36,
    FloatNarrow = 37,
    FloatWiden = 38,
    PointerToInteger = 39,
    BitCast = 41,
    Compare = 42,
    FloatCompare = 43,
    Phi = 44,
    Call = 45,
    Select = 46,
    ExtractValue = 53,
    InsertValue = 54,
    Fence = 55,
    CompareExchange = 56,
    AtomicUpdate = 57,
    AddressSpaceCast = 60,
    FloatNegate = 66,
    Freeze = 68,
}

impl<'m> Instruction<'m> {
    pub fn opcode(self) -> Opcode {
        Opcode::numbered(llvm!(LLVMGetInstructionOpcode(self.raw)))
    }

    pub fn function(self) -> Function<'m> {
        let block = llvm!(LLVMGetInstructionParent(self.raw));
        Function(Symbol(self.related(llvm!(LLVMGetBasicBlockParent(block)))))
    }

    /// For a call, these are its arguments and then what it calls.
    pub fn operands(self) -> Vec<Value<'m>> {
        let positions = 0..llvm!(LLVMGetNumOperands(self.raw)) as c_uint;
        let operand = |position| self.related(llvm!(LLVMGetOperand(self.raw, position)));
        positions.map(operand).collect()
    }

    /// Panics unless there is such an operand, and `value` has its type and is in its module.
    pub fn set_operand(self, position: usize, value: Value<'m>) {
        self.operands()[position].assert_same_type(value);
        llvm!(LLVMSetOperand(self.raw, position as c_uint, value.raw));
    }

    /// The template, if this is a call of inline PTX.
    pub fn assembly(self) -> Option<String> {
        let is_call = self.opcode() == Opcode::Call;
        let called = is_call.then(|| llvm!(LLVMGetCalledValue(self.raw)))?;
        let (assembly, mut length) = (llvm!(LLVMIsAInlineAsm(called)).present()?, 0);
        let text = llvm!(LLVMGetInlineAsmAsmString(assembly, &mut length).bytes(length));
        Some(String::from_utf8_lossy(&text).into_owned())
    }

    /// Whether this is a call that has the attribute `name`, or calls a function that has it.
    pub fn call_has_attribute(self, name: &str) -> bool {
        let on_call = || llvm!(LLVMGetCallSiteEnumAttribute(self.raw, ITSELF, kind(name)));
        self.opcode() == Opcode::Call
            && (on_call().present().is_some()
                || (self.callee()).is_some_and(|callee| callee.has_attribute(name)))
    }

    /// What a call promises of the pointer that is its argument at `position`. Panics unless this is a call.
    pub fn argument_alignment(self, position: u32) -> Option<u64> {
        assert_eq!(self.opcode(), Opcode::Call);
        let promise = llvm!(LLVMGetCallSiteEnumAttribute(
            self.raw,
            position + 1,
            kind("align")
        ))
        .present()?;
        Some(llvm!(LLVMGetEnumAttributeValue(promise)))
    }

    /// Puts loads of `count` vectors of 16 bytes before this instruction, and then their stores.
    pub fn copy_vectors_before(self, to: Value<'m>, from: Value<'m>, count: u64) {
        let builder = Builder::before(self);
        let vector = llvm!(LLVMVectorType(
            llvm!(LLVMTypeOf(builder.constant(32, 0).raw)),
            4
        ));
        let place = |start, n: u64| {
            builder
                .offset(start, builder.constant(64, 16 * n as i64))
                .raw
        };
        let load = |n| {
            llvm!(LLVMBuildLoad2(
                builder.raw,
                vector,
                place(from, n),
                c"".as_ptr()
            ))
        };
        let loaded: Vec<_> = (0..count).map(load).collect();
        for (n, value) in (0..).zip(loaded) {
            llvm!(LLVMBuildStore(builder.raw, value, place(to, n)));
        }
    }

    /// Panics unless this is a call.
    pub fn remove_call_attribute(self, name: &str) {
        assert_eq!(self.opcode(), Opcode::Call);
        llvm!(LLVMRemoveCallSiteEnumAttribute(
            self.raw,
            ITSELF,
            kind(name)
        ));
    }

    /// Whether this is a load that is neither volatile nor atomic.
    pub fn is_plain_load(self) -> bool {
        self.opcode() == Opcode::Load
            && llvm!(LLVMGetVolatile(self.raw)) == 0
            && llvm!(LLVMGetOrdering(self.raw)) == 0
    }

    /// The size of the variable, if this makes room for one on the stack.
    pub fn stack_bytes(self) -> Option<u64> {
        let layout = llvm!(LLVMGetModuleDataLayout(self.module.raw));
        let is_slot = self.opcode() == Opcode::StackSlot;
        is_slot.then(|| {
            llvm!(LLVMABISizeOfType(
                layout,
                llvm!(LLVMGetAllocatedType(self.raw))
            ))
        })
    }

    /// The size of what its first index counts, if this computes an address.
    pub fn element_bytes(self) -> Option<u64> {
        let layout = llvm!(LLVMGetModuleDataLayout(self.module.raw));
        let element = || llvm!(LLVMGetGEPSourceElementType(self.raw));
        (self.opcode() == Opcode::Address).then(|| llvm!(LLVMABISizeOfType(layout, element())))
    }

    /// The function, if this is a direct call.
    pub fn callee(self) -> Option<Function<'m>> {
        let is_call = self.opcode() == Opcode::Call;
        let called = is_call.then(|| llvm!(LLVMGetCalledValue(self.raw)))?;
        self.related(called).as_function()
    }

    /// Panics unless this is a call.
    pub fn add_call_attributes(self, attributes: &Attributes) {
        assert_eq!(self.opcode(), Opcode::Call);
        for &attribute in &attributes.0 {
            llvm!(LLVMAddCallSiteAttribute(self.raw, ITSELF, attribute));
        }
    }

    /// Lets this add or multiply become half of a fused multiply-add. Panics unless it is on floats.
    pub fn allow_contraction(self) {
        const CONTRACT: c_uint = 1 << 5;
        assert_ne!(llvm!(LLVMCanValueUseFastMathFlags(self.raw)), 0);
        let flags = llvm!(LLVMGetFastMathFlags(self.raw));
        llvm!(LLVMSetFastMathFlags(self.raw, flags | CONTRACT));
    }

    /// Deletes this instruction. Panics if its result is used.
    pub fn remove(self) {
        assert!(llvm!(LLVMGetFirstUse(self.raw)).present().is_none());
        self.discard();
    }

    /// Deletes this instruction, and uses `value` for its result.
    pub fn replace_with(self, value: Value<'m>) {
        self.replace_uses(value);
        self.discard();
    }

    /// Puts a call in this instruction's place, on its line. Panics unless the types fit.
    pub fn replace_with_call(self, function: Function<'m>, arguments: &[Value<'m>]) {
        self.replace_with(Builder::before(self).call(function, arguments));
    }

    /// Passes an integer operand through a `freeze`. Panics unless there is one, and on a phi.
    pub fn freeze_operand(self, position: usize) {
        assert_ne!(self.opcode(), Opcode::Phi);
        self.set_operand(
            position,
            Builder::before(self).freeze(self.operands()[position]),
        );
    }

    /// Passes an integer result through a `freeze`. Panics unless there is one, and on a phi.
    pub fn freeze_result(self) {
        assert_ne!(self.opcode(), Opcode::Phi);
        let next = llvm!(LLVMGetNextInstruction(self.raw)).present();
        let next = Self(self.related(next.expect("a block ends in a branch")));
        let frozen = Builder::before(next).freeze(*self);
        self.replace_uses(frozen);
        Self(frozen).set_operand(0, *self);
    }

    /// Where this instruction is written, then where that was inlined, and so on outwards.
    pub fn locations(self) -> Vec<Location<'m>> {
        let innermost = llvm!(LLVMInstructionGetDebugLoc(self.raw));
        let all = innermost.list(|inner| llvm!(LLVMDILocationGetInlinedAt(inner)));
        let location = |raw| Location { raw, of: self };
        all.into_iter().map(location).collect()
    }
}

/// One of an instruction's places in the source.
#[derive(Clone, Copy)]
pub struct Location<'m> {
    raw: MetadataRef,
    of: Instruction<'m>,
}

impl Location<'_> {
    /// 0 for code that the optimiser merged from several lines.
    pub fn line(self) -> u32 {
        llvm!(LLVMDILocationGetLine(self.raw))
    }

    pub fn file(self) -> String {
        let scope = llvm!(LLVMDILocationGetScope(self.raw));
        let Some(file) = llvm!(LLVMDIScopeGetFile(scope)).present() else {
            return String::new();
        };
        let mut length = 0;
        let folder = llvm!(LLVMDIFileGetDirectory(file, &mut length).bytes(length as usize));
        let name = llvm!(LLVMDIFileGetFilename(file, &mut length).bytes(length as usize));
        let [folder, name] = [&folder, &name].map(|part| String::from_utf8_lossy(part));
        Path::new(&*folder)
            .join(&*name)
            .to_string_lossy()
            .into_owned()
    }

    /// Makes this the place that the line table gives for its instruction.
    pub fn make_innermost(self) {
        llvm!(LLVMInstructionSetDebugLoc(self.of.raw, self.raw));
    }
}
