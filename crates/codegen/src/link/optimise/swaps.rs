//! `swap` moves floats as integers. In a sorting network LLVM then keeps each value twice, as a float
//! to compare and an integer to move, and chooses each by an instruction of its own. A register holds either.

use std::collections::HashMap;

use crate::llvm::{Builder, Module, Opcode, Value};

pub fn choose_once(module: &Module) {
    for block in module.functions().into_iter().flat_map(|one| one.blocks()) {
        let mut chosen: HashMap<[Value; 3], Value> = HashMap::new();
        for choice in block.instructions() {
            if let Some((Opcode::Select, x)) = choice.operation() {
                let first = *chosen
                    .entry([x[0], bits_of(x[1]), bits_of(x[2])])
                    .or_insert(*choice);
                if first != *choice {
                    choice.replace_with(Builder::before(choice).same_bits(first, *choice));
                }
            }
        }
    }
}

fn bits_of(value: Value) -> Value {
    match value.operation() {
        Some((Opcode::BitCast, x)) => bits_of(x[0]),
        _ => value,
    }
}
