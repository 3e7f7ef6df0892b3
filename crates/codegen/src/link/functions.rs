//! Tells LLVM, before any pass has run, what rustc does not know about GPU code.

use crate::llvm::{Module, Opcode, Value};
use crate::options::Options;

pub fn prepare(module: &Module, options: &Options) {
    for function in module.functions() {
        if function.name().starts_with("llvm.") {
            continue;
        }
        // Any function may hold a barrier or a shuffle, which must not be copied into branches.
        // LLVM takes the mark off again where it can prove otherwise.
        function.add_attribute("convergent");
        function.remove_option("target-cpu");
        function.remove_option("target-features");
        if options.flush_subnormals {
            function.set_option("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
        let contract = !options.no_contraction && !needs_exact_rounding(function);
        prepare_instructions(&function.instructions(), contract);
    }
}

/// A maths library's error bounds rely on each operation being rounded as it is written.
fn needs_exact_rounding(function: Value) -> bool {
    let name = function.source_name();
    name.starts_with("__") || name.contains("libm::")
}

fn prepare_instructions(instructions: &[Value], contract: bool) {
    for (position, &instruction) in instructions.iter().enumerate() {
        match instruction.opcode() {
            Opcode::FloatAddOrMultiply if contract => instruction.allow_contraction(),
            Opcode::Call => {
                if !instruction.calls_intrinsic() {
                    instruction.add_call_attribute("convergent");
                }
                // Each panic keeps a trap of its own, so that the line table can say which it was.
                if instructions[position + 1].opcode() == Opcode::Unreachable {
                    instruction.add_call_attribute("nomerge");
                }
            }
            _ => {}
        }
    }
}
