//! The parts of the Rust toolchain that a kernel build needs: rustc's LLVM, and the standard
//! library's sources, from which `core` and `alloc` are compiled for the GPU.

use std::env;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Error;

const LIBRARY_SOURCES: &str = "lib/rustlib/src/rust/library";
const OLDEST_MINOR_VERSION: u32 = 95;

/// The Rust toolchain that cargo uses in the current folder.
#[derive(Debug, Clone)]
pub struct Toolchain {
    /// The release, such as `1.95.0`.
    pub version: String,
    /// Where it is installed.
    pub sysroot: PathBuf,
}

impl Toolchain {
    /// Asks rustc.
    ///
    /// # Errors
    /// Where rustc is missing, or too old to build kernels.
    pub fn find() -> Result<Self, Error> {
        let banner = ask_rustc("--version")?;
        let version = banner.split_whitespace().nth(1).unwrap_or_default();
        let minor: Option<u32> = version.split('.').nth(1).and_then(|text| text.parse().ok());
        if minor < Some(OLDEST_MINOR_VERSION) {
            return Err(Error::OldRust(banner));
        }
        Ok(Self {
            version: version.to_owned(),
            sysroot: ask_rustc("--print=sysroot")?.into(),
        })
    }

    /// The shared LLVM library that rustc itself uses, so that the bitcode versions agree.
    ///
    /// # Errors
    /// Where the toolchain has none.
    pub fn llvm_library(&self) -> Result<PathBuf, Error> {
        let folder = self.sysroot.join("lib");
        let entries = fs::read_dir(&folder).map_err(Error::io("read", &folder))?;
        entries
            .flatten()
            .filter(|entry| {
                let name = entry.file_name().to_string_lossy().into_owned();
                name.starts_with("libLLVM.so") && name.contains(&self.version[..4])
            })
            .map(|entry| entry.path())
            .max()
            .ok_or(Error::NoLlvm(folder))
    }

    /// The standard library's sources, if the rust-src component is installed.
    pub fn installed_sources(&self) -> Option<PathBuf> {
        Some(self.sysroot.join(LIBRARY_SOURCES)).filter(|path| path.join("Cargo.lock").is_file())
    }

    /// The standard library's sources: the installed ones, or conda-forge's, fetched into `cache`.
    pub(crate) fn sources(&self, cache: &Path) -> Result<PathBuf, Error> {
        if let Some(installed) = self.installed_sources() {
            return Ok(installed);
        }
        let prefix = cache.join(format!("rust-src-{}", self.version));
        // Written last, so that an interrupted fetch starts again.
        let complete = prefix.join("complete");
        if !complete.is_file() {
            if prefix.exists() {
                fs::remove_dir_all(&prefix).map_err(Error::io("remove", &prefix))?;
            }
            self.fetch_sources(&prefix)?;
            File::create(&complete).map_err(Error::io("create", &complete))?;
        }
        Ok(prefix.join(LIBRARY_SOURCES))
    }

    fn fetch_sources(&self, prefix: &Path) -> Result<(), Error> {
        let fetched = Command::new("micromamba")
            .args([
                "create",
                "--yes",
                "--quiet",
                "--no-deps",
                "--override-channels",
            ])
            .args(["--channel", "conda-forge", "--prefix"])
            .arg(prefix)
            .arg(format!("rust-src={}", self.version))
            .output();
        match fetched {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => Err(Error::FetchFailed {
                version: self.version.clone(),
                log: String::from_utf8_lossy(&output.stderr).into_owned(),
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::NoRustSource),
            Err(error) => Err(Error::io("run", "micromamba")(error)),
        }
    }
}

fn ask_rustc(question: &str) -> Result<String, Error> {
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .arg(question)
        .output()
        .map_err(|error| Error::Rustc(format!("{error}; install Rust from https://rustup.rs")))?;
    if !output.status.success() {
        return Err(Error::Rustc(String::from_utf8_lossy(&output.stderr).into()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
