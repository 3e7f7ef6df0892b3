//! Gives a body to each `__nv_*` function that cuda_std's maths calls. The first of these that has
//! it wins: a single instruction, the toolkit's libdevice, the port's portable version.

use std::fs;

use super::builtins;
use crate::Error;
use crate::llvm::{Linkage, Machine, Module, Value};
use crate::options::Options;

const LIBDEVICE_PREFIX: &str = "__nv_";
pub const PORTABLE_PREFIX: &str = "__portable_";

/// The symbol to look for in the archive when `symbol` is missing.
pub fn portable_name(symbol: &str) -> String {
    match symbol.strip_prefix(LIBDEVICE_PREFIX) {
        Some(name) => format!("{PORTABLE_PREFIX}{name}"),
        None => symbol.to_owned(),
    }
}

pub fn resolve(module: &Module, machine: &Machine, options: &Options) -> Result<(), Error> {
    let libm = if options.override_libm {
        libm_functions(module)
    } else {
        Vec::new()
    };
    let mut names: Vec<String> = missing(module)
        .iter()
        .map(|function| function.name())
        .collect();
    names.extend(libm.iter().map(|(_, name)| name.clone()));
    names.sort();
    names.dedup();

    let instructions: String = names
        .iter()
        .filter_map(|name| builtins::maths_instruction(name))
        .collect();
    let provided = Module::from_ir(&instructions)?;
    machine.adopt(&provided);
    if let Some(libdevice) = libdevice()? {
        machine.adopt(&libdevice);
        for function in libdevice.functions() {
            // Whole functions are copied only where they are wanted, and never over an instruction.
            let name = function.name();
            let is_wanted = names.contains(&name) && provided.function(&name).is_none();
            if function.is_defined() && !function.is_local() {
                function.set_linkage(if is_wanted {
                    Linkage::External
                } else {
                    Linkage::OnDemand
                });
            }
        }
        provided.link(libdevice)?;
    }
    module.link(provided)?;

    for (function, name) in libm {
        let faster = module.function(&name).filter(|faster| faster.is_defined());
        if let Some(faster) = faster.filter(|faster| faster.has_type_of(function)) {
            function.replace_uses_with(faster);
        }
    }
    for function in missing(module) {
        if let Some(portable) = module.function(&portable_name(&function.name())) {
            function.replace_uses_with(portable);
        }
    }
    Ok(())
}

fn missing(module: &Module) -> Vec<Value> {
    let mut functions = module.functions();
    functions.retain(|found| !found.is_defined() && found.name().starts_with(LIBDEVICE_PREFIX));
    functions
}

/// The `libm` crate's functions, which glam calls, each with the name of its libdevice twin.
fn libm_functions(module: &Module) -> Vec<(Value, String)> {
    let with_twin = |function: Value| {
        let path = function.source_name();
        let (_file, name) = path.strip_prefix("libm::math::")?.split_once("::")?;
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric());
        is_plain.then(|| (function, format!("{LIBDEVICE_PREFIX}{name}")))
    };
    module
        .functions()
        .into_iter()
        .filter_map(with_twin)
        .collect()
}

fn libdevice() -> Result<Option<Module>, Error> {
    let root = find_cuda_helper::find_cuda_root();
    let path = root.map(|root| root.join("nvvm/libdevice/libdevice.10.bc"));
    let Some(path) = path.filter(|path| path.is_file()) else {
        return Ok(None);
    };
    Module::from_bitcode(&fs::read(&path).map_err(Error::io("read", &path))?).map(Some)
}
