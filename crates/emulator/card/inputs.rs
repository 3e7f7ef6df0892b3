//! Seeded inputs: every pair of edge values first, and then values chosen to round awkwardly.
//!
//! The card's recorded answers are to these very numbers, so the generator is spelt out here.

use super::cases::THREADS;

const EDGES: usize = 24;

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }
}

/// Four inputs for each thread.
pub fn generate(types: &[String]) -> Vec<[u64; 4]> {
    let mut random = Random(2027);
    let paired = EDGES.pow(types.len().min(2) as u32);
    let thread = |thread: usize| {
        let mut inputs = [0; 4];
        for (index, ty) in types.iter().enumerate() {
            let edge = match index {
                0 | 1 if thread < paired => Some(thread / EDGES.pow(index as u32) % EDGES),
                _ => (random.below(if thread < paired { 2 } else { 8 }) == 0)
                    .then(|| random.below(EDGES as u64) as usize),
            };
            inputs[index] = value(ty, edge, &mut random);
        }
        inputs
    };
    (0..THREADS).map(thread).collect()
}

/// The bits of exponent and of fraction in a float type, or in each half of a pair.
pub fn float_format(ty: &str) -> Option<(u32, u32)> {
    match ty.trim_end_matches("x2") {
        "f16" => Some((5, 10)),
        "bf16" => Some((8, 7)),
        "f32" | "angle" => Some((8, 23)),
        "f64" => Some((11, 52)),
        _ => None,
    }
}

fn value(ty: &str, edge: Option<usize>, random: &mut Random) -> u64 {
    if let Some(half) = ty.strip_suffix("x2") {
        return value(half, None, random) << 16 | value(half, edge, random);
    }
    match (ty, float_format(ty)) {
        ("pred", _) => random.below(2),
        ("n" | "byte", _) => {
            let edges = [
                0,
                1,
                2,
                3,
                4,
                7,
                8,
                9,
                15,
                16,
                17,
                24,
                30,
                31,
                32,
                33,
                63,
                64,
                65,
                128,
                255,
                256,
                257,
                0xffff_ffff,
            ];
            edge.map_or(random.below(40), |edge| edges[edge])
                & if ty == "n" { u64::MAX } else { 0xff }
        }
        ("angle", _) if edge.is_none() => (random.below(6_283_000) as f32 * 1e-6 - 3.0)
            .to_bits()
            .into(),
        (_, Some((exponent, fraction))) => float(exponent, fraction, edge, random),
        _ => integer(
            ty[1..].parse().expect("an integer type ends in its width"),
            edge,
            random,
        ),
    }
}

fn integer(bits: u32, edge: Option<usize>, random: &mut Random) -> u64 {
    let top = 1u64 << (bits - 1);
    let small = [
        0,
        1,
        2,
        3,
        7,
        127,
        128,
        255,
        256,
        0x7fff,
        0x8000,
        0xffff,
        0x80_0000,
        0x100_0001,
        0x5555_5555_5555_5555,
    ];
    let large = [top, top - 1, top + 1, top / 2, !0, !1, !127, !128, !0x8000];
    let value = match edge {
        Some(edge) => small
            .into_iter()
            .chain(large)
            .nth(edge)
            .expect("there are enough edges"),
        None if random.below(2) == 0 => random.next(),
        // A few bits, far apart, make ties when the number becomes a float.
        None if random.below(2) == 0 => {
            (0..3).fold(0, |value, _| value | 1 << random.below(bits.into()))
        }
        None => (random.next() as i64 >> random.below(64)) as u64,
    };
    value & (top | (top - 1))
}

fn float(exponent: u32, fraction: u32, edge: Option<usize>, random: &mut Random) -> u64 {
    let (unit, sign) = (1u64 << fraction, 1u64 << (exponent + fraction));
    let (bias, infinity) = ((1i64 << (exponent - 1)) - 1, sign - unit);
    let power = |power: i64| ((power + bias).clamp(0, 2 * bias) as u64) << fraction;
    let (one, half) = (power(0), unit / 2);
    if let Some(edge) = edge {
        let positive = [
            0,
            1,
            unit - 1,
            unit,
            power(-1),
            one - 1,
            one,
            one + 1,
            one + half,
            power(1) + half / 2,
            power(31),
            power(63),
        ];
        let rest = [infinity - 1, infinity, infinity + half + 5, infinity + 3];
        let negative = [
            0,
            1,
            unit,
            one,
            one + half,
            infinity - 1,
            infinity,
            infinity + half + 9,
        ]
        .map(|bits| sign | bits);
        return positive
            .into_iter()
            .chain(rest)
            .chain(negative)
            .nth(edge)
            .expect("there are enough edges");
    }
    // Near the ends of each narrower format and of each integer type, or near 1.
    let limits = [
        -bias, -149, -133, -126, -63, -24, -14, 7, 15, 31, 63, 127, bias,
    ];
    let scale = match random.below(8) {
        0 => random.below(2 * bias as u64) as i64 - bias,
        1..=3 => random.pick(&limits) + random.below(3) as i64 - 1,
        _ => random.below(12) as i64 - 5,
    };
    let digits = match random.below(4) {
        0 => random.next() << random.below(fraction.into()),
        1 => (random.next() | 1) << fraction.saturating_sub(random.pick(&[3, 8, 11, 24])),
        2 if random.below(3) == 0 => !random.below(4),
        _ => random.next(),
    };
    (random.next() & sign) | power(scale) | (digits % unit)
}
