//! The host side of gpulab.

/// The kernels in `gpu/`, as `build.rs` compiled them.
pub const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
