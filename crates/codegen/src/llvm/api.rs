//! LLVM's C functions, loaded at run time, and the one context that everything lives in.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::OnceLock;
use std::{process, ptr};

use libloading::Library;

use crate::Error;

/// Any of LLVM's opaque references.
pub type Ref = *mut c_void;
type Text = *const c_char;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            _library: Library,
        }

        impl Api {
            /// # Safety
            /// `path` is an LLVM library, whose C interface has the signatures declared here.
            unsafe fn open(path: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: the caller's promise.
                unsafe {
                    let library = Library::new(path)?;
                    Ok(Self { $($name: *library.get(stringify!($name))?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMParseCommandLineOptions(c_int, *const Text, Text);
    LLVMContextCreate() -> Ref;
    LLVMContextSetDiagnosticHandler(Ref, extern "C" fn(Ref, Ref), Ref);
    LLVMGetDiagInfoSeverity(Ref) -> c_int;
    LLVMGetDiagInfoDescription(Ref) -> Text;
    LLVMGetErrorMessage(Ref) -> Text;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Text) -> Ref;
    LLVMGetBufferStart(Ref) -> Text;
    LLVMGetBufferSize(Ref) -> usize;

    LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Text) -> c_int;
    LLVMGetBitcodeModuleInContext2(Ref, Ref, *mut Ref) -> c_int;
    LLVMLinkModules2(Ref, Ref) -> c_int;
    LLVMCloneModule(Ref) -> Ref;
    LLVMVerifyModule(Ref, c_int, *mut Text) -> c_int;
    LLVMPrintModuleToString(Ref) -> Text;
    LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;
    LLVMStripModuleDebugInfo(Ref) -> c_int;
    LLVMGetModuleDataLayout(Ref) -> Ref;
    LLVMSetModuleDataLayout(Ref, Ref);
    LLVMSetTarget(Ref, Text);
    LLVMAddNamedMetadataOperand(Ref, Text, Ref);
    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMGetNamedFunction(Ref, Text) -> Ref;
    LLVMGetFirstGlobal(Ref) -> Ref;
    LLVMGetNextGlobal(Ref) -> Ref;
    LLVMAddGlobalInAddressSpace(Ref, Ref, Text, c_uint) -> Ref;
    LLVMDeleteGlobal(Ref);

    LLVMGetTargetFromTriple(Text, *mut Ref, *mut Text) -> c_int;
    LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    LLVMCreateTargetDataLayout(Ref) -> Ref;
    LLVMSetTargetMachineAsmVerbosity(Ref, c_int);
    LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Text, *mut Ref) -> c_int;
    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMPassBuilderOptionsSetLoopUnrolling(Ref, c_int);
    LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;

    LLVMGetValueName2(Ref, *mut usize) -> Text;
    LLVMSetValueName2(Ref, *const u8, usize);
    LLVMTypeOf(Ref) -> Ref;
    LLVMGlobalGetValueType(Ref) -> Ref;
    LLVMGetGlobalParent(Ref) -> Ref;
    LLVMPrintTypeToString(Ref) -> Text;
    LLVMGetPointerAddressSpace(Ref) -> c_uint;
    LLVMIntTypeInContext(Ref, c_uint) -> Ref;
    LLVMArrayType2(Ref, u64) -> Ref;
    LLVMABISizeOfType(Ref, Ref) -> u64;
    LLVMIsDeclaration(Ref) -> c_int;
    LLVMGetLinkage(Ref) -> c_int;
    LLVMSetLinkage(Ref, c_int);
    LLVMSetVisibility(Ref, c_int);
    LLVMGetSection(Ref) -> Text;
    LLVMSetSection(Ref, Text);
    LLVMGetAlignment(Ref) -> c_uint;
    LLVMSetAlignment(Ref, c_uint);
    LLVMGetInitializer(Ref) -> Ref;
    LLVMSetInitializer(Ref, Ref);
    LLVMSetGlobalConstant(Ref, c_int);
    LLVMSetExternallyInitialized(Ref, c_int);
    LLVMIsUndef(Ref) -> c_int;
    LLVMConstInt(Ref, u64, c_int) -> Ref;
    LLVMConstAddrSpaceCast(Ref, Ref) -> Ref;
    LLVMReplaceAllUsesWith(Ref, Ref);
    LLVMGetFirstUse(Ref) -> Ref;
    LLVMGetNextUse(Ref) -> Ref;
    LLVMGetUser(Ref) -> Ref;
    LLVMGetOperand(Ref, c_uint) -> Ref;
    LLVMIsAInstruction(Ref) -> Ref;
    LLVMGetFunctionCallConv(Ref) -> c_uint;
    LLVMGetEnumAttributeKindForName(*const u8, usize) -> c_uint;
    LLVMCreateEnumAttribute(Ref, c_uint, u64) -> Ref;
    LLVMAddAttributeAtIndex(Ref, c_uint, Ref);
    LLVMAddCallSiteAttribute(Ref, c_uint, Ref);
    LLVMAddTargetDependentFunctionAttr(Ref, Text, Text);
    LLVMRemoveStringAttributeAtIndex(Ref, c_uint, *const u8, c_uint);

    LLVMGetFirstBasicBlock(Ref) -> Ref;
    LLVMGetNextBasicBlock(Ref) -> Ref;
    LLVMGetBasicBlockParent(Ref) -> Ref;
    LLVMGetFirstInstruction(Ref) -> Ref;
    LLVMGetNextInstruction(Ref) -> Ref;
    LLVMGetInstructionParent(Ref) -> Ref;
    LLVMGetInstructionOpcode(Ref) -> c_int;
    LLVMInstructionEraseFromParent(Ref);
    LLVMGetCalledValue(Ref) -> Ref;
    LLVMGetFastMathFlags(Ref) -> c_uint;
    LLVMSetFastMathFlags(Ref, c_uint);
    LLVMCreateBuilderInContext(Ref) -> Ref;
    LLVMPositionBuilderBefore(Ref, Ref);
    LLVMBuildCall2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;

    LLVMValueAsMetadata(Ref) -> Ref;
    LLVMMetadataAsValue(Ref, Ref) -> Ref;
    LLVMMDStringInContext2(Ref, *const u8, usize) -> Ref;
    LLVMMDNodeInContext2(Ref, *const Ref, usize) -> Ref;
    LLVMInstructionGetDebugLoc(Ref) -> Ref;
    LLVMInstructionSetDebugLoc(Ref, Ref);
    LLVMDILocationGetLine(Ref) -> c_uint;
    LLVMDILocationGetScope(Ref) -> Ref;
    LLVMDILocationGetInlinedAt(Ref) -> Ref;
    LLVMDIScopeGetFile(Ref) -> Ref;
    LLVMDIFileGetDirectory(Ref, *mut c_uint) -> Text;
    LLVMDIFileGetFilename(Ref, *mut c_uint) -> Text;
}

static API: OnceLock<Api> = OnceLock::new();

thread_local! {
    static CONTEXT: Ref = {
        let context = llvm!(LLVMContextCreate());
        llvm!(LLVMContextSetDiagnosticHandler(context, stop_at_error, ptr::null_mut()));
        context
    };
}

/// Calls LLVM. Only the wrappers in this folder use it: they pass references that LLVM returned,
/// of the kind that each function takes, and strings that outlive the call.
macro_rules! llvm {
    ($name:ident($($argument:expr),*)) => {{
        let function = $crate::llvm::api::api().$name;
        // SAFETY: see the macro's description.
        unsafe { function($($argument),*) }
    }};
}
pub(super) use llvm;

pub fn api() -> &'static Api {
    API.get().expect("`load` comes before any other call")
}

pub fn context() -> Ref {
    CONTEXT.with(|context| *context)
}

/// Loads LLVM and gives it command-line `flags`, once for the process.
pub fn load(library: &Path, flags: &[&str]) -> Result<(), Error> {
    // SAFETY: this is the LLVM that rustc ships, and these functions are stable across releases.
    let opened = unsafe { Api::open(library) };
    let opened = opened.map_err(|error| Error::Llvm(format!("{}: {error}", library.display())))?;
    API.get_or_init(|| opened);
    llvm!(LLVMInitializeNVPTXTargetInfo());
    llvm!(LLVMInitializeNVPTXTarget());
    llvm!(LLVMInitializeNVPTXTargetMC());
    llvm!(LLVMInitializeNVPTXAsmPrinter());
    let words: Vec<CString> = ["gpulab"].iter().chain(flags).map(|flag| c(flag)).collect();
    let words: Vec<Text> = words.iter().map(|word| word.as_ptr()).collect();
    llvm!(LLVMParseCommandLineOptions(
        words.len() as c_int,
        words.as_ptr(),
        ptr::null()
    ));
    Ok(())
}

/// LLVM reports some errors only this way, and cannot go on after them.
extern "C" fn stop_at_error(diagnostic: Ref, _: Ref) {
    const ERROR: c_int = 0;
    if llvm!(LLVMGetDiagInfoSeverity(diagnostic)) == ERROR {
        eprintln!(
            "error: LLVM: {}",
            text(llvm!(LLVMGetDiagInfoDescription(diagnostic)))
        );
        process::exit(1);
    }
}

pub fn c(text: &str) -> CString {
    CString::new(text).expect("names have no NUL")
}

/// A NUL-terminated string that LLVM returned; null reads as empty.
pub fn text(start: Text) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: LLVM's strings end in a NUL.
    unsafe { CStr::from_ptr(start) }
        .to_string_lossy()
        .into_owned()
}

/// Bytes that LLVM returned with their length.
pub fn bytes(start: Text, length: usize) -> Vec<u8> {
    if length == 0 {
        return Vec::new();
    }
    // SAFETY: LLVM gave this start and this length together.
    unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec()
}

/// The items of one of LLVM's null-terminated lists.
pub fn list(first: Ref, next: impl Fn(Ref) -> Ref) -> Vec<Ref> {
    let present = |item: Ref| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), |&item| present(next(item))).collect()
}
