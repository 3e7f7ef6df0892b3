//! Runs the cases on a real card, through its driver and plain device memory.

use std::error::Error;
use std::ffi::{CString, c_char, c_void};
use std::ptr::null_mut;

use libloading::Library;

use crate::cases::{BLOCK_THREADS, BLOCKS, Case, HEADER, THREADS};
use crate::inputs;

type Handle = *mut c_void;

/// Calls a driver function, and returns early if it fails.
macro_rules! cu {
    ($library:expr, $name:ident($($value:expr => $ty:ty),*)) => {{
        // SAFETY: each call gives the types that cuda.h declares, and pointers to live values.
        let status = unsafe { $library.get::<unsafe extern "C" fn($($ty),*) -> i32>(stringify!($name).as_bytes())?($($value),*) };
        if status != 0 {
            return Err(format!("{} failed with error {status}", stringify!($name)).into());
        }
    }};
}

/// Two outputs for each thread of each case.
pub fn record(cases: &[Case]) -> Result<Vec<[u64; 2]>, Box<dyn Error>> {
    // SAFETY: loading NVIDIA's driver runs only its own initialisers.
    let cuda = unsafe { Library::new("libcuda.so.1")? };
    let (mut context, mut module, mut function): (Handle, Handle, Handle) =
        (null_mut(), null_mut(), null_mut());
    let (mut from, mut to) = (0u64, 0u64);
    cu!(cuda, cuInit(0 => u32));
    cu!(cuda, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, 0 => i32));
    cu!(cuda, cuCtxSetCurrent(context => Handle));
    cu!(cuda, cuMemAlloc_v2(&mut from => *mut u64, 32 * THREADS => usize));
    cu!(cuda, cuMemAlloc_v2(&mut to => *mut u64, 16 * THREADS => usize));
    let text = CString::new(module_text(cases))?;
    cu!(cuda, cuModuleLoadData(&mut module => *mut Handle, text.as_ptr() => *const c_char));

    let mut answers = vec![[0; 2]; cases.len() * THREADS];
    for ((index, case), outputs) in cases.iter().enumerate().zip(answers.chunks_mut(THREADS)) {
        let (name, inputs) = (
            CString::new(format!("k{index}"))?,
            inputs::generate(&case.inputs),
        );
        let parameters = [&raw const from, &raw const to];
        cu!(cuda, cuModuleGetFunction(&mut function => *mut Handle, module => Handle, name.as_ptr() => *const c_char));
        cu!(cuda, cuMemcpyHtoD_v2(from => u64, inputs.as_ptr() => *const [u64; 4], 32 * THREADS => usize));
        cu!(cuda, cuMemsetD8_v2(to => u64, 0 => u8, 16 * THREADS => usize));
        cu!(cuda, cuLaunchKernel(
            function => Handle, BLOCKS => u32, 1 => u32, 1 => u32, BLOCK_THREADS => u32, 1 => u32, 1 => u32,
            0 => u32, null_mut() => Handle, parameters.as_ptr() => *const *const u64, null_mut() => Handle
        ));
        cu!(cuda, cuMemcpyDtoH_v2(outputs.as_mut_ptr() => *mut [u64; 2], to => u64, 16 * THREADS => usize));
    }
    Ok(answers)
}

fn module_text(cases: &[Case]) -> String {
    let kernels = cases
        .iter()
        .enumerate()
        .map(|(index, case)| case.kernel(&format!("k{index}")));
    kernels.fold(HEADER.to_owned(), |text, kernel| text + &kernel)
}
