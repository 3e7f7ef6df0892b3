//! Compiled kernels compute what the same Rust computes on the host. These run on a GPU where
//! there is one, and on the emulated device otherwise.

use std::process::Command;

use codegen_tests::{Project, TEST_KERNELS_PTX};
use cust::memory::DeviceCopy;
use cust::prelude::*;
use driver as _;
use test_kernels::language::{ANSWERS, Mixed, answers, geometry};
use test_kernels::maths::FUNCTIONS;
use test_kernels::roundings::integers;

fn load(ptx: &str) -> (Module, Stream) {
    std::mem::forget(cust::quick_init().unwrap());
    (
        Module::from_ptx(ptx, &[]).unwrap(),
        Stream::new(StreamFlags::DEFAULT, None).unwrap(),
    )
}

fn test_kernels() -> Project {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels");
    Project::at(env!("CARGO_BIN_EXE_codegen_tests"), folder.into())
}

fn check_language(ptx: &str) {
    let (module, stream) = load(ptx);
    let mut random = fastrand::Rng::with_seed(1);
    let inputs: Vec<u64> = (0..97)
        .map(|_| random.u64(..))
        .chain([0, 1, u64::MAX])
        .collect();
    let on_device = DeviceBuffer::from_slice(&inputs).unwrap();
    let out = DeviceBuffer::from_slice(&vec![7; inputs.len() * ANSWERS]).unwrap();
    // SAFETY: `out` has room for each input's answers.
    unsafe { launch!(module.language<<<2, 64, 0, stream>>>(on_device.as_device_ptr(), inputs.len(), out.as_device_ptr())) }.unwrap();
    let found: Vec<u64> = out.as_host_vec().unwrap();
    for (&input, found) in inputs.iter().zip(found.chunks(ANSWERS)) {
        assert_eq!(found, answers(input), "for {input}");
    }
}

#[test]
fn ordinary_rust_computes_the_same_on_both_sides() {
    check_language(TEST_KERNELS_PTX);
}

#[test]
#[ignore = "slow: compiles core again"]
fn built_unoptimised_it_still_does() {
    check_language(&test_kernels().ptx(&["debug_profile"]));
}

#[test]
fn a_struct_of_glam_vectors_arrives_whole() {
    #[derive(Clone, Copy)]
    #[repr(transparent)]
    struct ByValue(Mixed);
    // SAFETY: it holds only floats.
    unsafe impl DeviceCopy for ByValue {}

    let (module, stream) = load(TEST_KERNELS_PTX);
    let mixed = Mixed {
        scale: 0.7,
        two: [1.1, -2.2].into(),
        three: [3.0, 4.5, -1.0].into(),
        four: [0.5, 6.0, 7.0, 8.0].into(),
    };
    let out = DeviceBuffer::from_slice(&[f32::NAN; 12]).unwrap();
    // SAFETY: `out` has the twelve answers' room.
    unsafe { launch!(module.by_value<<<1, 1, 0, stream>>>(9u8, ByValue(mixed), 2.5f32, out.as_device_ptr())) }.unwrap();
    for (found, expected) in out
        .as_host_vec()
        .unwrap()
        .into_iter()
        .zip(geometry(9, mixed, 2.5))
    {
        assert!((found - expected).abs() < 1e-5, "{found} is not {expected}");
    }
}

fn check_maths(ptx: &str) {
    use std::f64::consts::PI;
    let (module, stream) = load(ptx);
    let inputs = [0.001f32, 0.3, 0.75, 1.25, 2.6, 7.9, 9.4, 24.3, 63.9];
    let on_device = DeviceBuffer::from_slice(&inputs).unwrap();
    let narrow = DeviceBuffer::from_slice(&vec![f32::NAN; inputs.len() * FUNCTIONS]).unwrap();
    let wide = DeviceBuffer::from_slice(&vec![f64::NAN; narrow.len()]).unwrap();
    // SAFETY: a thread for each input, and room for its answers.
    unsafe {
        launch!(module.maths<<<1, inputs.len() as u32, 0, stream>>>(
            on_device.as_device_ptr(), inputs.len(), narrow.as_device_ptr(), wide.as_device_ptr()
        ))
    }
    .unwrap();
    #[rustfmt::skip]
    let expected = inputs.map(f64::from).map(|x| -> [f64; FUNCTIONS] {
        let scaled_erfc = if x < 25.0 { (x * x).exp() * libm::erfc(x) } else {
            (1.0 - 0.5 / x.powi(2) + 0.75 / x.powi(4) - 1.875 / x.powi(6)) / x / PI.sqrt()
        };
        [
            x.sin(), x.cos(), x.tan(), x.exp(), x.ln(), x.log2(), x.log10(), x.sqrt(), x.cbrt(),
            x.powf(1.7), x.powi(-3), x.atan2(0.3), x.tanh(), x.floor(), x.round(), x.cos(),
            libm::erf(x), (PI * x).sin(), (PI * x).cos(), scaled_erfc, x / 64.0, x / 64.0,
        ]
    });
    let (narrow, wide) = (narrow.as_host_vec().unwrap(), wide.as_host_vec().unwrap());
    for (n, &right) in expected.as_flattened().iter().enumerate() {
        let place = format!(
            "function {} of {}: {right}",
            n % FUNCTIONS,
            inputs[n / FUNCTIONS]
        );
        assert!(
            (f64::from(narrow[n]) - right).abs() <= 1e-5 * right.abs(),
            "{place}, not {}",
            narrow[n]
        );
        assert!(
            (wide[n] - right).abs() <= 1e-11 * right.abs(),
            "{place}, not {}",
            wide[n]
        );
    }
}

#[test]
fn maths_is_right_without_a_toolkit() {
    check_maths(TEST_KERNELS_PTX);
}

#[test]
#[ignore = "needs the CUDA toolkit"]
fn built_with_libdevice_maths_is_right_too() {
    let ptx = test_kernels().with_toolkit().ptx(&[]);
    assert!(!ptx.contains("reduce_huge") && TEST_KERNELS_PTX.contains("reduce_huge"));
    check_maths(&ptx);
}

#[test]
fn floats_are_cast_and_rounded_as_on_the_host() {
    let (module, stream) = load(TEST_KERNELS_PTX);
    let powers = [-1, 0, 22, 23, 24, 31, 32, 51, 52, 53, 63, 64].map(|power| 2_f64.powi(power));
    let edges = powers.into_iter().flat_map(|x| [x, x + 0.5, x + 1.5]);
    let edges = edges.chain([0.0, f64::INFINITY, f64::NAN]);
    let (mut narrow, mut wide) = (Vec::new(), Vec::new());
    for y in edges.flat_map(|y| [y, -y]) {
        let x = y as f32;
        narrow.extend([x.next_down(), x, x.next_up()]);
        wide.extend([y.next_down(), y, y.next_up()]);
    }
    let on_device = (
        DeviceBuffer::from_slice(&narrow).unwrap(),
        DeviceBuffer::from_slice(&wide).unwrap(),
    );
    let out = DeviceBuffer::from_slice(&vec![[7_u64; 8]; narrow.len()]).unwrap();
    // SAFETY: a thread for each input, and room for its answers.
    unsafe {
        launch!(module.roundings<<<1, narrow.len() as u32, 0, stream>>>(
            on_device.0.as_device_ptr(), on_device.1.as_device_ptr(), out.as_device_ptr()
        ))
    }
    .unwrap();
    let (singles, doubles) = (
        on_device.0.as_host_vec().unwrap(),
        on_device.1.as_host_vec().unwrap(),
    );
    for (n, found) in out.as_host_vec().unwrap().into_iter().enumerate() {
        let (x, y) = (narrow[n], wide[n]);
        assert_eq!(found, integers(x, y), "of {x:e} and {y:e}");
        // As text, zeros differ by their sign and NaNs do not.
        assert_eq!(
            format!("{:?}", (singles[n], doubles[n])),
            format!("{:?}", (x.round(), y.round()))
        );
    }
    let body = codegen_tests::kernel_body(TEST_KERNELS_PTX, "roundings");
    assert_eq!(
        body.matches("selp").count(),
        5,
        "one for each cast that differs for a NaN"
    );
}

#[test]
fn statics_and_both_kinds_of_shared_memory_keep_apart() {
    let (module, stream) = load(TEST_KERNELS_PTX);
    module
        .get_global::<[u32; 4]>(c"SCALES")
        .unwrap()
        .copy_from(&[5, 6, 7, 8])
        .unwrap();
    let values = DeviceBuffer::from_slice(&(0..64).collect::<Vec<u32>>()).unwrap();
    let out = DeviceBuffer::from_slice(&[0u32; 64]).unwrap();
    // SAFETY: 64 threads, elements and words of shared memory.
    unsafe { launch!(module.reverse<<<1, 64, 256, stream>>>(values.as_device_ptr(), 64usize, out.as_device_ptr())) }.unwrap();
    let expected: Vec<u32> = (0..64).rev().map(|n| n * (5 + n % 4) + 1000).collect();
    assert_eq!(out.as_host_vec().unwrap(), expected);
}

#[test]
fn the_mended_assembly_does_what_its_names_say() {
    let (module, stream) = load(TEST_KERNELS_PTX);
    let counters = DeviceBuffer::from_slice(&[0u32, 0, 100, 0, 9, 9, 9, 9]).unwrap();
    let total = DeviceBuffer::from_slice(&[1.0f32]).unwrap();
    // SAFETY: the kernel's own shape.
    unsafe { launch!(module.primitives<<<1, 64, 48, stream>>>(counters.as_device_ptr(), total.as_device_ptr())) }.unwrap();
    assert_eq!(
        counters.as_host_vec().unwrap(),
        [31 * 32, 255, 36, 64, 32, 48, 1, 0]
    );
    assert_eq!(total.as_host_vec().unwrap(), [33.0]);
}

#[test]
fn println_prints_its_text_as_text() {
    // The driver writes to the process's own output, so a second process runs the kernel.
    if std::env::var_os("GREET").is_some() {
        let (module, stream) = load(TEST_KERNELS_PTX);
        // SAFETY: it touches no memory of ours.
        unsafe { launch!(module.greet<<<1, 1, 0, stream>>>(42u32)) }.unwrap();
        return stream.synchronize().unwrap();
    }
    let mut this_test = Command::new(std::env::current_exe().unwrap());
    let output = this_test
        .args(["println_prints", "--nocapture"])
        .env("GREET", "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("100%s sure: 42 and 2.5\n"), "{printed}");
}
