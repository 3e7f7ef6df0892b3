//! `unified_demo`, run as a user runs it: on the emulated device, and on a mock of the driver.

use assert_cmd::Command;
use mock_libcuda::Mock;
use serde_json::Value;

fn demo(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_unified_demo"));
    command
        .args(words.split_whitespace())
        .env("GPULAB_DEVICE", "emulated")
        .env("GPULAB_MANAGED", "on");
    command
}

fn on_mock(mock: &Mock, words: &str) -> Command {
    let mut command = demo(words);
    command.envs(mock.env()).env("GPULAB_DEVICE", "auto");
    command
}

fn json(command: &mut Command, code: i32) -> Value {
    serde_json::from_slice(
        &command
            .arg("--json")
            .assert()
            .code(code)
            .get_output()
            .stdout,
    )
    .unwrap()
}

fn complaint(command: &mut Command, code: i32) -> String {
    String::from_utf8_lossy(&command.assert().code(code).get_output().stderr).into_owned()
}

fn run<'a>(report: &'a Value, job: &str, memory: &str) -> &'a Value {
    let runs = report["runs"].as_array().unwrap();
    runs.iter()
        .find(|run| run["job"] == job && run["memory"] == memory)
        .unwrap()
}

fn skipped(report: &Value) -> Vec<&str> {
    let runs = report["runs"].as_array().unwrap().iter();
    let skipped = runs.filter(|run| run["job"] == "add" && run["status"] == "skipped");
    skipped.map(|run| run["memory"].as_str().unwrap()).collect()
}

#[test]
fn the_default_run_counts_what_each_kind_of_memory_moves() {
    let report = json(&mut demo(""), 0);
    assert_eq!(report["device"]["kind"], "emulated");
    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 21);
    assert!(runs.iter().all(|run| run["status"] == "ok"));
    assert!(!report.to_string().contains("microseconds"));

    const ARRAY: u64 = 4 << 16;
    let traffic = |memory| {
        [
            "bytes_to_device",
            "bytes_to_host",
            "cpu_faults",
            "gpu_faults",
        ]
        .map(|key| {
            run(&report, "add", memory)["traffic"][key]
                .as_u64()
                .unwrap()
        })
    };
    for copied in ["pageable", "pinned", "overlapped"] {
        assert_eq!(traffic(copied), [2 * ARRAY, ARRAY, 0, 0]);
    }
    assert_eq!(traffic("zero-copy"), [0; 4]);
    for prefetched in ["prefetched", "advised"] {
        assert_eq!(traffic(prefetched), [3 * ARRAY, ARRAY, 0, 0]);
    }
    assert!(traffic("managed").iter().all(|&count| count > 0));
}

#[test]
fn the_screen_says_that_it_is_emulated() {
    let screen =
        String::from_utf8(demo("").assert().success().get_output().stdout.clone()).unwrap();
    assert!(
        screen.contains("emulated")
            && screen.contains("bank conflicts")
            && !screen.contains("GB/s"),
        "{screen}"
    );
    assert!(screen.lines().count() < 50);
}

#[test]
fn awkward_sizes_and_a_list_of_memories() {
    for elements in ["0", "1", "33", "1_025"] {
        assert!(
            skipped(&json(
                &mut demo(&format!("--elements {elements} --seed 9")),
                0
            ))
            .is_empty()
        );
    }
    let report = json(
        &mut demo("--elements 1Ki --memory zero-copy,pinned,pinned"),
        0,
    );
    assert_eq!(
        (
            report["elements"].as_u64(),
            report["runs"].as_array().unwrap().len()
        ),
        (Some(1024), 6)
    );
}

#[test]
fn bad_input_exits_with_2_and_says_what_would_do() {
    for (words, hint) in [
        ("--elements lots", "64Ki"),
        ("--elements -5", "64Ki"),
        ("--elements 2^70", "too large"),
        ("--elements 2^40", "Ask for at most"),
        ("--memory shared", "zero-copy"),
        ("--device cpu", "emulated"),
    ] {
        let message = complaint(&mut demo(words), 2);
        assert!(message.contains(hint), "{words}: {message}");
    }
    assert!(complaint(demo("").env("GPULAB_MANAGED", "no"), 2).contains("GPULAB_MANAGED"));
}

/// The mock's kernels do nothing, so every run on it leaves the poison in place.
#[test]
fn with_managed_off_the_driver_is_never_asked_and_unwritten_outputs_are_wrong() {
    let mock = Mock::new();
    let report = json(
        on_mock(&mock, "--elements 1000").env("GPULAB_MANAGED", "off"),
        1,
    );
    assert_eq!(report["device"]["kind"], "gpu");
    assert_eq!(skipped(&report), ["managed", "prefetched", "advised"]);
    assert!(
        run(&report, "sum", "managed")["reason"]
            .as_str()
            .unwrap()
            .contains("GPULAB_MANAGED")
    );
    assert!(
        report["runs"]
            .as_array()
            .unwrap()
            .iter()
            .all(|run| run["status"] != "ok")
    );
    assert!(mock.was_called("cuLaunchKernel"));
    for call in ["cuMemAllocManaged", "cuMemPrefetchAsync", "cuMemAdvise"] {
        assert!(!mock.was_called(call), "{call}");
    }
}

#[test]
fn without_concurrent_access_prefetching_is_skipped_with_the_reason() {
    let mock = Mock::new().no_concurrent_managed_access();
    let report = json(&mut on_mock(&mock, "--elements 1000"), 1);
    assert_eq!(skipped(&report), ["prefetched", "advised"]);
    assert!(
        run(&report, "add", "prefetched")["reason"]
            .as_str()
            .unwrap()
            .contains("concurrent managed access")
    );
    assert!(mock.was_called("cuMemAllocManaged") && !mock.was_called("cuMemPrefetchAsync"));
}

#[test]
fn a_size_that_does_not_fit_is_refused_before_its_arrays_exist() {
    let mock = Mock::new().free_bytes(64 << 20);
    assert!(
        complaint(&mut on_mock(&mock, "--elements 2^24"), 2).contains("192 MiB of device memory")
    );
    assert!(!mock.was_called("cuMemAllocHost_v2") && !mock.was_called("cuLaunchKernel"));
}

#[test]
fn ptx_that_the_driver_cannot_take_gives_both_versions_and_the_log() {
    let message = complaint(&mut on_mock(&Mock::new().ptx_too_new(), ""), 1);
    for part in ["7.4", "12.2", "sm_75", "sm_86", mock_libcuda::JIT_LOG] {
        assert!(message.contains(part), "{part}: {message}");
    }
}
