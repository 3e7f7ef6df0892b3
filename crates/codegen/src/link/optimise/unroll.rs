//! Tells LLVM's unroller what it cannot see for itself.

use super::counters::Variable;
use super::flow::{Flow, Loop};
use crate::Error;
use crate::llvm::{Attributes, Block, Function, Instruction, Module, Opcode, Unrolling, Value};

/// `#[unroll]` calls this at the start of a loop's body, with the count, or 0 for all rounds.
const HINT: &str = "__gpulab_unroll";
/// Half of the most registers that a thread can have.
const LARGEST_ARRAY_BYTES: u64 = 512;
const STAYS_IN_MEMORY: &str = "gpulab.stays_in_memory";
/// The most instructions between a counter and the address that it changes.
const DEPTH: u32 = 6;

/// Turns each hint into a request on its loop. It runs before any pass has moved the call.
pub fn take_hints(module: &Module) {
    let calls = module
        .function(HINT)
        .map(|hint| hint.users())
        .unwrap_or_default();
    for call in calls.into_iter().filter_map(Value::as_instruction) {
        let unrolling = match call.operands()[0].as_integer() {
            Some(0) | None => Unrolling::Fully,
            Some(1) => Unrolling::Never,
            Some(times) => Unrolling::Times(times as u32),
        };
        if let Some(hinted) = Flow::of(call.function()).innermost_loop(call.block()) {
            Block::set_unrolling(&hinted.latches, unrolling);
        }
        call.remove();
    }
}

/// A maths library indexes its arrays by an argument's exponent, so no unrolling puts one in registers.
/// A loop that calls it is then treated as one with no array.
pub fn leave_arrays_in_memory(library: &Module) {
    for slot in library.instructions() {
        if slot.opcode() == Opcode::StackSlot {
            slot.mark(STAYS_IN_MEMORY);
        }
    }
}

/// A register has no address, so a small array stays in registers only if each index is a constant.
pub fn loops_over_arrays(module: &Module) {
    for function in module.functions() {
        for over in &Flow::of(function).loops {
            let variables = Variable::all(over);
            let counters: Vec<Value> = (variables.iter())
                .filter(|one| one.start.as_integer().is_some() && one.step(over).is_some())
                .map(|one| *one.current)
                .collect();
            let is_counted =
                |address: Instruction| counters.iter().any(|&one| depends_on(*address, one, DEPTH));
            let mut addresses = over
                .instructions()
                .filter(|one| one.opcode() == Opcode::Address);
            if !over.latches[0].has_unrolling()
                && addresses.any(|one| is_in_small_array(*one) && is_counted(one))
            {
                Block::set_unrolling(&over.latches, Unrolling::Fully);
            }
        }
    }
}

/// Unrolling a loop that has another inside would only make the code longer.
pub fn spare_outer_loops(module: &Module) {
    for function in module.functions() {
        let loops = Flow::of(function).loops;
        for (position, outer) in loops.iter().enumerate() {
            if loops[position + 1..]
                .iter()
                .any(|inner| outer.contains(inner.header))
            {
                Block::set_unrolling(&outer.latches, Unrolling::Never);
            }
        }
    }
}

pub fn indexes_array(of: &Loop) -> bool {
    of.instructions()
        .any(|one| one.operands().into_iter().any(is_in_small_array))
}

fn is_in_small_array(pointer: Value) -> bool {
    let bytes = pointer
        .base()
        .as_instruction()
        .filter(|slot| !slot.is_marked(STAYS_IN_MEMORY))
        .and_then(Instruction::stack_bytes);
    bytes.is_some_and(|bytes| bytes <= LARGEST_ARRAY_BYTES)
}

fn depends_on<'m>(value: Value<'m>, counter: Value<'m>, depth: u32) -> bool {
    match value.operation() {
        _ if value == counter => true,
        None | Some((Opcode::Phi | Opcode::Load | Opcode::Call, _)) => false,
        Some((_, operands)) => {
            depth > 0
                && operands
                    .into_iter()
                    .any(|one| depends_on(one, counter, depth - 1))
        }
    }
}

/// Instructions that involve no other thread. All inline PTX starts out as convergent, and a loop
/// with that in it is neither given two versions nor unrolled at run time.
const OWN_THREAD_ONLY: [&str; 30] = [
    "abs", "add", "addc", "atom", "bfe", "bfi", "cos", "cvt", "cvta", "div", "ex2", "fma", "ld",
    "lg2", "mad", "madc", "max", "min", "mul", "prmt", "rcp", "red", "rsqrt", "sin", "sqrt", "st",
    "sub", "subc", "tanh", "tex",
];

pub fn allow_copies_of_assembly(module: &Module) {
    let is_own = |statement: &str| {
        let statement =
            statement.trim_start_matches(|c: char| c.is_whitespace() || "{}".contains(c));
        let name = statement.split(['.', ' ', '\t']).next();
        statement.is_empty()
            || statement.starts_with(".reg")
            || name.is_some_and(|name| OWN_THREAD_ONLY.contains(&name))
    };
    for call in module.instructions() {
        if call
            .assembly()
            .is_some_and(|text| text.split(';').all(is_own))
        {
            call.remove_call_attribute("convergent");
        }
    }
}

/// A shuffle or a vote. From sm_70 it waits for the lanes of its mask, whichever copy of it they run.
pub fn is_exchange(function: Function) -> bool {
    let name = function.name();
    name.starts_with("llvm.nvvm.shfl.sync.")
        || (name.starts_with("llvm.nvvm.vote.") && name.ends_with(".sync"))
}

/// Lets the `unroller` give a loop with an exchange in it a second loop for its last few rounds.
pub fn with_copies_of_exchanges(
    module: &mut Module,
    unroller: impl FnOnce(&mut Module) -> Result<(), Error>,
) -> Result<(), Error> {
    let exchanges = module
        .functions()
        .into_iter()
        .filter(|&one| is_exchange(one));
    let names: Vec<String> = exchanges.map(|one| one.name()).collect();
    for function in names.iter().filter_map(|name| module.function(name)) {
        function.remove_plain_attribute("convergent");
        for call in function
            .users()
            .into_iter()
            .filter_map(Value::as_instruction)
        {
            call.remove_call_attribute("convergent");
        }
    }
    unroller(module)?;
    let convergent = Attributes::of_function("convergent")?;
    for function in names.iter().filter_map(|name| module.function(name)) {
        function.add_attributes(&convergent);
    }
    Ok(())
}
