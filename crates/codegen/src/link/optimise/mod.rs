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

pub fn run(module: &mut Module, target: &Target) -> Result<(), Error> {
    let run = |module: &mut Module, passes: &[&str]| target.run(module, &on_functions(passes));

    // 1. Inline, so that an iterator is a few variables in the kernel's own loop.
    target.run(module, "default<O0>")?;
    run(module, &["lower-expect,simplifycfg,sroa,early-cse"])?;
    let tidy = on_functions(&["sroa,early-cse", COMBINE, "simplifycfg"]);
    target.run(
        module,
        &format!("globalopt,cgscc(inline,function-attrs,{tidy}),globaldce"),
    )?;
    unroll::allow_copies_of_assembly(module);

    // 2. Make those loops plain. For a GPU, LLVM would not thread the jumps that test each `Option`.
    let thread = &format!("jump-threading,correlated-propagation,{COMBINE},simplifycfg");
    Target::run_untargeted(module, &on_functions(&[thread, "sroa"]))?;
    options::test_for_end(module);
    Target::run_untargeted(module, &on_functions(&[thread]))?;
    clamps::use_min_and_max(module);
    adapters::rearrange_searches(module);
    iterators::join_continues(module);
    iterators::settle_flags(module);
    orderings::test_in_turn(module);
    run(module, &["loop-simplify,lcssa"])?;
    // `instcombine` would give each test many forms.
    let settle = "instsimplify,simplifycfg,instsimplify,loop-mssa(licm),loop-simplify,lcssa";
    let after_split = &format!("sccp,simplifycfg,early-cse,loop(loop-deletion),early-cse,{settle}");
    // Some loops can be split only once their first round is out of the way.
    for _ in 0..2 {
        adapters::split_loops(module, |module, name| {
            target.run_on(module, name, after_split)
        })?;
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
        let passes = [COMBINE, rotate, SHARE, COMBINE, "loop-simplify,lcssa"];
        Target::run_untargeted(module, &on_functions(&passes))?;
    }

    references::keep_elements(module);
    // 3. Check once before each loop, and do all that LLVM can. A loop over a small array waits until
    // that is in registers, which a second version that is not unrolled would prevent.
    unroll::loops_over_arrays(module);
    versions::check_before_loops(module, |one| !unroll::indexes_array(one));
    module.verify()?;
    target.run(module, "default<O3>")?;
    // A check that is the same in every round moves in front of its loop, and needs no second version.
    run(
        module,
        &["loop-mssa(licm,simple-loop-unswitch),loop-simplify,lcssa"],
    )?;
    versions::check_before_loops(module, |one| !one.latches[0].is_never_unrolled());
    module.verify()?;
    run(
        module,
        &["simplifycfg", SHARE, COMBINE, "loop-mssa(licm),simplifycfg"],
    )?;

    // 4. Step pointers through the loops, and unroll the innermost. In this order each copy of a
    // round goes on from the last one's pointer, which takes the fewest registers.
    run(module, &["loop-simplify,lcssa"])?;
    for name in searches::test_elements_first(module) {
        module
            .function(&name)
            .into_iter()
            .for_each(counts::in_function);
    }
    counts::count_long_ones(module);
    widen::indices(module);
    run(module, &["loop(loop-reduce)", COMBINE, "loop-simplify"])?;
    counts::keep_before_loops(module);
    narrow::counters(module);
    unroll::spare_outer_loops(module);
    run(module, &["loop-simplify,lcssa"])?;
    opaque::with(module, target, searches::leave_together)?;
    unroll::with_copies_of_exchanges(module, |module| {
        run(module, &["adce,loop-unroll<O3;runtime;partial>"])
    })?;
    run(module, &[SHARE, COMBINE, "simplifycfg"])?;
    early::loads_that_follow_anyway(module);
    run(module, &[SHARE, "simplifycfg", COMBINE])?;
    if offsets::show_constants(module) {
        run(module, &[COMBINE, SHARE])?;
    }

    // 5. Test the checks that are left in groups. LLVM would undo these steps, so they come last.
    run(module, &["loop-simplify,lcssa"])?;
    narrow::uneven_indices(module);
    run(module, &["instsimplify,simplifycfg"])?;
    detours::lift_checks(module);
    opaque::with(module, target, |module, opaque| {
        merge::neighbouring_checks(module, opaque);
        tallies::add_conditionally(module, opaque);
    })?;
    run(module, &["simplifycfg"])?;
    choices::note_offsets(module);
    swaps::choose_once(module);
    terms::add_up_early(module);
    offsets::from_one_pointer(module);
    run(module, &["dce"])?;
    widen::scale_at_once(module);
    copies::by_whole_vectors(module);
    narrow::small_operands(module);
    rounding::use_instructions(module, target)?;
    descriptor::fill_first(module);
    run(module, &["dce"])
}

fn on_functions(passes: &[&str]) -> String {
    format!("function({})", passes.join(","))
}
