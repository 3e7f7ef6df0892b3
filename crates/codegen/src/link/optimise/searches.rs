//! Gets a loop that may stop early, as `position` and `any` do, ready to be unrolled.

use std::collections::HashSet;

use super::checks::panics;
use super::counts;
use super::duplicate::uses;
use super::facts::{self, Claim, Parts};
use super::flow::{Flow, Loop, change_innermost_loops};
use super::opaque::Opaque;
use crate::llvm::{Block, Builder, Instruction, Module, Value};

const MOST_TESTS: usize = 8;
/// Threads that run so few instructions one after another lose less than it takes to gather them.
const SHORT_WAY: usize = 12;

/// LLVM tests `k < n && a[k] == x` by one branch, and can then not count the rounds. This gives the
/// element a branch of its own, in front.
pub fn test_elements_first(module: &Module) {
    for function in module.functions() {
        let separated = Flow::of(function)
            .innermost_loops()
            .filter_map(separate)
            .count();
        if separated > 0 {
            counts::in_function(function);
        }
    }
}

fn separate(of: &Loop) -> Option<()> {
    let latch = of.latch().filter(|latch| !latch.is_never_unrolled())?;
    let stays = facts::claim_on_edge(latch, of.header)?;
    let exit = latch
        .successors()
        .into_iter()
        .find(|&one| !of.contains(one))?;
    let (mut pending, mut tests) = (vec![stays], Vec::new());
    while let Some(claim) = pending.pop() {
        match facts::parts(claim) {
            _ if tests.len() + pending.len() > MOST_TESTS => return None,
            Parts::Both(both) => pending.extend(both),
            _ => tests.push(claim),
        }
    }
    let (counting, looking): (Vec<Claim>, Vec<Claim>) = tests
        .into_iter()
        .partition(|&claim| facts::is_about_counters(of, claim.0));
    let reads = of.instructions().any(Instruction::is_plain_load);
    (reads && !counting.is_empty() && !looking.is_empty()).then_some(())?;

    let top = latch.split_before(latch.terminator());
    let builder = Builder::at_end(top).on_line_of(latch.terminator());
    let holds = |(condition, truth)| {
        if truth {
            condition
        } else {
            builder.not(condition)
        }
    };
    let both = |a, b| builder.select(a, b, builder.truth(false));
    // The test of an element may be poison where a counter has ended the loop.
    let looking = looking
        .into_iter()
        .map(|claim| builder.freeze(holds(claim)))
        .reduce(both)?;
    let counting = counting.into_iter().rev().map(holds).reduce(both)?;
    latch.set_condition(holds((counting, stays.1)));
    builder.branch(looking, [latch, exit]);
    for phi in exit.phis() {
        phi.add_incoming(phi.incoming_from(latch), top);
    }
    Some(())
}

/// ptxas gathers a warp's threads only at a place that all of them come to. If a search has two ways
/// out, those that leave by one in different rounds would each go on alone. So all leave by one block,
/// and only then take their own way.
pub fn leave_together<'m>(module: &'m Module, opaque: Opaque<'m>) {
    change_innermost_loops(module, |flow, of| {
        let mut exits = of.exits();
        exits.retain(|&exit| !panics(exit));
        let is_own = |exit: &Block| exit.predecessors().into_iter().all(|one| of.contains(one));
        (exits.iter().all(is_own) && has_long_way(flow, of, &exits) && of.is_closed())
            .then(|| gather(&exits, opaque))
    });
}

/// Whether much is done after one of the `exits` that is not done after all of them.
fn has_long_way<'m>(flow: &Flow<'m>, of: &Loop<'m>, exits: &[Block<'m>]) -> bool {
    let ways: Vec<HashSet<Block>> = exits.iter().map(|&exit| flow.onwards_from(exit)).collect();
    let is_long = |way: &HashSet<Block<'m>>| {
        let own = way
            .iter()
            .filter(|block| !ways.iter().all(|other| other.contains(block)));
        let cost = |&block: &Block<'m>| match flow.innermost_loop(block) {
            Some(inner) if !inner.contains(of.header) => SHORT_WAY,
            _ => block.instructions().len() - block.phis().len() - 1,
        };
        own.filter(|&&block| !panics(block))
            .map(cost)
            .sum::<usize>()
            >= SHORT_WAY
    };
    ways.iter().any(is_long)
}

fn gather<'m>(exits: &[Block<'m>], opaque: Opaque<'m>) {
    let meeting = exits[0].function().add_block();
    let builder = Builder::at_end(meeting).on_line_of(exits[0].terminator());
    let landings: Vec<Block> = (exits.iter())
        .map(|exit| exit.split_before(exit.instructions()[exit.phis().len()]))
        .collect();
    let only_from = |own: Block<'m>, value: Value<'m>, otherwise: Value<'m>| {
        let phi = builder.phi(value);
        for &landing in &landings {
            phi.add_incoming(if landing == own { value } else { otherwise }, landing);
        }
        phi
    };
    let mut came_by = Vec::new();
    for &landing in &landings {
        Builder::at_end(landing).jump(meeting);
        for phi in landing.phis() {
            let readers = uses(phi);
            let carried = only_from(landing, *phi, phi.undefined());
            readers
                .into_iter()
                .for_each(|(user, position, _)| user.set_operand(position, *carried));
        }
        came_by.push(only_from(
            landing,
            builder.truth(true),
            builder.truth(false),
        ));
    }
    let mut here = meeting;
    let (last, others) = exits.split_last().expect("there are several");
    for (&exit, flag) in others.iter().zip(came_by) {
        let (builder, next) = (
            Builder::at_end(here).on_line_of(exit.terminator()),
            meeting.function().add_block(),
        );
        // LLVM would send each way straight to its own exit again.
        builder.branch(builder.call(opaque.copy, &[*flag]), [exit, next]);
        here = next;
    }
    Builder::at_end(here).jump(*last);
}
