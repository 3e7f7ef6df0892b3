//! Anything that an instruction can use: a symbol, a parameter, a constant or another instruction.

use std::ffi::c_int;
use std::hash::{Hash, Hasher};
use std::ptr;

use super::api::{Handle, ValueRef, llvm};
use super::{Function, Instruction, Module, Static, Symbol};

#[derive(Clone, Copy)]
pub struct Value<'m> {
    pub(super) raw: ValueRef,
    pub(super) module: &'m Module,
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Value<'_> {}

impl Hash for Value<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.raw.hash(hasher);
    }
}

/// Declares a narrower kind of value, which has the methods of the wider kind too.
macro_rules! kind_of {
    ($(#[$doc:meta])* $name:ident: $wider:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name<'m>(pub(super) $wider<'m>);

        impl<'m> std::ops::Deref for $name<'m> {
            type Target = $wider<'m>;

            fn deref(&self) -> &$wider<'m> {
                &self.0
            }
        }
    };
}
pub(super) use kind_of;

/// The memory that a pointer points into, by NVPTX's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AddressSpace {
    /// Any of the others; the hardware tells from the address.
    Generic = 0,
    Global = 1,
    Shared = 3,
    Constant = 4,
    Local = 5,
}

impl AddressSpace {
    pub fn numbered(number: u32) -> Option<Self> {
        let all = [
            Self::Generic,
            Self::Global,
            Self::Shared,
            Self::Constant,
            Self::Local,
        ];
        all.into_iter().find(|&space| space as u32 == number)
    }
}

impl<'m> Value<'m> {
    /// Another value that LLVM reached from this one.
    pub(super) fn related(self, raw: ValueRef) -> Self {
        Self { raw, ..self }
    }

    pub fn as_function(self) -> Option<Function<'m>> {
        let found = llvm!(LLVMIsAFunction(self.raw)).present();
        found.map(|_| Function(Symbol(self)))
    }

    pub fn as_static(self) -> Option<Static<'m>> {
        let found = llvm!(LLVMIsAGlobalVariable(self.raw)).present();
        found.map(|_| Static(Symbol(self)))
    }

    pub fn as_instruction(self) -> Option<Instruction<'m>> {
        let found = llvm!(LLVMIsAInstruction(self.raw)).present();
        found.map(|_| Instruction(self))
    }

    /// The value of a constant of up to 64 bits.
    pub fn as_integer(self) -> Option<u64> {
        let constant = llvm!(LLVMIsAConstantInt(self.raw)).present()?;
        (self.integer_bits()? <= 64).then(|| llvm!(LLVMConstIntGetZExtValue(constant)))
    }

    /// Any value of this one's type, for a place that nothing reads.
    pub fn undefined(self) -> Self {
        self.related(llvm!(LLVMGetUndef(llvm!(LLVMTypeOf(self.raw)))))
    }

    pub fn is_null_pointer(self) -> bool {
        llvm!(LLVMIsAConstantPointerNull(self.raw))
            .present()
            .is_some()
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let name = llvm!(LLVMGetValueName2(self.raw, &mut length).bytes(length));
        String::from_utf8_lossy(&name).into_owned()
    }

    /// The type, as LLVM IR writes it.
    pub fn type_name(self) -> String {
        llvm!(LLVMPrintTypeToString(llvm!(LLVMTypeOf(self.raw))).read())
    }

    /// The width of its type, if it is an integer.
    pub fn integer_bits(self) -> Option<u32> {
        const INTEGER: c_int = 8;
        let of_type = llvm!(LLVMTypeOf(self.raw));
        (llvm!(LLVMGetTypeKind(of_type)) == INTEGER).then(|| llvm!(LLVMGetIntTypeWidth(of_type)))
    }

    /// Where it points, if it is a pointer.
    pub fn address_space(self) -> Option<AddressSpace> {
        const POINTER: c_int = 12;
        let of_type = llvm!(LLVMTypeOf(self.raw));
        let is_pointer = llvm!(LLVMGetTypeKind(of_type)) == POINTER;
        AddressSpace::numbered(is_pointer.then(|| llvm!(LLVMGetPointerAddressSpace(of_type)))?)
    }

    /// The instructions, constants and statics that refer to this directly.
    pub fn users(self) -> Vec<Self> {
        let uses = llvm!(LLVMGetFirstUse(self.raw)).list(|one| llvm!(LLVMGetNextUse(one)));
        let users = uses.into_iter().map(|one| llvm!(LLVMGetUser(one)));
        self.module.live(users.collect())
    }

    /// Panics unless `other` is in the same module and has the same type.
    pub(super) fn replace_uses(self, other: Self) {
        assert!(self != other);
        self.assert_same_type(other);
        llvm!(LLVMReplaceAllUsesWith(self.raw, other.raw));
    }

    pub(super) fn assert_same_type(self, other: Self) {
        assert!(ptr::eq(self.module, other.module));
        assert_eq!(llvm!(LLVMTypeOf(self.raw)), llvm!(LLVMTypeOf(other.raw)));
    }

    /// Has the module delete this instruction or static, which nothing uses any more.
    pub(super) fn discard(self) {
        self.module.replaced.borrow_mut().insert(self.raw);
    }
}
