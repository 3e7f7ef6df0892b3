//! `filter` and `flat_map` look for each item by a loop of their own, inside the `for`.
//!
//! ```text
//! loop { while !keep(i) { i += 1 }; body }       becomes    loop { if keep(i) { body } }
//! loop { while row is empty { next row }; body }  becomes    loop { next row; while row has items { body } }
//! ```

use super::super::duplicate::{Duplicate, uses};
use super::super::early::can_repeat;
use super::super::flow::{Flow, Loop, only};
use super::is_from;
use super::round::Round;
use crate::llvm::{Block, Builder, Function, Instruction, Module, Value};

pub fn rearrange_searches(module: &Module) {
    for function in module.functions() {
        while rearrange_one(function).is_some() {}
    }
}

fn rearrange_one(function: Function) -> Option<()> {
    let flow = Flow::of(function);
    flow.loops.iter().find_map(|outer| {
        let search = search_at_start(&flow, outer)?;
        let test = search.header.terminator();
        if is_from(test, &["iter/adapters/flatten.rs"]) {
            let entry = outer.preheader()?;
            let first = first_way(outer, search)?;
            join(outer, search);
            enter_at(first, entry, search.header);
        } else {
            is_from(
                test,
                &["iter/adapters/filter.rs", "iter/adapters/filter_map.rs"],
            )
            .then_some(())?;
            join(outer, search);
        }
        Some(())
    })
}

/// The loop that each round of `outer` starts with, if it steps `outer`'s own variables.
fn search_at_start<'f, 'm>(flow: &'f Flow<'m>, outer: &Loop<'m>) -> Option<&'f Loop<'m>> {
    let start = only(&outer.header.successors())?;
    let search = flow.loops.iter().find(|one| one.header == start)?;
    let variables = outer.header.phis();
    let is_handed_on = |phi: Instruction<'m>| {
        let first = phi.incoming_from(outer.header);
        variables.iter().any(|&one| *one == first) && first.users().len() == 1
    };
    (outer.header.instructions().len() == variables.len() + 1
        && search.preheader() == Some(outer.header)
        && search.header.phis().into_iter().all(is_handed_on))
    .then_some(search)
}

/// Makes the two one loop, which starts at the header of `search`.
fn join<'m>(outer: &Loop<'m>, search: &Loop<'m>) {
    let inner_phis = search.header.phis();
    let variables = outer.header.phis().into_iter().map(|variable| {
        let is_its = |phi: &Instruction<'m>| phi.incoming_from(outer.header) == *variable;
        (variable, inner_phis.iter().copied().find(is_its))
    });
    for (variable, inner) in variables.collect::<Vec<_>>() {
        let joined = Builder::before(search.header.instructions()[0]).phi(*variable);
        for (value, from) in variable.incoming() {
            joined.add_incoming(value, from);
        }
        for latch in search.header.predecessors() {
            if search.contains(latch) {
                joined.add_incoming(inner.map_or(*joined, |one| one.incoming_from(latch)), latch);
            }
        }
        for old in inner.into_iter().chain([variable]) {
            old.replace_with(*joined);
        }
    }
    // Nothing leads to the old header after this, and it leads only to itself.
    for block in outer.header.predecessors() {
        block.redirect(outer.header, search.header);
    }
    outer.header.redirect(search.header, outer.header);
}

/// Where the first test of `search` is sure to lead, if its two ways meet only at that test again.
fn first_way<'m>(outer: &Loop<'m>, search: &Loop<'m>) -> Option<Block<'m>> {
    let (entry, (condition, ways)) = (outer.preheader()?, search.header.branch()?);
    let start = |phi: Instruction<'m>| {
        let variable = phi.incoming_from(outer.header).as_instruction()?;
        Some((*phi, variable.incoming_from(entry)))
    };
    let starts: Vec<(Value, Value)> = search.header.phis().into_iter().filter_map(start).collect();
    let truth = Round::supposing(search, starts)
        .value(condition)
        .as_integer()?;
    let [first, other] = if truth == 1 { ways } else { [ways[1], ways[0]] };

    let flow = Flow::of(entry.function());
    let is_past = |way: Block<'m>, place| flow.dominators(place).any(|one| one == way);
    let made = [outer.header, search.header].map(Block::instructions);
    let is_placed = |(.., place): (_, _, Block<'m>)| {
        [outer.header, search.header].contains(&place)
            || is_past(first, place)
            || is_past(other, place)
    };
    let is_own = |way: Block| way.predecessors().len() == 1 && way.phis().is_empty();
    let is_pure = |one: &Instruction| can_repeat(*one);
    (ways.into_iter().all(is_own)
        && made[1].iter().all(is_pure)
        && made.concat().into_iter().flat_map(uses).all(is_placed))
    .then_some(first)
}

/// Has `entry` go straight to `first`, where it went by way of `header`.
fn enter_at<'m>(first: Block<'m>, entry: Block<'m>, header: Block<'m>) {
    let flow = Flow::of(entry.function());
    let copy = Duplicate::of(&[header], [entry, entry]);
    let shortcut = copy.blocks[&header];
    shortcut.terminator().remove();
    Builder::at_end(shortcut).jump(first);
    copy.meet(&[header], [header, first], |place| {
        flow.dominators(place).any(|one| one == first)
    });
    entry.redirect(header, shortcut);
    header.forget_predecessor(entry);
}
