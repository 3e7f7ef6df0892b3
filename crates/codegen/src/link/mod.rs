//! From an archive of unoptimised bitcode to PTX.

mod archive;
mod atomics;
mod builtins;
mod faulty_passes;
mod faulty_patterns;
mod functions;
mod half;
mod inline_ptx;
mod lines;
mod maths;
mod optimise;
mod output;
mod panics;
mod ptxas_faults;
mod signatures;
mod software;
mod statics;
mod substitutes;

use std::path::Path;

use crate::llvm::{self, Linkage, Module, Symbol, Target};
use crate::options::Options;
use crate::{Error, Toolchain};

/// The driver provides these to every kernel.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

pub fn link(
    toolchain: &Toolchain,
    archive: &[u8],
    options: &Options,
    output: &Path,
) -> Result<(), Error> {
    // SAFETY: this is the library that rustc itself runs on.
    unsafe { llvm::load(&toolchain.llvm_library()?, &llvm_flags(options)) }?;
    let architecture = options.architecture;
    let target = Target::new(
        architecture,
        output::lowest_version(architecture),
        !options.unoptimised,
    )?;
    faulty_passes::check(&target)?;

    // 1. Gather the kernels, and everything that they call.
    let mut module = target.parse(&(builtins::prelude(options) + &software::declarations()))?;
    archive::link_needed_members(&mut module, archive)?;
    let signatures = signatures::take(&module, architecture)?;
    software::replace_with_calls(&module);
    maths::resolve(&mut module, &target, options)?;
    half::use_instructions(&mut module, &target, options)?;
    keep_only_exports(&module);
    target.run(&mut module, "globaldce")?;
    atomics::scoped::define(&mut module, &target)?;

    // 2. Tell LLVM what rustc does not know, and optimise.
    functions::prepare(&module, options)?;
    statics::place(&module)?;
    optimise::take_hints(&module);
    let panics = panics::Messages::gather(&mut module, &target, options)?;
    module.verify()?;
    match options.unoptimised {
        true => target.run(&mut module, "default<O0>,globaldce")?,
        false => optimise::run(&mut module, &target)?,
    }

    // 3. Check what is left, and print it.
    atomics::translate(&mut module, &target, architecture)?;
    half::round_each_operation(&mut module, &target)?;
    faulty_patterns::hide(&mut module, &target)?;
    panics.attach(&module, options)?;
    check_defined(&module)?;
    statics::finish(&module)?;
    match options.line_tables {
        true => lines::point_at_user_code(&module),
        false => module.strip_line_tables(),
    }
    output::write(&mut module, &signatures, options, output)
}

fn llvm_flags(options: &Options) -> Vec<String> {
    let mut flags = vec![faulty_passes::flag()];
    flags.extend(optimise::LLVM_FLAGS.map(String::from));
    flags.push(String::from(match options.fast_sqrt {
        true => "-nvptx-prec-sqrtf32=0",
        false => "-nvvm-reflect-add=__CUDA_PREC_SQRT=1",
    }));
    if options.fast_division {
        flags.push("-nvptx-prec-divf32=1".to_owned());
    }
    flags
}

/// The host sees kernels, `#[no_mangle]` statics and `#[externally_visible]` functions. With the
/// rest internal, the optimiser may inline or drop it.
fn keep_only_exports(module: &Module) {
    let export = |symbol: Symbol, exported: bool| {
        if symbol.is_defined() && !symbol.is_local() && !symbol.is_intrinsic() {
            symbol.set_linkage(match exported {
                true => Linkage::External,
                false => Linkage::Internal,
            });
        }
    };
    for function in module.functions() {
        export(
            *function,
            function.is_kernel() || function.section() == ".visible",
        );
        function.clear_section();
    }
    for global in module.statics() {
        export(*global, archive::is_exported_name(&global.name()));
    }
}

fn check_defined(module: &Module) -> Result<(), Error> {
    for symbol in module.symbols() {
        let name = symbol.name();
        let provided = symbol.is_intrinsic()
            || name == statics::DYNAMIC_SHARED
            || SYSTEM_CALLS.contains(&name.as_str());
        if symbol.is_defined() || provided {
            continue;
        }
        let users = symbol.all_users();
        if let Some(user) = module.symbols().iter().find(|user| users.contains(user)) {
            return Err(Error::UndefinedSymbol {
                symbol: symbol.source_name(),
                user: user.source_name(),
            });
        }
    }
    Ok(())
}
