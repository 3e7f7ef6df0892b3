//! Has a copy of a loop take over, from the first round that is not a usual one.
//!
//! ```text
//! loop { round }    becomes    while usual { round }; loop { round }
//! ```
//!
//! The copy starts that round again, so the test must come before anything that cannot be done twice.

use std::collections::HashSet;

use super::super::duplicate::{Duplicate, can_be_copied};
use super::super::early::can_repeat;
use super::super::flow::Loop;
use crate::llvm::{Block, Builder, Instruction, Value};

/// In a longer loop, the iterator is a small share of the work.
const MOST_INSTRUCTIONS: usize = 400;

/// Tests what `is_usual` builds, just before `place`. Returns the copy, which has no such test.
pub fn hand_over<'m>(
    of: &Loop<'m>,
    place: Instruction<'m>,
    is_usual: impl FnOnce(&Builder<'m>) -> Value<'m>,
) -> Option<Duplicate<'m>> {
    let preheader = of.preheader()?;
    let is_small = of.instructions().count() <= MOST_INSTRUCTIONS;
    (is_small && can_be_copied(of) && can_start_again(of, place)).then_some(())?;

    let bridge = preheader.function().add_block();
    let copy = Duplicate::of(&of.blocks, [preheader, bridge]);
    Builder::at_end(bridge).jump(copy.blocks[&of.header]);
    for (variable, copied) in of
        .header
        .phis()
        .into_iter()
        .zip(copy.blocks[&of.header].phis())
    {
        copied.set_incoming(bridge, *variable);
    }

    let block = place.block();
    let builder = Builder::at_end(block.split_before(place)).on_line_of(place);
    builder.branch(is_usual(&builder), [block, bridge]);
    Some(copy)
}

/// Whether all that a round may have run before `place` can be done twice.
fn can_start_again<'m>(of: &Loop<'m>, place: Instruction<'m>) -> bool {
    let before = |block: Block<'m>| match block == of.header {
        true => Vec::new(),
        false => block.predecessors(),
    };
    let (mut passed, mut pending) = (HashSet::new(), before(place.block()));
    while let Some(block) = pending.pop() {
        if passed.insert(block) {
            pending.extend(before(block));
        }
    }
    let own = place.block().instructions().into_iter();
    let mut earlier = (passed.iter().flat_map(|block| block.instructions()))
        .chain(own.take_while(|&one| one != place));
    !passed.contains(&place.block()) && earlier.all(can_repeat)
}
