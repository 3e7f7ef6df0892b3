//! Holds the emulator's counts for each of our kernels against Nsight Compute's.
//!
//! With no argument it runs each kernel on the GPU, for ncu to profile. Given ncu's CSV, it runs
//! the same on the emulated device, and prints both counts. `crates/emulator/card/measure.sh` does both.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use cpu::{Add, Gpu, Lookup, Number, Sum, Transpose};
use cust::memory::DeviceBuffer;
use driver::Choice;
use emulator::Counts;

const SIDE: usize = 256;
const ELEMENTS: usize = SIDE * SIDE;

/// One launch's row of ncu's CSV, by column.
type Metrics = HashMap<String, String>;

struct Column {
    title: &'static str,
    emulated: fn(&Counts) -> u64,
    /// ncu's metric, and another to take off it.
    measured: (&'static str, Option<&'static str>),
}

const COLUMNS: [Column; 6] = [
    Column {
        title: "Load sectors",
        emulated: |counts| counts.global_load_sectors,
        measured: ("l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", None),
    },
    Column {
        title: "Store sectors",
        emulated: |counts| counts.global_store_sectors,
        measured: ("l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", None),
    },
    Column {
        title: "Shared wavefronts",
        emulated: |counts| counts.shared_load_wavefronts + counts.shared_store_wavefronts,
        measured: ("memory_l1_wavefronts_shared", None),
    },
    // A card reads parameters through the constant cache too, so each load's first request is left out.
    Column {
        title: "Constant replays",
        emulated: |counts| counts.constant_requests - counts.constant_loads,
        measured: ("idc__requests.sum", Some("smsp__inst_executed_op_ldc.sum")),
    },
    Column {
        title: "Texture sectors",
        emulated: |counts| counts.texture_sectors,
        measured: ("l1tex__t_sectors_pipe_tex.sum", None),
    },
    Column {
        title: "Divergent branches",
        emulated: |counts| counts.divergent_branches,
        measured: ("smsp__sass_branch_targets_threads_divergent.sum", None),
    },
];

fn main() -> Result<()> {
    let Some(path) = std::env::args_os().nth(1) else {
        return run_kernels(Choice::Gpu);
    };
    let mut reader = csv::ReaderBuilder::new()
        .comment(Some(b'='))
        .from_path(path)?;
    // The first row holds the units.
    let profiled: Vec<Metrics> = reader.deserialize().skip(1).collect::<Result<_, _>>()?;
    run_kernels(Choice::Emulated)?;
    let emulated = driver::emulated::take_activity().launches;
    let names = profiled.iter().map(|metrics| metrics.get("Kernel Name"));
    ensure!(
        names.eq(emulated.iter().map(|report| Some(&report.kernel))),
        "the CSV is of other kernels; measure again"
    );

    println!(
        "| Kernel | {} |",
        COLUMNS.map(|column| column.title).join(" | ")
    );
    println!("|---|{}", "--:|".repeat(COLUMNS.len()));
    let launches: Vec<_> = emulated.iter().zip(&profiled).collect();
    for passes in launches.chunk_by(|a, b| a.0.kernel == b.0.kernel) {
        print!("| `{}` |", passes[0].0.kernel);
        for Column {
            emulated,
            measured: (metric, less),
            ..
        } in COLUMNS
        {
            let (mut ours, mut theirs) = (0, 0);
            for (report, metrics) in passes {
                ours += emulated(&report.totals) as i64;
                theirs +=
                    read(metrics, metric)? - less.map_or(Ok(0), |less| read(metrics, less))?;
            }
            match (ours, theirs) {
                (0, 0) => print!(" |"),
                _ => print!(" {ours} / {theirs} |"),
            }
        }
        println!();
    }
    Ok(())
}

fn read(metrics: &Metrics, name: &str) -> Result<i64> {
    let value = metrics
        .get(name)
        .with_context(|| format!("the CSV has no column {name}"))?;
    Ok(value.replace(',', "").parse()?)
}

fn run_kernels(device: Choice) -> Result<()> {
    let mut gpu = Gpu::open(Some(device))?;
    let mut random = cpu::data::Random::new(1);
    gpu.set_table(&random.table())?;
    let (integers, floats) = (random.integers(ELEMENTS), random.floats(ELEMENTS));
    add_and_sum(&gpu, &integers)?;
    add_and_sum(&gpu, &floats)?;

    let (integers, floats) = (
        DeviceBuffer::from_slice(&integers)?,
        DeviceBuffer::from_slice(&floats)?,
    );
    let keys = DeviceBuffer::from_slice(&random.keys(ELEMENTS))?;
    for step in Sum::ALL.into_iter().filter(|&step| step != Sum::Tuned) {
        let mut total = DeviceBuffer::zeroed(1)?;
        gpu.run(|queue| queue.sum_by(step, &integers, &mut total))?;
    }
    for lookup in Lookup::ALL {
        let mut out = DeviceBuffer::zeroed(ELEMENTS)?;
        gpu.run(|queue| queue.lookup(lookup, &keys, &mut out))?;
    }
    for transpose in Transpose::ALL {
        let mut out = DeviceBuffer::zeroed(ELEMENTS)?;
        gpu.run(|queue| queue.transpose(transpose, &floats, &mut out, SIDE, SIDE))?;
    }
    Ok(())
}

fn add_and_sum<T: Number>(gpu: &Gpu, values: &[T]) -> Result<()> {
    let (a, b) = (
        DeviceBuffer::from_slice(values)?,
        DeviceBuffer::from_slice(values)?,
    );
    for add in Add::ALL {
        let mut c = DeviceBuffer::zeroed(ELEMENTS)?;
        gpu.run(|queue| queue.add(add, &a, &b, &mut c))?;
    }
    let mut total = DeviceBuffer::zeroed(1)?;
    Ok(gpu.run(|queue| queue.sum(&a, &mut total))?)
}
