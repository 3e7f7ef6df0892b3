//! Answers are built in the cache, from a copy of their one file. So a manifest or a build script in
//! a learner's folder has no say, and every course on the machine shares the slow first build.

use std::env;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};
use rustc_codegen_nvvm::Toolchain;
use scaffold::Files;

use crate::{Lesson, text};

const KERNEL_MANIFEST: &str = include_str!("../manifests/kernel.toml");
const HOST_MANIFEST: &str = include_str!("../manifests/host.toml");
const HARNESS_MANIFEST: &str = include_str!("../manifests/harness.toml");
const HARNESS: &str = include_str!("harness.rs");

/// What was built, or the compiler's messages.
pub type Built<T> = std::result::Result<T, String>;

/// Two cargo workspaces, for kernels and for host programs. In each, the answer is
/// `exercises/NAME.rs`, so that messages name the file as the learner knows it.
#[derive(Clone, Debug)]
pub struct Workshop {
    cache: PathBuf,
}

impl Workshop {
    pub fn open() -> Result<Self> {
        Ok(Self {
            cache: scaffold::cache_dir()?,
        })
    }

    fn root(&self) -> PathBuf {
        self.cache.join("course")
    }

    pub fn kernel_workspace(&self) -> PathBuf {
        self.root().join("kernel")
    }

    fn host_workspace(&self) -> PathBuf {
        self.root().join("host")
    }

    /// Waits until no other checker is building. The turn lasts as long as the file.
    pub fn take_turn(&self, on_wait: &dyn Fn()) -> Result<File> {
        let path = self.root().join("lock");
        let take = || {
            fs::create_dir_all(self.root())?;
            let lock = File::create(&path)?;
            if lock.try_lock().is_err() {
                on_wait();
                lock.lock()?;
            }
            std::io::Result::Ok(lock)
        };
        take().with_context(|| format!("cannot lock {}; set GPULAB_CACHE", path.display()))
    }

    /// Builds the libraries that a kind of exercise needs, unless they are built already. A failure
    /// here is the machine's, and so is never blamed on an answer.
    pub fn prepare(&self, host: bool, announce: &dyn Fn()) -> Result<()> {
        let (workspace, mut files) = match host {
            false => (self.kernel_workspace(), Files::workspace(&["exercises"])),
            true => (
                self.host_workspace(),
                Files::workspace(&["exercises", "harness"]),
            ),
        };
        if host {
            files.add("harness/Cargo.toml", HARNESS_MANIFEST);
            files.add("harness/src/lib.rs", HARNESS);
            files.add("exercises/Cargo.toml", HOST_MANIFEST);
        } else {
            files.add("exercises/Cargo.toml", KERNEL_MANIFEST);
        }
        let mut hasher = DefaultHasher::new();
        (&files, Toolchain::find()?.version).hash(&mut hasher);
        let (stamp, wanted) = (workspace.join("built"), hasher.finish().to_string());
        if text::read(&stamp)?.as_ref() == Some(&wanted) {
            return Ok(());
        }

        announce();
        match fs::remove_dir_all(&workspace) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            removed => removed.with_context(|| format!("cannot clear {}", workspace.display()))?,
        }
        files.write_all(&workspace)?;
        let built = match host {
            false => self
                .build_kernels("first", "#![no_std]\nuse cuda_std as _;\n")?
                .map(drop),
            true => self.build_host("fn main() {}\n")?.map(drop),
        };
        if let Err(messages) = built {
            bail!("cannot build the course's libraries; `gpulab doctor` may say why\n{messages}");
        }
        write(&stamp, wanted)
    }

    /// The PTX of a file of kernels.
    pub fn build_kernels(&self, name: &str, source: &str) -> Result<Built<String>> {
        let package = self.kernel_workspace().join("exercises");
        let file = format!("{name}.rs");
        write(&package.join(&file), source)?;
        write(
            &package.join("Cargo.toml"),
            KERNEL_MANIFEST.replace("ANSWER", &file),
        )?;
        match rustc_codegen_nvvm::compile(&package, &self.cache, &[]) {
            Ok(ptx) => Ok(Ok(fs::read_to_string(ptx)?)),
            Err(rustc_codegen_nvvm::Error::Compile(messages)) => Ok(Err(messages)),
            Err(error) => Err(error.into()),
        }
    }

    /// The PTX of the kernels that come with a host exercise. They are built once.
    pub fn given_kernels(&self, lesson: &Lesson) -> Result<String> {
        let source = lesson.kernels.as_deref().unwrap_or_default();
        let name = format!("{}.ptx", sha1_smol::Sha1::from(source).digest());
        if let Ok(ptx) = fs::read_to_string(self.kernel_workspace().join(&name)) {
            return Ok(ptx);
        }
        let built = self.build_kernels(&format!("{}.kernels", lesson.name), source)?;
        let ptx = built.map_err(|messages| anyhow!("kernels.rs does not compile\n{messages}"))?;
        let mut files = Files::default();
        files.add(name, ptx.as_str());
        files.write_missing(&self.kernel_workspace())?;
        Ok(ptx)
    }

    /// The program made of an answer and a `main` that calls it. The next build replaces it.
    pub fn build_program(
        &self,
        lesson: &Lesson,
        answer: &str,
        main: &str,
    ) -> Result<Built<PathBuf>> {
        let workspace = self.host_workspace();
        write(&workspace.join(lesson.file()), answer)?;
        let main = format!("#[path = \"{}.rs\"]\nmod exercise;\n\n{main}", lesson.name);
        self.build_host(&main)
    }

    fn build_host(&self, main: &str) -> Result<Built<PathBuf>> {
        let (workspace, target) = (self.host_workspace(), self.root().join("target"));
        write(&workspace.join("exercises/_main.rs"), main)?;
        let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .args([
                "build",
                "--quiet",
                "--message-format=json-render-diagnostics",
            ])
            .env("CARGO_TARGET_DIR", &target)
            .env("CARGO_BUILD_BUILD_DIR", &target)
            .current_dir(&workspace)
            .output()
            .context("cannot run cargo; install Rust from https://rustup.rs")?;
        let program = output.stdout.split(|&byte| byte == b'\n').find_map(|line| {
            let message: serde_json::Value = serde_json::from_slice(line).ok()?;
            message["executable"].as_str().map(PathBuf::from)
        });
        let program = program.filter(|_| output.status.success());
        Ok(program.ok_or_else(|| text::decode(&output.stderr)))
    }
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
