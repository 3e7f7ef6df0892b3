//! Cargo's rustc wrapper: adjusts the command that compiles each crate of a kernel build.

use std::env;
use std::fs;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::process::{self, Command};
use std::time::SystemTime;

use ptx::Architecture;

use crate::options::{Options, TRIPLE, fingerprint};
use crate::{Error, port};

/// Cargo compiles a crate again when a variable that it depends on changes. These are ours.
const PORT: &str = "GPULAB_PORT_VERSION";
const PROJECT: &str = "GPULAB_PROJECT";
const SUPPORT: &str = "GPULAB_SUPPORT";
const ARCHITECTURE: &str = "GPULAB_ARCHITECTURE";
const CHECKED: &str = "GPULAB_BUILD_IS_CHECKED";
const BUILD: &str = "GPULAB_BUILD";

/// The variables for a build of the crate in the current folder. `workspace` is its workspace's manifest.
pub fn environment(options: &Options, workspace: &[u8]) -> [(&'static str, String); 6] {
    [
        (PORT, port::version()),
        (PROJECT, fingerprint(&workspace)),
        (SUPPORT, fingerprint(&support_checksums())),
        (ARCHITECTURE, options.architecture.to_string()),
        (CHECKED, options.checked.to_string()),
        (BUILD, fingerprint(&SystemTime::now())),
    ]
}

/// What says which copy of gpulab's own crates the current workspace has, if it has one.
fn support_checksums() -> Option<Vec<u8>> {
    let folder = env::current_dir().ok()?;
    let mut folders = folder.ancestors();
    folders.find_map(|folder| fs::read(folder.join("support/CHECKSUMS")).ok())
}

/// rustc and its arguments.
pub struct Rustc(pub Vec<String>);

impl Rustc {
    /// The value after each `flag`.
    pub fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        let pairs = self.0.windows(2).filter(move |pair| pair[0] == flag);
        pairs.map(|pair| pair[1].as_str())
    }

    /// The files of the dependency `name`, from each `--extern [options:]name=file`.
    pub fn dependency(&self, name: &str) -> Vec<String> {
        let all = self
            .values("--extern")
            .filter_map(|one| one.split_once('='));
        let named = all.filter(|(found, _)| found.rsplit(':').next() == Some(name));
        named.map(|(_, file)| file.to_owned()).collect()
    }

    /// The crate's first source file.
    pub fn root(&self) -> &str {
        let root = self.0.iter().find(|one| one.ends_with(".rs"));
        root.map_or("", String::as_str)
    }

    pub fn add(&mut self, flag: &str, value: String) {
        self.0.extend([flag.to_owned(), value]);
    }

    /// The list of sources that rustc writes for cargo.
    fn dependency_file(&self) -> Option<PathBuf> {
        let (folder, name) = (
            self.values("--out-dir").next()?,
            self.values("--crate-name").next()?,
        );
        let suffix = self
            .values("-C")
            .find_map(|one| one.strip_prefix("extra-filename="));
        Some(Path::new(folder).join(format!("{name}{}.d", suffix.unwrap_or_default())))
    }
}

pub fn run(cache: &Path, mut rustc: Rustc) -> Result<(), Error> {
    let name = rustc
        .values("--crate-name")
        .next()
        .unwrap_or_default()
        .to_owned();
    let is_for_gpu = rustc.values("--target").any(|triple| triple == TRIPLE);
    // Cargo silences the lints of what it has downloaded, and of the standard library.
    let is_users = rustc.values("--cap-lints").next().is_none();
    let is_our_library = !rustc.dependency(port::PUBLISHED_NAME).is_empty();
    let is_above_core = rustc
        .values("--extern")
        .any(|one| one.contains("noprelude"));

    // `core`'s path is relative too, where the cache that holds its source is inside the workspace.
    let is_in_cache = path::absolute(rustc.root()).is_ok_and(|root| root.starts_with(cache));

    let mut variables = Vec::new();
    if is_our_library {
        // Like any library's, its lines count towards the line of the user's that called it.
        let folder = rustc.root().trim_end_matches("/lib.rs").to_owned();
        rustc.add(
            "--remap-path-prefix",
            format!("{folder}=/registry/src/{name}"),
        );
    } else if port::apply(&name, is_for_gpu, cache, &mut rustc)? {
        variables.push(PORT);
    } else if !rustc.root().starts_with('/') && !is_in_cache {
        // Cargo knows a workspace's crates by relative paths, so in a shared cache one project's
        // `gpu` would pass for another's.
        variables.push(PROJECT);
    }
    if is_users && is_in_cache {
        // Each release of gpulab writes a workspace of its own there, and cargo takes their crates for
        // one. It would go on checking the first one's sources, which never change.
        variables.push(SUPPORT);
    }
    if is_users && name.starts_with("build_script_") {
        // Cargo judges the files that a build script reads by their dates, so it runs every time.
        variables.push(BUILD);
    }
    if is_for_gpu && is_above_core {
        offer_core_as_std(&mut rustc);
        set_target_features(&mut rustc);
        if is_users {
            set_checks(&mut rustc);
            variables.push(CHECKED);
        }
    }

    let status = Command::new(&rustc.0[0]).args(&rustc.0[1..]).status();
    let status = status.map_err(Error::io("run", &rustc.0[0]))?;
    if let Some(file) = rustc.dependency_file().filter(|_| status.success()) {
        if is_for_gpu && is_above_core && (is_users || may_test_target_features(&file)) {
            variables.push(ARCHITECTURE);
        }
        complete(&file, &variables).map_err(Error::io("write", &file))?;
    }
    process::exit(status.code().unwrap_or(1))
}

/// A crate without `#![no_std]` asks for `std`, which a GPU lacks. It gets `core` under that name.
fn offer_core_as_std(rustc: &mut Rustc) {
    for file in rustc.dependency("core") {
        rustc.add("--extern", format!("noprelude,nounused:std={file}"));
    }
}

/// Makes `cfg(target_feature = "compute_80")` true for every architecture that includes sm_80.
fn set_target_features(rustc: &mut Rustc) {
    let target: Option<Architecture> = env::var(ARCHITECTURE)
        .ok()
        .and_then(|name| name.parse().ok());
    let mut all = Vec::new();
    for architecture in Architecture::all() {
        let feature = format!("\"compute_{}\"", architecture.number());
        if target.is_some_and(|target| target.includes(architecture)) {
            rustc.add("--cfg", format!("target_feature={feature}"));
        }
        all.push(feature);
    }
    rustc.add(
        "--check-cfg",
        format!("cfg(target_feature, values({}))", all.join(",")),
    );
    rustc.add("--allow", "explicit_builtin_cfgs_in_flags".to_owned());
}

/// Cargo's profile would do this too, but it would compile `core` and every library again.
fn set_checks(rustc: &mut Rustc) {
    if env::var(CHECKED).is_ok_and(|is_checked| is_checked == "true") {
        rustc.add("-C", "overflow-checks=on".to_owned());
        rustc.add("-C", "debug-assertions=on".to_owned());
        // Those would test each pointer as well, and the emulator says more of a bad one.
        rustc.add("-Z", "ub-checks=no".to_owned());
    }
}

/// Few libraries name an architecture. The rest need not be compiled again for another one.
fn may_test_target_features(dependency_file: &Path) -> bool {
    let mentions =
        |source: &PathBuf| fs::read_to_string(source).is_ok_and(|text| text.contains("\"compute_"));
    listed_sources(dependency_file).map_or(true, |sources| sources.iter().any(mentions))
}

/// The sources in the first rule of a Makefile-style `.d` file.
pub fn listed_sources(dependency_file: &Path) -> Result<Vec<PathBuf>, Error> {
    let rules = fs::read_to_string(dependency_file).map_err(Error::io("read", dependency_file))?;
    let rule = rules
        .lines()
        .next()
        .unwrap_or_default()
        .replace("\\ ", "\0");
    let (_, sources) = rule.split_once(": ").unwrap_or_default();
    let path = |word: &str| PathBuf::from(word.replace('\0', " "));
    Ok(sources.split_whitespace().map(path).collect())
}

/// Records the variables as if the crate had read them with `env!`.
fn complete(dependency_file: &Path, variables: &[&str]) -> std::io::Result<()> {
    let written = match fs::read_to_string(dependency_file) {
        // Build scripts probe the compiler through this wrapper too, and ask for no such file.
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read?,
    };
    // rustc escapes the spaces in a checksum's path and cargo does not expect that, so it would
    // find every such source changed.
    let lines = written
        .lines()
        .map(|line| match line.starts_with("# checksum:") {
            true => line.replace("\\ ", " ") + "\n",
            false => format!("{line}\n"),
        });
    let read = |name: &&str| format!("# env-dep:{name}={}\n", env::var(name).unwrap_or_default());
    fs::write(
        dependency_file,
        lines.chain(variables.iter().map(read)).collect::<String>(),
    )
}
