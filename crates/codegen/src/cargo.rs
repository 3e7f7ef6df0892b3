//! Answers the `cargo build` that `cuda_builder` runs: the real cargo compiles the crate and its
//! dependencies into one archive of bitcode, and the linker turns that into PTX.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::options::{FLAGS_VARIABLE, Options, TARGET, fingerprint};
use crate::tools::Tools;
use crate::{Error, Toolchain, link, port};

const RUSTC_FLAGS: [&str; 8] = [
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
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

pub fn answer(tools: &Tools, arguments: &[String]) -> Result<(), Error> {
    // `cuda_builder` takes the last such line. It panics where there is none, even after an error.
    let announce = |filenames: &[&str]| {
        println!(
            "{}",
            json!({"reason": "compiler-artifact", "filenames": filenames})
        );
    };
    announce(&[]);
    announce(&[&build(tools, arguments)?.to_string_lossy()]);
    Ok(())
}

fn build(tools: &Tools, arguments: &[String]) -> Result<PathBuf, Error> {
    let options = Options::parse(arguments, &env::var(FLAGS_VARIABLE).unwrap_or_default())?;
    let toolchain = Toolchain::find()?;
    let llvm = toolchain.llvm_library()?;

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
    link::link(&llvm, &archive, &options, &ptx)?;
    Ok(ptx)
}

fn compile(tools: &Tools, options: &Options, rust_sources: &Path) -> Result<PathBuf, Error> {
    let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args([
            "rustc",
            "--lib",
            "--crate-type=staticlib",
            "--target",
            TARGET,
        ])
        .args([
            "-Zbuild-std=core,alloc",
            "-Zbuild-std-features=compiler-builtins-mem",
        ])
        .arg("--message-format=json-render-diagnostics")
        .args(&options.cargo_arguments)
        .env("PATH", tools.original_path())
        .env("CARGO_TARGET_DIR", &tools.cache)
        .env("CARGO_BUILD_BUILD_DIR", &tools.cache)
        .env("CARGO_PROFILE_RELEASE_LTO", "off")
        .env("CARGO_PROFILE_DEV_LTO", "off")
        .env(FLAGS_VARIABLE, RUSTC_FLAGS.join("\x1f"))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTC_WRAPPER", tools.wrapper())
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", rust_sources)
        .env(port::VERSION_VARIABLE, port::version())
        .env(
            port::PROJECT_VARIABLE,
            fingerprint(&env::current_dir().ok()),
        )
        .stderr(Stdio::inherit())
        .output()
        .map_err(Error::io("run", "cargo"))?;
    last_artifact(&String::from_utf8_lossy(&output.stdout), "a")
        .filter(|_| output.status.success())
        .ok_or(Error::CargoFailed)
}

/// The last file with this extension that cargo's JSON messages name.
pub fn last_artifact(messages: &str, extension: &str) -> Option<PathBuf> {
    messages
        .lines()
        .rev()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter_map(|message| message["filenames"].as_array().cloned())
        .flatten()
        .filter_map(|name| name.as_str().map(PathBuf::from))
        .find(|path| path.extension().is_some_and(|found| found == extension))
}

/// Has the build script run again when any source of the kernels changes. `cuda_builder` watches
/// only the crate's own folder, not its path dependencies.
fn watch_sources(dependency_file: &Path, cache: &Path) -> Result<(), Error> {
    let rule = fs::read_to_string(dependency_file).map_err(Error::io("read", dependency_file))?;
    for word in rule.replace("\\ ", "\0").split_whitespace().skip(1) {
        let source = PathBuf::from(word.replace('\0', " "));
        if !source.starts_with(cache) && source.exists() {
            println!("cargo:rerun-if-changed={}", source.display());
        }
    }
    Ok(())
}
