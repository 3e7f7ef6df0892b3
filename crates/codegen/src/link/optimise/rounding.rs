//! Rust's `x as i32` saturates, and gives 0 for a NaN. LLVM spells that out in seven instructions, but
//! the card's own conversion saturates too. It differs only for a NaN, where either type has 64 bits.
//! `round` takes nine instructions likewise, where three do.

use super::super::substitutes;
use crate::Error;
use crate::llvm::{Instruction, Module, Target};

pub fn use_instructions(module: &mut Module, target: &Target) -> Result<(), Error> {
    substitutes::put_in(module, target, definition)
}

/// The name and the text of a function that does the same as `call`.
fn definition(call: Instruction) -> Option<(String, String)> {
    match call.callee()?.name().as_str() {
        "llvm.round.f32" => Some(round("float", "f32", 'f')),
        "llvm.round.f64" => Some(round("double", "f64", 'd')),
        _ => saturating_cast(call),
    }
}

/// Rounded towards zero, the sum with a half never goes up to the next integer by mistake.
fn round(float: &str, bits: &str, letter: char) -> (String, String) {
    let name = format!("__round_{bits}");
    let text = format!(
        "define {float} @{name}({float} %x) alwaysinline {{
          %half = call {float} @llvm.copysign.{bits}({float} 0.5, {float} %x)
          %sum = call {float} @llvm.nvvm.add.rz.{letter}({float} %x, {float} %half)
          %result = call {float} @llvm.trunc.{bits}({float} %sum)
          ret {float} %result
        }}\n"
    );
    (name, text)
}

fn saturating_cast(cast: Instruction) -> Option<(String, String)> {
    let is_signed = match cast.callee()?.name().get(..16)? {
        "llvm.fptosi.sat." => true,
        "llvm.fptoui.sat." => false,
        _ => return None,
    };
    let (float, bits) = (cast.operands()[0].type_name(), cast.integer_bits()?);
    let from = match float.as_str() {
        "float" => "f",
        "double" => "d",
        _ => return None,
    };
    let to = match (is_signed, bits) {
        (true, 32) => "i",
        (false, 32) => "ui",
        (true, 64) => "ll",
        (false, 64) => "ull",
        _ => return None,
    };
    let convert = format!("call i{bits} @llvm.nvvm.{from}2{to}.rz");
    let body = match (from, to) {
        ("f", "i" | "ui") => format!("%result = {convert}(float %x)"),
        ("f", "ull") => format!(
            "%number = call float @llvm.nvvm.fmax.f(float %x, float 0.0)
            %result = {convert}(float %number)"
        ),
        _ => format!(
            "%integer = {convert}({float} %x)
            %is_nan = fcmp uno {float} %x, 0.0
            %result = select i1 %is_nan, i{bits} 0, i{bits} %integer"
        ),
    };
    let name = format!("__cast_{from}2{to}");
    let text = format!(
        "define i{bits} @{name}({float} %x) alwaysinline {{\n{body}\nret i{bits} %result\n}}\n"
    );
    Some((name, text))
}
