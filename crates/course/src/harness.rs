//! The `main` around a host exercise. The checker builds this file as a crate of its own.
//!
//! It is given a folder of inputs, and leaves there the outputs and what the device did. It never
//! sees the right answer. It panics at any failure, which the checker reports as a crash.

use std::backtrace::Backtrace;
use std::collections::BTreeMap;
use std::ffi::{CString, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;
use std::{env, fs, mem, ptr};

use bytemuck::Pod;
use cust::error::CudaResult;
use cust::memory::LockedBuffer;
use cust::prelude::*;
use cust::sys;
use driver::Kind;
use driver::emulated::{self, Activity, Cause, Finding};
use serde_json::{Value, json};

/// The warp instructions after which a kernel that gets nowhere is a `runaway`. Lessons are small,
/// and the verdict on an endless loop should come as soon as any other.
pub const INSTRUCTION_BUDGET: u64 = 1_000_000;
/// On a GPU, `run` is timed this often.
const SAMPLES: usize = 7;

/// The folder that this program was given, and a device with the kernels from there.
#[derive(Debug)]
pub struct Bench {
    folder: PathBuf,
    kind: Kind,
    module: Module,
}

impl Bench {
    /// Takes the folder from the command line, makes a context, and loads the kernels.
    pub fn open() -> Self {
        let folder = PathBuf::from(env::args_os().nth(1).expect("a folder is given"));
        driver::set_quiet(true);
        let kind = driver::select(None).expect("the checker names a device that exists");
        // The context outlives whatever the exercise may leak.
        mem::forget(or_panic(cust::quick_init()));
        let module = or_panic(load(&folder));
        Self {
            folder,
            kind,
            module,
        }
    }

    /// The elements of the argument with this index.
    pub fn read<T: Pod>(&self, index: usize) -> Vec<T> {
        let bytes =
            fs::read(self.folder.join(format!("{index}.in"))).expect("each argument has a file");
        bytemuck::pod_collect_to_vec(&bytes)
    }

    /// Hands back an output.
    pub fn write<T: Pod>(&self, index: usize, elements: &[T]) {
        let path = self.folder.join(format!("{index}.out"));
        fs::write(path, bytemuck::cast_slice::<T, u8>(elements)).expect("the folder is writable");
    }

    /// Calls the exercise, and writes `outcome.json`.
    pub fn run(&self, exercise: impl FnMut(&Module) -> CudaResult<()>) {
        let outcome = match self.kind {
            Kind::Emulated => observe(&self.module, exercise),
            Kind::Gpu => time(&self.module, exercise),
        };
        fs::write(self.folder.join("outcome.json"), outcome.to_string()).expect("it is writable");
    }
}

fn load(folder: &Path) -> CudaResult<Module> {
    let ptx = fs::read_to_string(folder.join("kernels.ptx")).expect("the kernels are given");
    let module = Module::from_ptx(ptx, &[])?;
    let symbols = fs::read_dir(folder.join("symbols")).expect("the symbols are given");
    for symbol in symbols.flatten() {
        let bytes = fs::read(symbol.path()).expect("a symbol's file is readable");
        set_symbol(&module, &symbol.file_name().to_string_lossy(), &bytes)?;
    }
    Ok(module)
}

fn observe(module: &Module, mut exercise: impl FnMut(&Module) -> CudaResult<()>) -> Value {
    emulated::set_instruction_budget(INSTRUCTION_BUDGET);
    trace_faults();
    emulated::take_activity();
    let error = exercise(module).err().map(explain);
    let activity = emulated::take_activity();
    let findings = activity.findings.iter().map(|finding| match finding {
        Finding::Host(early) => json!([finding.kind(), early.message, line_of(early.address)]),
        Finding::Kernel(bug) => {
            let message = format!("in kernel `{}`: {}", bug.kernel, bug.message);
            json!([finding.kind(), message, null])
        }
    });
    json!({"error": error, "findings": findings.collect::<Vec<_>>(), "counts": counts(&activity)})
}

fn time(module: &Module, mut exercise: impl FnMut(&Module) -> CudaResult<()>) -> Value {
    let sample = |_| {
        let start = Instant::now();
        exercise(module).map(|()| start.elapsed().as_secs_f64())
    };
    match (0..SAMPLES).map(sample).collect::<CudaResult<Vec<_>>>() {
        Ok(seconds) => json!({"seconds": seconds}),
        Err(error) => json!({"error": explain(error)}),
    }
}

/// The result of a call that has to succeed.
pub fn or_panic<T>(result: CudaResult<T>) -> T {
    result.unwrap_or_else(|error| panic!("{}", explain(error)))
}

/// The driver's words for a failure.
pub fn explain(error: cust::error::CudaError) -> String {
    driver::explain_last_error().unwrap_or_else(|| format!("{error:?}"))
}

/// Everything that a budget may name.
pub fn counts(activity: &Activity) -> BTreeMap<String, u64> {
    let transfers = activity.transfers.iter();
    let copies = transfers.filter(|transfer| transfer.cause == Cause::Copy);
    let more = json!({
        "launches": activity.launches.len(),
        "copied_bytes": copies.map(|copy| copy.bytes).sum::<u64>(),
        "pageable_bytes": activity.pageable_bytes,
        "most_busy_streams": activity.most_busy_streams,
    });
    let parts = [json!(activity.totals), json!(activity.traffic), more];
    parts.iter().flat_map(numbers).collect()
}

/// The whole numbers of a JSON object, by their keys.
pub fn numbers(object: &Value) -> BTreeMap<String, u64> {
    let entries = object.as_object().into_iter().flatten();
    let numbers = entries.filter_map(|(name, value)| Some((name.clone(), value.as_u64()?)));
    numbers.collect()
}

/// Fills a module's variable, whose size is known only now. cust's `get_global` needs a type.
///
/// # Errors
/// Unless the module has a variable of that name and size.
pub fn set_symbol(module: &Module, name: &str, bytes: &[u8]) -> CudaResult<()> {
    const _: () = assert!(size_of::<Module>() == size_of::<sys::CUmodule>());
    let name = CString::new(name).map_err(|_| cust::error::CudaError::NotFound)?;
    let (mut address, mut size) = (0, 0);
    // SAFETY: a `Module` is its handle and nothing else, and the copy is of the variable's own size.
    unsafe {
        let handle: sys::CUmodule = mem::transmute_copy(module);
        driver::check(sys::cuModuleGetGlobal_v2(
            &mut address,
            &mut size,
            handle,
            name.as_ptr(),
        ))?;
        if size != bytes.len() {
            return Err(cust::error::CudaError::InvalidValue);
        }
        driver::check(sys::cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), size))
    }
}

/// The host's page faults on pinned and managed memory, each with the calls that led to it.
static FAULTS: Mutex<Vec<(u64, Backtrace)>> = Mutex::new(Vec::new());
const KEPT_FAULTS: usize = 4096;

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
static DRIVERS_HANDLER: OnceLock<Handler> = OnceLock::new();

/// The emulated device notices an early access through a page fault, and knows only its address.
/// This handler goes in front of the device's own, to learn the line.
fn trace_faults() {
    unsafe extern "C" fn trace(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        // The fault is the exercise's own load or store, so this thread is not inside the allocator.
        if let Ok(mut faults) = FAULTS.try_lock()
            && faults.len() < KEPT_FAULTS
        {
            // SAFETY: the system passes a valid pointer.
            let address = unsafe { (*info).si_addr() } as u64;
            faults.push((address, Backtrace::force_capture()));
        }
        if let Some(handler) = DRIVERS_HANDLER.get() {
            // SAFETY: these are the arguments that the system would have given it.
            unsafe { handler(signal, info, context) };
        }
    }
    // The device installs its handler with the first pinned buffer.
    drop(LockedBuffer::new(&0_u8, 1));
    // SAFETY: all zeros is a valid `sigaction`, and both handlers have the form of SA_SIGINFO.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGSEGV, ptr::null(), &mut action);
        assert!(action.sa_flags & libc::SA_SIGINFO != 0);
        DRIVERS_HANDLER.get_or_init(|| mem::transmute::<usize, Handler>(action.sa_sigaction));
        action.sa_sigaction = trace as *const () as usize;
        // A backtrace needs more room than the stack that is kept for signals.
        action.sa_flags &= !libc::SA_ONSTACK;
        libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut());
    }
}

/// The exercise's line that last faulted at `address`.
fn line_of(address: u64) -> Option<u32> {
    let faults = FAULTS.lock().ok()?;
    let (_, calls) = faults.iter().rfind(|(at, _)| *at == address)?;
    let calls = calls.to_string();
    // A frame ends in `at CACHE/course/host/exercises/NAME.rs:LINE:COLUMN`, and the innermost is first.
    let (_, place) = calls.split_once("/course/host/exercises/")?;
    place.split(':').nth(1)?.parse().ok()
}
