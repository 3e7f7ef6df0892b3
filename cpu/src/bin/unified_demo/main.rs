//! Runs add, sum and lookup over each kind of memory, and checks every result.
//!
//! [`memory`] is the lesson: the same job, with its data in seven places.

mod job;
mod kernels;
mod memory;
mod meter;
mod print;
mod report;
mod timeline;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use cpu::data::Random;
use cpu::{Gpu, Result};
use driver::{Choice, Kind};

use job::{Job, Task};
use memory::Memory;
use report::{DeviceInfo, Report};

/// Runs add, sum and lookup over each kind of memory, and checks every result.
///
/// Exits with 1 for a wrong result or a failing device, and 2 for bad input.
#[derive(Parser)]
#[command(name = "unified_demo", version)]
struct Arguments {
    /// Elements in each array: 65536, 65_536, 2^16 or 64Ki [default: 2^24, or 2^16 emulated]
    #[arg(long, value_name = "N", value_parser = cpu::parse_count, allow_hyphen_values = true)]
    elements: Option<usize>,

    /// The kinds of memory to run, separated by commas [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    memory: Vec<Memory>,

    /// Seed of the random data
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// auto, gpu or emulated [default: GPULAB_DEVICE, or auto]
    #[arg(long)]
    device: Option<Choice>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Also write a page that draws where the buffers' pages are. It selects the emulated device
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    driver::set_quiet(true);
    let report = match run(&arguments) {
        Ok(report) => report,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::from(if error.is_bad_input() { 2 } else { 1 });
        }
    };
    let text = match arguments.json {
        true => serde_json::to_string_pretty(&report).expect("a report is plain data"),
        false => print::screen(&report),
    };
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("error: cannot print the report: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::from(u8::from(report.has_wrong_result())),
    }
}

fn run(arguments: &Arguments) -> Result<Report> {
    let mut gpu = Gpu::open(match arguments.html {
        Some(_) => Some(timeline::device(arguments.device)?),
        None => arguments.device,
    })?;
    // An add has three arrays of 4 bytes on the device, and up to eight on the host. The emulated
    // device keeps its own, and what it checks them with, on the host too.
    let (default_elements, host_bytes_each) = match gpu.kind() {
        Kind::Gpu => (1 << 24, 32),
        Kind::Emulated => (1 << 16, 128),
    };
    let elements = arguments.elements.unwrap_or(default_elements);
    cpu::check_room(elements, 12, host_bytes_each)?;

    let mut random = Random::new(arguments.seed);
    let table = random.table();
    gpu.set_table(&table)?;

    let (mut runs, mut timelines) = (Vec::new(), Vec::new());
    for task in Task::ALL {
        let job = Job::new(task, elements, &table, &mut random);
        if gpu.kind() == Kind::Gpu {
            // The driver loads a kernel at its first launch, which should count against no row.
            Memory::Pageable.run(&gpu, &job)?;
        }
        for memory in Memory::value_variants() {
            if arguments.memory.is_empty() || arguments.memory.contains(memory) {
                runs.push(memory.run(&gpu, &job)?);
                if arguments.html.is_some() {
                    timelines.push(timeline::record(&gpu, &job, *memory)?);
                }
            }
        }
    }
    if let Some(file) = &arguments.html {
        timeline::write_page(file, elements, &timelines)?;
    }
    Ok(Report {
        device: DeviceInfo {
            kind: gpu.kind(),
            name: gpu.device().name()?,
        },
        elements,
        seed: arguments.seed,
        runs,
        sum_ladder: kernels::sum_ladder(&gpu, elements, &mut random)?,
        lookups: kernels::lookups(&gpu, elements, &table, &mut random)?,
    })
}
