//! The calls that work before a device has been selected.

use std::ffi::c_char;

use cust_raw::CUresult;

use super::{Out, answer};
use crate::selection::{Backend, backend, select};
use crate::status::{self, Outcome, failure};

/// The CUDA release whose rules the emulated device follows.
const EMULATED_VERSION: i32 = 13_000;

forward!(cuInit(flags: u32));
forward!(cuDriverGetVersion(version: Out<i32>));

#[unsafe(no_mangle)]
extern "C" fn cuInit(flags: u32) -> CUresult {
    answer(&mut || {
        if flags != 0 {
            return Err(failure!(CUDA_ERROR_INVALID_VALUE, "cuInit takes no flags"));
        }
        select(None)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDriverGetVersion(version: Out<i32>) -> CUresult {
    // SAFETY: the caller vouches for the pointer.
    answer(&mut || unsafe {
        select(None)?;
        match backend()? {
            Backend::Gpu(libcuda) => libcuda.cuDriverGetVersion(version),
            Backend::Emulated => version.set(EMULATED_VERSION),
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetErrorName(code: u32, name: Out<*const c_char>) -> CUresult {
    // SAFETY: the caller vouches for the pointer.
    answer(&mut || unsafe { name.set(status::intern(&format!("{:?}", known(code)?)).as_ptr()) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuGetErrorString(code: u32, text: Out<*const c_char>) -> CUresult {
    // SAFETY: the caller vouches for the pointer.
    answer(&mut || unsafe { text.set(status::intern(&status::describe(known(code)?)).as_ptr()) })
}

fn known(code: u32) -> Outcome<CUresult> {
    status::known(code).ok_or_else(|| failure!(CUDA_ERROR_INVALID_VALUE, "{code} is no error code"))
}
