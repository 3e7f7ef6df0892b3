//! Copies some of a function's blocks.

use std::collections::HashMap;

use super::flow::Loop;
use crate::llvm::{Block, Builder, Instruction, Opcode, Value};

/// Past this, the time to compile a copy of a loop costs more than it saves.
const MOST_INSTRUCTIONS: usize = 3000;

pub struct Duplicate<'m> {
    /// The copy of each block.
    pub blocks: HashMap<Block<'m>, Block<'m>>,
    values: HashMap<Value<'m>, Value<'m>>,
}

impl<'m> Duplicate<'m> {
    /// The copies lead to each other, and on to wherever the `originals` do. Where those are entered
    /// from the first block of `entries`, the copies' phis expect the second. The caller adds that branch.
    pub fn of(originals: &[Block<'m>], entries: [Block<'m>; 2]) -> Self {
        let function = entries[0].function();
        let blocks: HashMap<Block, Block> = originals
            .iter()
            .map(|&one| (one, function.add_block()))
            .collect();
        let mut values = HashMap::new();
        for &block in originals {
            let builder = Builder::at_end(blocks[&block]);
            for one in block.instructions() {
                let copy = if one.opcode() == Opcode::Phi {
                    builder.phi(*one)
                } else {
                    builder.copy(one)
                };
                values.insert(*one, *copy);
            }
        }
        let duplicate = Self { blocks, values };
        for &block in originals {
            duplicate.connect(block, entries);
        }
        duplicate
    }

    /// What the copies have in place of `value`.
    pub fn value(&self, value: Value<'m>) -> Value<'m> {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// Where `from` and its copy both lead to `to`: gives a phi of the two to each use of a value of
    /// the `originals` that `is_later` than that.
    pub fn meet(
        &self,
        originals: &[Block<'m>],
        [from, to]: [Block<'m>; 2],
        is_later: impl Fn(Block<'m>) -> bool,
    ) {
        for made in originals.iter().flat_map(|block| block.instructions()) {
            let mut later = uses(made);
            later.retain(|&(.., place)| is_later(place));
            if !later.is_empty() {
                let either = Builder::before(to.instructions()[0]).phi(*made);
                either.add_incoming(self.value(*made), self.blocks[&from]);
                either.add_incoming(*made, from);
                for (user, position, _) in later {
                    user.set_operand(position, *either);
                }
            }
        }
    }

    fn connect(&self, block: Block<'m>, [entry, new_entry]: [Block<'m>; 2]) {
        let here = self.blocks[&block];
        for (one, copy) in block.instructions().into_iter().zip(here.instructions()) {
            if one.opcode() == Opcode::Phi {
                for (value, from) in one.incoming() {
                    if let Some(&from) = self.blocks.get(&from) {
                        copy.add_incoming(self.value(value), from);
                    } else if from == entry {
                        copy.add_incoming(value, new_entry);
                    }
                }
                continue;
            }
            for (position, operand) in one.operands().into_iter().enumerate() {
                if let Some(&new) = self.values.get(&operand) {
                    copy.set_operand(position, new);
                }
            }
        }
        for next in block.successors() {
            if let Some(&copy) = self.blocks.get(&next) {
                here.redirect(next, copy);
                continue;
            }
            for phi in next.phis() {
                phi.add_incoming(self.value(phi.incoming_from(block)), here);
            }
        }
    }
}

/// Each instruction that reads `made`, which of its operands that is, and the block where it reads it.
pub fn uses(made: Instruction) -> Vec<(Instruction, usize, Block)> {
    let mut uses = Vec::new();
    for user in made.users().into_iter().filter_map(Value::as_instruction) {
        for (position, operand) in user.operands().into_iter().enumerate() {
            // A phi reads its operand at the end of the block that it comes from.
            let place = match user.opcode() {
                Opcode::Phi => user.incoming()[position].1,
                _ => user.block(),
            };
            if operand == *made {
                uses.push((user, position, place));
            }
        }
    }
    uses
}

/// All threads must reach one and the same barrier or shuffle, so a loop with one stays single.
pub fn can_be_copied(of: &Loop) -> bool {
    of.instructions().count() <= MOST_INSTRUCTIONS
        && of.is_closed()
        && of
            .instructions()
            .all(|one| !one.call_has_attribute("convergent") && one.opcode() != Opcode::StackSlot)
}
