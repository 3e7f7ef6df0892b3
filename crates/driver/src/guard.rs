//! `GPULAB_MANAGED=off`: no device is ever asked for managed memory.
//!
//! There are three ways to ask: an allocation, a module with a `.managed` variable, and advice or a
//! prefetch, which some systems apply to plain heap memory. When in doubt, the guard refuses.

use std::sync::LazyLock;

use crate::image::{self, Managed};
use crate::selection::{Error, switch};
use crate::status::{Outcome, failure};

pub(crate) fn managed_is_on() -> Result<bool, Error> {
    static ON: LazyLock<Result<bool, Error>> = LazyLock::new(|| switch("GPULAB_MANAGED"));
    ON.clone()
}

/// Why managed memory is off, if it is. The setting holds for the emulated device too.
pub fn managed_refusal() -> Option<String> {
    match managed_is_on() {
        Ok(true) => None,
        Ok(false) => Some("managed memory is turned off by GPULAB_MANAGED=off".to_owned()),
        Err(error) => Some(error.to_string()),
    }
}

/// Refuses `request` if managed memory is off.
pub(crate) fn permit(request: &str) -> Outcome {
    managed_refusal().map_or(Ok(()), |reason| {
        Err(failure!(
            CUDA_ERROR_NOT_SUPPORTED,
            "refused {request}: {reason}"
        ))
    })
}

/// Refuses a module that holds a managed variable, or may, if managed memory is off.
pub(crate) fn permit_module(module: &[u8]) -> Outcome {
    if managed_refusal().is_none() {
        return Ok(());
    }
    match image::find_managed(module) {
        Managed::No => Ok(()),
        Managed::Yes => permit("a module with a .managed variable"),
        Managed::Unknown => permit(
            "a compressed or unrecognised module, which may hold a .managed variable (load PTX, a \
             cubin, or a fatbin built with nvcc --no-compress)",
        ),
    }
}
