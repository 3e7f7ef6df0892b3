//! A card can make a load conditional without a branch, and so start several at once, unless there is
//! a check in the way. In a stencil that tests for each edge, this takes the checks out of the `if`s:
//!
//! ```text
//! if x > 0 { check(i - 1); sum += a[i - 1] }    becomes    check(x == 0 || i - 1); if x > 0 { sum += a[i - 1] }
//! ```

use std::collections::HashSet;

use super::checks::Check;
use super::early::is_harmless;
use super::flow::{Flow, only};
use super::merge::{can_move, is_unseen, used_by_failure};
use crate::llvm::{Block, Builder, Module};

/// A longer `if` stays a branch anyway.
const MOST_INSTRUCTIONS: usize = 32;

/// An `if` with nothing in it that could be missed after a panic, and no further `if`.
pub struct Detour<'m> {
    head: Block<'m>,
    /// The blocks for true and for false, in order.
    pub arms: [Vec<Block<'m>>; 2],
    pub join: Block<'m>,
}

impl<'m> Detour<'m> {
    pub fn at(head: Block<'m>) -> Option<Self> {
        let (_, ways) = head.branch().filter(|_| Check::ending(head).is_none())?;
        let [(yes, join), (no, other)] = [follow(ways[0])?, follow(ways[1])?];
        let all = || yes.iter().chain(&no);
        let work = || all().flat_map(|one| one.instructions().into_iter().rev().skip(1));
        let is_plain = join == other && join != head && join.predecessors().len() == 2;
        (is_plain && work().count() <= MOST_INSTRUCTIONS && work().all(is_unseen)).then_some(())?;
        let arms = [yes, no];
        Some(Self { head, arms, join })
    }

    pub fn has_check(&self) -> bool {
        self.arms
            .iter()
            .flatten()
            .any(|&one| Check::ending(one).is_some())
    }

    fn lift_checks(&self) {
        let (condition, _) = self.head.branch().expect("it is an `if`");
        for (arm, truth) in self.arms.iter().zip([true, false]) {
            let inside: HashSet<Block> = arm.iter().copied().collect();
            for check in arm.iter().filter_map(|&one| Check::ending(one)) {
                let mut moves = Vec::new();
                let can_have = |value| can_move(value, &inside, &is_harmless, &mut moves);
                let needed = used_by_failure(check);
                if !needed.is_some_and(|all| all.into_iter().chain([check.condition]).all(can_have))
                {
                    break;
                }
                let top = self.head.split_before(self.head.terminator());
                let builder = Builder::at_end(top).on_line_of(check.block.terminator());
                moves.into_iter().for_each(|one| builder.take(one));
                let [mut yes, mut no] =
                    [check.orient(&builder, check.condition), builder.truth(true)];
                if !truth {
                    (yes, no) = (no, yes);
                }
                builder.branch(
                    builder.select(condition, yes, no),
                    [self.head, check.failure],
                );
                check.failure.rename_predecessor(check.block, top);
                check.block.terminator().remove();
                Builder::at_end(check.block).jump(check.pass);
            }
        }
    }
}

/// The blocks from `start` that run one after another unless they panic, and the one after them.
fn follow(start: Block) -> Option<(Vec<Block>, Block)> {
    let (mut blocks, mut block) = (Vec::new(), start);
    while only(&block.predecessors()).is_some() && blocks.len() < MOST_INSTRUCTIONS {
        blocks.push(block);
        block =
            (Check::ending(block).map(|check| check.pass)).or_else(|| only(&block.successors()))?;
    }
    Some((blocks, block))
}

/// One `if` alone is left as it is: its loads have no others to start with.
pub fn lift_checks(module: &Module) {
    for function in module.functions() {
        let order = Flow::of(function).order.into_iter();
        let all: Vec<Detour> = order
            .filter_map(Detour::at)
            .filter(Detour::has_check)
            .collect();
        let heads: HashSet<Block> = all.iter().map(|one| one.head).collect();
        let pairs = all.iter().map(|one| [one.head, next_choice(one.join)]);
        let paired: HashSet<Block> = pairs
            .filter(|[_, next]| heads.contains(next))
            .flatten()
            .collect();
        // The last first, since each takes the start of its head away to a new block.
        let wanted = all.iter().rev().filter(|one| paired.contains(&one.head));
        wanted.for_each(Detour::lift_checks);
    }
}

/// The first block from `start` that does not end in a check.
fn next_choice(start: Block) -> Block {
    let passed = std::iter::successors(Some(start), |&one| Some(Check::ending(one)?.pass));
    passed.take(MOST_INSTRUCTIONS).last().unwrap_or(start)
}
