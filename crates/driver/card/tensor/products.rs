//! Trials of `mma`, `wmma` and `wgmma`. The input has A at its start, then B, and then the sums so far.

use super::trial::{BYTES, Trial, noise};

const B_AT: usize = BYTES / 4;
const SUMS_AT: usize = BYTES / 2;

/// How the floats are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Draw {
    /// Near 1, so that every product counts.
    Near,
    /// Over many powers of two, so that most are cut off.
    Spread,
    /// Products and sums at the foot of the range, with many zeros.
    Tiny,
    /// Sums at its top.
    Huge,
    /// Near 1, with a few zeros, subnormals, infinities and NaNs.
    Edges,
}

fn bits_in(ty: &str) -> usize {
    match ty {
        "tf32" => 32,
        _ => ty
            .trim_start_matches(char::is_alphabetic)
            .parse()
            .expect("a type ends in its size"),
    }
}

fn is_float(ty: &str) -> bool {
    ty.contains('f')
}

/// `share` is 2 for a factor, whose exponent is half of a product's, and 1 for a sum.
fn element(ty: &str, draw: Draw, share: i64, seed: usize) -> u64 {
    let (bits, choice) = (noise(2 * seed), noise(2 * seed + 1));
    let exponent_bits = match ty {
        "f16" => 5,
        "f64" => 11,
        _ if is_float(ty) => 8,
        "s32" if draw == Draw::Huge => return (1 << 31) - 512 + bits % 1024,
        _ => return bits,
    };
    let (fraction_bits, bias) = (
        bits_in(ty) - 1 - exponent_bits,
        (1i64 << (exponent_bits - 1)) - 1,
    );
    let within = |reach: i64| (choice % (2 * reach as u64 + 1)) as i64 - reach;
    let (exponent, keeps_fraction) = match (draw, choice >> 32 & 127) {
        (Draw::Spread, _) => (bias + within(bias.min(36) / share / 2), true),
        (Draw::Tiny, ..48) | (Draw::Edges, ..8) => (0, false),
        (Draw::Tiny, _) => (bias - (bias + 4) / share + within(6), true),
        (Draw::Huge, _) => (bias + (bias - 2) / share + within(1), true),
        (Draw::Edges, 8..16) => (0, true),
        (Draw::Edges, 16) => (2 * bias + 1, choice >> 40 & 3 == 0),
        _ => (bias + within(2), true),
    };
    let fraction = if keeps_fraction {
        bits % (1 << fraction_bits)
    } else {
        0
    };
    (bits >> 63 << exponent_bits | exponent.max(0) as u64) << fraction_bits | fraction
}

/// The trial once for each of `draws` that its types tell apart.
fn drawn(name: &str, body: &str, [a, b, sums]: [&str; 3], draws: &[Draw]) -> Vec<Trial> {
    let is_telling = |draw: &&Draw| is_float(a) || matches!(draw, Draw::Near | Draw::Huge);
    let trial = |&draw: &Draw| {
        let mut input = Vec::new();
        for (ty, share, end) in [(a, 2, B_AT), (b, 2, SUMS_AT), (sums, 1, BYTES)] {
            while input.len() < end {
                let bytes = element(ty, draw, share, input.len()).to_le_bytes();
                input.extend(&bytes[..bits_in(ty).div_ceil(8)]);
            }
        }
        Trial {
            input,
            ..Trial::new(format!("{name} {draw:?}"), body.to_owned())
        }
    };
    draws.iter().filter(is_telling).map(trial).collect()
}

const EVERY_DRAW: [Draw; 5] = [
    Draw::Near,
    Draw::Spread,
    Draw::Tiny,
    Draw::Huge,
    Draw::Edges,
];

/// A thread's registers for one matrix.
struct Fragment {
    prefix: &'static str,
    count: usize,
    bytes: usize,
}

impl Fragment {
    /// For a thread's share of `elements`, as A, B or the sums.
    fn new(part: usize, ty: &str, elements: usize) -> Self {
        let (prefixes, bytes) = match ty {
            "f64" => (["%x", "%y", "%z"], 8),
            _ => (["%a", "%b", "%c"], 4),
        };
        Self {
            prefix: prefixes[part],
            count: elements * bits_in(ty) / 8 / bytes,
            bytes,
        }
    }

    fn list(&self) -> String {
        let names = Vec::from_iter((0..self.count).map(|n| format!("{}{n}", self.prefix)));
        format!("{{{}}}", names.join(", "))
    }

    fn each(&self, base: &str, access: impl Fn(usize, String, usize) -> String) -> String {
        let accesses = (0..self.count).map(|n| {
            access(
                8 * self.bytes,
                format!("{}{n}", self.prefix),
                self.bytes * n,
            )
        });
        format!(
            "mad.wide.u32 %d0, %t, {}, {base};\n",
            self.bytes * self.count
        ) + &String::from_iter(accesses)
    }

    fn load(&self, start: usize) -> String {
        self.each("%in", |bits, name, at| {
            format!("ld.global.b{bits} {name}, [%d0+{}];\n", start + at)
        })
    }

    fn store(&self) -> String {
        self.each("%out", |bits, name, at| {
            format!("st.global.b{bits} [%d0+{at}], {name};\n")
        })
    }
}

fn mma() -> Vec<Trial> {
    let forms: [(_, _, &[[usize; 2]]); 11] = [
        ("", ["f16", "f16", "f32"], &[[16, 8], [16, 16]]),
        ("", ["f16", "f16", "f16"], &[[16, 8], [16, 16]]),
        ("", ["bf16", "bf16", "f32"], &[[16, 8], [16, 16]]),
        ("", ["tf32", "tf32", "f32"], &[[16, 4], [16, 8]]),
        (
            "",
            ["f64", "f64", "f64"],
            &[[8, 4], [16, 4], [16, 8], [16, 16]],
        ),
        ("", ["s8", "u8", "s32"], &[[8, 16], [16, 16], [16, 32]]),
        ("", ["u8", "s8", "s32"], &[[16, 32]]),
        (
            ".satfinite",
            ["s8", "s8", "s32"],
            &[[8, 16], [16, 16], [16, 32]],
        ),
        (".satfinite", ["u8", "u8", "s32"], &[[16, 32]]),
        ("", ["s4", "u4", "s32"], &[[8, 32], [16, 32], [16, 64]]),
        (".satfinite", ["s4", "s4", "s32"], &[[8, 32], [16, 32]]),
    ];
    let mut trials = Vec::new();
    for (option, types @ [a, b, c], shapes) in forms {
        for [m, k] in shapes {
            let name = format!("mma.sync.aligned.m{m}n8k{k}.row.col{option}.{c}.{a}.{b}.{c}");
            let [a, b, c] = [
                Fragment::new(0, a, m * k / 32),
                Fragment::new(1, b, k / 4),
                Fragment::new(2, c, m / 4),
            ];
            let loads = a.load(0) + &b.load(B_AT) + &c.load(SUMS_AT);
            let body = format!(
                "{loads}{name} {0}, {1}, {2}, {0};\n{3}",
                c.list(),
                a.list(),
                b.list(),
                c.store()
            );
            trials.extend(drawn(&name, &body, types, &EVERY_DRAW));
        }
    }
    trials
}

/// One warp loads three matrices, with 32 elements from line to line, and stores their sum of products.
fn wmma() -> Vec<Trial> {
    let usual = [[16, 16, 16], [8, 32, 16], [32, 8, 16]];
    let forms: [(&str, &str, &[[usize; 3]]); 7] = [
        ("f16", "f32", &usual),
        ("f16", "f16", &usual),
        ("bf16", "f32", &usual),
        ("s8", "s32", &usual),
        ("u8", "s32", &usual),
        ("tf32", "f32", &[[16, 16, 8]]),
        ("f64", "f64", &[[8, 8, 4]]),
    ];
    let mut trials = Vec::new();
    for (factor, sum, shapes) in forms {
        for ([m, n, k], [first, second]) in shapes
            .iter()
            .flat_map(|shape| [["row", "col"], ["col", "row"]].map(|it| (shape, it)))
        {
            let shape = format!("m{m}n{n}k{k}");
            let (share, types) = match factor {
                "f16" => ([16, 16], format!("{sum}.{sum}")),
                _ => (
                    [m * k / 32, n * k / 32],
                    format!("{sum}.{factor}.{factor}.{sum}"),
                ),
            };
            let [a, b, c] = [
                (0, factor, share[0]),
                (1, factor, share[1]),
                (2, sum, m * n / 32),
            ]
            .map(|(part, ty, elements)| Fragment::new(part, ty, elements).list());
            let name = format!("wmma.mma.sync.aligned.{first}.{second}.{shape}.{types}");
            let body = format!(
                "setp.ge.u32 %p0, %t, 32; @%p0 ret;
                wmma.load.a.sync.aligned.{first}.{shape}.global.{factor} {a}, [%in], 32;
                wmma.load.b.sync.aligned.{second}.{shape}.shared.{factor} {b}, [%tile+{B_AT}], 32;
                wmma.load.c.sync.aligned.{first}.{shape}.global.{sum} {c}, [%in+{SUMS_AT}], 32;
                {name} {c}, {a}, {b}, {c};
                wmma.store.d.sync.aligned.{second}.{shape}.global.{sum} [%out], {c}, 32;"
            );
            trials.extend(drawn(
                &name,
                &body,
                [factor, factor, sum],
                &[Draw::Spread, Draw::Near],
            ));
        }
    }
    trials
}

/// A descriptor's swizzle, and its leading and its stride offset, in bytes.
type Layout = (u64, u64, u64);

const PLAIN: [Layout; 4] = [(0, 128, 256), (3, 16, 256), (2, 16, 512), (1, 16, 1024)];
const TRANSPOSED: [Layout; 4] = [
    (0, 1024, 128),
    (3, 512, 256),
    (2, 1024, 512),
    (1, 2048, 1024),
];

/// A is in registers where it has no layout. `rest` is the operands after B.
fn one_wgmma(
    types: [&str; 3],
    n: usize,
    (a_layout, b_layout): (Option<Layout>, Layout),
    skip: usize,
    rest: &str,
    draws: &[Draw],
) -> Vec<Trial> {
    let ([a, b, c], k) = (types, 256 / bits_in(types[0]));
    let instruction = format!("wgmma.mma_async.sync.aligned.m64n{n}k{k}.{c}.{a}.{b}");
    let describe = |register: &str, start: usize, (swizzle, leading, stride): Layout| {
        let rest = swizzle << 62 | (stride / 16) << 32 | (leading / 16) << 16;
        format!(
            "add.u32 %r0, %tile, {}; bfe.u32 %r0, %r0, 4, 14; cvt.u64.u32 {register}, %r0; or.b64 {register}, {register}, {rest}U;\n",
            start + skip
        )
    };
    let (own, sums) = (Fragment::new(0, a, k / 2), Fragment::new(2, c, n / 2));
    let (prepare, left) = match a_layout {
        Some(layout) => (describe("%d1", 0, layout), "%d1".to_owned()),
        None => (own.load(0), own.list()),
    };
    let body = format!(
        "{prepare}{}{} wgmma.fence.sync.aligned;
        {instruction} {}, {left}, %d2, {rest};
        wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\n{}",
        describe("%d2", B_AT, b_layout),
        sums.load(SUMS_AT),
        sums.list(),
        sums.store()
    );
    let name = format!("{instruction} {a_layout:?} {b_layout:?} +{skip} {rest}");
    drawn(&name, &body, types, draws)
}

fn wgmma() -> Vec<Trial> {
    let (bf16, swizzled) = (["bf16", "bf16", "f32"], (Some(PLAIN[3]), PLAIN[3]));
    let mut trials = Vec::new();
    for (types, from_shared, from_registers) in [
        (bf16, "1, 1, 1, 0, 0", "1, -1, 1, 0"),
        (["f16", "f16", "f32"], "1, 1, -1, 0, 0", "0, 1, 1, 0"),
        (["f16", "f16", "f16"], "1, 1, 1, 0, 0", "1, -1, -1, 0"),
        (["tf32", "tf32", "f32"], "1, 1, 1", "1, -1, 1"),
        (["s8", "u8", "s32"], "1", "0"),
    ] {
        trials.extend(one_wgmma(types, 24, swizzled, 0, from_shared, &EVERY_DRAW));
        trials.extend(one_wgmma(
            types,
            8,
            (None, PLAIN[0]),
            0,
            from_registers,
            &EVERY_DRAW,
        ));
        for layout in PLAIN {
            trials.extend(one_wgmma(
                types,
                128,
                (Some(layout), layout),
                0,
                from_shared,
                &[Draw::Near],
            ));
        }
    }
    for (plain, turned) in PLAIN.into_iter().zip(TRANSPOSED) {
        trials.extend(one_wgmma(
            bf16,
            128,
            (Some(plain), turned),
            0,
            "1, 1, 1, 0, 1",
            &[Draw::Near],
        ));
        trials.extend(one_wgmma(
            bf16,
            64,
            (Some(turned), plain),
            0,
            "1, 1, 1, 1, 0",
            &[Draw::Near],
        ));
    }
    // Further along a swizzled line.
    for (layout, skip) in [(PLAIN[2], 32), (PLAIN[3], 32), (PLAIN[3], 96)] {
        trials.extend(one_wgmma(
            bf16,
            64,
            (Some(layout), layout),
            skip,
            "1, 1, 1, 0, 0",
            &[Draw::Near],
        ));
    }
    trials
}

/// Reads of shared memory, with lines at several distances.
fn banks() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (part, ty, shape, elements) in [
        ("a", "bf16", "m16n16k16", 8),
        ("b", "bf16", "m16n16k16", 8),
        ("a", "tf32", "m16n16k8", 4),
        ("c", "f32", "m16n16k16", 8),
    ] {
        let fragment = Fragment::new(2, ty, elements);
        for (layout, stride) in ["row", "col"]
            .into_iter()
            .flat_map(|layout| [16, 24, 32, 64].map(|stride| (layout, stride)))
        {
            let load = format!("wmma.load.{part}.sync.aligned.{layout}.{shape}.shared.{ty}");
            let body = format!(
                "setp.ge.u32 %p0, %t, 32; @%p0 ret; {load} {}, [%tile], {stride};\n{}",
                fragment.list(),
                fragment.store()
            );
            trials.push(Trial::new(format!("banks {load} {stride}"), body));
        }
    }
    for layout in [PLAIN[0], (0, 1024, 128), PLAIN[3]] {
        let plain = one_wgmma(
            ["bf16", "bf16", "f32"],
            64,
            (Some(layout), layout),
            0,
            "1, 1, 1, 0, 0",
            &[Draw::Near],
        );
        trials.extend(plain.into_iter().map(Trial::counted));
    }
    trials
}

pub fn all() -> Vec<Trial> {
    [mma(), wmma(), wgmma(), banks()]
        .into_iter()
        .flatten()
        .collect()
}
