//! Loops that the optimiser reshapes, and that the generator does not write. Each is compiled for the
//! host too, and must give the same answer there or also panic.

use std::iter::once;
use std::panic::catch_unwind;
use std::sync::LazyLock;

use codegen_tests::{kernel_body, project};
use fastrand::Rng;

use crate::Device;
use crate::evaluate::{Input, element};

const INPUTS: usize = 300;

type Form = (
    &'static str,
    &'static str,
    fn(&[u32], &[u32], usize, usize) -> u32,
);

/// Each reads the slices `a` and `b` and the numbers `p` and `q`. `b` has repeats.
macro_rules! forms {
    (|$a:ident, $b:ident, $p:ident, $q:ident| $($name:ident: $body:expr,)*) => {
        &[$((stringify!($name), stringify!($body), |$a, $b, $p, $q| $body)),*]
    };
}

const MIX: &str = "fn mix(hash: u32, x: u32) -> u32 { hash.wrapping_mul(31).wrapping_add(x) }";

fn mix(hash: u32, x: u32) -> u32 {
    hash.wrapping_mul(31).wrapping_add(x)
}

#[allow(unused_variables)]
const FORMS: &[Form] = forms!(|a, b, p, q|
    chain_zip: b.iter().chain(a).zip(&a[p..]).fold(1, |hash, (x, y)| mix(hash, x ^ y)),
    chain_thrice: {
        let mut hash = 1;
        for x in once(&7).chain(&b[p..]).chain(&a[..q]).chain(once(&9)) { hash = mix(hash, *x); }
        hash
    },
    peek: {
        let (mut all, mut hash) = (b.iter().peekable(), 1);
        while let Some(x) = all.next() { hash = mix(hash, all.peek().map_or(7, |y| *x ^ **y)); }
        hash
    },
    chunk_sums: a.chunks(p).fold(1, |hash, chunk| mix(hash, chunk.iter().fold(0, |sum, x| sum ^ x))),
    whole_chunks: a.chunks_exact(p).enumerate().fold(1, |hash, (k, chunk)| mix(hash, chunk[0] ^ b[k])),
    two_ends: {
        let (mut low, mut high, mut hash) = (p, q, 1);
        while low < high { hash = mix(hash, a[low] ^ a[high]); (low, high) = (low + 1, high - 1); }
        hash
    },
    signed_ends: {
        let (mut low, mut high, mut hash) = (p as i8, q as i8, 1);
        while low < high { hash = mix(hash, low as u32); (low, high) = (low + 1, high - 1); }
        hash
    },
    strides: {
        let (mut k, mut hash) = (p.wrapping_sub(4), 1);
        while k < q.wrapping_mul(3) && hash % 97 != 0 {
            hash = mix(hash, a[k % 8]).wrapping_add(1);
            k = k.wrapping_add(b.len() % 5);
        }
        hash
    },
    largest: *a[p..].iter().max().unwrap(),
    last_largest: b.iter().enumerate().max_by_key(|(_, x)| **x).map_or(99, |(k, x)| mix(k as u32, *x)),
    first_smallest: {
        let (mut place, mut least) = (p, u32::MAX);
        for k in q..q.saturating_add(b.len()) { if b[k - q] < least { (place, least) = (k, b[k - q]); } }
        mix(place as u32, (place >> 32) as u32)
    },
    largest_float: {
        let floats = a.iter().map(|&x| f32::from_bits(x | (p as u32) << 27));
        floats.enumerate().max_by(|x, y| x.1.partial_cmp(&y.1).unwrap()).map_or(99, |(k, _)| k as u32)
    },
    bisection: {
        let (mut low, mut high) = (p.min(q), p.max(q));
        while low < high {
            let middle = low + (high - low) / 2;
            if b[middle % 8] < 10 { low = middle + 1 } else { high = middle }
        }
        mix(low as u32, (low >> 32) as u32)
    },
    halving: {
        let (mut first, mut count) = (q % 4, p);
        while count > 0 {
            let half = count / 2;
            if b[first + half] < 10 { (first, count) = (first + half + 1, count - half - 1) } else { count = half }
        }
        first as u32
    },
    merge: {
        let (mut i, mut j, mut hash) = (p, 0, 1);
        while i < q.min(a.len()) && j < b.len() {
            if a[i] % 20 < b[j] { i += 1 } else { (j, hash) = (j + 1, mix(hash, i as u32)) }
        }
        hash
    },
    heap: {
        let mut node = p;
        while node < q.min(1 << 40) { node = 2 * node + 1 + (b[node % 4] as usize & 1); }
        mix(node as u32, (node >> 32) as u32)
    },
    low_bits: {
        let (mut k, mut hash) = (p, 1);
        while k > 0 { hash = mix(hash, b[(k - 1) % 8] ^ k as u32); k &= k - 1; }
        hash
    },
    up_to_a_mark: {
        let mut k = p;
        while b[k] as usize != q { k += 1; }
        k as u32
    },
    slots: a.iter().fold(1, |hash, x| mix(hash, (x.wrapping_mul(hash) as usize % p) as u32)),
    after_search: match b.iter().position(|&x| x as usize == p) {
        Some(place) => a[place..].iter().fold(1, |hash, x| mix(hash, *x)),
        None => 7,
    },
    common_start: b.iter().zip(&b[p..]).take(q).take_while(|(x, y)| *x / 8 == *y / 8).count() as u32,
    words: b.windows(p).filter(|word| *word == &b[..p]).count() as u32,
    edges: {
        let mut hash = 1;
        if p % 4 > 0 { hash = mix(hash, a[p - 1]); }
        if p % 4 < 3 { hash = mix(hash, a[p + 1]); } else { hash ^= b[q]; }
        if p >= q { hash = mix(hash, a[p - q] ^ b[p]); }
        hash
    },
    neighbours: {
        for offset in [1, 0, 3, 2] { assert!(p.wrapping_add(offset) < q); }
        5
    },
    floats_of_places: (p..p.saturating_add(q % 32)).fold(1, |hash, k| mix(hash, (k as f32).to_bits())),
    network: {
        let mut run: [f32; 5] = core::array::from_fn(|k| b[k] as f32);
        for i in 0..5 { for j in i + 1..5 { if run[j] < run[i] { run.swap(i, j); } } }
        run.iter().fold(1, |hash, x| mix(hash, x.to_bits()))
    },
);

static PTX: LazyLock<String> = LazyLock::new(|| {
    let kernel = |(name, body, _): &Form| {
        format!(
            "#[cuda_std::kernel] pub unsafe fn {name}(a: &[u32], b: &[u32], p: usize, q: usize, _: i64, _: i64, out: *mut u32) {{
                *out = {body};
            }}\n"
        )
    };
    let kernels: String = FORMS.iter().map(kernel).collect();
    let source = format!("#![allow(unused)] use core::iter::once; {MIX}\n{kernels}");
    project!("forms", source).with_todays_cuda_std().ptx(&[])
});

/// Mostly small, and now and then beside a size at which the optimiser changes its way.
fn number(random: &mut Rng) -> usize {
    let edge: usize = [0, 1 << 7, 1 << 30, 1 << 31, 1 << 32, 1 << 63][random.usize(..6)];
    match random.u32(..4) {
        0 => edge.wrapping_add_signed(random.isize(-5..5)),
        1 => random.usize(..70),
        _ => random.usize(..8),
    }
}

#[test]
fn reshaped_loops_give_the_hosts_answer() {
    let mut device = Device::load(&PTX);
    for (name, _, host) in FORMS {
        let (mut random, mut ended) = (Rng::with_seed(1), 0);
        for _ in 0..INPUTS {
            let [p, q] = [(); 2].map(|()| number(&mut random));
            let input = Input {
                length: random.usize(..80),
                b: (0..random.usize(..40)).map(|_| random.u32(..20)).collect(),
                parameters: [p as i64, q as i64, 0, 0],
            };
            let a: Vec<u32> = (0..input.length).map(element).collect();
            let right = catch_unwind(|| host(&a, &input.b, p, q)).ok();
            let ([found, _], report) = device.run(name, &input);
            let kinds: Vec<_> = report.findings.iter().map(|one| one.kind).collect();
            let case = format!("{name} of {}, {:?}, {p}, {q}", a.len(), input.b);
            match right {
                Some(right) => assert_eq!((found, kinds), (right, vec![]), "{case}"),
                None => assert_eq!(kinds, [emulator::FindingKind::Trap], "{case}"),
            }
            ended += usize::from(right.is_some());
        }
        assert!(ended > INPUTS / 10, "{name} nearly always panics");
    }
}

#[test]
fn reshaped_loops_take_the_cheaper_instructions() {
    let count = |name, text| kernel_body(&PTX, name).matches(text).count();
    assert!(
        count("largest", "selp.b64") < 4,
        "it chooses among pointers"
    );
    assert_eq!(count("words", "call"), 0);
    assert_eq!(
        count("network", "selp.b32") + count("network", "selp.f32"),
        20,
        "two for each of ten swaps"
    );
    assert!(count("floats_of_places", "cvt.rn.f32.u32") > 0);
    assert!(count("slots", "rem.u32") > 4);
    for name in ["bisection", "heap"] {
        assert!(
            count(name, "setp.lt.u32") > 0,
            "{}",
            kernel_body(&PTX, name)
        );
    }
    // The ways out of a search meet before they part.
    assert!(count("after_search", "// begin inline asm\n\tmov.pred") > 0);
    assert_eq!(count("signed_ends", "@never"), 0);
    assert_eq!(count("largest", "@never"), 1);
}
