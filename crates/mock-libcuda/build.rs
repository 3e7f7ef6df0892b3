//! Compiles `library/libcuda.rs` to a shared library under the driver's file name.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo:rerun-if-changed=library/libcuda.rs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let status = Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"))
        .args(["--edition=2024", "--crate-type=cdylib", "-Cstrip=symbols"])
        .args(["library/libcuda.rs", "-o"])
        .arg(folder.join("libcuda.so.1"))
        .status()
        .expect("rustc runs");
    assert!(status.success(), "the mock libcuda did not compile");
}
