//! PTX from a `.ptx` file, a `.cu` file or a kernel crate, always with line tables.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Result, error};

/// How to get nvcc, for a message that ends a sentence with it.
pub const GET_NVCC: &str = "run `micromamba create -p ~/cuda -c conda-forge cuda-nvcc \
    cuda-version=13.0` and set CUDA_PATH=~/cuda, or install NVIDIA's CUDA toolkit";

/// The toolkit's compiler.
///
/// # Errors
/// Says where it was looked for, and how to get it.
pub fn find_nvcc() -> Result<PathBuf> {
    if let Some(root) = find_cuda_helper::find_cuda_root() {
        return Ok(root.join("bin/nvcc"));
    }
    let mut variables = find_cuda_helper::ROOT_VARIABLES.into_iter();
    Err(
        match variables.find_map(|name| Some((name, std::env::var_os(name)?))) {
            Some((name, root)) => {
                error!("{name} is {root:?}, which has no bin/nvcc; correct it, or {GET_NVCC}")
            }
            None => error!("nvcc was not found; {GET_NVCC}"),
        },
    )
}

/// What a path that a user gave is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SourceKind {
    /// A `.ptx` file.
    Ptx,
    /// A `.cu` file.
    Cuda,
    /// A kernel crate's folder or manifest, or a project with such a crate in `gpu/`.
    Crate,
}

impl SourceKind {
    /// Tells by the name, or by its being a folder.
    ///
    /// # Errors
    /// Where it is missing, or is none of them.
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.display();
        let metadata = path
            .metadata()
            .map_err(|cause| error!("cannot read {name}: {cause}"))?;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str().filter(|_| metadata.is_file()) {
            _ if metadata.is_dir() || path.ends_with("Cargo.toml") => Ok(Self::Crate),
            Some("ptx") => Ok(Self::Ptx),
            Some("cu") => Ok(Self::Cuda),
            _ => Err(error!(
                "{name} is not a .ptx or a .cu file; for Rust, name the kernel crate's folder"
            )),
        }
    }
}

/// Reads or compiles `path`. A `.cu` file is compiled for `architecture`, such as 80 for compute
/// capability 8.0.
///
/// A program that calls this calls [`rustc_codegen_nvvm::run_if_tool`] first in `main`.
///
/// # Errors
/// Holds the compiler's messages, where it ran.
pub fn load_ptx(path: &Path, architecture: u32) -> Result<String> {
    match SourceKind::of(path)? {
        SourceKind::Ptx => read_ptx(path),
        SourceKind::Cuda => compile_cuda(path, architecture),
        SourceKind::Crate => read_ptx(&compile_crate(path)?),
    }
}

fn read_ptx(path: &Path) -> Result<String> {
    let name = path.display();
    if path
        .metadata()
        .is_ok_and(|file| file.len() > ptx::MAX_BYTES as u64)
    {
        return Err(error!(
            "{name} is past the limit of {} MiB of PTX",
            ptx::MAX_BYTES >> 20
        ));
    }
    let bytes = fs::read(path).map_err(|cause| error!("cannot read {name}: {cause}"))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn compile_crate(path: &Path) -> Result<PathBuf> {
    let mut folder = path
        .canonicalize()
        .map_err(|cause| error!("cannot read {}: {cause}", path.display()))?;
    if folder.is_file() {
        folder.pop();
    }
    if !folder.join("src/lib.rs").is_file() && folder.join("gpu/Cargo.toml").is_file() {
        folder.push("gpu");
    }
    let cache = scaffold::cache_dir().map_err(|cause| error!("{cause}"))?;
    rustc_codegen_nvvm::compile(&folder, &cache, &[]).map_err(|cause| {
        error!(
            "cannot build {}\n{}",
            folder.display(),
            cause.to_string().trim_end()
        )
    })
}

/// nvcc hands file names to a shell. So it gets none: it reads an `#include` from its input.
fn compile_cuda(path: &Path, architecture: u32) -> Result<String> {
    let name = path.display();
    let nvcc = find_nvcc()?;
    let whole = path
        .canonicalize()
        .map_err(|cause| error!("cannot read {name}: {cause}"))?;
    let whole = whole
        .to_str()
        .filter(|whole| !whole.contains(['"', '\\', '\n', '\r']))
        .ok_or_else(|| error!("nvcc cannot take the path {whole:?}; use one without quotes, backslashes or line ends"))?;
    let unrunnable = |cause| error!("cannot run {}: {cause}", nvcc.display());
    let (input, mut feed) = std::io::pipe().map_err(unrunnable)?;
    writeln!(feed, "#include \"{whole}\"").map_err(unrunnable)?;
    drop(feed);
    let output = Command::new(&nvcc)
        .args(["-ptx", "-O3", "-lineinfo", "-x", "cu", "-o", "-", "-"])
        .arg(format!("-arch=compute_{architecture}"))
        .stdin(Stdio::from(input))
        .output()
        .map_err(unrunnable)?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        return Err(error!(
            "nvcc could not compile {name}\n{}",
            messages.trim_end()
        ));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
