//! Holds the emulator's answers against a card's.
//!
//! A fixture has a line for each case: its name, a tab, and a summary of the card's answers. That
//! is a digest of them all, or for an approximate instruction a sample of the values themselves.

use emulator::{Launch, Memory, Module, Program};

use super::cases::{BLOCK_THREADS, BLOCKS, Case, HEADER, THREADS};
use super::inputs::{self, float_format};

pub fn emulate(case: &Case, inputs: &[[u64; 4]]) -> Vec<[u64; 2]> {
    let text = HEADER.to_owned() + &case.kernel("k");
    let program = Program::parse(&text).unwrap_or_else(|error| panic!("{}: {error}", case.name));
    let mut memory = Memory::new();
    let module = Module::load(&program, &mut memory, 0).unwrap();
    let buffers = [32, 16].map(|bytes| memory.allocate(0, bytes * THREADS as u64).unwrap());
    memory
        .write(buffers[0], bytemuck::cast_slice(inputs))
        .unwrap();
    let launch = Launch::new(
        "k",
        [BLOCKS, 1, 1],
        [BLOCK_THREADS, 1, 1],
        bytemuck::cast_slice(&buffers).to_vec(),
    );
    assert_eq!(
        module.launch(&mut memory, &launch).unwrap().findings,
        [],
        "{}",
        case.name
    );
    let mut outputs = vec![[0; 2]; THREADS];
    memory
        .read(buffers[1], bytemuck::cast_slice_mut(&mut outputs))
        .unwrap();
    outputs
}

pub fn is_approximate(case: &Case) -> bool {
    case.name.contains(".approx") || case.name.contains(".full")
}

/// The threads whose approximate answers are kept: the first edge values, and every fifth thread.
fn sampled() -> impl Iterator<Item = usize> {
    (0..THREADS).filter(|thread| *thread < 24 || thread % 5 == 0)
}

pub fn summarise(case: &Case, answers: &[[u64; 2]]) -> String {
    if is_approximate(case) {
        return sampled()
            .map(|thread| format!("{:x}", answers[thread][0]))
            .collect::<Vec<_>>()
            .join(" ");
    }
    let mix = |digest: u64, word: &u64| {
        (digest.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    format!("{:016x}", answers.as_flattened().iter().fold(1, mix))
}

/// Whether the emulator's answers fit the summary of a card's.
pub fn agrees(case: &Case, summary: &str) -> bool {
    let inputs = inputs::generate(&case.inputs);
    let ours = emulate(case, &inputs);
    if !is_approximate(case) {
        return summarise(case, &ours) == summary;
    }
    let theirs: Vec<_> = summary
        .split(' ')
        .map(|bits| u64::from_str_radix(bits, 16).unwrap())
        .collect();
    theirs.len() == sampled().count()
        && sampled()
            .zip(theirs)
            .all(|(thread, card)| is_close(case, inputs[thread][0], card, ours[thread][0]))
}

/// Whether two results of an approximate instruction differ by no more than its documented error
/// and one rounding.
pub fn is_close(case: &Case, input: u64, card: u64, ours: u64) -> bool {
    let ty = case.outputs[0].as_str();
    let (exponent, fraction) = float_format(ty).expect("approximate results are floats");
    let operation = case.name.split('.').next().unwrap_or_default();
    // Powers of two: the relative error, and the absolute error.
    let (relative, absolute): (f64, f64) = match (operation, fraction) {
        ("sin" | "cos", _)
            if decode(input, 8, 23).abs() > 6.29 && decode(input, 8, 23).is_finite() =>
        {
            return true;
        }
        ("sin" | "cos", _) => (-999.0, -20.5),
        ("lg2", _) => (-22.0, -22.0),
        ("tanh", 23) => (-11.0, -999.0),
        ("tanh", 10) => (-999.0, -10.987),
        ("tanh", _) => (-999.0, -8.0),
        ("ex2", 10) => (-9.9, -999.0),
        ("ex2", 7) => (-7.0, -999.0),
        (_, 52) if case.name.contains("ftz") => (-19.0, -9999.0),
        (_, 52) => (-50.0, -9999.0),
        ("rcp" | "sqrt", _) => (-23.0, -999.0),
        _ => (-22.0, -999.0),
    };
    let halves: &[u32] = if ty.ends_with("x2") { &[0, 16] } else { &[0] };
    halves.iter().all(|shift| {
        let [card, ours] = [card, ours].map(|bits| decode(bits >> shift, exponent, fraction));
        let rounding =
            (ours.abs() * (-1.0 - f64::from(fraction)).exp2()).max(decode(1, exponent, fraction));
        let allowed = (ours.abs() * relative.exp2()).max(absolute.exp2()) + rounding;
        card == ours
            || card.is_nan() && ours.is_nan()
            || ours.is_finite() && (card - ours).abs() <= allowed
    })
}

fn decode(bits: u64, exponent: u32, fraction: u32) -> f64 {
    match (exponent, fraction) {
        (5, _) => half::f16::from_bits(bits as u16).into(),
        (8, _) => f32::from_bits((bits as u32) << (23 - fraction)).into(),
        _ => f64::from_bits(bits),
    }
}
