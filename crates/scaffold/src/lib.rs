//! Writes projects that build and run kernels with the checkout gone.
//!
//! Such a project carries the back end, the driver and the emulator in its `support/` folder, and
//! starts from our lock file, so that no later release of a dependency can break it. Nothing here
//! ever replaces a file.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let mut files = scaffold::Files::workspace(&["kernels"]);
//! files.add("kernels/src/lib.rs", "#![no_std]\n");
//! files.write_all(folder.path())?;
//! assert!(folder.path().join("support/driver/Cargo.toml").is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod files;
mod project;

use std::path::PathBuf;
use std::{env, io};

pub use files::Files;

/// Why a project could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something is where a file or folder of the project would go.
    #[error("{} exists, so nothing was written; name a new or empty folder", .0.display())]
    Exists(PathBuf),
    /// The system refused a write.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// There is no home folder to keep the cache in.
    #[error("there is no home folder; set GPULAB_CACHE to a folder for compiled kernels")]
    NoCache,
}

/// The user's folder for compiled kernels: `GPULAB_CACHE`, or `gpulab` in the XDG cache folder.
///
/// It may not exist yet, and may be deleted at any time.
///
/// # Errors
/// Where no variable names it and the user has no home.
pub fn cache_dir() -> Result<PathBuf, Error> {
    let named = env::var_os("GPULAB_CACHE").filter(|folder| !folder.is_empty());
    named
        .and_then(|folder| std::path::absolute(folder).ok())
        .or_else(|| Some(dirs::cache_dir()?.join("gpulab")))
        .ok_or(Error::NoCache)
}
