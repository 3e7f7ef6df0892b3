//! The optimiser moves and removes bounds checks. A kernel must still give the same answer, or panic on
//! the same line, and never read past a slice.
//!
//! `GPULAB_LOOP_SEEDS=1000..3000 cargo test -p codegen_tests --test loops` tries other programs.

mod chains;
mod evaluate;
mod forms;
mod generate;
mod program;
mod shuffles;
mod speed;
mod stencils;
mod steps;

use codegen_tests::project;
use emulator::{FindingKind, Launch, Memory, Module, Report};
use fastrand::Rng;

use evaluate::{Input, Outcome, element, evaluate};
use program::Program;

const PROGRAMS_IN_A_BUILD: usize = 100;
/// A load moved in front of the test that put it in bounds, and of one that LLVM had put in its address.
/// A check was lifted into a kernel's first block.
const PAST_FAULTS: [u64; 3] = [507, 1428, 2218];
const INPUTS: usize = 60;
const LONGEST: usize = 600;

/// A module, and a memory to run it in.
struct Device(Memory, Module);

impl Device {
    fn load(ptx: &str) -> Self {
        let mut memory = Memory::new();
        let module = Module::load(&emulator::Program::parse(ptx).unwrap(), &mut memory, 0).unwrap();
        Self(memory, module)
    }

    /// Runs one thread of a kernel that takes what a generated one does.
    fn run(&mut self, kernel: &str, input: &Input) -> ([u32; 2], Report) {
        let a: Vec<u32> = (0..input.length).map(element).collect();
        let [a, b, out] = [&a[..], &input.b, &[0; 2]].map(|words| {
            let address = self.0.allocate(0, 1.max(4 * words.len() as u64)).unwrap();
            self.0.write(address, bytemuck::cast_slice(words)).unwrap();
            address
        });
        let slices = [a, input.length as u64, b, input.b.len() as u64];
        let words = [
            &slices[..],
            &input.parameters.map(i64::cast_unsigned),
            &[out],
        ]
        .concat();
        let launch = Launch::new(
            kernel,
            [1; 3],
            [1; 3],
            bytemuck::cast_slice(&words).to_vec(),
        );
        let report = self.1.launch(&mut self.0, &launch).unwrap();
        let mut found = [0; 2];
        self.0
            .read(out, bytemuck::cast_slice_mut(&mut found))
            .unwrap();
        for address in [a, b, out] {
            self.0.free(address).unwrap();
        }
        (found, report)
    }
}

/// Small numbers, and now and then ones beside the end of a type.
fn random_input(random: &mut Rng) -> Input {
    let edge = [
        1_i64 << 7,
        1 << 8,
        1 << 16,
        1 << 29,
        1 << 31,
        -1 << 31,
        1 << 32,
        1 << 62,
        i64::MIN,
    ][random.usize(..9)];
    let edge_share = [0, 0, 2, 5][random.usize(..4)];
    let parameters = std::array::from_fn(|_| match random.u32(..10) {
        share if share < edge_share => edge.wrapping_add(random.i64(-6..6)),
        9 => random.i64(-6..1),
        _ => random.i64(1..12),
    });
    let b = (0..random.usize(..30)).map(|_| random.u32(..20)).collect();
    Input {
        length: LONGEST,
        b,
        parameters,
    }
}

/// Returns how many runs ended well, and how many in a panic.
fn check(device: &mut Device, seed: u64, program: &Program, first_line: u32) -> [u32; 2] {
    let (mut random, mut counts) = (Rng::with_seed(seed), [0; 2]);
    for _ in 0..INPUTS {
        let mut input = random_input(&mut random);
        let Some(Outcome { used, .. }) = evaluate(program, &input) else {
            continue;
        };
        // The lengths on either side of the last index are where a moved check would be wrong.
        for length in [LONGEST, used, used.saturating_sub(1)] {
            input.length = length;
            let Some(right) = evaluate(program, &input) else {
                continue;
            };
            let ([sum, stored], report) = device.run(&format!("k{seed}"), &input);
            let case = || {
                format!(
                    "{}{length}, {:?}, {:?}: {:#?}",
                    program.source(&format!("k{seed}")),
                    input.b,
                    input.parameters,
                    report.findings
                )
            };
            let panic_line = report.findings.first().map(|finding| {
                assert_eq!(finding.kind, FindingKind::Trap, "{}", case());
                finding
                    .source
                    .as_ref()
                    .map_or(0, |source| source.line.wrapping_sub(first_line))
            });
            assert_eq!(panic_line.map_or(Ok(sum), Err), right.end, "{}", case());
            // LLVM may drop a store that only a panic follows.
            let possible = if right.end.is_ok() {
                right.stores.len() - 1
            } else {
                0
            };
            assert!(right.stores[possible..].contains(&stored), "{}", case());
            counts[usize::from(panic_line.is_some())] += 1;
        }
    }
    counts
}

#[test]
fn generated_loops_end_or_panic_as_rust_says() {
    let seeds = std::env::var("GPULAB_LOOP_SEEDS").unwrap_or("0..99".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range such as 0..100");
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let past_faults = PAST_FAULTS.into_iter().filter(|seed| !seeds.contains(seed));
    let seeds: Vec<u64> = past_faults.chain(seeds.clone()).collect();
    let (mut ended, mut panicked) = (0, 0);
    for seeds in seeds.chunks(PROGRAMS_IN_A_BUILD) {
        let mut source =
            "#![allow(warnings, unconditional_panic, arithmetic_overflow)] use cuda_std::kernel;\n"
                .to_owned();
        let mut programs = Vec::new();
        for &seed in seeds {
            let (program, first_line) =
                (generate::program(seed), source.lines().count() as u32 + 1);
            source += &program.source(&format!("k{seed}"));
            programs.push((seed, program, first_line));
        }
        let mut device = Device::load(&project!("loops", source).ptx(&["lines"]));
        for (seed, program, first_line) in programs {
            let [well, badly] = check(&mut device, seed, &program, first_line);
            (ended, panicked) = (ended + well, panicked + badly);
        }
    }
    println!(
        "{} programs: {ended} runs ended, and {panicked} panicked",
        seeds.len()
    );
    assert!(ended.min(panicked) as usize > 10 * seeds.len());
}
