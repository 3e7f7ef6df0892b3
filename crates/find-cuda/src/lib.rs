//! Stands in for the published `find_cuda_helper`, which panics where there is no CUDA toolkit.
//!
//! The build scripts of `cust`, `cust_raw` and `nvvm` call it to link NVIDIA's libraries. None is
//! needed here: `driver` defines the `cu*` symbols, and the back end never calls libNVVM.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

/// The variables that name a toolkit, in the order in which they are tried.
pub const ROOT_VARIABLES: [&str; 3] = ["CUDA_PATH", "CUDA_ROOT", "CUDA_HOME"];

/// Links nothing: `driver` loads libcuda when the program runs.
///
/// This is the first of our code that a build runs, so it also stops an unsupported platform.
pub fn include_cuda() {
    println!("cargo:rerun-if-changed=build.rs");
    let target = |part: &str| env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    if let Err(refusal) = check_platform(&target("OS"), &target("ARCH")) {
        println!("cargo::error={refusal}");
    }
}

/// Whether gpulab runs on this operating system and processor.
///
/// # Errors
/// A sentence that says what to use instead.
pub fn check_platform(os: &str, processor: &str) -> Result<(), String> {
    match (os, processor) {
        ("linux", "x86_64" | "aarch64") => Ok(()),
        _ => Err(format!(
            "unsupported host platform {processor} {os}: gpulab needs 64-bit Linux. \
             Use WSL 2 on Windows, and a Linux container or virtual machine on macOS"
        )),
    }
}

/// The CUDA toolkit's folder, if there is one.
///
/// One of [`ROOT_VARIABLES`] decides where it is set. Otherwise the toolkit is the one whose `nvcc`
/// is on the `PATH`, or the one in a usual place.
pub fn find_cuda_root() -> Option<PathBuf> {
    if let Some(named) = ROOT_VARIABLES.iter().find_map(env::var_os) {
        return Some(PathBuf::from(named)).filter(|root| is_toolkit(root));
    }
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .filter_map(|bin| bin.parent().map(Path::to_owned))
        .chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
        .find(|root| is_toolkit(root))
}

fn is_toolkit(root: &Path) -> bool {
    root.join("bin/nvcc").is_file()
}

/// No folders: nothing links against the toolkit.
pub fn find_cuda_lib_dirs() -> Vec<PathBuf> {
    Vec::new()
}

/// A folder with an empty `libnvvm.a`, which satisfies the `-lnvvm` that the `nvvm` crate asks for.
///
/// # Panics
/// Outside a build script, or where its output folder cannot be written.
pub fn find_libnvvm_bin_dir() -> String {
    let folder = env::var("OUT_DIR").expect("only a build script calls this");
    fs::write(Path::new(&folder).join("libnvvm.a"), "!<arch>\n")
        .expect("the build script's output folder is writable");
    folder
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_platforms_are_refused_by_name() {
        assert_eq!(check_platform("linux", "x86_64"), Ok(()));
        for (os, processor) in [
            ("windows", "x86_64"),
            ("macos", "aarch64"),
            ("linux", "x86"),
        ] {
            let refusal = check_platform(os, processor).unwrap_err();
            assert!(refusal.contains(&format!("{processor} {os}")), "{refusal}");
        }
    }
}
