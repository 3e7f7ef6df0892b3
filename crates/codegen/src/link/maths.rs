//! Gives a body to each `__nv_*` function that cuda_std's maths calls. The first of these that has
//! it wins: a single instruction, the toolkit's libdevice, the port's portable version.

use std::fs;

use super::{builtins, optimise};
use crate::Error;
use crate::llvm::{Function, Linkage, Module, Target, Value};
use crate::options::Options;

const LIBDEVICE_PREFIX: &str = "__nv_";
pub const PORTABLE_PREFIX: &str = "__portable_";
/// Of the port's functions that return a pair, as `libm::sincosf` does.
const PAIR_PREFIX: &str = "__portable_pair_";
const LIBRARY_PATHS: [&str; 3] = ["libm::math::", "cuda_std::maths::", "cuda_std::gpu_libm::"];

/// The symbol to look for in the archive when `symbol` is missing.
pub fn portable_name(symbol: &str) -> String {
    match symbol.strip_prefix(LIBDEVICE_PREFIX) {
        Some(name) => format!("{PORTABLE_PREFIX}{name}"),
        None => symbol.to_owned(),
    }
}

pub fn resolve(module: &mut Module, target: &Target, options: &Options) -> Result<(), Error> {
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
    let mut provided = target.parse(&instructions)?;
    if let Some(libdevice) = libdevice()? {
        let libdevice = target.adopt(libdevice);
        for function in libdevice.functions() {
            // Whole functions are copied only where they are wanted, and never over an instruction.
            let name = function.name();
            // Our `powi` is the same method, and with a constant exponent leaves only multiplications.
            let is_ours = provided.function(&name).is_some() || name.starts_with("__nv_powi");
            let is_wanted = names.contains(&name) && !is_ours;
            if function.is_defined() && !function.is_local() {
                function.set_linkage(if is_wanted {
                    Linkage::External
                } else {
                    Linkage::OnDemand
                });
            }
        }
        provided.link(libdevice)?;
        optimise::leave_arrays_in_memory(&provided);
    }
    module.link(provided)?;

    for (symbol, twin) in libm {
        let Some(function) = module.function(&symbol) else {
            continue;
        };
        let fits = |other: &Function| other.is_defined() && other.has_type_of(function);
        let named = |name: &str| module.function(name).filter(fits);
        let pair = twin.replacen(LIBDEVICE_PREFIX, PAIR_PREFIX, 1);
        if let Some(faster) = named(&twin) {
            function.replace_uses_with(faster);
        } else if let Some(portable) = named(&portable_name(&twin)).or_else(|| named(&pair)) {
            redirect_outside_calls(function, portable);
        }
    }
    for function in missing(module) {
        if let Some(portable) = module.function(&portable_name(&function.name())) {
            function.replace_uses_with(portable);
        }
    }
    Ok(())
}

/// Calls within `libm` stay, since its error bounds rely on its own functions. So do the port's,
/// which would call themselves.
fn redirect_outside_calls<'m>(function: Function<'m>, portable: Function<'m>) {
    for call in function
        .users()
        .into_iter()
        .filter_map(Value::as_instruction)
    {
        let caller = call.function().source_name();
        let is_inside = caller.starts_with(PORTABLE_PREFIX)
            || LIBRARY_PATHS.iter().any(|path| caller.contains(path));
        if call.callee() == Some(function) && !is_inside {
            call.replace_with_call(portable, &call.operands()[..function.parameters().len()]);
        }
    }
}

fn missing(module: &Module) -> Vec<Function<'_>> {
    let mut functions = module.functions();
    functions.retain(|found| !found.is_defined() && found.name().starts_with(LIBDEVICE_PREFIX));
    functions
}

/// The symbols of the `libm` crate's functions, which glam calls, each with the name of its libdevice twin.
fn libm_functions(module: &Module) -> Vec<(String, String)> {
    let with_twin = |function: Function| {
        let path = function.source_name();
        let (_file, name) = path.strip_prefix("libm::math::")?.split_once("::")?;
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric());
        is_plain.then(|| (function.name(), format!("{LIBDEVICE_PREFIX}{name}")))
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
