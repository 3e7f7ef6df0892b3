//! `gpulab compare`: our kernels against nvcc's and CUB's, on this machine's card.

mod baselines;
mod chart;
mod code;
mod contest;
mod cub;
mod jobs;
mod own;
mod print;
mod report;
mod timing;
mod transfers;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cpu::Gpu;
use cpu::data::Random;
use cust::CudaApiVersion;
use cust::device::DeviceAttribute;
use driver::{Choice, Kind};
use indicatif::{ProgressBar, ProgressStyle};

use baselines::Toolkit;
use code::{Assembled, Listing};
use contest::{Contest, Field, WrongResult};
use cub::Cub;
use report::{Compilers, DeviceInfo, Report, Twin};

const SIZES: [usize; 4] = [1 << 16, 1 << 20, 1 << 24, 1 << 28];

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    own: Option<Own>,
    /// Only the rows whose job, variant and opponent contain these words, such as "sum cub"
    #[arg(
        long,
        value_name = "WORDS",
        default_value = "",
        hide_default_value = true
    )]
    filter: String,
    /// Elements, separated by commas [default: 2^16,2^20,2^24,2^28, or 2^16 emulated]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_size)]
    sizes: Vec<usize>,
    /// Write a chart of bandwidth against size
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Show both compilers' instructions side by side
    #[arg(long, global = true)]
    listing: Option<Listing>,
    /// auto, gpu or emulated [default: GPULAB_DEVICE, or auto]
    #[arg(long, global = true)]
    device: Option<Choice>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Own {
    /// Compare a Rust kernel and a CUDA C++ kernel of your own
    Own(own::Args),
}

fn parse_size(text: &str) -> Result<usize> {
    let size = cpu::parse_count(text)?;
    ensure!(
        (1..=cub::MOST_ELEMENTS).contains(&size),
        "a size is from 1 to 2^30"
    );
    Ok(size)
}

pub fn run(args: Args) -> Result<ExitCode> {
    driver::set_quiet(true);
    let report = match measure(&args) {
        Err(error) if error.is::<WrongResult>() => {
            eprintln!("error: {error}");
            return Ok(ExitCode::FAILURE);
        }
        other => other?,
    };
    match args.json {
        true => println!("{}", serde_json::to_string_pretty(&report)?),
        false => println!("{}", print::text(&report)),
    }
    if let Some(path) = args.svg.filter(|_| report.device.kind == Kind::Gpu) {
        fs::write(&path, chart::svg(&report)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn measure(args: &Args) -> Result<Report> {
    let mut gpu = Gpu::open(args.device)?;
    let major = gpu.attribute(DeviceAttribute::ComputeCapabilityMajor)?;
    let toolkit =
        Toolkit::find(10 * major + gpu.attribute(DeviceAttribute::ComputeCapabilityMinor)?)?;
    let driver = CudaApiVersion::get()?;
    let mut report = Report {
        device: DeviceInfo {
            kind: gpu.kind(),
            name: gpu.device().name()?,
            architecture: toolkit.architecture.clone(),
            driver: format!("{}.{}", driver.major(), driver.minor()),
        },
        compilers: Compilers {
            rustc: env!("KERNEL_COMPILER").to_owned(),
            rust_flags: "release, PTX for compute_75".to_owned(),
            nvcc: toolkit.version.clone(),
            nvcc_flags: toolkit.flags().join(" "),
            cub: None,
        },
        rows: Vec::new(),
        twins: Vec::new(),
        notes: Vec::new(),
    };
    match &args.own {
        Some(Own::Own(own)) => own::compare(&gpu, &toolkit, own, args.listing, &mut report)?,
        None => compare_ours(&mut gpu, &toolkit, args, &mut report)?,
    }
    Ok(report)
}

/// The sizes asked for that fit, smallest first.
fn choose_sizes(gpu: &Gpu, args: &Args, notes: &mut Vec<String>) -> Result<Vec<usize>> {
    let (defaults, host_bytes_each) = match gpu.kind() {
        Kind::Gpu => (&SIZES[..], 24),
        Kind::Emulated => (&SIZES[..1], 128),
    };
    let mut sizes = args.sizes.clone();
    sizes
        .iter()
        .try_for_each(|&size| cpu::check_room(size, 16, host_bytes_each))?;
    for &size in defaults.iter().filter(|_| args.sizes.is_empty()) {
        match cpu::check_room(size, 16, host_bytes_each) {
            Ok(()) => sizes.push(size),
            Err(reason) => notes.push(format!("Left out: {reason}")),
        }
    }
    sizes.sort_unstable();
    sizes.dedup();
    Ok(sizes)
}

fn compare_ours(gpu: &mut Gpu, toolkit: &Toolkit, args: &Args, report: &mut Report) -> Result<()> {
    let is_real = gpu.kind() == Kind::Gpu;
    let sizes = choose_sizes(gpu, args, &mut report.notes)?;
    let progress = ProgressBar::new(2 + jobs::STEPS * sizes.len() as u64)
        .with_style(ProgressStyle::with_template("{bar:30} {elapsed} {msg}")?)
        .with_message("building the baselines");
    let step = |message: String| {
        progress.inc(1);
        progress.set_message(message);
    };

    let twins_ptx = toolkit.twins_ptx()?;
    let image = if is_real {
        toolkit.twins_cubin()?
    } else {
        twins_ptx.clone().into_bytes()
    };
    // SAFETY: the twins have the parameters and contracts of our kernels.
    let mut twins = unsafe { Gpu::open_with_kernels(args.device, &image) }?;
    let cub = is_real
        .then(|| Cub::load(&toolkit.cub_library()?))
        .transpose()?;
    report.compilers.cub = cub.as_ref().map(|cub| cub.version.clone());
    let table = Random::new(0).table();
    gpu.set_table(&table)?;
    twins.set_table(&table)?;

    let field = Field {
        ours: gpu,
        twins: &twins,
        cub: cub.as_ref(),
    };
    let mut contest = Contest::new(gpu, &args.filter, sizes.last().copied().unwrap_or(1))?;
    for &size in &sizes {
        jobs::run_all(&mut contest, &field, &table, size, &|job| {
            step(format!("{size} elements: {job}"))
        })?;
    }
    step("transfers".to_owned());
    if is_real {
        contest
            .rows
            .extend(transfers::run(gpu, &args.filter, &mut report.notes)?);
    } else {
        let size = sizes.last().copied().unwrap_or_default();
        report.notes.push(format!(
            "Counts are for {size} elements, with random keys in the lookups."
        ));
        report.notes.extend(
            args.svg
                .iter()
                .map(|_| "No chart was written: it needs times.".to_owned()),
        );
    }
    progress.finish_and_clear();
    ensure!(
        !(contest.rows.is_empty() && contest.kernels.is_empty()),
        "nothing on this device matches `{}`; try add, sum, lookup, transpose or nvcc, and on a GPU \
         host-add, upload or cub",
        args.filter
    );

    // Each comparison's sizes go together, in the order in which the comparisons first ran.
    let order: Vec<_> = contest.rows.iter().map(|row| row.pairing.clone()).collect();
    report.rows = contest.rows;
    report.rows.sort_by_key(|row| {
        let job = order.iter().position(|first| first.job == row.pairing.job);
        (job, order.iter().position(|first| *first == row.pairing))
    });
    let builds = [
        Assembled::new(toolkit, cpu::PTX)?,
        Assembled::new(toolkit, &twins_ptx)?,
    ];
    for (kernel, counts) in contest.kernels {
        let [mut rust, mut nvcc] = [
            builds[0].code(&kernel, args.listing)?,
            builds[1].code(&kernel, args.listing)?,
        ];
        [rust.emulated_counts, nvcc.emulated_counts] = counts;
        report.twins.push(Twin { kernel, rust, nvcc });
    }
    Ok(())
}
