//! What may run earlier than it is written.

use super::flow::only;
use crate::llvm::{Block, Builder, Instruction, Module, Opcode, Value};

/// Whether it can run early with any operands. At worst its result is then poison.
pub fn is_harmless(instruction: Instruction) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Divide | Remainder | SignedDivide | SignedRemainder => instruction.operands()[1]
            .as_signed()
            .is_some_and(|divisor| divisor > 0),
        Call => {
            instruction.call_has_attribute("speculatable")
                && !instruction.call_has_attribute("convergent")
        }
        Add | Subtract | Multiply | ShiftLeft | ShiftRight | SignedShiftRight | And | Or | Xor
        | Address | Truncate | ZeroExtend | SignExtend | Compare | Select | Freeze
        | ExtractValue | InsertValue | BitCast | AddressSpaceCast | FloatAdd | FloatSubtract
        | FloatMultiply | FloatDivide | FloatNegate | FloatCompare | FloatNarrow | FloatWiden
        | FloatToUnsigned | FloatToSigned | UnsignedToFloat | SignedToFloat | PointerToInteger => {
            true
        }
        _ => false,
    }
}

/// Whether it does nothing but work out a value, or where to go next.
pub fn is_idle(instruction: Instruction) -> bool {
    matches!(instruction.opcode(), Opcode::Phi | Opcode::Branch)
        || is_harmless(instruction)
        || is_note(instruction)
}

/// Whether nobody could tell that it had run twice.
pub fn can_repeat(one: Instruction) -> bool {
    is_idle(one) || one.is_plain_load()
}

/// Whether it only tells LLVM something.
pub fn is_note(instruction: Instruction) -> bool {
    const NOTES: [&str; 2] = ["llvm.assume", "llvm.experimental.noalias.scope.decl"];
    instruction
        .callee()
        .is_some_and(|callee| NOTES.contains(&callee.name().as_str()))
}

/// In `w[0] < w[1] && w[1] > w[2]`, the last load is behind a branch. Where the next round of an
/// unrolled loop makes that load anyway, it moves in front, and the branch can go.
pub fn loads_that_follow_anyway(module: &Module) {
    for block in module
        .functions()
        .into_iter()
        .flat_map(|function| function.blocks())
    {
        hoist_loads(block);
    }
}

fn hoist_loads(side: Block) -> Option<()> {
    let (before, after) = (only(&side.predecessors())?, only(&side.successors())?);
    before
        .branch()
        .filter(|(_, both)| both.contains(&after) && after != side)?;
    let later = first_loads(after);
    let builder = Builder::before(before.terminator());
    let is_inside = |value: Value| {
        value
            .as_instruction()
            .is_some_and(|one| one.block() == side)
    };
    for load in first_loads(side) {
        let address = load.operands()[0];
        let own = address.as_instruction().filter(|_| is_inside(address));
        let can_move =
            own.is_none_or(|own| is_harmless(own) && !own.operands().into_iter().any(is_inside));
        if can_move && later.iter().any(|&other| reads_the_same(load, other)) {
            own.into_iter()
                .chain([load])
                .for_each(|one| builder.take(one));
        }
    }
    Some(())
}

/// Those that are sure to run once the block starts, with no store before them.
fn first_loads(block: Block) -> Vec<Instruction> {
    let all = block.instructions().into_iter();
    let quiet = all
        .take_while(|&one| one.opcode() == Opcode::Phi || is_harmless(one) || one.is_plain_load());
    quiet.filter(|one| one.is_plain_load()).collect()
}

fn reads_the_same<'m>(a: Instruction<'m>, b: Instruction<'m>) -> bool {
    let parts = |address: Value<'m>| {
        Some((
            address.as_instruction()?.element_bytes()?,
            address.operation()?,
        ))
    };
    let (here, there) = (a.operands()[0], b.operands()[0]);
    // What `b`'s own block works out may differ from the round before.
    let is_new = |value: &Value| {
        value
            .as_instruction()
            .is_some_and(|one| one.block() == b.block())
    };
    let operands = parts(here).map_or(vec![here], |(_, (_, operands))| operands);
    a.type_name() == b.type_name()
        && !operands.iter().any(is_new)
        && (here == there || parts(here).is_some_and(|parts_here| Some(parts_here) == parts(there)))
}
