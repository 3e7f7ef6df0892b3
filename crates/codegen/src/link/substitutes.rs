//! Puts a few lines of LLVM IR in the place of an instruction.

use std::collections::BTreeMap;

use crate::Error;
use crate::llvm::{Instruction, Linkage, Module, Target};

/// `definition` gives the name and the IR of an `alwaysinline` function, for each instruction that it
/// replaces. That takes the instruction's operands, or a call's arguments.
pub fn put_in(
    module: &mut Module,
    target: &Target,
    definition: fn(Instruction) -> Option<(String, String)>,
) -> Result<(), Error> {
    let all = module.instructions().into_iter();
    let needed: BTreeMap<String, String> = all.filter_map(definition).collect();
    if needed.is_empty() {
        return Ok(());
    }
    let originals: Vec<String> = module.functions().iter().map(|one| one.name()).collect();
    module.link(target.parse(&needed.into_values().collect::<String>())?)?;
    for function in originals.iter().filter_map(|name| module.function(name)) {
        for one in function.instructions() {
            if let Some(substitute) = definition(one).and_then(|(name, _)| module.function(&name)) {
                substitute.set_linkage(Linkage::Internal);
                one.replace_with_call(substitute, &one.operands()[..substitute.parameters().len()]);
            }
        }
    }
    target.run(module, "always-inline,globaldce")
}
