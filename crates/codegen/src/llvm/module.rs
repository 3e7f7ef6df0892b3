//! An LLVM module: a set of functions and statics.

use std::ptr;

use super::Value;
use super::api::{Ref, bytes, c, context, list, llvm, text};
use crate::Error;

pub struct Module(pub(super) Ref);

fn buffer(contents: &[u8]) -> Ref {
    llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
        contents.as_ptr(),
        contents.len(),
        c"kernels".as_ptr()
    ))
}

impl Module {
    pub fn from_ir(ir: &str) -> Result<Self, Error> {
        let (mut module, mut message) = (ptr::null_mut(), ptr::null());
        let source = buffer(ir.as_bytes());
        match llvm!(LLVMParseIRInContext(
            context(),
            source,
            &mut module,
            &mut message
        )) {
            0 => Ok(Self(module)),
            _ => Err(Error::Llvm(text(message))),
        }
    }

    /// Reads the names at once, and a function's body only when a link needs it.
    pub fn from_bitcode(bitcode: &[u8]) -> Result<Self, Error> {
        let mut module = ptr::null_mut();
        match llvm!(LLVMGetBitcodeModuleInContext2(
            context(),
            buffer(bitcode),
            &mut module
        )) {
            0 => Ok(Self(module)),
            _ => Err(Error::Llvm("unreadable bitcode".to_owned())),
        }
    }

    pub fn link(&self, other: Self) -> Result<(), Error> {
        match llvm!(LLVMLinkModules2(self.0, other.0)) {
            0 => Ok(()),
            _ => Err(Error::Llvm("the modules do not link".to_owned())),
        }
    }

    pub fn verify(&self) -> Result<(), Error> {
        const RETURN_STATUS: i32 = 2;
        let mut message = ptr::null();
        match llvm!(LLVMVerifyModule(self.0, RETURN_STATUS, &mut message)) {
            0 => Ok(()),
            _ => Err(Error::Llvm(text(message))),
        }
    }

    pub fn functions(&self) -> Vec<Value> {
        let first = llvm!(LLVMGetFirstFunction(self.0));
        let all = list(first, |function| llvm!(LLVMGetNextFunction(function)));
        all.into_iter().map(Value).collect()
    }

    pub fn statics(&self) -> Vec<Value> {
        let first = llvm!(LLVMGetFirstGlobal(self.0));
        let all = list(first, |global| llvm!(LLVMGetNextGlobal(global)));
        all.into_iter().map(Value).collect()
    }

    /// The functions and the statics.
    pub fn symbols(&self) -> Vec<Value> {
        [self.functions(), self.statics()].concat()
    }

    pub fn function(&self, name: &str) -> Option<Value> {
        let function = llvm!(LLVMGetNamedFunction(self.0, c(name).as_ptr()));
        (!function.is_null()).then_some(Value(function))
    }

    /// Sets one of NVVM's flags, such as `managed`, on a symbol.
    pub fn annotate(&self, symbol: Value, flag: &str) {
        let one = llvm!(LLVMConstInt(llvm_int(32), 1, 0));
        let fields = [
            llvm!(LLVMValueAsMetadata(symbol.0)),
            llvm!(LLVMMDStringInContext2(context(), flag.as_ptr(), flag.len())),
            llvm!(LLVMValueAsMetadata(one)),
        ];
        let node = llvm!(LLVMMDNodeInContext2(
            context(),
            fields.as_ptr(),
            fields.len()
        ));
        let node = llvm!(LLVMMetadataAsValue(context(), node));
        llvm!(LLVMAddNamedMetadataOperand(
            self.0,
            c"nvvm.annotations".as_ptr(),
            node
        ));
    }

    pub fn strip_line_tables(&self) {
        llvm!(LLVMStripModuleDebugInfo(self.0));
    }

    pub fn ir(&self) -> String {
        text(llvm!(LLVMPrintModuleToString(self.0)))
    }

    pub fn bitcode(&self) -> Vec<u8> {
        let buffer = llvm!(LLVMWriteBitcodeToMemoryBuffer(self.0));
        bytes(
            llvm!(LLVMGetBufferStart(buffer)),
            llvm!(LLVMGetBufferSize(buffer)),
        )
    }
}

pub(super) fn llvm_int(bits: u32) -> Ref {
    llvm!(LLVMIntTypeInContext(context(), bits))
}
