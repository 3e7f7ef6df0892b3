//! Functions, and their attributes.

use std::ffi::c_uint;

use super::api::{AttributeRef, Handle, llvm};
use super::value::kind_of;
use super::{Block, Instruction, Module, Symbol, Value};
use crate::Error;

kind_of! {
    /// A kernel, another function, or a declaration of one.
    Function: Symbol
}

/// LLVM's index for the attributes of a function or a call itself. Parameters count from 1.
pub(super) const ITSELF: c_uint = c_uint::MAX;

/// Attributes for a function or for a pointer parameter. They belong to no module.
pub struct Attributes(pub(super) Vec<AttributeRef>);

impl Attributes {
    /// Reads them as LLVM IR writes them after a function, such as `convergent "key"="value"`.
    pub fn of_function(text: &str) -> Result<Self, Error> {
        Self::parse(&format!("declare void @f() {text}"), ITSELF)
    }

    /// Reads them as LLVM IR writes them after `ptr`, such as `align 64`.
    pub fn of_pointer(text: &str) -> Result<Self, Error> {
        Self::parse(&format!("declare void @f(ptr {text})"), 1)
    }

    fn parse(declaration: &str, index: c_uint) -> Result<Self, Error> {
        let module = Module::from_ir(declaration)?;
        let function = module.function("f").expect("it was just declared").raw;
        let count = llvm!(LLVMGetAttributeCountAtIndex(function, index));
        let mut all = vec![AttributeRef::NULL; count as usize];
        llvm!(LLVMGetAttributesAtIndex(function, index, all.as_mut_ptr()));
        Ok(Self(all))
    }

    /// Whether this release of LLVM has an attribute of this name.
    pub fn exists(name: &str) -> bool {
        kind(name) != 0
    }
}

/// LLVM's number for an attribute that is one word, such as `convergent`.
pub(super) fn kind(name: &str) -> c_uint {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len()))
}

impl<'m> Function<'m> {
    pub fn is_kernel(self) -> bool {
        const PTX_KERNEL: c_uint = 71;
        llvm!(LLVMGetFunctionCallConv(self.raw)) == PTX_KERNEL
    }

    pub fn parameters(self) -> Vec<Value<'m>> {
        let positions = 0..llvm!(LLVMCountParams(self.raw));
        let parameter = |position| self.related(llvm!(LLVMGetParam(self.raw, position)));
        positions.map(parameter).collect()
    }

    pub fn has_type_of(self, other: Self) -> bool {
        llvm!(LLVMGlobalGetValueType(self.raw)) == llvm!(LLVMGlobalGetValueType(other.raw))
    }

    pub fn replace_uses_with(self, other: Self) {
        self.replace_uses(**other);
    }

    pub fn has_attribute(self, name: &str) -> bool {
        let found = llvm!(LLVMGetEnumAttributeAtIndex(self.raw, ITSELF, kind(name)));
        found.present().is_some()
    }

    /// Whether `value` is one of its parameters, and has the attribute `name`.
    pub fn parameter_has_attribute(self, value: Value<'m>, name: &str) -> bool {
        let mut numbered = (1..).zip(self.parameters());
        numbered.any(|(number, parameter)| {
            let found = || llvm!(LLVMGetEnumAttributeAtIndex(self.raw, number, kind(name)));
            parameter == value && found().present().is_some()
        })
    }

    pub fn add_attributes(self, attributes: &Attributes) {
        for &attribute in &attributes.0 {
            llvm!(LLVMAddAttributeAtIndex(self.raw, ITSELF, attribute));
        }
    }

    /// Panics unless there is such a parameter.
    pub fn add_parameter_attributes(self, position: usize, attributes: &Attributes) {
        assert!(position < self.parameters().len());
        for &attribute in &attributes.0 {
            llvm!(LLVMAddAttributeAtIndex(
                self.raw,
                position as c_uint + 1,
                attribute
            ));
        }
    }

    /// Removes an attribute that is written `"key"="value"`.
    pub fn remove_attribute(self, key: &str) {
        let length = key.len() as c_uint;
        llvm!(LLVMRemoveStringAttributeAtIndex(
            self.raw,
            ITSELF,
            key.as_ptr(),
            length
        ));
    }

    /// The entry is first.
    pub fn blocks(self) -> Vec<Block<'m>> {
        let first = llvm!(LLVMGetFirstBasicBlock(self.raw));
        let all = first.list(|block| llvm!(LLVMGetNextBasicBlock(block)));
        all.into_iter().map(|raw| self.block_at(raw)).collect()
    }

    pub fn instructions(self) -> Vec<Instruction<'m>> {
        let blocks = self.blocks().into_iter();
        blocks.flat_map(Block::instructions).collect()
    }
}
