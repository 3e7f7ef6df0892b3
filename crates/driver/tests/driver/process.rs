//! What a plain cust program on the emulated device prints, and how it ends.

use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::process::Output;

use cust::device::DeviceAttribute;
use cust::error::CudaError;
use cust::memory::LockedBuffer;
use cust::prelude::*;

use crate::child;
use crate::lab::{Lab, address};

/// Runs `program` in a child process, and then `check` on its output and stderr.
fn run(settings: &[(&str, &str)], program: impl FnOnce(), check: impl FnOnce(&Output, &str)) {
    if child::case().is_some() {
        let none = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: the pointer is to a local. Some of these programs crash, and need leave no core file.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) };
        return program();
    }
    let mut command = child::command("program");
    command.env("GPULAB_DEVICE", "emulated");
    let output = command.envs(settings.iter().copied()).output().unwrap();
    check(&output, &String::from_utf8_lossy(&output.stderr));
}

#[test]
fn output_goes_to_stdout_and_findings_to_stderr() {
    let program = || {
        let lab = Lab::as_environment_says();
        lab.launch("greet", 2, &[]);
        lab.launch("fail", 1, &[]);
    };
    run(&[], program, |output, stderr| {
        assert!(String::from_utf8_lossy(&output.stdout).contains("hello\nhello\n"));
        assert_eq!(
            stderr.matches("gpulab (emulated): trap").count(),
            1,
            "{stderr}"
        );
    });
}

#[test]
fn a_program_that_exits_on_a_stale_result_hears_why() {
    let program = || {
        let lab = Lab::as_environment_says();
        let y = LockedBuffer::new(&1_u32, 8).unwrap();
        lab.add(address(&y), address(&y), 8);
        std::process::exit(black_box(y[0]) as i32);
    };
    run(&[], program, |output, stderr| {
        assert_eq!(output.status.code(), Some(1));
        assert!(stderr.contains("unsynchronized"), "{stderr}");
    });
}

#[test]
fn the_environment_sets_the_machine_up() {
    let program = || {
        let _lab = Lab::as_environment_says();
        let second = Device::get_device(1).unwrap();
        assert_eq!(second.total_memory(), Ok(64 << 20));
        let concurrent = second.get_attribute(DeviceAttribute::ConcurrentManagedAccess);
        assert_eq!(concurrent, Ok(0));
        assert_eq!(driver::emulated::settings().instruction_budget, 5000);
        assert_eq!(
            UnifiedBuffer::new(&0, 1).unwrap_err(),
            CudaError::NotSupported
        );
    };
    let settings = [
        ("GPULAB_EMULATED_GPUS", "2"),
        ("GPULAB_EMULATED_MEMORY", "64MiB"),
        ("GPULAB_EMULATED_CONCURRENT", "off"),
        ("GPULAB_EMULATED_BUDGET", "5_000"),
        ("GPULAB_MANAGED", "off"),
    ];
    run(&settings, program, |output, _| drop(child::passed(output)));
}

#[test]
fn a_bad_setting_is_refused() {
    let program = || assert_eq!(cust::quick_init().unwrap_err(), CudaError::InvalidValue);
    run(&[("GPULAB_EMULATED_GPUS", "9")], program, |output, _| {
        assert!(child::passed(output).contains("GPULAB_EMULATED_GPUS is \"9\""));
    });
}

#[test]
fn a_dropped_context_is_named() {
    let program = || {
        let _ = cust::quick_init().unwrap();
        let buffer = DeviceBuffer::from_slice(&[1]);
        assert_eq!(buffer.unwrap_err(), CudaError::ContextIsDestroyed);
    };
    run(&[], program, |output, _| {
        assert!(child::passed(output).contains("let _context"));
    });
}

#[test]
fn a_buffer_that_outlives_its_context_crashes_as_on_a_card() {
    let program = || {
        let context = cust::quick_init().unwrap();
        let buffer = UnifiedBuffer::new(&1, 8).unwrap();
        drop(context);
        black_box(buffer[0]);
    };
    run(&[], program, |output, stderr| {
        assert_eq!(output.status.signal(), Some(libc::SIGSEGV));
        assert!(stderr.contains("or its context, dropped?"), "{stderr}");
    });
}

#[test]
fn rust_still_reports_a_stack_overflow() {
    fn descend(depth: u64) -> u64 {
        match black_box(depth) {
            u64::MAX => 0,
            _ => black_box(descend(depth + 1)) + 1,
        }
    }
    let program = || {
        let _lab = Lab::as_environment_says();
        let _buffer = UnifiedBuffer::new(&1, 8).unwrap();
        descend(0);
    };
    run(&[], program, |_, stderr| {
        assert!(stderr.contains("has overflowed its stack"), "{stderr}");
    });
}
