//! Adds up each term of an unrolled loop as soon as it is there.
//!
//! Where a sum is needed only at the end of a kernel, LLVM moves all its arithmetic there. After 16
//! rounds of `sum += x.sin()`, that leaves the 16 branches for a huge angle back to back, with nothing
//! to do while each waits, and the results of all of them in registers.

use std::collections::{HashMap, HashSet};

use super::early::is_harmless;
use super::flow::Flow;
use crate::llvm::{Block, Builder, Instruction, Module, Opcode, Value};

const FEWEST_DETOURS: usize = 3;

pub fn add_up_early(module: &Module) {
    for function in module.functions() {
        let flow = Flow::of(function);
        let detours = flow
            .order
            .iter()
            .copied()
            .filter(|&one| ends_detour(&flow, one));
        let detours: HashSet<Block> = detours.collect();
        for &block in &flow.order {
            if detours.len() >= FEWEST_DETOURS && flow.innermost_loop(block).is_none() {
                lift(&flow, &detours, block);
            }
        }
    }
}

fn lift<'m>(flow: &Flow<'m>, detours: &HashSet<Block<'m>>, block: Block<'m>) {
    let mut places: Vec<Block> = flow.dominators(block).collect();
    places.reverse();
    let depth: HashMap<Block, usize> = places.iter().copied().zip(0..).collect();
    places.retain(|&one| one != block && detours.contains(&one));
    if places.len() < FEWEST_DETOURS {
        return;
    }
    // Each of these is a position in `places`, or one past them for `block` itself.
    let stays = places.len();
    let mut earliest: HashMap<Value, usize> = HashMap::new();
    let mut wanted: HashMap<Value, usize> = HashMap::new();
    let instructions = block.instructions();
    for &one in &instructions {
        let ready = |value: Value<'m>| {
            let made = value.as_instruction()?.block();
            let is_before =
                |place: &Block<'m>| depth.get(&made).is_none_or(|&own| depth[place] < own);
            Some(
                earliest
                    .get(&value)
                    .copied()
                    .unwrap_or(places.partition_point(is_before)),
            )
        };
        let operands = one
            .operands()
            .into_iter()
            .filter_map(|value| Some((value, ready(value)?)));
        let operands: Vec<_> = operands.collect();
        let last = operands.iter().map(|&(_, place)| place).max().unwrap_or(0);
        let place = if is_harmless(one) || is_estimate(one) {
            last
        } else {
            stays
        };
        // Only what joins an older value to a newer one saves a register by moving.
        if operands
            .iter()
            .any(|&(value, own)| own < place && value.users().len() == 1)
        {
            wanted.insert(*one, place);
        }
        earliest.insert(*one, place);
    }
    // The rest moves only as far as its users do.
    for &one in instructions.iter().rev() {
        let users = one
            .users()
            .into_iter()
            .filter_map(|user| wanted.get(&user).copied());
        let place = users
            .chain(wanted.get(&*one).copied())
            .min()
            .unwrap_or(stays);
        wanted.insert(*one, place);
    }
    for one in instructions {
        if let Some(place) = places.get(wanted[&*one]) {
            Builder::before(place.terminator()).take(one);
        }
    }
}

/// Whether it is one of the card's approximate instructions, which LLVM does not know to be harmless.
fn is_estimate(instruction: Instruction) -> bool {
    let name = instruction.callee().map(|callee| callee.name());
    name.is_some_and(|name| name.starts_with("llvm.nvvm.") && name.contains(".approx"))
}

/// Whether ways meet at `block` of which one has a loop or a call. ptxas turns a shorter branch into
/// straight code, and orders that as it likes.
fn ends_detour<'m>(flow: &Flow<'m>, block: Block<'m>) -> bool {
    if block.phis().is_empty() || flow.innermost_loop(block).is_some() {
        return false;
    }
    let fork = flow.dominators(block).nth(1);
    let is_call = |one: Instruction| {
        one.opcode() == Opcode::Call && one.callee().is_some_and(|callee| !callee.is_intrinsic())
    };
    let (mut between, mut next) = (vec![block], 0);
    while let Some(&one) = between.get(next) {
        for earlier in one.predecessors() {
            if Some(earlier) != fork && !between.contains(&earlier) {
                between.push(earlier);
            }
        }
        next += 1;
    }
    between[1..].iter().any(|&one| {
        flow.innermost_loop(one).is_some() || one.instructions().into_iter().any(is_call)
    })
}
