//! The optimiser: LLVM's passes, in an order that suits Rust on a GPU, with our own between them.
//!
//! A GPU hides the wait for memory by starting several loads at once. It cannot start one past a
//! branch, and each bounds check is a branch. So most of this is about getting checks out of the way,
//! such that a kernel still panics exactly where it would have.

mod adapters;
mod bounds;
mod checks;
mod choices;
mod clamps;
mod copies;
mod counters;
mod counts;
mod descriptor;
mod detours;
mod duplicate;
mod early;
mod facts;
mod flow;
mod heads;
mod iterators;
mod merge;
mod narrow;
mod neighbours;
mod offsets;
mod opaque;
mod options;
mod orderings;
mod references;
mod rounding;
mod searches;
mod swaps;
mod tallies;
mod terms;
mod unroll;
mod versions;
mod widen;

pub use unroll::{leave_arrays_in_memory, take_hints};

use crate::Error;
use crate::llvm::{Module, Target};

/// LLVM's own limits are made for a CPU's caches. An array stays in registers only if every loop over
/// it is unrolled, and ptxas unrolls a simple loop further by itself.
pub const LLVM_FLAGS: [&str; 13] = [
    "-unroll-threshold=2000",
    "-unroll-max-iteration-count-to-analyze=64",
    "-unroll-partial-threshold=150",
    "-unroll-max-count=8",
    "-unroll-runtime-multi-exit",
    "-scev-cheap-expansion-budget=16",
    "-unroll-remainder",
    "-unroll-runtime-epilog",
    // It would forget that a counter never wraps.
    "-disable-lftr",
    // It would share the last element of a 16-byte store with the path for a ragged end, and so split it.
    "-simplifycfg-sink-common=false",
    // These wait for step 4.
    "-disable-lsr",
    "-unroll-runtime=false",
    "-unroll-allow-partial=false",
];

const COMBINE: &str = "instcombine<no-verify-fixpoint>";
const SHARE: &str = "early-cse<memssa>";
/// Gives each loop one block before it, and phis for the values that leave it.
const CANONICAL: &str = "loop-simplify,lcssa";

pub fn run(module: &mut Module, target: &Target) -> Result<(), Error> {
    inline(module, target)?;
    make_loops_plain(module, target)?;
    check_before_loops(module, target)?;
    unroll_loops(module, target)?;
    finish(module, target)
}

/// Step 1: inlines, so that an iterator is a few variables in the kernel's own loop.
fn inline(module: &mut Module, target: &Target) -> Result<(), Error> {
    target.run(module, "default<O0>")?;
    apply(module, target, &["lower-expect,simplifycfg,sroa,early-cse"])?;
    let tidy = on_functions(&["sroa,early-cse", COMBINE, "simplifycfg"]);
    target.run(
        module,
        &format!("globalopt,cgscc(inline,function-attrs,{tidy}),globaldce"),
    )?;
    unroll::allow_copies_of_assembly(module);
    Ok(())
}

/// Step 2: makes those loops the ones that C would have.
fn make_loops_plain(module: &mut Module, target: &Target) -> Result<(), Error> {
    // For a GPU, LLVM would not thread the jumps that test each `Option`.
    let thread = &format!("jump-threading,correlated-propagation,{COMBINE},simplifycfg");
    Target::run_untargeted(module, &on_functions(&[thread, "sroa"]))?;
    options::test_for_end(module);
    Target::run_untargeted(module, &on_functions(&[thread]))?;
    clamps::use_min_and_max(module);
    adapters::rearrange_searches(module);
    iterators::join_continues(module);
    iterators::settle_flags(module);
    orderings::test_in_turn(module);
    apply(module, target, &[CANONICAL])?;

    // `instcombine` would give each test many forms.
    let settle = &format!("instsimplify,simplifycfg,instsimplify,loop-mssa(licm),{CANONICAL}");
    let after_split = &format!("sccp,simplifycfg,early-cse,loop(loop-deletion),early-cse,{settle}");
    // Some loops can be split only once their first round is out of the way.
    for _ in 0..2 {
        adapters::split_loops(module, target, after_split)?;
        for function in heads::move_to_ends(module) {
            target.run_on(module, &function, settle)?;
        }
    }
    counts::end_by_one_counter(module);
    // Some steps are plain only once the loop's test has moved to its end.
    for _ in 0..2 {
        iterators::step_plainly(module);
        counts::end_by_one_counter(module);
        let rotate = "reassociate,loop-mssa(loop-rotate,licm),correlated-propagation,simplifycfg";
        let passes = [COMBINE, rotate, SHARE, COMBINE, CANONICAL];
        Target::run_untargeted(module, &on_functions(&passes))?;
    }
    references::keep_elements(module);
    Ok(())
}

/// Step 3: checks once before each loop, and does all that LLVM can.
fn check_before_loops(module: &mut Module, target: &Target) -> Result<(), Error> {
    // A loop over a small array waits until that is in registers, which a second version that is not
    // unrolled would prevent.
    unroll::loops_over_arrays(module);
    versions::check_before_loops(module, |one| !unroll::indexes_array(one));
    module.verify()?;
    target.run(module, "default<O3>")?;
    // A check that is the same in every round moves in front of its loop, and needs no second version.
    apply(
        module,
        target,
        &["loop-mssa(licm,simple-loop-unswitch)", CANONICAL],
    )?;
    versions::check_before_loops(module, |one| !one.latches[0].is_never_unrolled());
    module.verify()?;
    apply(
        module,
        target,
        &["simplifycfg", SHARE, COMBINE, "loop-mssa(licm),simplifycfg"],
    )
}

/// Step 4: steps pointers through the loops, and unrolls the innermost. In this order each copy of a
/// round goes on from the last one's pointer, which takes the fewest registers.
fn unroll_loops(module: &mut Module, target: &Target) -> Result<(), Error> {
    apply(module, target, &[CANONICAL])?;
    searches::test_elements_first(module);
    counts::count_long_ones(module);
    widen::indices(module);
    apply(
        module,
        target,
        &["loop(loop-reduce)", COMBINE, "loop-simplify"],
    )?;
    counts::keep_before_loops(module);
    narrow::counters(module);
    unroll::spare_outer_loops(module);
    apply(module, target, &[CANONICAL])?;
    opaque::with(module, target, searches::leave_together)?;
    unroll::with_copies_of_exchanges(module, |module| {
        apply(module, target, &["adce,loop-unroll<O3;runtime;partial>"])
    })?;
    apply(module, target, &[SHARE, COMBINE, "simplifycfg"])?;
    early::loads_that_follow_anyway(module);
    apply(module, target, &[SHARE, "simplifycfg", COMBINE])?;
    if offsets::show_constants(module) {
        apply(module, target, &[COMBINE, SHARE])?;
    }
    Ok(())
}

/// Step 5: tests the checks that are left in groups, and picks instructions. LLVM would undo these steps.
fn finish(module: &mut Module, target: &Target) -> Result<(), Error> {
    apply(module, target, &[CANONICAL])?;
    narrow::uneven_indices(module);
    apply(module, target, &["instsimplify,simplifycfg"])?;
    detours::lift_checks(module);
    descriptor::fill_first(module);
    opaque::with(module, target, |module, opaque| {
        merge::neighbouring_checks(module, opaque);
        tallies::add_conditionally(module, opaque);
    })?;
    apply(module, target, &["simplifycfg"])?;
    choices::note_offsets(module);
    swaps::choose_once(module);
    terms::add_up_early(module);
    offsets::from_one_pointer(module);
    apply(module, target, &["dce"])?;
    widen::scale_at_once(module);
    copies::by_whole_vectors(module);
    narrow::small_operands(module);
    rounding::use_instructions(module, target)?;
    apply(module, target, &["dce"])
}

fn apply(module: &mut Module, target: &Target, passes: &[&str]) -> Result<(), Error> {
    target.run(module, &on_functions(passes))
}

fn on_functions(passes: &[&str]) -> String {
    format!("function({})", passes.join(","))
}
