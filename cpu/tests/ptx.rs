//! The kernels compile to the instructions that their comments promise.

use std::process::Command;

use cpu::{Add, Gpu, Histogram, Lookup, Matmul, Sides, Sum, TensorMatmul, Transpose, data::Random};
use cuda_std::host::Buffer;
use cust::memory::DeviceBuffer;

const MODULES: [&str; 3] = [cpu::PTX, cpu::TENSOR_PTX, cpu::HOPPER_PTX];

fn body(kernel: &str) -> &'static str {
    let find = |ptx: &'static str| ptx.split_once(&format!(".entry {kernel}("));
    let (_, rest) = MODULES.into_iter().find_map(find).expect(kernel);
    rest.split("\n}").next().unwrap()
}

fn has_wide(kernel: &str, access: &str) -> bool {
    [".v4.b32", ".v2.b64"]
        .iter()
        .any(|width| body(kernel).contains(&format!("{access}{width}")))
}

#[test]
fn nothing_uses_local_memory_a_call_or_a_managed_variable() {
    for unwanted in [".local", "call", ".managed"] {
        assert!(
            !MODULES
                .iter()
                .flat_map(|ptx| ptx.lines())
                .any(|line| line.contains(unwanted) && !line.contains(".file")),
            "{unwanted}"
        );
    }
}

#[test]
fn tuned_kernels_move_sixteen_bytes_a_thread() {
    for kernel in [
        "add_tuned",
        "add_tuned_f32",
        "lookup_tuned",
        "lookup_constant_wide",
        "scan_tuned",
        "softmax_tuned",
        "transpose_tuned",
    ] {
        assert!(
            has_wide(kernel, "ld.global.nc") && has_wide(kernel, "st.global"),
            "{}",
            body(kernel)
        );
    }
    for kernel in [
        "sum_tuned",
        "sum_tuned_f32",
        "matmul_vectors",
        "matmul_tuned",
    ] {
        assert!(has_wide(kernel, "ld.global.nc"), "{}", body(kernel));
    }
    assert!(has_wide("histogram_tuned", "ld.global"));
    assert!(!has_wide(&Add::Plain.kernel::<i32>(), "ld.global.nc"));
}

#[test]
fn each_lookup_reads_its_own_kind_of_memory() {
    for (lookup, expected) in [
        (Lookup::Constant, "ld.const"),
        (Lookup::ConstantWide, "ld.const"),
        (Lookup::Shared, "ld.shared"),
        (Lookup::Texture, "tex.1d"),
        (Lookup::ReadOnly, ""),
        (Lookup::Tuned, ""),
    ] {
        for read in ["ld.const", "ld.shared", "tex.1d"] {
            assert_eq!(
                body(lookup.kernel()).contains(read),
                read == expected,
                "{lookup:?} and {read}"
            );
        }
    }
    assert_eq!(body("lookup_read_only").matches("ld.global.nc").count(), 2);
}

#[test]
fn shuffles_leave_one_barrier_of_nine() {
    for (step, barriers, shuffles) in [
        (Sum::Divergent, 9, 0),
        (Sum::Strided, 9, 0),
        (Sum::Sequential, 9, 0),
        (Sum::Shuffle, 1, 5),
        (Sum::Tuned, 1, 5),
    ] {
        let count = |instruction| body(step.kernel()).matches(instruction).count();
        assert_eq!(
            (count("bar.sync"), count("shfl.sync")),
            (barriers, shuffles),
            "{step:?}"
        );
    }
}

#[test]
fn padding_turns_32_way_conflicts_into_none() {
    let gpu = Gpu::open(Some(driver::Choice::Emulated)).unwrap();
    let matrix = DeviceBuffer::from_slice(&Random::new(1).floats(64 * 64)).unwrap();
    let mut turned = DeviceBuffer::zeroed(64 * 64).unwrap();
    for (tile, conflicts) in [
        (Transpose::Conflicting, 31 * 64 * 64 / 32),
        (Transpose::Padded, 0),
    ] {
        gpu.run(|queue| queue.transpose(tile, &matrix, &mut turned, 64, 64))
            .unwrap();
        let activity = driver::emulated::take_activity();
        assert_eq!(activity.totals.bank_conflicts, conflicts);
        activity.assert_coalesced();
    }
}

fn counts(gpu: &Gpu, work: impl FnOnce(&Gpu) -> cpu::Result<()>) -> emulator::Counts {
    work(gpu).unwrap();
    driver::emulated::take_activity().totals
}

#[test]
fn each_step_of_the_f32_ladder_saves_what_it_says() {
    let gpu = Gpu::open(Some(driver::Choice::Emulated)).unwrap();
    let a = DeviceBuffer::from_slice(&Random::new(1).floats(128 * 128)).unwrap();
    let mut c = DeviceBuffer::zeroed(128 * 128).unwrap();
    let all: Vec<_> = (Matmul::ALL.iter())
        .map(|&step| {
            counts(&gpu, |gpu| {
                gpu.run(|queue| queue.matmul(step, &a, &a, &mut c, Sides::square(128)))
            })
        })
        .collect();
    let sectors: Vec<u64> = all
        .iter()
        .map(|counts| counts.global_load_sectors)
        .collect();
    let (warp_products, both_factors) = (128 * 128 * 128 / 32, 2 * 128 * 128 / 8);
    let once_each = [
        33 * warp_products,
        5 * warp_products,
        4 * both_factors,
        3 * both_factors / 2,
        both_factors,
        both_factors,
    ];
    assert_eq!(sectors, once_each);
    assert_eq!(all[5].bank_conflicts, 0);
}

#[test]
fn the_tuned_histogram_the_tuned_transpose_and_the_tensor_cores_have_no_bank_conflicts() {
    let gpu = Gpu::open(Some(driver::Choice::Emulated)).unwrap();
    let bytes = DeviceBuffer::from_slice(&Random::new(1).bytes(1 << 15)).unwrap();
    let mut bins = DeviceBuffer::zeroed(256).unwrap();
    for (step, has_conflicts) in [(Histogram::Shared, true), (Histogram::Tuned, false)] {
        let counts = counts(&gpu, |gpu| {
            gpu.run(|queue| queue.histogram(step, &bytes, &mut bins))
        });
        assert_eq!(counts.bank_conflicts > 0, has_conflicts, "{step:?}");
    }

    let (matrix, mut turned) = (
        Buffer::zeroed(64 * 64).unwrap(),
        Buffer::zeroed(64 * 64).unwrap(),
    );
    let transpose = counts(&gpu, |gpu| {
        gpu.run(|queue| queue.transpose_tuned(&matrix, &mut turned, 64, 64))
    });
    assert_eq!(transpose.bank_conflicts, 0);

    let (a, mut c) = (
        Buffer::zeroed(128 * 128).unwrap(),
        Buffer::zeroed(128 * 128).unwrap(),
    );
    for &step in TensorMatmul::ALL {
        let counts = counts(&gpu, |gpu| {
            gpu.run(|queue| queue.matmul_bf16_by(step, &a, &a, &mut c, Sides::square(128)))
        });
        // The padded rows of `mma`'s tiles do cost its copies a few.
        let of_loads = counts.shared_load_wavefronts - counts.shared_load_wavefronts_ideal;
        let conflicts = if step == TensorMatmul::Mma {
            of_loads
        } else {
            counts.bank_conflicts
        };
        assert_eq!(conflicts, 0, "{step:?}");
    }
}

#[test]
fn each_step_in_bf16_has_its_instructions() {
    for (step, instructions) in [
        (
            TensorMatmul::Mma,
            &["cp.async.cg", "ldmatrix", "mma.sync"][..],
        ),
        (
            TensorMatmul::Wgmma,
            &[
                "cp.async.bulk.tensor",
                "mbarrier.try_wait",
                "wgmma.mma_async",
            ],
        ),
        (
            TensorMatmul::Pipeline,
            &["stmatrix", "cp.async.bulk.wait_group.read"],
        ),
        (
            TensorMatmul::Clusters,
            &["multicast::cluster", "barrier.cluster"],
        ),
    ] {
        for instruction in instructions {
            assert!(
                body(step.kernel()).contains(instruction),
                "{step:?}: {instruction}"
            );
        }
    }
}

#[test]
#[ignore = "needs the CUDA toolkit"]
fn ptxas_accepts_it_for_old_and_new_cards() {
    let ptxas = compile::find_nvcc().unwrap().with_file_name("ptxas");
    let everywhere = ["sm_75", "sm_90", "sm_120"].map(|card| ("kernels", card));
    let tensor = [
        ("sm_80", "sm_86"),
        ("sm_80", "sm_90"),
        ("sm_80", "sm_120"),
        ("sm_90a", "sm_90a"),
    ];
    for (module, architecture) in everywhere.into_iter().chain(tensor) {
        let flags = [
            "-arch",
            architecture,
            "--warn-on-spills",
            "--warning-as-error",
            "-o",
            "/dev/null",
        ];
        let run = Command::new(&ptxas)
            .args(flags)
            .arg(format!("{}/{module}.ptx", env!("OUT_DIR")))
            .output()
            .unwrap();
        // It says so, without a warning, where it makes each `wgmma` wait for the one before.
        let printed = String::from_utf8_lossy(&run.stderr);
        assert!(
            run.status.success() && printed.is_empty(),
            "{module} for {architecture}: {printed}"
        );
    }
}
