//! The optimiser works out how many rounds a `step_by` has. Here that is held to the host's answer for
//! every pair of 8-bit ends, where most steps come near an overflow.

use codegen_tests::project;
use emulator::Launch;

use crate::Device;

const PAIRS: u32 = 1 << 16;
/// The last two are longer than the type.
const STEPS: [usize; 6] = [7, 100, 128, 255, 256, usize::MAX];

/// The text of an iterator, and the hash of its items for a pair of ends and a step.
type Form = (&'static str, &'static str, fn(u32, usize) -> u32);

macro_rules! forms {
    ($a:ident, $b:ident, $s:ident: $($items:expr),*) => {
        [$(forms!(u8, $a, $b, $s, $items), forms!(i8, $a, $b, $s, $items)),*]
    };
    ($number:ty, $a:ident, $b:ident, $s:ident, $items:expr) => {
        (stringify!($number), stringify!($items), |pair, $s| {
            let ($a, $b) = (pair as $number, (pair >> 8) as $number);
            $items.fold(1_u32, |hash, i| hash.wrapping_mul(31).wrapping_add(i as u32))
        })
    };
}

#[allow(unused_variables)]
const FORMS: [Form; 26] = forms!(a, b, s:
    (a..b).step_by(s),
    (a..=b).step_by(s),
    (a..b).rev().step_by(s),
    (a..=b).rev().step_by(s),
    (a..=b).step_by(9),
    (a..=b).rev().step_by(9),
    (a..b).rev().step_by(9),
    (a..=127).step_by(9),
    (1..=b).rev().step_by(s),
    (0..=b).rev().step_by(s),
    (0..=b).rev().step_by(9),
    (a..=b).skip(s).take(5),
    (a..=b).skip(2).step_by(s).take(9)
);

#[test]
fn every_stepped_range_of_bytes_has_the_hosts_items() {
    let mut source = String::new();
    for (number, (of, items, _)) in FORMS.iter().enumerate() {
        source += &format!(
            "#[cuda_std::kernel] pub unsafe fn k{number}(s: usize, out: *mut [u32; 2]) {{
                let pair = cuda_std::thread::index_1d();
                let (a, b, _) = (pair as {of}, (pair >> 8) as {of}, s);
                let mix = |hash: u32, i: {of}| hash.wrapping_mul(31).wrapping_add(i as u32);
                let mut hash = 1;
                for i in {items} {{ hash = mix(hash, i); }}
                *out.add(pair as usize) = [hash, {items}.fold(1, mix)];
            }}\n"
        );
    }
    let Device(mut memory, module) = Device::load(&project!("steps", source).ptx(&[]));
    let out = memory.allocate(0, 8 * u64::from(PAIRS)).unwrap();
    let mut found = vec![[0_u32; 2]; PAIRS as usize];
    for (number, (of, items, host)) in FORMS.iter().enumerate() {
        for step in STEPS.into_iter().take(if items.contains("(s)") {
            STEPS.len()
        } else {
            1
        }) {
            let parameters = bytemuck::cast_slice(&[step as u64, out]).to_vec();
            let launch = Launch::new(
                &format!("k{number}"),
                [PAIRS / 256, 1, 1],
                [256, 1, 1],
                parameters,
            );
            assert_eq!(module.launch(&mut memory, &launch).unwrap().findings, []);
            memory
                .read(out, bytemuck::cast_slice_mut(&mut found))
                .unwrap();
            for (pair, &found) in (0..).zip(&found) {
                assert_eq!(
                    found,
                    [host(pair, step); 2],
                    "{items} of {of}: {pair:#06x}, {step}"
                );
            }
        }
    }
}
