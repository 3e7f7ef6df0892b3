//! Answers the `cargo build` that `cuda_builder` runs: the real cargo compiles the crate and its
//! dependencies into one archive of bitcode, and the linker turns that into PTX.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::Message;
use serde::{Deserialize, Serialize};

use crate::options::{FLAGS_VARIABLE, Options, TRIPLE, fingerprint};
use crate::tools::Tools;
use crate::{Error, Toolchain, link, wrapper};

const RUSTC_FLAGS: [&str; 9] = [
    "-Zunstable-options",
    // The linker reads each panic's message, and the types of its values from their formatters' names.
    "-Cpanic=abort",
    "-Csymbol-mangling-version=v0",
    "-Cdebuginfo=line-directives-only",
    // A barrier or a shuffle must never be copied into two branches. rustc does not know which
    // calls those are, so nothing may copy code until the linker has marked them.
    "-Cno-prepopulate-passes",
    "-Zmir-enable-passes=-JumpThreading",
    // `#[kernel]` uses this calling convention in the user's crate.
    "-Zcrate-attr=feature(abi_ptx)",
    "-Aunused-features",
    r#"--check-cfg=cfg(target_arch, values("nvptx"))"#,
];

/// As much of one of cargo's messages as `cuda_builder` reads.
#[derive(Serialize, Deserialize)]
struct Answer {
    reason: String,
    filenames: Vec<PathBuf>,
}

pub fn answer(tools: &Tools, arguments: &[String]) -> Result<(), Error> {
    // `cuda_builder` takes the last such line. It panics where there is none, even after an error.
    let announce = |filenames: Vec<PathBuf>| {
        let reason = "compiler-artifact".to_owned();
        let line = serde_json::to_string(&Answer { reason, filenames });
        println!("{}", line.expect("cargo takes only Unicode paths"));
    };
    announce(Vec::new());
    announce(vec![build(tools, arguments)?]);
    Ok(())
}

/// The PTX file that [`answer`] named in its `output`.
pub fn answered(output: &[u8]) -> Option<PathBuf> {
    let last_line = output
        .trim_ascii_end()
        .rsplit(|&byte| byte == b'\n')
        .next()?;
    serde_json::from_slice::<Answer>(last_line)
        .ok()?
        .filenames
        .pop()
}

fn build(tools: &Tools, arguments: &[String]) -> Result<PathBuf, Error> {
    let options = Options::parse(arguments, &env::var(FLAGS_VARIABLE).unwrap_or_default())?;
    let toolchain = Toolchain::find()?;

    // Crates of one name share an archive's path, so builds take turns until it has been read.
    fs::create_dir_all(&tools.cache).map_err(Error::io("create", &tools.cache))?;
    let lock_path = tools.cache.join("lock");
    let lock = File::create(&lock_path).map_err(Error::io("create", &lock_path))?;
    lock.lock().map_err(Error::io("lock", &lock_path))?;
    let archive_path = compile(tools, &options, &toolchain.sources(&tools.cache)?)?;
    let archive = fs::read(&archive_path).map_err(Error::io("read", &archive_path))?;
    watch_sources(&archive_path.with_extension("d"), &tools.cache)?;
    drop(lock);

    let crate_dir = env::current_dir().map_err(Error::io("find", "the current folder"))?;
    let folder = tools
        .cache
        .join("ptx")
        .join(fingerprint(&(crate_dir, &options)));
    fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
    let library = archive_path
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let ptx = folder.join(&library["lib".len()..]).with_extension("ptx");
    link::link(&toolchain, &archive, &options, &ptx)?;
    Ok(ptx)
}

fn compile(tools: &Tools, options: &Options, rust_sources: &Path) -> Result<PathBuf, Error> {
    // Where this fails, so does the build, and says why.
    let workspace = real_cargo(tools)
        .args(["locate-project", "--workspace"])
        .output()
        .map_err(Error::io("run", "cargo"))?;
    let output = real_cargo(tools)
        .args([
            "rustc",
            "--lib",
            "--crate-type=staticlib",
            "--target",
            TRIPLE,
        ])
        .args([
            "-Zbuild-std=core,alloc",
            "-Zbuild-std-features=compiler-builtins-mem",
        ])
        .arg("--message-format=json-render-diagnostics")
        .args(&options.cargo_arguments)
        .env("CARGO_TARGET_DIR", &tools.cache)
        .env("CARGO_BUILD_BUILD_DIR", &tools.cache)
        .env("CARGO_PROFILE_RELEASE_LTO", "off")
        .env("CARGO_PROFILE_DEV_LTO", "off")
        .env(FLAGS_VARIABLE, RUSTC_FLAGS.join("\x1f"))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTC_WRAPPER", tools.wrapper())
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", rust_sources)
        // Dates mislead: a folder that is moved or unpacked into place brings old ones.
        .env("CARGO_UNSTABLE_CHECKSUM_FRESHNESS", "true")
        .env(
            "CUDA_ARCH",
            format!("{}0", options.architecture.capability()),
        )
        .envs(wrapper::environment(options, &workspace.stdout))
        .stderr(Stdio::inherit())
        .output()
        .map_err(Error::io("run", "cargo"))?;
    last_archive(&output.stdout)
        .filter(|_| output.status.success())
        .ok_or(Error::CargoFailed)
}

fn real_cargo(tools: &Tools) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.env("PATH", tools.original_path());
    cargo
}

/// Cargo builds the kernel crate last.
fn last_archive(messages: &[u8]) -> Option<PathBuf> {
    let files = Message::parse_stream(messages).flat_map(|message| match message {
        Ok(Message::CompilerArtifact(artifact)) => artifact.filenames,
        _ => Vec::new(),
    });
    let archives = files.filter(|file| file.extension() == Some("a"));
    archives.last().map(PathBuf::from)
}

/// Has the build script run again when any source of the kernels changes. `cuda_builder` watches
/// only the crate's own folder, not its path dependencies.
fn watch_sources(dependency_file: &Path, cache: &Path) -> Result<(), Error> {
    for source in wrapper::listed_sources(dependency_file)? {
        if !source.starts_with(cache) && source.exists() {
            println!("cargo:rerun-if-changed={}", source.display());
        }
    }
    Ok(())
}
