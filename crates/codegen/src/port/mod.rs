//! Ports `cuda_std` and its macros to today's Rust while they are compiled for the GPU.
//!
//! As cargo's rustc wrapper, this points rustc at a patched copy of each. The published sources are
//! never changed, and host builds use them as they are.

mod edits;

use std::env;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{self, Command};

use crate::Error;
use crate::options::{TARGET, fingerprint};
use edits::{CUDA_STD, CUDA_STD_MACROS, Port};

/// Each patched crate reads this variable, so cargo compiles it again when the port changes.
pub const VERSION_VARIABLE: &str = "GPULAB_PORT_VERSION";

/// Tells apart the projects that share a cache.
pub const PROJECT_VARIABLE: &str = "GPULAB_PROJECT";

pub fn version() -> String {
    fingerprint(&[&CUDA_STD, &CUDA_STD_MACROS])
}

/// Runs `command`, which is rustc and its arguments.
pub fn wrap_rustc(cache: &Path, mut command: Vec<String>) -> Result<(), Error> {
    let is_for_gpu = value_after(&command, "--target") == Some(TARGET);
    match value_after(&command, "--crate-name") {
        Some("cuda_std_macros") => use_patched_copy(&CUDA_STD_MACROS, cache, &mut command)?,
        Some("cuda_std") if is_for_gpu => {
            use_patched_copy(&CUDA_STD, cache, &mut command)?;
            let libm = find_libm(&command)?;
            command.extend(["--extern".to_owned(), format!("libm={libm}")]);
        }
        _ => {}
    }
    let status = Command::new(&command[0])
        .args(&command[1..])
        .status()
        .map_err(Error::io("run", &command[0]))?;
    if status.success() {
        tie_to_project(&command)?;
    }
    process::exit(status.code().unwrap_or(1))
}

/// Cargo knows a workspace's own crates by relative paths and dates. Where projects share a cache,
/// one project's `gpu` would pass for another's, so each also depends on [`PROJECT_VARIABLE`].
fn tie_to_project(command: &[String]) -> Result<(), Error> {
    let is_relative = |argument: &String| argument.ends_with(".rs") && !argument.starts_with('/');
    let (Some(folder), Some(name), true) = (
        value_after(command, "--out-dir"),
        value_after(command, "--crate-name"),
        command.iter().any(is_relative),
    ) else {
        return Ok(());
    };
    let suffix = command
        .iter()
        .find_map(|argument| argument.strip_prefix("extra-filename="));
    let path = Path::new(folder).join(format!("{name}{}.d", suffix.unwrap_or_default()));
    let project = env::var(PROJECT_VARIABLE).unwrap_or_default();
    match File::options().append(true).open(&path) {
        Ok(mut file) => writeln!(file, "\n# env-dep:{PROJECT_VARIABLE}={project}"),
        // Build scripts probe the compiler through this wrapper too, and ask for no such file.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
    .map_err(Error::io("write", &path))
}

fn value_after<'a>(command: &'a [String], flag: &str) -> Option<&'a str> {
    let position = command.iter().position(|argument| argument == flag)?;
    command.get(position + 1).map(String::as_str)
}

fn use_patched_copy(port: &Port, cache: &Path, command: &mut [String]) -> Result<(), Error> {
    let unknown = |file: &'static str, expected: &'static str| Error::UnknownRelease {
        name: port.name,
        file,
        expected,
    };
    let root = command
        .iter_mut()
        .find(|argument| argument.ends_with("src/lib.rs"))
        .ok_or(unknown("the crate", "src/lib.rs"))?;
    // The path says "registry" so that tools treat it as a library's, like the original's.
    let copy = cache.join("registry/src").join(version()).join(port.name);
    let published = Path::new(root.trim_end_matches("lib.rs"));

    let mut files = Vec::new();
    read_sources(published, Path::new(""), &mut files)?;
    for &(file, from, to) in port.edits {
        let (_, text) = files
            .iter_mut()
            .find(|(name, text)| name == file && text.contains(from))
            .ok_or(unknown(file, from))?;
        *text = text.replace(from, to);
    }
    files.extend(
        port.new_files
            .iter()
            .map(|&(name, text)| (name.into(), text.into())),
    );
    for (name, text) in files {
        // An unchanged file keeps its date, or other builds in this cache would look stale.
        let path = copy.join(name);
        if !fs::read_to_string(&path).is_ok_and(|present| present == text) {
            fs::create_dir_all(path.parent().unwrap_or(&copy))
                .and_then(|()| fs::write(&path, text))
                .map_err(Error::io("write", &path))?;
        }
    }
    *root = copy.join("lib.rs").to_string_lossy().into_owned();
    Ok(())
}

/// Collects the name and text of every file below `root/folder`, with LF line ends.
fn read_sources(
    root: &Path,
    folder: &Path,
    files: &mut Vec<(String, String)>,
) -> Result<(), Error> {
    let entries = fs::read_dir(root.join(folder)).map_err(Error::io("read", root))?;
    for entry in entries.flatten() {
        let (path, name) = (entry.path(), folder.join(entry.file_name()));
        if path.is_dir() {
            read_sources(root, &name, files)?;
        } else {
            let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
            files.push((name.to_string_lossy().into(), text.replace("\r\n", "\n")));
        }
    }
    Ok(())
}

/// The port's maths needs `libm`. cuda_std has it only through `vek`, so ask rustc which file that is.
fn find_libm(command: &[String]) -> Result<String, Error> {
    let missing = || Error::UnknownRelease {
        name: CUDA_STD.name,
        file: "its dependencies",
        expected: "libm",
    };
    let vek = command
        .iter()
        .find_map(|argument| argument.strip_prefix("vek="))
        .ok_or_else(missing)?;
    let listing = Command::new(&command[0])
        .args(["-Zls=root", "--target", TARGET, vek])
        .output()
        .map_err(Error::io("run", &command[0]))?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    let libm = listing
        .split_whitespace()
        .find(|word| word.starts_with("libm-"))
        .ok_or_else(missing)?;
    let path = Path::new(vek).with_file_name(format!("lib{libm}.rmeta"));
    Ok(path.to_string_lossy().into_owned())
}
