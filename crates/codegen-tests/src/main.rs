//! A build script whose options are its arguments: `codegen_tests CRATE [OPTION]...`.
//! Its last line is the path of the PTX.

use std::env;

use cuda_builder::{CudaBuilder, CudaBuilderError, DebugInfo, NvvmArch};

fn main() -> Result<(), CudaBuilderError> {
    rustc_codegen_nvvm::install();
    let mut arguments = env::args().skip(1);
    let builder = CudaBuilder::new(arguments.next().expect("the first argument is the crate"));
    let builder = arguments.fold(builder, |builder, option| match option.as_str() {
        "compute_52" => builder.arch(NvvmArch::Compute52),
        "compute_75" => builder.arch(NvvmArch::Compute75),
        "compute_80" => builder.arch(NvvmArch::Compute80),
        "debug_profile" => builder.release(false),
        "no_nvvm_opts" => builder.nvvm_opts(false),
        "ftz" => builder.ftz(true),
        "fast_sqrt" => builder.fast_sqrt(true),
        "fast_div" => builder.fast_div(true),
        "no_fma" => builder.fma_contraction(false),
        "keep_libm" => builder.override_libm(false),
        "lines" => builder.debug(DebugInfo::LineTables),
        "emit_ir" => builder.emit_llvm_ir(true),
        "emit_bitcode" => builder.emit_llvm_bitcode(true),
        "nvptx_32" => builder.nvptx_32(true),
        "optix" => builder.optix(true),
        _ => builder.build_args(&[option]),
    });
    println!("{}", builder.build()?.display());
    Ok(())
}
