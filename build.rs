//! Compiles the kernels in `gpu/` to PTX, which `cpu/` includes.

use std::path::{Path, PathBuf};
use std::{env, thread};

use cuda_builder::{CudaBuilder, CudaBuilderError, DebugInfo, NvvmArch};

fn main() -> Result<(), CudaBuilderError> {
    rustc_codegen_nvvm::install();
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // Most of a build is the link, which uses one core. So the three run side by side.
    thread::scope(|scope| {
        let tensor = ["sm_80", "sm_90a"].map(|arch| scope.spawn(|| build_tensor(arch, &out_dir)));
        CudaBuilder::new("../gpu")
            .arch(NvvmArch::Compute75)
            .debug(DebugInfo::LineTables)
            .copy_to(out_dir.join("kernels.ptx"))
            .build()?;
        tensor
            .into_iter()
            .try_for_each(|build| build.join().expect("a build does not panic"))
    })
}

/// Tensor cores need newer cards. `NvvmArch` ends at sm_80, so an argument names the architecture.
fn build_tensor(arch: &str, out_dir: &Path) -> Result<(), CudaBuilderError> {
    CudaBuilder::new("../gpu/tensor")
        .build_args(&[format!("--arch={arch}")])
        .debug(DebugInfo::LineTables)
        .copy_to(out_dir.join(format!("{arch}.ptx")))
        .build()?;
    Ok(())
}
