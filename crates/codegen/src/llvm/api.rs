//! LLVM's C functions, each looked up when it is first called, and the context that all code lives in.

#![allow(non_snake_case, reason = "these are LLVM's names")]

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::OnceLock;
use std::{process, ptr};

use libloading::Library;

use crate::Error;

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(*mut c_void);

        impl Handle for $name {
            const NULL: Self = Self(ptr::null_mut());
        }
    )*};
}

/// One of LLVM's opaque references.
pub trait Handle: Copy + PartialEq {
    const NULL: Self;

    fn present(self) -> Option<Self> {
        (self != Self::NULL).then_some(self)
    }

    /// The items of a null-terminated list that starts here.
    fn list(self, next: impl Fn(Self) -> Self) -> Vec<Self> {
        std::iter::successors(self.present(), |&item| next(item).present()).collect()
    }
}

handles! {
    AttributeRef BlockRef BufferRef BuilderRef BundleRef ContextRef DiagnosticRef ErrorRef LayoutRef MachineRef
    MetadataRef ModuleRef PassOptionsRef TargetRef TypeRef UseRef ValueRef
}

/// A string that LLVM returned.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub const NULL: Self = Self(ptr::null());

    /// Null reads as empty.
    ///
    /// # Safety
    /// It ends in a NUL, and LLVM has not freed it.
    pub unsafe fn read(self) -> String {
        if self.0.is_null() {
            return String::new();
        }
        // SAFETY: the caller's promise.
        let text = unsafe { CStr::from_ptr(self.0) };
        text.to_string_lossy().into_owned()
    }

    /// # Safety
    /// LLVM gave this length with it, and has not freed it.
    pub unsafe fn bytes(self, length: usize) -> Vec<u8> {
        if length == 0 {
            return Vec::new();
        }
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.0.cast(), length) }.to_vec()
    }
}

/// A NUL-terminated string that we pass.
type Name = *const c_char;

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        #[allow(clippy::too_many_arguments, reason = "these are LLVM's signatures")]
        pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            static FOUND: OnceLock<unsafe extern "C" fn($($type),*) $(-> $result)?> = OnceLock::new();
            // SAFETY: this is the signature that LLVM's headers declare.
            let function = FOUND.get_or_init(|| unsafe { look_up(stringify!($name)) });
            // SAFETY: the caller keeps that function's rules.
            unsafe { function($($argument),*) }
        }
    )*};
}

functions! {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    LLVMParseCommandLineOptions(count: c_int, words: *const Name, overview: Name);
    LLVMContextCreate() -> ContextRef;
    LLVMContextSetDiagnosticHandler(c: ContextRef, handler: unsafe extern "C" fn(DiagnosticRef, *mut c_void), data: *mut c_void);
    LLVMGetDiagInfoSeverity(d: DiagnosticRef) -> c_int;
    LLVMGetDiagInfoDescription(d: DiagnosticRef) -> Text;
    LLVMGetErrorMessage(e: ErrorRef) -> Text;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(start: *const u8, length: usize, name: Name) -> BufferRef;
    LLVMGetBufferStart(b: BufferRef) -> Text;
    LLVMGetBufferSize(b: BufferRef) -> usize;

    LLVMParseIRInContext(c: ContextRef, b: BufferRef, out: *mut ModuleRef, message: *mut Text) -> c_int;
    LLVMGetBitcodeModuleInContext2(c: ContextRef, b: BufferRef, out: *mut ModuleRef) -> c_int;
    LLVMLinkModules2(into: ModuleRef, from: ModuleRef) -> c_int;
    LLVMCloneModule(m: ModuleRef) -> ModuleRef;
    LLVMVerifyModule(m: ModuleRef, action: c_int, message: *mut Text) -> c_int;
    LLVMPrintModuleToString(m: ModuleRef) -> Text;
    LLVMWriteBitcodeToMemoryBuffer(m: ModuleRef) -> BufferRef;
    LLVMStripModuleDebugInfo(m: ModuleRef) -> c_int;
    LLVMGetModuleDataLayout(m: ModuleRef) -> LayoutRef;
    LLVMSetModuleDataLayout(m: ModuleRef, layout: LayoutRef);
    LLVMSetTarget(m: ModuleRef, triple: Name);
    LLVMAddNamedMetadataOperand(m: ModuleRef, name: Name, node: ValueRef);
    LLVMGetFirstFunction(m: ModuleRef) -> ValueRef;
    LLVMGetNextFunction(f: ValueRef) -> ValueRef;
    LLVMGetNamedFunction(m: ModuleRef, name: Name) -> ValueRef;
    LLVMGetFirstGlobal(m: ModuleRef) -> ValueRef;
    LLVMGetNextGlobal(g: ValueRef) -> ValueRef;
    LLVMAddGlobalInAddressSpace(m: ModuleRef, t: TypeRef, name: Name, space: c_uint) -> ValueRef;
    LLVMDeleteGlobal(g: ValueRef);

    LLVMGetTargetFromTriple(triple: Name, out: *mut TargetRef, message: *mut Text) -> c_int;
    LLVMCreateTargetMachine(t: TargetRef, triple: Name, cpu: Name, features: Name, level: c_int, relocation: c_int, model: c_int) -> MachineRef;
    LLVMCreateTargetDataLayout(t: MachineRef) -> LayoutRef;
    LLVMSetTargetMachineAsmVerbosity(t: MachineRef, verbose: c_int);
    LLVMTargetMachineEmitToMemoryBuffer(t: MachineRef, m: ModuleRef, kind: c_int, message: *mut Text, out: *mut BufferRef) -> c_int;
    LLVMCreatePassBuilderOptions() -> PassOptionsRef;
    LLVMPassBuilderOptionsSetLoopUnrolling(o: PassOptionsRef, on: c_int);
    LLVMRunPasses(m: ModuleRef, passes: Name, t: MachineRef, o: PassOptionsRef) -> ErrorRef;

    LLVMTypeOf(v: ValueRef) -> TypeRef;
    LLVMPrintTypeToString(t: TypeRef) -> Text;
    LLVMGetTypeKind(t: TypeRef) -> c_int;
    LLVMGetPointerAddressSpace(t: TypeRef) -> c_uint;
    LLVMIntTypeInContext(c: ContextRef, bits: c_uint) -> TypeRef;
    LLVMGetIntTypeWidth(t: TypeRef) -> c_uint;
    LLVMArrayType2(element: TypeRef, count: u64) -> TypeRef;
    LLVMABISizeOfType(layout: LayoutRef, t: TypeRef) -> u64;
    LLVMCountParamTypes(t: TypeRef) -> c_uint;
    LLVMGetParamTypes(t: TypeRef, out: *mut TypeRef);

    LLVMGetValueName2(v: ValueRef, length: *mut usize) -> Text;
    LLVMSetValueName2(v: ValueRef, name: *const u8, length: usize);
    LLVMReplaceAllUsesWith(old: ValueRef, new: ValueRef);
    LLVMGetFirstUse(v: ValueRef) -> UseRef;
    LLVMGetNextUse(u: UseRef) -> UseRef;
    LLVMGetUser(u: UseRef) -> ValueRef;
    LLVMIsAInstruction(v: ValueRef) -> ValueRef;
    LLVMIsAFunction(v: ValueRef) -> ValueRef;
    LLVMIsAGlobalVariable(v: ValueRef) -> ValueRef;
    LLVMIsAConstantInt(v: ValueRef) -> ValueRef;
    LLVMIsAConstantDataArray(v: ValueRef) -> ValueRef;
    LLVMIsUndef(v: ValueRef) -> c_int;
    LLVMConstInt(t: TypeRef, value: u64, signed: c_int) -> ValueRef;
    LLVMConstIntGetZExtValue(v: ValueRef) -> u64;
    LLVMConstAddrSpaceCast(v: ValueRef, t: TypeRef) -> ValueRef;
    LLVMGetRawDataValues(v: ValueRef, length: *mut usize) -> Text;

    LLVMGlobalGetValueType(g: ValueRef) -> TypeRef;
    LLVMIsDeclaration(g: ValueRef) -> c_int;
    LLVMGetLinkage(g: ValueRef) -> c_int;
    LLVMSetLinkage(g: ValueRef, linkage: c_int);
    LLVMSetVisibility(g: ValueRef, visibility: c_int);
    LLVMGetSection(g: ValueRef) -> Text;
    LLVMSetSection(g: ValueRef, section: Name);
    LLVMGetAlignment(g: ValueRef) -> c_uint;
    LLVMSetAlignment(g: ValueRef, bytes: c_uint);
    LLVMGetInitializer(g: ValueRef) -> ValueRef;
    LLVMSetInitializer(g: ValueRef, value: ValueRef);
    LLVMSetGlobalConstant(g: ValueRef, on: c_int);
    LLVMSetExternallyInitialized(g: ValueRef, on: c_int);

    LLVMGetFunctionCallConv(f: ValueRef) -> c_uint;
    LLVMCountParams(f: ValueRef) -> c_uint;
    LLVMGetParam(f: ValueRef, position: c_uint) -> ValueRef;
    LLVMGetEnumAttributeKindForName(name: *const u8, length: usize) -> c_uint;
    LLVMGetAttributeCountAtIndex(f: ValueRef, index: c_uint) -> c_uint;
    LLVMGetAttributesAtIndex(f: ValueRef, index: c_uint, out: *mut AttributeRef);
    LLVMAddAttributeAtIndex(f: ValueRef, index: c_uint, a: AttributeRef);
    LLVMAddCallSiteAttribute(call: ValueRef, index: c_uint, a: AttributeRef);
    LLVMRemoveStringAttributeAtIndex(f: ValueRef, index: c_uint, key: *const u8, length: c_uint);

    LLVMGetFirstBasicBlock(f: ValueRef) -> BlockRef;
    LLVMGetNextBasicBlock(b: BlockRef) -> BlockRef;
    LLVMGetBasicBlockParent(b: BlockRef) -> ValueRef;
    LLVMGetFirstInstruction(b: BlockRef) -> ValueRef;
    LLVMGetNextInstruction(i: ValueRef) -> ValueRef;
    LLVMGetInstructionParent(i: ValueRef) -> BlockRef;
    LLVMGetInstructionOpcode(i: ValueRef) -> c_int;
    LLVMInstructionEraseFromParent(i: ValueRef);
    LLVMGetNumOperands(i: ValueRef) -> c_int;
    LLVMGetOperand(i: ValueRef, position: c_uint) -> ValueRef;
    LLVMSetOperand(i: ValueRef, position: c_uint, value: ValueRef);
    LLVMGetCalledValue(call: ValueRef) -> ValueRef;
    LLVMCanValueUseFastMathFlags(i: ValueRef) -> c_int;
    LLVMGetFastMathFlags(i: ValueRef) -> c_uint;
    LLVMSetFastMathFlags(i: ValueRef, flags: c_uint);
    LLVMCreateBuilderInContext(c: ContextRef) -> BuilderRef;
    LLVMPositionBuilderBefore(b: BuilderRef, i: ValueRef);
    LLVMBuildFreeze(b: BuilderRef, value: ValueRef, name: Name) -> ValueRef;
    LLVMBuildCall2(b: BuilderRef, t: TypeRef, f: ValueRef, arguments: *const ValueRef, count: c_uint, name: Name) -> ValueRef;

    LLVMBasicBlockAsValue(b: BlockRef) -> ValueRef;
    LLVMValueAsBasicBlock(v: ValueRef) -> BlockRef;
    LLVMAppendBasicBlockInContext(c: ContextRef, f: ValueRef, name: Name) -> BlockRef;
    LLVMGetLastInstruction(b: BlockRef) -> ValueRef;
    LLVMIsATerminatorInst(v: ValueRef) -> ValueRef;
    LLVMGetNumSuccessors(terminator: ValueRef) -> c_uint;
    LLVMGetSuccessor(terminator: ValueRef, position: c_uint) -> BlockRef;
    LLVMIsAConstantPointerNull(v: ValueRef) -> ValueRef;
    LLVMGetSwitchCaseValue(switch: ValueRef, position: c_uint) -> ValueRef;
    LLVMSetSuccessor(terminator: ValueRef, position: c_uint, b: BlockRef);
    LLVMGetCondition(branch: ValueRef) -> ValueRef;
    LLVMCountIncoming(phi: ValueRef) -> c_uint;
    LLVMGetIncomingValue(phi: ValueRef, position: c_uint) -> ValueRef;
    LLVMGetIncomingBlock(phi: ValueRef, position: c_uint) -> BlockRef;
    LLVMAddIncoming(phi: ValueRef, values: *const ValueRef, blocks: *const BlockRef, count: c_uint);
    LLVMGetICmpPredicate(i: ValueRef) -> c_int;
    LLVMConstIntGetSExtValue(v: ValueRef) -> i64;
    LLVMIsAConstantExpr(v: ValueRef) -> ValueRef;
    LLVMGetConstOpcode(v: ValueRef) -> c_int;
    LLVMGetNNeg(i: ValueRef) -> c_int;
    LLVMGetNUW(i: ValueRef) -> c_int;
    LLVMGetNSW(i: ValueRef) -> c_int;
    LLVMSetNUW(i: ValueRef, on: c_int);
    LLVMSetNSW(i: ValueRef, on: c_int);
    LLVMGetIsDisjoint(i: ValueRef) -> c_int;
    LLVMGetVolatile(i: ValueRef) -> c_int;
    LLVMGetAllocatedType(i: ValueRef) -> TypeRef;
    LLVMIsInBounds(gep: ValueRef) -> c_int;
    LLVMGetGEPSourceElementType(i: ValueRef) -> TypeRef;
    LLVMIsAInlineAsm(v: ValueRef) -> ValueRef;
    LLVMGetInlineAsmAsmString(v: ValueRef, length: *mut usize) -> Text;
    LLVMGetEnumAttributeAtIndex(f: ValueRef, index: c_uint, kind: c_uint) -> AttributeRef;
    LLVMGetCallSiteEnumAttribute(call: ValueRef, index: c_uint, kind: c_uint) -> AttributeRef;
    LLVMRemoveCallSiteEnumAttribute(call: ValueRef, index: c_uint, kind: c_uint);

    LLVMDisposeBuilder(b: BuilderRef);
    LLVMPositionBuilderAtEnd(b: BuilderRef, block: BlockRef);
    LLVMSetCurrentDebugLocation2(b: BuilderRef, location: MetadataRef);
    LLVMInsertIntoBuilder(b: BuilderRef, i: ValueRef);
    LLVMInstructionClone(i: ValueRef) -> ValueRef;
    LLVMInstructionRemoveFromParent(i: ValueRef);
    LLVMBuildBinOp(b: BuilderRef, opcode: c_int, left: ValueRef, right: ValueRef, name: Name) -> ValueRef;
    LLVMBuildICmp(b: BuilderRef, predicate: c_int, left: ValueRef, right: ValueRef, name: Name) -> ValueRef;
    LLVMBuildSelect(b: BuilderRef, condition: ValueRef, yes: ValueRef, no: ValueRef, name: Name) -> ValueRef;
    LLVMBuildIntCast2(b: BuilderRef, value: ValueRef, t: TypeRef, signed: c_int, name: Name) -> ValueRef;
    LLVMBuildPtrToInt(b: BuilderRef, value: ValueRef, t: TypeRef, name: Name) -> ValueRef;
    LLVMBuildPhi(b: BuilderRef, t: TypeRef, name: Name) -> ValueRef;
    LLVMBuildBr(b: BuilderRef, to: BlockRef) -> ValueRef;
    LLVMBuildCondBr(b: BuilderRef, condition: ValueRef, yes: BlockRef, no: BlockRef) -> ValueRef;

    LLVMRunPassesOnFunction(f: ValueRef, passes: Name, t: MachineRef, o: PassOptionsRef) -> ErrorRef;
    LLVMVoidTypeInContext(c: ContextRef) -> TypeRef;
    LLVMFloatTypeInContext(c: ContextRef) -> TypeRef;
    LLVMDoubleTypeInContext(c: ContextRef) -> TypeRef;
    LLVMPointerTypeInContext(c: ContextRef, space: c_uint) -> TypeRef;
    LLVMFunctionType(result: TypeRef, parameters: *const TypeRef, count: c_uint, is_variadic: c_int) -> TypeRef;
    LLVMIsGlobalConstant(g: ValueRef) -> c_int;
    LLVMGetStringAttributeAtIndex(f: ValueRef, index: c_uint, key: *const u8, length: c_uint) -> AttributeRef;
    LLVMGetEnumAttributeValue(a: AttributeRef) -> u64;
    LLVMRemoveEnumAttributeAtIndex(f: ValueRef, index: c_uint, kind: c_uint);
    LLVMBuildUIToFP(b: BuilderRef, v: ValueRef, t: TypeRef, name: Name) -> ValueRef;
    LLVMBuildBitCast(b: BuilderRef, v: ValueRef, t: TypeRef, name: Name) -> ValueRef;
    LLVMGetUndef(t: TypeRef) -> ValueRef;
    LLVMMoveBasicBlockBefore(b: BlockRef, other: BlockRef);
    LLVMBuildGEP2(b: BuilderRef, t: TypeRef, pointer: ValueRef, indices: *const ValueRef, count: c_uint, name: Name) -> ValueRef;
    LLVMVectorType(element: TypeRef, count: c_uint) -> TypeRef;
    LLVMBuildStore(b: BuilderRef, value: ValueRef, pointer: ValueRef) -> ValueRef;
    LLVMBuildLoad2(b: BuilderRef, t: TypeRef, pointer: ValueRef, name: Name) -> ValueRef;
    LLVMGetInlineAsm(t: TypeRef, text: *const u8, length: usize, constraints: *const u8, constraints_length: usize, has_side_effects: c_int, aligns_stack: c_int, dialect: c_int, can_throw: c_int) -> ValueRef;
    LLVMGetNumArgOperands(call: ValueRef) -> c_uint;
    LLVMGetNumOperandBundles(call: ValueRef) -> c_uint;
    LLVMGetOperandBundleAtIndex(call: ValueRef, index: c_uint) -> BundleRef;
    LLVMGetOperandBundleTag(bundle: BundleRef, length: *mut usize) -> Text;
    LLVMCreateOperandBundle(tag: *const u8, length: usize, values: *const ValueRef, count: c_uint) -> BundleRef;
    LLVMBuildCallWithOperandBundles(b: BuilderRef, t: TypeRef, f: ValueRef, arguments: *const ValueRef, count: c_uint, bundles: *const BundleRef, bundle_count: c_uint, name: Name) -> ValueRef;

    LLVMGetOrdering(i: ValueRef) -> c_int;
    LLVMGetCmpXchgSuccessOrdering(i: ValueRef) -> c_int;
    LLVMGetCmpXchgFailureOrdering(i: ValueRef) -> c_int;
    LLVMGetAtomicRMWBinOp(i: ValueRef) -> c_int;
    LLVMGetAtomicSyncScopeID(i: ValueRef) -> c_uint;
    LLVMGetSyncScopeID(c: ContextRef, name: *const u8, length: usize) -> c_uint;

    LLVMValueAsMetadata(v: ValueRef) -> MetadataRef;
    LLVMMetadataAsValue(c: ContextRef, m: MetadataRef) -> ValueRef;
    LLVMMDStringInContext2(c: ContextRef, text: *const u8, length: usize) -> MetadataRef;
    LLVMMDNodeInContext2(c: ContextRef, fields: *const MetadataRef, count: usize) -> MetadataRef;
    LLVMTemporaryMDNode(c: ContextRef, fields: *const MetadataRef, count: usize) -> MetadataRef;
    LLVMMetadataReplaceAllUsesWith(temporary: MetadataRef, replacement: MetadataRef);
    LLVMGetMDKindIDInContext(c: ContextRef, name: *const u8, length: c_uint) -> c_uint;
    LLVMGetMDNodeNumOperands(node: ValueRef) -> c_uint;
    LLVMGetMDNodeOperands(node: ValueRef, out: *mut ValueRef);
    LLVMGetMetadata(i: ValueRef, kind: c_uint) -> ValueRef;
    LLVMSetMetadata(i: ValueRef, kind: c_uint, node: ValueRef);
    LLVMInstructionGetDebugLoc(i: ValueRef) -> MetadataRef;
    LLVMInstructionSetDebugLoc(i: ValueRef, location: MetadataRef);
    LLVMDILocationGetLine(location: MetadataRef) -> c_uint;
    LLVMDILocationGetScope(location: MetadataRef) -> MetadataRef;
    LLVMDILocationGetInlinedAt(location: MetadataRef) -> MetadataRef;
    LLVMDIScopeGetFile(scope: MetadataRef) -> MetadataRef;
    LLVMDIFileGetDirectory(file: MetadataRef, length: *mut c_uint) -> Text;
    LLVMDIFileGetFilename(file: MetadataRef, length: *mut c_uint) -> Text;
}

/// Calls LLVM. Only the wrappers in this folder can name it. They keep the rules in the folder's
/// description, and pass strings and arrays that outlive the call.
macro_rules! llvm {
    ($name:ident($($argument:expr),*) $(.$read:ident($($length:expr)?))?) => {{
        // SAFETY: see the macro's description. A string is read as soon as it is returned.
        #[allow(unused_unsafe, reason = "one call may be another's argument")]
        unsafe { $crate::llvm::api::$name($($argument),*)$(.$read($($length)?))? }
    }};
}
pub(super) use llvm;

static LIBRARY: OnceLock<Library> = OnceLock::new();

thread_local! {
    static CONTEXT: ContextRef = {
        let context = llvm!(LLVMContextCreate());
        llvm!(LLVMContextSetDiagnosticHandler(context, stop_at_error, ptr::null_mut()));
        context
    };
}

pub fn context() -> ContextRef {
    CONTEXT.with(|context| *context)
}

/// Loads LLVM and gives it command-line `flags`. Only the first call in a process does anything.
///
/// # Safety
/// `library` is a build of LLVM.
pub unsafe fn load(library: &Path, flags: &[String]) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    let opened = unsafe { Library::new(library) };
    let opened = opened.map_err(|error| Error::Llvm(format!("{}: {error}", library.display())))?;
    if LIBRARY.set(opened).is_err() {
        return Ok(());
    }
    llvm!(LLVMInitializeNVPTXTargetInfo());
    llvm!(LLVMInitializeNVPTXTarget());
    llvm!(LLVMInitializeNVPTXTargetMC());
    llvm!(LLVMInitializeNVPTXAsmPrinter());
    let mut words = vec![c("gpulab")];
    words.extend(flags.iter().map(|flag| c(flag)));
    let words: Vec<Name> = words.iter().map(|word| word.as_ptr()).collect();
    let count = words.len() as c_int;
    llvm!(LLVMParseCommandLineOptions(
        count,
        words.as_ptr(),
        ptr::null()
    ));
    Ok(())
}

/// A release of LLVM that has dropped a function stops only the builds that need it.
///
/// # Safety
/// `F` is the function's type.
unsafe fn look_up<F: Copy>(name: &str) -> F {
    let library = LIBRARY.get().expect("`load` comes before any other call");
    // SAFETY: the caller's promise. The library is never unloaded.
    match unsafe { library.get::<F>(name) } {
        Ok(function) => *function,
        Err(_) => stop(&format!(
            "this release has no `{name}`, which the build needs"
        )),
    }
}

/// LLVM reports some errors only this way, and cannot go on after them.
unsafe extern "C" fn stop_at_error(diagnostic: DiagnosticRef, _: *mut c_void) {
    const ERROR: c_int = 0;
    if llvm!(LLVMGetDiagInfoSeverity(diagnostic)) == ERROR {
        stop(&llvm!(LLVMGetDiagInfoDescription(diagnostic).read()));
    }
}

fn stop(message: &str) -> ! {
    eprintln!("error: {}", Error::Llvm(message.to_owned()));
    process::exit(1)
}

pub fn c(text: &str) -> CString {
    CString::new(text).expect("names have no NUL")
}
