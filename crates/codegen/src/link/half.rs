//! Gives the `half` crate's `f16` and `bf16` the card's instructions.
//!
//! `half` adds by widening both numbers to `f32` in software, adding, and narrowing again. With
//! LLVM's own conversions in place of those, the optimiser sees that `add.f16` gives the same result.

use super::substitutes;
use crate::Error;
use crate::llvm::{Instruction, Module, Opcode, Target, Value};
use crate::options::Options;

/// The first compute capability that converts to `bf16`.
const BF16_CAPABILITY: u32 = 80;

pub fn use_instructions(
    module: &mut Module,
    target: &Target,
    options: &Options,
) -> Result<(), Error> {
    let conversions = conversions(options);
    let symbol = |name: &str| format!("__half_{name}");
    let define = |(name, from, to, body): &Conversion| {
        let symbol = symbol(name);
        format!("define {to} @{symbol}({from} %x) alwaysinline {{\n{body}\nret {to} %result\n}}\n")
    };
    module.link(target.parse(&conversions.iter().map(define).collect::<String>())?)?;

    for function in module.functions() {
        let path = function.source_name();
        let in_half = path
            .strip_prefix("half::")
            .and_then(|path| path.rsplit_once("::"));
        let Some(("binary16::arch" | "binary16::convert" | "bfloat::convert", name)) = in_half
        else {
            continue;
        };
        let instruction = module.function(&symbol(name));
        let Some(instruction) = instruction.filter(|found| found.has_type_of(function)) else {
            continue;
        };
        // The port has marked the old calls as never inlined, so each is made anew.
        for call in function
            .users()
            .into_iter()
            .filter_map(Value::as_instruction)
        {
            if call.callee() == Some(function) {
                call.replace_with_call(instruction, &call.operands()[..1]);
            }
        }
    }
    Ok(())
}

/// `half`'s name for it, the types that it takes and gives, and LLVM IR from `%x` to `%result`.
type Conversion = (&'static str, &'static str, &'static str, String);

/// Those from `f64` stay: `half` drops the lowest bits before it rounds, and the card does not.
fn conversions(options: &Options) -> Vec<Conversion> {
    let widen = |from: &str, to: &str| {
        format!("%narrow = bitcast i16 %x to {from}\n%result = fpext {from} %narrow to {to}")
    };
    let narrow = |to: &str| {
        format!("%narrow = fptrunc float %x to {to}\n%result = bitcast {to} %narrow to i16")
    };
    let to_f16 = match options.flush_subnormals {
        // That option is for `f32`, but LLVM would flush in `add.f16` too. It cannot see through this.
        true => r#"%result = call i16 asm "cvt.rn.f16.f32 $0, $1;", "=h,f"(float %x)"#.to_owned(),
        false => narrow("half"),
    };
    let mut all = vec![
        (
            "f16_to_f32_fallback",
            "i16",
            "float",
            widen("half", "float"),
        ),
        (
            "f16_to_f64_fallback",
            "i16",
            "double",
            widen("half", "double"),
        ),
        ("f32_to_f16_fallback", "float", "i16", to_f16),
        ("bf16_to_f32", "i16", "float", widen("bfloat", "float")),
    ];
    let to_bf16 = match options.architecture.capability() >= BF16_CAPABILITY {
        true => narrow("bfloat"),
        false => TO_BF16_BY_INTEGERS.to_owned(),
    };
    all.push(("f32_to_bf16", "float", "i16", to_bf16));
    all
}

/// Adding just under half of the last place, or half where that place is odd, rounds ties to even.
const TO_BF16_BY_INTEGERS: &str = "
    %bits = bitcast float %x to i32
    %upper = lshr i32 %bits, 16
    %odd = and i32 %upper, 1
    %bias = add i32 %odd, 32767
    %sum = add i32 %bits, %bias
    %rounded = lshr i32 %sum, 16
    %quiet = or i32 %upper, 64
    %is_nan = fcmp uno float %x, %x
    %chosen = select i1 %is_nan, i32 %quiet, i32 %rounded
    %result = trunc i32 %chosen to i16";

/// `half` rounds after each operation. But an `f32` add that the optimiser has narrowed may still be
/// fused with a multiply, and LLVM's C interface cannot take that flag off. So it is made anew.
pub fn round_each_operation(module: &mut Module, target: &Target) -> Result<(), Error> {
    substitutes::put_in(module, target, unfused)
}

/// The name and the IR of a function that does `instruction`, if that is narrow and might be fused.
fn unfused(instruction: Instruction) -> Option<(String, String)> {
    let operation = match instruction.opcode() {
        Opcode::FloatAdd => "fadd",
        Opcode::FloatSubtract => "fsub",
        Opcode::FloatMultiply => "fmul",
        _ => return None,
    };
    // It may be a vector, such as `<2 x half>`.
    let float = instruction.type_name();
    if !float.contains("half") && !float.contains("bfloat") {
        return None;
    }
    let name = format!("__half_{operation} {float}");
    let ir = format!(
        "define {float} @\"{name}\"({float} %a, {float} %b) alwaysinline {{\n\
         %result = {operation} {float} %a, %b\n\
         ret {float} %result\n}}\n"
    );
    Some((name, ir))
}
