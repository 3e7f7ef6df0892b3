//! What a round of a loop does, supposing that some of its values are known.

use std::collections::{HashMap, HashSet};

use super::super::flow::Loop;
use crate::llvm::{Block, Builder, Comparison, Instruction, Opcode, Sign, Value};

pub struct Round<'m> {
    /// A constant or an earlier value for each instruction that has one.
    values: HashMap<Value<'m>, Value<'m>>,
    /// The ways from block to block that it may take.
    edges: HashSet<[Block<'m>; 2]>,
}

impl<'m> Round<'m> {
    pub fn supposing(
        of: &Loop<'m>,
        known: impl IntoIterator<Item = (Value<'m>, Value<'m>)>,
    ) -> Self {
        let mut round = Self {
            values: known.into_iter().collect(),
            edges: HashSet::new(),
        };
        for (position, &block) in of.blocks.iter().enumerate() {
            let before = block.predecessors();
            // A way back from a later block has not been looked at yet.
            let starts_loop = before.iter().any(|one| of.blocks[position..].contains(one));
            if !starts_loop && !before.into_iter().any(|from| round.may_go(from, block)) {
                continue;
            }
            for one in block.instructions() {
                if !(starts_loop && one.opcode() == Opcode::Phi)
                    && let Some(value) = round.simpler(one)
                {
                    round.values.entry(*one).or_insert(value);
                }
            }
            let sure = block.branch().and_then(|(condition, [yes, no])| {
                Some(if round.value(condition).as_integer()? == 1 {
                    yes
                } else {
                    no
                })
            });
            let next = sure.map_or_else(|| block.successors(), |one| vec![one]);
            round.edges.extend(next.into_iter().map(|to| [block, to]));
        }
        round
    }

    pub fn value(&self, value: Value<'m>) -> Value<'m> {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn may_go(&self, from: Block<'m>, to: Block<'m>) -> bool {
        self.edges.contains(&[from, to])
    }

    fn simpler(&self, one: Instruction<'m>) -> Option<Value<'m>> {
        let x: Vec<Value> = one.operands().into_iter().map(|x| self.value(x)).collect();
        // Of constants, it builds only its answer.
        let fold = || Builder::before(one);
        let number = |position: usize| x[position].as_integer();
        match one.opcode() {
            Opcode::Phi => {
                let mut taken = one.incoming();
                taken.retain(|&(_, from)| self.may_go(from, one.block()));
                let first = self.value(taken.first()?.0);
                let agrees = |&(other, _): &(Value<'m>, _)| self.value(other) == first;
                taken.iter().all(agrees).then_some(first)
            }
            Opcode::Select => Some(x[if number(0)? == 1 { 1 } else { 2 }]),
            Opcode::Compare => {
                let are_numbers = number(0).and(number(1)).is_some();
                (are_numbers || x.iter().all(|side| side.is_null_pointer())).then_some(())?;
                let (left, right, test) = (x[0], x[1], one.as_comparison()?);
                Some(fold().compare(Comparison {
                    left,
                    right,
                    ..test
                }))
            }
            Opcode::ZeroExtend | Opcode::Truncate => {
                number(0)?;
                Some(fold().resize(x[0], one.integer_bits()?, Sign::Unsigned))
            }
            opcode @ (Opcode::And | Opcode::Or | Opcode::Xor)
                if number(0).and(number(1)).is_some() =>
            {
                Some(fold().binary(opcode, x[0], x[1]))
            }
            opcode @ (Opcode::And | Opcode::Or) if one.integer_bits() == Some(1) => {
                let decides = u64::from(opcode == Opcode::Or);
                x.into_iter()
                    .find(|side| side.as_integer() == Some(decides))
            }
            Opcode::Add | Opcode::Address if x.len() == 2 && number(1) == Some(0) => Some(x[0]),
            _ => None,
        }
    }
}
