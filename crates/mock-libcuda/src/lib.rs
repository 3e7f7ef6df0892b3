//! A `libcuda.so.1` for tests of what happens on a real driver, with no GPU.
//!
//! Its memory is the host's, and copies and memsets work. Kernels do nothing, so a program that checks
//! its results finds them wrong. Every call that reaches it is logged.
//!
//! ```no_run
//! use mock_libcuda::Mock;
//!
//! let mock = Mock::new().free_bytes(1 << 20);
//! std::process::Command::new("unified_demo").envs(mock.env()).output()?;
//! assert!(!mock.was_called("cuMemAllocManaged"));
//! # Ok::<(), std::io::Error>(())
//! ```

use std::ffi::OsString;
use std::fs;

use tempfile::TempDir;

/// The line that the mock's compiler logs when it refuses a module.
pub const JIT_LOG: &str = "ptxas fatal : the mock cannot take this PTX";

/// A working CUDA 12.2 driver with one sm_86 card, "Mock GPU", unless a method says otherwise.
pub struct Mock {
    folder: TempDir,
    variables: Vec<(&'static str, OsString)>,
}

impl Default for Mock {
    fn default() -> Self {
        Self::new()
    }
}

impl Mock {
    /// A mock with an empty log.
    pub fn new() -> Self {
        let folder = TempDir::new().expect("a temporary folder can be made");
        let variables = vec![
            ("LD_LIBRARY_PATH", env!("OUT_DIR").into()),
            ("MOCK_CUDA_LOG", folder.path().join("calls").into()),
        ];
        Self { folder, variables }
    }

    fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// Makes `call` return `code`. One call can be made to fail.
    pub fn failing(self, call: &str, code: u32) -> Self {
        self.with("MOCK_CUDA_FAIL", format!("{call}={code}"))
    }

    /// A driver that finds no card.
    pub fn no_card(self) -> Self {
        self.failing("cuInit", 100)
    }

    /// A driver that does not match its kernel module.
    pub fn failing_driver(self) -> Self {
        self.failing("cuInit", 803)
    }

    /// A `libcuda.so.1` that cannot be loaded.
    pub fn damaged_library(self) -> Self {
        let folder = self.folder.path().to_owned();
        fs::write(folder.join("libcuda.so.1"), "no library").expect("the folder is writable");
        self.with("LD_LIBRARY_PATH", folder)
    }

    /// A driver that finds all PTX too new, and logs [`JIT_LOG`].
    pub fn ptx_too_new(self) -> Self {
        self.failing("cuModuleLoadDataEx", 222)
            .with("MOCK_CUDA_JIT_LOG", JIT_LOG)
    }

    /// A card as on Windows or WSL: prefetch, and advice that names a GPU, fail.
    pub fn no_concurrent_managed_access(self) -> Self {
        self.with("MOCK_CUDA_CONCURRENT", "0")
    }

    /// A card with this much free memory, of 8 GiB.
    pub fn free_bytes(self, bytes: usize) -> Self {
        self.with("MOCK_CUDA_FREE", bytes.to_string())
    }

    /// Gives every module variable this size, not 1,024 bytes. cust panics on a size it does not expect.
    pub fn symbol_bytes(self, bytes: usize) -> Self {
        self.with("MOCK_CUDA_SYMBOL_BYTES", bytes.to_string())
    }

    /// The variables that put a child process on this mock.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        self.variables.clone()
    }

    /// The names of the calls that have reached the mock, in order.
    pub fn calls(&self) -> Vec<String> {
        let log = fs::read_to_string(self.folder.path().join("calls")).unwrap_or_default();
        log.lines().map(str::to_owned).collect()
    }

    /// Whether a call whose name begins with `prefix` has reached the mock.
    pub fn was_called(&self, prefix: &str) -> bool {
        self.calls().iter().any(|call| call.starts_with(prefix))
    }
}
