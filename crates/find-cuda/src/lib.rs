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
pub fn include_cuda() {
    println!("cargo:rerun-if-changed=build.rs");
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
