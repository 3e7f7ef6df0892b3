//! The counts that the manual quotes from the kernels in `docs/probes`.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

fn inspect(kernel: &str, specs: &[&str]) -> Value {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("cuda-builder");
    let output = Command::new(env!("CARGO_BIN_EXE_gpulab"))
        .args(["inspect", "../docs/probes", kernel, "--json"])
        .args(["--grid", "1", "--block", "32"])
        .args(specs.iter().flat_map(|spec| ["--arg", spec]))
        .env("GPULAB_CACHE", cache)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn the_address_decides_the_bank() {
    for (stride, wavefronts) in [("u32:2", 2), ("u32:32", 32), ("u32:33", 1)] {
        let totals = &inspect("shared_stride", &["u32[32]", stride])["totals"];
        assert_eq!(totals["shared_load_wavefronts"], wavefronts, "{stride}");
    }
    let totals = &inspect("three_arrays", &["u32[32]"])["totals"];
    assert_eq!(totals["shared_load_wavefronts"], 3);
    let stays = inspect("shared_stays", &["u64[3]"]);
    assert_eq!(stays["buffers"][0], json!([1234, 5, 5]));
}

#[test]
fn constant_memory_takes_a_request_for_each_address() {
    for (group, requests, sectors) in [("u32:32", 1, 1), ("u32:16", 2, 1), ("u32:1", 32, 4)] {
        let constant = inspect("constant_groups", &["u32[32]", group]);
        assert_eq!(constant["totals"]["constant_requests"], requests, "{group}");
        let global = inspect("global_groups", &["u32[32]", group, "&u32[32]"]);
        assert_eq!(global["totals"]["global_load_sectors"], sectors, "{group}");
    }
}
