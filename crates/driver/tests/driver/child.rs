//! Runs the current test again in a process of its own, for what a process does only once: select a
//! device, read its environment, exit or crash.

use std::process::{Command, Output};
use std::{env, thread};

const MARK: &str = "DRIVER_TEST_CHILD";

/// In the child, the case that its parent gave it.
pub fn case() -> Option<String> {
    env::var(MARK).ok()
}

/// The command that runs this test again, with none of gpulab's variables.
pub fn command(case: &str) -> Command {
    let test = thread::current().name().unwrap().to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([&test, "--exact", "--nocapture", "--include-ignored"]);
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("GPULAB_") {
            command.env_remove(name);
        }
    }
    command.env(MARK, case);
    command
}

/// Checks that the child ran the test and passed, and returns its stderr.
#[track_caller]
pub fn passed(output: &Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(stdout.contains("1 passed"), "{stdout}{stderr}");
    stderr
}
