//! Tells LLVM, before any pass has run, what rustc does not know about GPU code.

use crate::Error;
use crate::llvm::{Attributes, Block, Function, Module, Opcode, Unrolling};
use crate::options::Options;

pub fn prepare(module: &Module, options: &Options) -> Result<(), Error> {
    // Any function may hold a barrier or a shuffle, which must not be copied into branches.
    // LLVM takes the mark off again where it can prove otherwise.
    let convergent = Attributes::of_function("convergent")?;
    // Each panic keeps a trap of its own, so that the line table can say which it was.
    let never_merged = Attributes::of_function("nomerge")?;
    let subnormals = Attributes::of_function(subnormal_mode(options))?;
    let small = Attributes::of_function("minsize optsize")?;

    for function in module
        .functions()
        .into_iter()
        .filter(|one| !one.is_intrinsic())
    {
        function.add_attributes(&convergent);
        function.add_attributes(&subnormals);
        function.remove_attribute("target-cpu");
        function.remove_attribute("target-features");
        // `==` on slices calls it, and this would keep it from being inlined.
        if function.name() == "memcmp" {
            function.remove_attribute("no-builtins");
        }

        if only_formats(function) {
            function.add_attributes(&small);
            // Its loops are not known yet, and the mark means nothing on any other branch.
            let mut branching = function.blocks();
            branching.retain(|block| !block.successors().is_empty());
            if !branching.is_empty() {
                Block::set_unrolling(&branching, Unrolling::Never);
            }
        }

        let contract = !options.no_contraction && !needs_exact_rounding(function);
        let instructions = function.instructions();
        for (position, &instruction) in instructions.iter().enumerate() {
            match instruction.opcode() {
                Opcode::FloatAdd | Opcode::FloatSubtract | Opcode::FloatMultiply if contract => {
                    instruction.allow_contraction();
                }
                Opcode::Call => {
                    if !instruction
                        .callee()
                        .is_some_and(|callee| callee.is_intrinsic())
                    {
                        instruction.add_call_attributes(&convergent);
                    }
                    if instructions[position + 1].opcode() == Opcode::Unreachable {
                        instruction.add_call_attributes(&never_merged);
                    }
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// LLVM 23 renames this attribute, and would silently ignore the old name.
fn subnormal_mode(options: &Options) -> &'static str {
    match (
        options.flush_subnormals,
        Attributes::exists("denormal_fpenv"),
    ) {
        (false, _) => "",
        (true, true) => "denormal_fpenv(float: preservesign)",
        (true, false) => r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
    }
}

/// Whether it is part of `core`'s way from a value to text. Unrolled and inlined as a kernel is, printing
/// one float takes 80,000 lines of PTX and every register.
fn only_formats(function: Function) -> bool {
    const MODULES: [&str; 4] = [
        "fmt::",
        "num::flt2dec::",
        "num::bignum::",
        "num::diy_float::",
    ];
    let name = function.source_name();
    // From Rust 1.96 the last three are under `imp`.
    let name = name.replace("::imp::", "::");
    let path = name.trim_start_matches('<').strip_prefix("core::");
    let is_inside = path.is_some_and(|path| MODULES.iter().any(|one| path.starts_with(one)));
    function.is_defined() && (is_inside || name.contains(" as core::fmt::"))
}

/// A maths library's error bounds rely on each operation being rounded as it is written.
fn needs_exact_rounding(function: Function) -> bool {
    let name = function.source_name();
    name.starts_with("__") || name.contains("libm::")
}
