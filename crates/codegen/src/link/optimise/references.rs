//! `iter().max()` keeps a reference to the best element so far, and reads it again in each round. Where
//! the memory cannot change, this keeps the element.

use std::collections::HashMap;

use super::early::can_repeat;
use super::flow::Flow;
use crate::llvm::{Block, Builder, Function, Instruction, Module, Opcode, Value};

const MOST_CHOICES: usize = 16;

/// The element that each pointer stands for, by its type.
type Elements<'m> = HashMap<(Value<'m>, String), Value<'m>>;

pub fn keep_elements(module: &Module) {
    for function in module.functions() {
        let flow = Flow::of(function);
        let mut loads = function.instructions();
        loads.retain(|one| one.is_plain_load());
        let edges: Vec<_> = loads
            .iter()
            .filter_map(|&load| new_loads(&flow, load))
            .flatten()
            .collect();
        for [from, to] in edges {
            if from.successors().len() > 1 && from.successors().contains(&to) {
                from.split_edge(to);
            }
        }
        let (flow, mut elements) = (Flow::of(function), Elements::new());
        loads.retain(|&load| new_loads(&flow, load).is_some());
        let kept: Vec<Value> = (loads.iter())
            .map(|&load| element(&flow, load, load.operands()[0], &mut elements))
            .collect();
        for (load, element) in loads.into_iter().zip(kept) {
            load.replace_with(element);
        }
    }
}

/// Builds the same choice among elements that `choice` makes among pointers.
fn element<'m>(
    flow: &Flow<'m>,
    like: Instruction<'m>,
    choice: Value<'m>,
    elements: &mut Elements<'m>,
) -> Value<'m> {
    let key = (choice, like.type_name());
    if let Some(&known) = elements.get(&key) {
        return known;
    }
    let choice = choice.as_instruction().expect("it has arms");
    let of_arm = |arm: Value<'m>, place: Instruction<'m>, elements: &mut Elements<'m>| {
        if is_choice(arm) {
            return element(flow, like, arm, elements);
        }
        *earlier_load(flow, like, arm, place).unwrap_or_else(|| {
            let load = Builder::before(place).copy(like);
            load.set_operand(0, arm);
            load
        })
    };
    let builder = Builder::before(choice);
    if choice.opcode() == Opcode::Select {
        let x = choice.operands();
        let [yes, no] = [x[1], x[2]].map(|arm| of_arm(arm, choice, elements));
        return *elements
            .entry(key)
            .or_insert_with(|| builder.select(x[0], yes, no));
    }
    let either = builder.phi(*like);
    elements.insert(key, *either);
    either.take_incoming(choice, |arm, from| of_arm(arm, from.terminator(), elements));
    *either
}

/// The pointers that `choice` is one of.
pub fn arms(choice: Value) -> Option<Vec<Value>> {
    match choice.operation()? {
        (Opcode::Select, x) => Some(x[1..].to_vec()),
        (Opcode::Phi, x) => Some(x),
        _ => None,
    }
}

/// The instruction by which it is settled that `choice` takes the arm at `position`.
fn place_of_arm(choice: Instruction, position: usize) -> Instruction {
    match choice.opcode() {
        Opcode::Phi => choice.incoming()[position].1.terminator(),
        _ => choice,
    }
}

/// If `load` is of a choice that a loop makes among elements which are read anyway: the ways from
/// block to block on which one of those must be read sooner.
fn new_loads<'m>(flow: &Flow<'m>, load: Instruction<'m>) -> Option<Vec<[Block<'m>; 2]>> {
    let (mut choices, mut edges, mut next) = (vec![load.operands()[0]], Vec::new(), 0);
    while let Some(&choice) = choices.get(next) {
        (next < MOST_CHOICES && is_choice(choice)).then_some(())?;
        for (position, arm) in arms(choice)?.into_iter().enumerate() {
            let place = place_of_arm(choice.as_instruction()?, position);
            if is_choice(arm) {
                choices.extend((!choices.contains(&arm)).then_some(arm));
                continue;
            }
            is_constant_memory(load.function(), arm).then_some(())?;
            if earlier_load(flow, load, arm, place).is_none() {
                (place.opcode() == Opcode::Branch && is_read_at_once(load, choice)).then_some(())?;
                edges.push([place.block(), choice.as_instruction()?.block()]);
            }
        }
        next += 1;
    }
    let is_made_in_loop = |one: Instruction<'m>| {
        one.opcode() == Opcode::Select && flow.innermost_loop(one.block()).is_some()
    };
    let mut made = choices.into_iter().filter_map(Value::as_instruction);
    made.any(is_made_in_loop).then_some(edges)
}

/// The pointer that an iterator steps is a phi too, but other pointers are worked out from it.
fn is_choice(pointer: Value) -> bool {
    let is_step = |user: Value| matches!(user.operation(), Some((Opcode::Address, _)));
    arms(pointer).is_some() && !pointer.users().into_iter().any(is_step)
}

/// Whether `pointer` is into what a `&` parameter points at.
pub fn is_constant_memory<'m>(function: Function<'m>, pointer: Value<'m>) -> bool {
    let (mut seen, mut pending) = (Vec::new(), vec![pointer.base()]);
    while let Some(base) = pending.pop() {
        let has = |name| function.parameter_has_attribute(base, name);
        match arms(base) {
            _ if seen.contains(&base) => continue,
            Some(arms) if seen.len() < MOST_CHOICES => {
                pending.extend(arms.iter().map(|one| one.base()))
            }
            _ if has("noalias") && has("readonly") => {}
            _ => return false,
        }
        seen.push(base);
    }
    true
}

fn loads_like<'m>(
    like: Instruction<'m>,
    pointer: Value<'m>,
) -> impl Iterator<Item = Instruction<'m>> {
    let users = pointer
        .users()
        .into_iter()
        .filter_map(Value::as_instruction);
    users.filter(move |one| one.is_plain_load() && one.type_name() == like.type_name())
}

/// A load of `pointer` that is sure to have run before `place`.
fn earlier_load<'m>(
    flow: &Flow<'m>,
    like: Instruction<'m>,
    pointer: Value<'m>,
    place: Instruction<'m>,
) -> Option<Instruction<'m>> {
    loads_like(like, pointer).find(|&load| match load.block() == place.block() {
        true => {
            place
                .block()
                .instructions()
                .into_iter()
                .find(|&one| one == load || one == place)
                == Some(load)
        }
        false => flow
            .dominators(place.block())
            .any(|one| one == load.block()),
    })
}

/// Whether `choice` is a phi that its own block is sure to read. The way in may then read it instead.
fn is_read_at_once<'m>(like: Instruction<'m>, choice: Value<'m>) -> bool {
    let Some(phi) = choice
        .as_instruction()
        .filter(|one| one.opcode() == Opcode::Phi)
    else {
        return false;
    };
    let first: Vec<Instruction> = (phi.block().instructions().into_iter())
        .take_while(|&one| can_repeat(one))
        .collect();
    loads_like(like, choice).any(|load| first.contains(&load))
}
