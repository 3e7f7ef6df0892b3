//! A kernel is built again when its content changes, whatever the files' dates say.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use codegen_tests::{Project, project};

/// Writes a file as `tar` or `mv` leaves it: with the date that it had long ago.
fn unpack(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    File::open(path).unwrap().set_modified(long_ago).unwrap();
}

#[test]
fn an_older_file_of_the_same_size_is_still_a_change() {
    let folder = project!("unpacked", "").folder;
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    let with_part = manifest.replace(
        "[dependencies]",
        "[dependencies]\npart = { path = \"../unpacked part\" }",
    );
    unpack(&folder.join("Cargo.toml"), &with_part);
    unpack(
        &folder.join("../unpacked part/Cargo.toml"),
        "[package]\nname = \"part\"\nedition = \"2024\"\n[workspace]\n",
    );
    unpack(
        &folder.join("src/lib.rs"),
        "mod own; #[cuda_std::kernel] pub unsafe fn k(out: *mut u32) {
            *out = own::N + part::N + include!(concat!(env!(\"OUT_DIR\"), \"/n\"));
        }",
    );
    unpack(
        &folder.join("build.rs"),
        "fn main() {
            println!(\"cargo:rerun-if-changed=n\");
            std::fs::copy(\"n\", std::env::var(\"OUT_DIR\").unwrap() + \"/n\").unwrap();
        }",
    );
    for (own, part, generated) in [
        (1000, 100, 10),
        (2000, 100, 10),
        (2000, 200, 10),
        (2000, 200, 20),
    ] {
        unpack(
            &folder.join("src/own.rs"),
            &format!("pub const N: u32 = {own};"),
        );
        unpack(
            &folder.join("../unpacked part/src/lib.rs"),
            &format!("pub const N: u32 = {part};"),
        );
        unpack(&folder.join("n"), &generated.to_string());
        let ptx = Project::at(env!("CARGO_BIN_EXE_codegen_tests"), folder.clone()).ptx(&[]);
        assert!(
            ptx.contains(&format!(" {};", own + part + generated)),
            "{ptx}"
        );
    }
}

#[test]
fn nothing_is_compiled_again_without_a_change_even_under_a_path_with_spaces() {
    let folder = project!("unchanged", "pub use still::*;").folder;
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    let with_part = manifest.replace(
        "[dependencies]",
        "[dependencies]\nstill = { path = \"../still part\" }",
    );
    unpack(&folder.join("Cargo.toml"), &with_part);
    unpack(
        &folder.join("../still part/Cargo.toml"),
        "[package]\nname = \"still\"\nedition = \"2024\"\n[workspace]\n",
    );
    let messages = |source: &str| {
        unpack(&folder.join("../still part/src/lib.rs"), source);
        let mut project = Project::at(env!("CARGO_BIN_EXE_codegen_tests"), folder.clone());
        String::from_utf8(project.command.output().unwrap().stderr).unwrap()
    };
    messages("// one");
    assert!(messages("// two").contains("Compiling still"));
    assert!(!messages("// two").contains("Compiling still"));
}

#[test]
fn two_kernel_crates_of_a_workspace_compile_what_they_share_once() {
    let root = project!("members", "").folder;
    unpack(
        &root.join("Cargo.toml"),
        "[workspace]\nresolver = \"3\"\nmembers = [\"one\", \"two\"]\n",
    );
    let sharing = "both = { path = \"../both\" }\ncuda_std = \"0.2.2\"";
    let source = "pub use both::*; pub use cuda_std::*;";
    // The process's number makes it new in each run.
    let shared = format!("// {}", std::process::id());
    for (name, needs, source) in [
        ("one", sharing, source),
        ("two", sharing, source),
        ("both", "", &shared),
    ] {
        let manifest =
            format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n[dependencies]\n{needs}");
        unpack(&root.join(name).join("Cargo.toml"), &manifest);
        unpack(&root.join(name).join("src/lib.rs"), source);
    }
    let compiles_shared = |name: &str| {
        let mut project = Project::at(env!("CARGO_BIN_EXE_codegen_tests"), root.join(name));
        let output = project.command.output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{messages}");
        messages.contains("Compiling both")
    };
    assert_eq!(["one", "two"].map(compiles_shared), [true, false]);
}
