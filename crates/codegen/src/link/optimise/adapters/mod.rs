//! Takes apart the loops of iterators whose rounds are not all alike.
//!
//! A `for` calls one `next` in every round, whether the item is the first of a row, the last of a
//! chunk or from the second half of a `chain`. In C those would be separate loops, each stepping evenly.

mod chains;
mod chunks;
mod nests;
mod phases;
mod round;
mod zips;

use std::path::Path;

use super::flow::Flow;
use crate::Error;
use crate::llvm::{Function, Instruction, Module, Target};

pub use nests::rearrange_searches;

/// Each copies a loop's body.
const MOST_SPLITS: usize = 16;

/// Splits one loop of `function` into its usual rounds and the rest. Returns whether there was one.
fn split_one(function: Function) -> bool {
    let flow = Flow::of(function);
    let split = |of| {
        chains::split(&flow, of)
            .or_else(|| chunks::split(of))
            .or_else(|| zips::split(&flow, of))
    };
    let mut wanted = (flow.loops.iter().rev()).filter(|of| !of.latches[0].is_never_unrolled());
    wanted.find_map(split).is_some()
}

/// The `passes` run after each split. They must give each loop a preheader, and phis at its exits.
pub fn split_loops(module: &mut Module, target: &Target, passes: &str) -> Result<(), Error> {
    let names: Vec<String> = module.functions().iter().map(|one| one.name()).collect();
    for name in names {
        for _ in 0..MOST_SPLITS {
            if !module.function(&name).is_some_and(split_one) {
                break;
            }
            target.run_on(module, &name, passes)?;
        }
    }
    Ok(())
}

/// Whether `instruction` was inlined through one of these `files` of `core`. That says only
/// whether a change is worth making: the same loop written by hand may be meant to stay as it is.
fn is_from(instruction: Instruction, files: &[&str]) -> bool {
    let folder = Path::new("core/src");
    instruction.locations().into_iter().any(|place| {
        let file = place.file();
        (files.iter()).any(|name| Path::new(&file).ends_with(folder.join(name)))
    })
}
