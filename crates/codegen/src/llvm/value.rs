//! An LLVM value: a function, a static or an instruction. Each group of methods is for one kind.

use std::path::Path;

use super::api::{Ref, bytes, c, context, list, llvm, text};
use super::module::llvm_int;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub(super) Ref);

#[derive(Debug, Clone, Copy)]
pub enum Linkage {
    External = 0,
    /// Linked only if something refers to it.
    OnDemand = 3,
    Internal = 8,
}

/// The instructions that the linker tells apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opcode {
    Unreachable,
    FloatAddOrMultiply,
    FloatRemainder,
    FloatToUnsigned,
    FloatToSigned,
    UnsignedToFloat,
    SignedToFloat,
    Call,
    Other,
}

const FUNCTION_ITSELF: u32 = u32::MAX;

fn attribute(name: &str) -> Ref {
    let kind = llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len()));
    llvm!(LLVMCreateEnumAttribute(context(), kind, 0))
}

/// Functions and statics.
impl Value {
    pub fn name(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.0, &mut length));
        String::from_utf8_lossy(&bytes(start, length)).into_owned()
    }

    /// The name as the source has it.
    pub fn source_name(self) -> String {
        format!("{:#}", rustc_demangle::demangle(&self.name()))
    }

    pub fn rename(self, name: &str) {
        llvm!(LLVMSetValueName2(self.0, name.as_ptr(), name.len()));
    }

    pub fn is_defined(self) -> bool {
        llvm!(LLVMIsDeclaration(self.0)) == 0
    }

    pub fn is_local(self) -> bool {
        const PRIVATE: i32 = 9;
        [Linkage::Internal as i32, PRIVATE].contains(&llvm!(LLVMGetLinkage(self.0)))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        llvm!(LLVMSetVisibility(self.0, 0));
        llvm!(LLVMSetLinkage(self.0, linkage as i32));
    }

    pub fn section(self) -> String {
        text(llvm!(LLVMGetSection(self.0)))
    }

    pub fn set_section(self, section: &str) {
        llvm!(LLVMSetSection(self.0, c(section).as_ptr()));
    }

    pub fn has_type_of(self, other: Self) -> bool {
        llvm!(LLVMGlobalGetValueType(self.0)) == llvm!(LLVMGlobalGetValueType(other.0))
    }

    pub fn replace_uses_with(self, other: Self) {
        llvm!(LLVMReplaceAllUsesWith(self.0, other.0));
    }

    /// What refers to this directly: a function for each instruction, and any constants and statics.
    pub fn users(self) -> Vec<Self> {
        let uses = list(llvm!(LLVMGetFirstUse(self.0)), |one| {
            llvm!(LLVMGetNextUse(one))
        });
        let user_of = |one: Ref| {
            let user = llvm!(LLVMGetUser(one));
            if llvm!(LLVMIsAInstruction(user)).is_null() {
                return Self(user);
            }
            let block = llvm!(LLVMGetInstructionParent(user));
            Self(llvm!(LLVMGetBasicBlockParent(block)))
        };
        uses.into_iter().map(user_of).collect()
    }
}

/// Statics.
impl Value {
    pub fn address_space(self) -> u32 {
        let pointer = llvm!(LLVMTypeOf(self.0));
        llvm!(LLVMGetPointerAddressSpace(pointer))
    }

    pub fn size(self) -> u64 {
        let module = llvm!(LLVMGetGlobalParent(self.0));
        let layout = llvm!(LLVMGetModuleDataLayout(module));
        let contents = llvm!(LLVMGlobalGetValueType(self.0));
        llvm!(LLVMABISizeOfType(layout, contents))
    }

    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.0))
    }

    pub fn has_initial_value(self) -> bool {
        let value = llvm!(LLVMGetInitializer(self.0));
        !value.is_null() && llvm!(LLVMIsUndef(value)) == 0 && self.size() > 0
    }

    /// Stops the optimiser from trusting the initial value.
    pub fn let_host_write(self) {
        llvm!(LLVMSetGlobalConstant(self.0, 0));
        llvm!(LLVMSetExternallyInitialized(self.0, 1));
    }

    /// Replaces this static with one in another address space. One that is only declared becomes
    /// an array of unknown length, aligned for any access.
    pub fn move_to_space(self, space: u32) -> Self {
        let (contents, alignment) = match self.is_defined() {
            true => (llvm!(LLVMGlobalGetValueType(self.0)), self.alignment()),
            false => (llvm!(LLVMArrayType2(llvm_int(8), 0)), 16),
        };
        let module = llvm!(LLVMGetGlobalParent(self.0));
        let moved = llvm!(LLVMAddGlobalInAddressSpace(
            module,
            contents,
            c"".as_ptr(),
            space
        ));
        let (value, linkage) = (
            llvm!(LLVMGetInitializer(self.0)),
            llvm!(LLVMGetLinkage(self.0)),
        );
        llvm!(LLVMSetInitializer(moved, value));
        llvm!(LLVMSetLinkage(moved, linkage));
        llvm!(LLVMSetAlignment(moved, alignment));
        let generic = llvm!(LLVMTypeOf(self.0));
        self.replace_uses_with(Self(llvm!(LLVMConstAddrSpaceCast(moved, generic))));
        let name = self.name();
        llvm!(LLVMDeleteGlobal(self.0));
        Self(moved).rename(&name);
        Self(moved)
    }
}

/// Functions.
impl Value {
    pub fn is_kernel(self) -> bool {
        const PTX_KERNEL: u32 = 71;
        llvm!(LLVMGetFunctionCallConv(self.0)) == PTX_KERNEL
    }

    pub fn add_attribute(self, name: &str) {
        llvm!(LLVMAddAttributeAtIndex(
            self.0,
            FUNCTION_ITSELF,
            attribute(name)
        ));
    }

    pub fn set_option(self, key: &str, value: &str) {
        llvm!(LLVMAddTargetDependentFunctionAttr(
            self.0,
            c(key).as_ptr(),
            c(value).as_ptr()
        ));
    }

    pub fn remove_option(self, key: &str) {
        let length = key.len() as u32;
        llvm!(LLVMRemoveStringAttributeAtIndex(
            self.0,
            FUNCTION_ITSELF,
            key.as_ptr(),
            length
        ));
    }

    pub fn instructions(self) -> Vec<Self> {
        let first = llvm!(LLVMGetFirstBasicBlock(self.0));
        list(first, |block| llvm!(LLVMGetNextBasicBlock(block)))
            .into_iter()
            .flat_map(|block| {
                let first = llvm!(LLVMGetFirstInstruction(block));
                list(first, |instruction| {
                    llvm!(LLVMGetNextInstruction(instruction))
                })
            })
            .map(Self)
            .collect()
    }
}

/// Instructions.
impl Value {
    pub fn opcode(self) -> Opcode {
        match llvm!(LLVMGetInstructionOpcode(self.0)) {
            7 => Opcode::Unreachable,
            9 | 11 | 13 => Opcode::FloatAddOrMultiply,
            19 => Opcode::FloatRemainder,
            33 => Opcode::FloatToUnsigned,
            34 => Opcode::FloatToSigned,
            35 => Opcode::UnsignedToFloat,
            36 => Opcode::SignedToFloat,
            // Rust's `as` saturates, which LLVM writes as a call.
            45 if self.callee().name().starts_with("llvm.fptoui.sat") => Opcode::FloatToUnsigned,
            45 if self.callee().name().starts_with("llvm.fptosi.sat") => Opcode::FloatToSigned,
            45 => Opcode::Call,
            _ => Opcode::Other,
        }
    }

    pub fn operand(self, position: usize) -> Self {
        Self(llvm!(LLVMGetOperand(self.0, position as u32)))
    }

    /// The type of the result, as LLVM IR writes it.
    pub fn type_name(self) -> String {
        let result = llvm!(LLVMTypeOf(self.0));
        text(llvm!(LLVMPrintTypeToString(result)))
    }

    fn callee(self) -> Self {
        Self(llvm!(LLVMGetCalledValue(self.0)))
    }

    pub fn calls_intrinsic(self) -> bool {
        self.callee().name().starts_with("llvm.")
    }

    pub fn add_call_attribute(self, name: &str) {
        llvm!(LLVMAddCallSiteAttribute(
            self.0,
            FUNCTION_ITSELF,
            attribute(name)
        ));
    }

    /// Lets this add or multiply become half of a fused multiply-add.
    pub fn allow_contraction(self) {
        const CONTRACT: u32 = 1 << 5;
        let flags = llvm!(LLVMGetFastMathFlags(self.0));
        llvm!(LLVMSetFastMathFlags(self.0, flags | CONTRACT));
    }

    /// Replaces this instruction with a call of `function` on its first `count` operands.
    pub fn replace_with_call(self, function: Self, count: usize) {
        let builder = llvm!(LLVMCreateBuilderInContext(context()));
        llvm!(LLVMPositionBuilderBefore(builder, self.0));
        let operands: Vec<Ref> = (0..count)
            .map(|position| self.operand(position).0)
            .collect();
        let signature = llvm!(LLVMGlobalGetValueType(function.0));
        let (operands, count, name) = (operands.as_ptr(), count as u32, c"".as_ptr());
        let call = llvm!(LLVMBuildCall2(
            builder, signature, function.0, operands, count, name
        ));
        self.replace_uses_with(Self(call));
        llvm!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Where this instruction is written, then where that was inlined, and so on outwards.
    pub fn locations(self) -> Vec<Location> {
        let innermost = llvm!(LLVMInstructionGetDebugLoc(self.0));
        let all = list(innermost, |inner| llvm!(LLVMDILocationGetInlinedAt(inner)));
        all.into_iter().map(Location).collect()
    }

    pub fn set_location(self, location: Location) {
        llvm!(LLVMInstructionSetDebugLoc(self.0, location.0));
    }
}

/// A place in the source.
#[derive(Debug, Clone, Copy)]
pub struct Location(Ref);

impl Location {
    /// 0 for code that the optimiser merged from several lines.
    pub fn line(self) -> u32 {
        llvm!(LLVMDILocationGetLine(self.0))
    }

    pub fn file(self) -> String {
        let scope = llvm!(LLVMDILocationGetScope(self.0));
        let file = llvm!(LLVMDIScopeGetFile(scope));
        let (mut folder_length, mut name_length) = (0, 0);
        let folder = llvm!(LLVMDIFileGetDirectory(file, &mut folder_length));
        let name = llvm!(LLVMDIFileGetFilename(file, &mut name_length));
        let [folder, name] =
            [(folder, folder_length), (name, name_length)].map(|(start, length)| {
                String::from_utf8_lossy(&bytes(start, length as usize)).into_owned()
            });
        Path::new(&folder).join(name).to_string_lossy().into_owned()
    }
}
