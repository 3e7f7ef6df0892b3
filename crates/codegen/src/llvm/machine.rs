//! LLVM's NVPTX target: runs passes on a module and prints it as PTX.

use std::ptr;

use super::Module;
use super::api::{Ref, bytes, c, llvm, text};
use crate::Error;
use crate::options::TARGET;

/// PTX 7.4 is CUDA 11.4, the release that cust binds. Every later driver takes it.
const PTX_VERSION: &str = "+ptx74";

pub struct Machine(Ref);

impl Machine {
    pub fn new(architecture: u32, optimised: bool) -> Result<Self, Error> {
        let (triple, features) = (c(TARGET), c(PTX_VERSION));
        let (mut target, mut message) = (ptr::null_mut(), ptr::null());
        if llvm!(LLVMGetTargetFromTriple(
            triple.as_ptr(),
            &mut target,
            &mut message
        )) != 0
        {
            return Err(Error::Llvm(text(message)));
        }
        let processor = c(&format!("sm_{architecture}"));
        let level = if optimised { 3 } else { 0 };
        let machine = llvm!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            processor.as_ptr(),
            features.as_ptr(),
            level,
            0,
            0
        ));
        llvm!(LLVMSetTargetMachineAsmVerbosity(machine, 0));
        Ok(Self(machine))
    }

    /// Makes `module` one for this target.
    pub fn adopt(&self, module: &Module) {
        llvm!(LLVMSetTarget(module.0, c(TARGET).as_ptr()));
        let layout = llvm!(LLVMCreateTargetDataLayout(self.0));
        llvm!(LLVMSetModuleDataLayout(module.0, layout));
    }

    /// Runs `passes`, written as for `opt -passes=`.
    pub fn run(&self, module: &Module, passes: &str) -> Result<(), Error> {
        let options = llvm!(LLVMCreatePassBuilderOptions());
        llvm!(LLVMPassBuilderOptionsSetLoopUnrolling(options, 1));
        let error = llvm!(LLVMRunPasses(module.0, c(passes).as_ptr(), self.0, options));
        if error.is_null() {
            return Ok(());
        }
        Err(Error::Llvm(text(llvm!(LLVMGetErrorMessage(error)))))
    }

    pub fn ptx(&self, module: &Module) -> Result<String, Error> {
        const ASSEMBLY: i32 = 0;
        // Code generation changes the module that it reads.
        let copy = llvm!(LLVMCloneModule(module.0));
        let (mut message, mut buffer) = (ptr::null(), ptr::null_mut());
        let failed = llvm!(LLVMTargetMachineEmitToMemoryBuffer(
            self.0,
            copy,
            ASSEMBLY,
            &mut message,
            &mut buffer
        ));
        if failed != 0 {
            return Err(Error::Llvm(text(message)));
        }
        let ptx = bytes(
            llvm!(LLVMGetBufferStart(buffer)),
            llvm!(LLVMGetBufferSize(buffer)),
        );
        Ok(String::from_utf8_lossy(&ptx).into_owned())
    }
}
