//! Runs every example. `cargo test` builds them, unless it is told to build this test alone.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const NEED_HINTS: [&str; 2] = ["advice", "managed_hints"];
const NEED_MANAGED: [&str; 4] = ["advice", "managed_add", "managed_hints", "managed_static"];

/// Every program in this folder, so that one missing from the manifest fails too.
fn names() -> Vec<String> {
    let files = fs::read_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
    let files = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let names = files.filter_map(|file| file.strip_suffix(".rs").map(str::to_owned));
    let mut names: Vec<_> = names.filter(|name| name != "build").collect();
    names.sort();
    names
}

/// Runs an example, which must succeed with nothing on stderr, and so with no finding.
fn run(name: &str, settings: &[(&str, &str)]) -> String {
    let test = env::current_exe().unwrap();
    let program = test
        .ancestors()
        .nth(2)
        .unwrap()
        .join(Path::new("examples").join(name));
    assert!(
        program.exists(),
        "run `cargo test -p examples`, which builds {name}"
    );
    let mut command = Command::new(program);
    for (variable, _) in env::vars_os() {
        if variable.to_string_lossy().starts_with("GPULAB_") {
            command.env_remove(variable);
        }
    }
    command.env("GPULAB_DEVICE", "emulated");
    let output = command.envs(settings.iter().copied()).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && stderr.is_empty(),
        "{name}: {stderr}"
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Runs them all, and returns those that skipped.
fn skipped(settings: &[(&str, &str)]) -> Vec<String> {
    let mut names = names();
    assert!(names.len() > NEED_MANAGED.len());
    names.retain(|name| {
        let stdout = run(name, settings);
        let skipped = stdout.contains("\nSkipped: ");
        assert!(skipped != stdout.contains("\nRight: "), "{name}: {stdout}");
        if stdout.contains("emulated GPU") {
            assert!(!stdout.contains(" ms"), "{name} shows a time: {stdout}");
        }
        skipped
    });
    names
}

const TWO_GPUS: (&str, &str) = ("GPULAB_EMULATED_GPUS", "2");

#[test]
fn every_example_is_right_on_the_emulated_device() {
    assert_eq!(skipped(&[TWO_GPUS]), [""; 0]);
}

#[test]
fn with_managed_memory_off_only_its_examples_skip() {
    assert_eq!(
        skipped(&[TWO_GPUS, ("GPULAB_MANAGED", "off")]),
        NEED_MANAGED
    );
}

#[test]
fn without_concurrent_access_only_the_hints_skip() {
    let settings = [TWO_GPUS, ("GPULAB_EMULATED_CONCURRENT", "off")];
    assert_eq!(skipped(&settings), NEED_HINTS);
}

#[test]
fn peer_access_skips_on_one_gpu() {
    assert!(run("peer_access", &[]).contains("Skipped: this needs two GPUs"));
}

#[test]
fn the_counts_show_each_lesson() {
    let ends = |name, label: &str, cost: &str| {
        let stdout = run(name, &[]);
        let shown = stdout
            .lines()
            .any(|line| line.contains(label) && line.ends_with(cost));
        assert!(shown, "{stdout}");
    };
    ends("managed_add", "again", "no transfers, no faults");
    ends(
        "managed_add",
        "checks",
        "1024 KiB down in 18 transfers, 8 CPU faults",
    );
    ends(
        "managed_hints",
        "advise",
        "512 KiB up in 2 transfers, 256 KiB down in 1 transfer",
    );
    ends("managed_hints", "checks", "no transfers, no faults");
    ends(
        "zero_copy",
        "again",
        "512 KiB read in place, 256 KiB written in place",
    );
}

#[test]
#[ignore = "needs a GPU"]
fn real_gpu_runs_every_example_without_managed_memory() {
    let mut skipped = skipped(&[("GPULAB_DEVICE", "gpu"), ("GPULAB_MANAGED", "off")]);
    skipped.retain(|name| name != "peer_access");
    assert_eq!(skipped, NEED_MANAGED);
}
