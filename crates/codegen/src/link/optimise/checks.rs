//! A check is a branch of which one side panics: a bounds check, an `assert!`, a test for a zero divisor.

use crate::llvm::{Block, Builder, Opcode, Value};

#[derive(Clone, Copy)]
pub struct Check<'m> {
    /// The block that ends in the branch.
    pub block: Block<'m>,
    pub condition: Value<'m>,
    /// What the condition is when all is well.
    pub passes_if: bool,
    pub pass: Block<'m>,
    pub failure: Block<'m>,
}

impl<'m> Check<'m> {
    pub fn ending(block: Block<'m>) -> Option<Self> {
        let (condition, [yes, no]) = block.branch()?;
        let (passes_if, pass, failure) = match (panics(yes), panics(no)) {
            (false, true) => (true, yes, no),
            (true, false) => (false, no, yes),
            _ => return None,
        };
        let check = Self {
            block,
            condition,
            passes_if,
            pass,
            failure,
        };
        condition.as_integer().is_none().then_some(check)
    }

    /// Makes it always pass.
    pub fn remove(self) {
        self.block
            .set_condition(self.condition.constant(1, self.passes_if.into()));
    }

    /// Turns "passes" into a value for the condition, and back.
    pub fn orient(self, builder: &Builder<'m>, truth: Value<'m>) -> Value<'m> {
        if self.passes_if {
            truth
        } else {
            builder.not(truth)
        }
    }
}

/// The most branches between a failed check and its trap.
const DEPTH: u32 = 4;

pub fn panics(block: Block) -> bool {
    panics_within(block, DEPTH)
}

fn panics_within(block: Block, depth: u32) -> bool {
    match &block.successors()[..] {
        [] => block.terminator().opcode() == Opcode::Unreachable,
        next => depth > 0 && next.iter().all(|&one| panics_within(one, depth - 1)),
    }
}
