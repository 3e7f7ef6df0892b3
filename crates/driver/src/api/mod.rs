//! The C symbols. Each has the name and the ABI that cust_raw declares, with integers for enums.
//!
//! A line of a table reads `name(parameters) via check => emulation;`. Both parts are optional.
//! Without `via`, a real GPU gets the call untouched. Without `=>`, the emulated device lacks it.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::ffi::{CStr, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};

use cust_raw::CUresult;

use crate::status::{self, Outcome, failure};

/// A context, module, stream or the like.
pub(crate) type Handle = usize;

/// A pointer through which a call gives its answer.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn to(place: &mut T) -> Self {
        Self(place)
    }

    /// # Safety
    /// The pointer is null, or may be written.
    pub unsafe fn set(self, value: T) -> Outcome {
        if self.0.is_null() {
            return Err(null_pointer());
        }
        // SAFETY: the caller's promise.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    /// Gives an answer that the caller may decline with a null pointer.
    ///
    /// # Safety
    /// As for [`set`](Self::set).
    unsafe fn offer(self, value: T) {
        // SAFETY: the caller's promise.
        let _ = unsafe { self.set(value) };
    }
}

/// Gives two answers, either of which the caller may decline.
///
/// # Safety
/// As for [`Out::set`].
unsafe fn set_both<A, B>(first: Out<A>, second: Out<B>, values: (A, B)) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        first.offer(values.0);
        second.offer(values.1);
    }
    Ok(())
}

/// Gives an answer whose type depends on the question.
///
/// # Safety
/// The pointer is null, or has room for `bytes`.
unsafe fn set_bytes(to: *mut c_void, bytes: &[u8]) -> Outcome {
    if to.is_null() {
        return Err(null_pointer());
    }
    // SAFETY: the caller's promise.
    unsafe { to.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len()) };
    Ok(())
}

/// # Safety
/// The pointer is null, or may be read.
unsafe fn read<T: Copy>(from: *const T) -> Outcome<T> {
    // SAFETY: the caller's promise.
    unsafe { from.as_ref() }.copied().ok_or_else(null_pointer)
}

/// # Safety
/// The pointer is null, or is to a C string.
pub(crate) unsafe fn c_string<'a>(text: *const c_char) -> Outcome<&'a CStr> {
    if text.is_null() {
        return Err(null_pointer());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(text) })
}

fn null_pointer() -> status::Failure {
    failure!(CUDA_ERROR_INVALID_VALUE, "a pointer argument is null")
}

/// Runs a call. A panic must not unwind into C, where it would abort the process.
fn answer(call: &mut dyn FnMut() -> Outcome) -> CUresult {
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    status::conclude(outcome.unwrap_or_else(|_| {
        Err(failure!(
            CUDA_ERROR_UNKNOWN,
            "the driver crate panicked, which is a bug in gpulab"
        ))
    }))
}

/// Gives `Libcuda` a method that makes the call.
macro_rules! forward {
    ($name:ident($($argument:ident: $type:ty),*)) => {
        impl $crate::gpu::Libcuda {
            #[allow(dead_code, reason = "a check may answer with other calls")]
            pub(crate) unsafe fn $name(&self, $($argument: $type),*) -> $crate::status::Outcome {
                type Function = unsafe extern "C" fn($($type),*) -> u32;
                static FUNCTION: std::sync::OnceLock<$crate::status::Outcome<Function>> =
                    std::sync::OnceLock::new();
                // SAFETY: the table has the types in cuda.h, and the caller vouches for the values.
                let code = unsafe {
                    FUNCTION.get_or_init(|| self.function(stringify!($name))).clone()?($($argument),*)
                };
                self.outcome(stringify!($name), code)
            }
        }
    };
}

/// The first of the expressions given.
macro_rules! first {
    ($first:expr, $($rest:expr,)*) => {
        $first
    };
}

macro_rules! entry_points {
    ($($name:ident($($argument:ident: $type:ty),*) $(via $check:path)? $(=> $emulation:expr)?;)*) => {$(
        forward!($name($($argument: $type),*));

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> cust_raw::CUresult {
            use $crate::selection::{Backend, backend};
            // SAFETY: the caller keeps this call's rules in cuda.h.
            $crate::api::answer(&mut || unsafe {
                match backend()? {
                    Backend::Gpu(libcuda) => {
                        first!($($check,)? $crate::gpu::Libcuda::$name,)(libcuda, $($argument),*)
                    }
                    Backend::Emulated => first!($($emulation,)? Err($crate::status::failure!(
                        CUDA_ERROR_NOT_SUPPORTED,
                        "the emulated device lacks {}, which needs a real GPU",
                        stringify!($name)
                    )),),
                }
            })
        }
    )*};
}

mod devices;
mod kernels;
mod memory;
mod start;
mod streams;
