//! That the optimiser does act: ordinary loops run with few branches, and arrays stay in registers.

use codegen_tests::{kernel_body, project};

use crate::Device;
use crate::evaluate::Input;

/// Each has 400 rounds, where `n` is 20, `a` has 600 elements and `b` has 20.
const LOOPS: [&str; 44] = [
    "for k in 0..n * n { sum += a[k]; }",
    "for y in 0..n { for x in 0..n { sum += a[y * n + x] * b[x]; } }",
    "for k in (0..=n * n - 1).rev() { sum += a[k]; }",
    "let n = n as i32; for k in -n * 10..=n * 10 - 1 { sum += a[(k + n * 10) as usize]; }",
    "let n = n as i32; for k in (0..n * n * 3).step_by(3) { sum += a[(k / 3) as usize]; }",
    "for k in (0..n * n * n).step_by(n) { sum += a[k >> 4]; }",
    "let n = n as u32; for y in 0..n { for x in 0..n { sum += a[(x * n + y) as usize]; } }",
    "for y in 0..n { for (x, w) in b.iter().enumerate() { sum += w * a[y + 2 * x]; } }",
    "let n = n as i32; for k in -5..n * n - 5 { sum += a[k.clamp(0, n - 1) as usize]; }",
    "for k in 0..n * n { sum += a[(k * 7) % a.len()]; }",
    "let mut k = 0; while k < n * n { sum += a[k] + a[k + 1]; k += 1; }",
    "for _ in 0..n { for k in 0..n { sum += a[b[k] as usize]; } }",
    "for k in (0..=n * 40 - 2).step_by(2) { sum += a[k / 2]; }",
    "let n = n as i32; for k in (1..=n * n * n).step_by(n as usize) { sum += a[(k >> 4) as usize]; }",
    "sum = (n..=n * 61).step_by(3).map(|k| a[k / 4]).sum();",
    "for k in (0..n * n * n).rev().step_by(n) { sum += a[k >> 4]; }",
    "for k in (0..=n * 80 - 1).rev().step_by(4) { sum += a[k / 4]; }",
    "for k in (0..=n * n * n - 1).rev().step_by(n) { sum += a[k >> 4]; }",
    "sum = (0..n * 40).rev().step_by(2).map(|k| a[k / 2]).sum();",
    "sum = (1..=n * 60).rev().step_by(3).map(|k| a[k / 4]).sum();",
    "for y in 0..2 { for x in a[y..n * 30].iter().step_by(n / 6) { sum += x; } }",
    "for y in 0..2 { sum += a.iter().skip(y).step_by(n / 10).take(n * 10).sum::<u32>(); }",
    "for y in 0..2 { for (k, x) in a.iter().enumerate().step_by(3) { sum += x * b[(k + y) % 20]; } }",
    "for x in a.iter().skip(n).take(n * n) { sum += x; }",
    "for (k, x) in a.iter().enumerate().take(n * 21).skip(n) { sum += x * a[k - n]; }",
    "for pair in a.windows(2).skip(n).take(n * n) { sum += pair[0] * pair[1]; }",
    "for (j, k) in (n..=n * 21 - 1).enumerate() { sum += a[k] * a[j]; }",
    "for (k, x) in (1..=n * n).zip(a) { sum += x * a[k]; }",
    "for y in 0..2 { for (k, c) in a.chunks_exact(3).enumerate() { sum += c[2] * (k + y) as u32; } }",
    "for y in 0..n + 9 { for x in y + 1..n + 9 { sum += a[y] ^ a[x]; } }",
    "for y in 0..2 { sum += a[y..].iter().zip(a).step_by(3).map(|(x, w)| x * w).sum::<u32>(); }",
    "for y in 0..2 { for (x, w) in a[y..].iter().zip(a).step_by(n / 6) { sum += x * w; } }",
    "for (x, w) in a[n..].iter().zip(a).skip(n * 9) { sum += x * w; }",
    "for x in a[n..n * 11].iter().chain(&a[..n * 10]) { sum = sum * 3 + x; }",
    "for k in (0..n * 10).chain(n * 11..n * 21) { sum += a[k]; }",
    "for x in core::iter::once(&7).chain(&a[..n * n]) { sum = sum * 3 + x; }",
    "for x in a[..n * n].iter().filter(|&&x| x > 1 << 31) { sum += x; }",
    "for (y, x) in (0..n / 2).flat_map(|y| (0..2 * n).map(move |x| (y, x))) { sum += a[y * n + x]; }",
    "for y in 0..2 { for c in a[y..].chunks(n / 6) { sum += c[0]; } }",
    "for y in 0..2 { for c in a[3 * y..].rchunks(3) { sum += c[0] * c[2]; } }",
    "let mut all = a[..n * n].iter().peekable(); while let Some(x) = all.next() { sum += (all.peek() > Some(&x)) as u32; }",
    "for y in 0..2 { let (mut low, mut high) = (y, n * n); while low < high { sum += a[low] * a[high]; low += 1; high -= 1; } }",
    "for y in 0..2 { let mut k = y; while k < a.len() { sum += a[k]; k += n / 6; } }",
    "sum = *a[..n * n].iter().max().unwrap();",
];

fn kernel(name: &str, body: &str) -> String {
    format!(
        "#[cuda_std::kernel] pub unsafe fn {name}(a: &[u32], b: &[u32], n: usize, _: i64, _: i64, _: i64, out: *mut u32) {{
            let mut sum = 0_u32; {body} *out = sum;
        }}\n"
    )
}

#[test]
fn plain_loops_are_unrolled_without_their_checks() {
    let mut source: String = (0..)
        .zip(LOOPS)
        .map(|(number, body)| kernel(&format!("k{number}"), body))
        .collect();
    source += &kernel(
        "array",
        "let mut w = [0; 64]; for k in 0..16 { w[k] = a[n + k]; }
        for k in 16..64 { w[k] = w[k - 16].rotate_left(3) ^ w[k - 3]; }
        for k in 0..64 { sum = (sum ^ b[k]).rotate_left(5) + w[k]; }",
    );
    for (name, hint) in [
        ("never", "#[unroll(1)]"),
        ("eight", "#[unroll(8)]"),
        ("fully", "#[unroll]"),
    ] {
        source += &kernel(
            name,
            &format!("{hint} for k in 0..1000 {{ sum = sum * 3 + *a.get_unchecked(k); }}"),
        );
    }
    let ptx = project!("plain loops", source)
        .with_todays_cuda_std()
        .ptx(&[]);

    let mut device = Device::load(&ptx);
    let input = Input {
        length: 600,
        b: (0..20).collect(),
        parameters: [20; 4],
    };
    let mut slow = Vec::new();
    for (number, source) in LOOPS.iter().enumerate() {
        let (_, report) = device.run(&format!("k{number}"), &input);
        assert_eq!(report.findings, [], "{source}");
        // Fewer than one a round. Each check, and the loop's own test, would be one.
        if report.totals.branches >= 400 {
            slow.push((source, report.totals.branches));
        }
    }
    assert!(slow.is_empty(), "{slow:#?}");
    assert!(
        !kernel_body(&ptx, "k9").contains("rem.u64")
            || kernel_body(&ptx, "k9").matches("rem.u32").count() > 4
    );
    assert!(!kernel_body(&ptx, "array").contains(".local"));
    let loads = ["never", "eight", "fully"]
        .map(|name| kernel_body(&ptx, name).matches("ld.global").count());
    assert_eq!(loads, [1, 8, 1000]);
    assert!(kernel_body(&ptx, "never").contains("nounroll"));
}

#[test]
fn each_sine_of_an_unrolled_sum_is_finished_before_the_next() {
    let source =
        "use cuda_std::GpuFloat; #[cuda_std::kernel] pub unsafe fn k(x: f32, out: *mut f32) {
        *out = (1..=8).map(|k| (x * k as f32).sin() * (-x * k as f32).exp()).sum();
    }";
    let ptx = project!("sines", source).with_todays_cuda_std().ptx(&[]);
    // Each sine has a branch for huge angles, and each exponential one `ex2`.
    let between_branches = kernel_body(&ptx, "k").split("$L__BB");
    let counts: Vec<usize> = between_branches
        .map(|text| text.matches("ex2.").count())
        .collect();
    assert_eq!(counts.iter().sum::<usize>(), 8, "{counts:?}");
    assert!(counts.iter().all(|&count| count <= 2), "{counts:?}");
}

#[test]
#[ignore = "needs the CUDA toolkit"]
fn a_sines_own_array_does_not_keep_the_checks_in_a_loop() {
    let source =
        "use cuda_std::GpuFloat; #[cuda_std::kernel] pub unsafe fn k(a: &[f32], out: *mut f32) {
        *out = (0..20).map(|k| a[k].sin()).sum();
    }";
    let ptx = project!("checked sines", source)
        .with_toolkit()
        .with_todays_cuda_std()
        .ptx(&[]);
    let body = kernel_body(&ptx, "k");
    assert!(body.contains(".local"), "it is not libdevice's sine");
    let is_check = |line: &&str| line.contains("setp") && line.contains("64");
    assert!(body.lines().filter(is_check).count() < 10, "{body}");
}

#[test]
fn a_small_remainder_is_compared_in_32_bits_and_a_large_one_is_not() {
    let one = |name, divisor: u64| {
        format!(
            "#[cuda_std::kernel] pub unsafe fn {name}(x: u64, out: *mut bool) {{ *out = x % {divisor} > 5; }}"
        )
    };
    let source = one("small", 1000) + &one("large", (1 << 32) + 7);
    let ptx = project!("remainders", source)
        .with_todays_cuda_std()
        .ptx(&[]);
    assert!(kernel_body(&ptx, "small").contains("setp.gt.u32"), "{ptx}");
    assert!(kernel_body(&ptx, "large").contains("setp.gt.u64"), "{ptx}");
}

#[test]
fn a_stepped_loop_keeps_its_hint() {
    let hinted = |times: u32| {
        let rounds = "for k in (0..=1022).rev().step_by(2)";
        let body =
            format!("#[unroll({times})] {rounds} {{ sum = sum * 3 + *a.get_unchecked(n + k); }}");
        kernel(&format!("times{times}"), &body)
    };
    let ptx = project!("hinted steps", [1, 4].map(hinted).concat())
        .with_todays_cuda_std()
        .ptx(&[]);
    let loads =
        ["times1", "times4"].map(|name| kernel_body(&ptx, name).matches("ld.global").count());
    assert_eq!(loads, [1, 4]);
}
