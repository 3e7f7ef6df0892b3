//! Reads `launches.txt`, compiles what it names, and makes a case of each launch.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use compile::{Source, Target};
use emulator::{FindingCause, FindingKind};
use launch::{Checked, Signature, Spec};
use launch_spec::LaunchArgs;
use rustc_codegen_nvvm::Architecture;

use crate::case::{Buffer, Case};
use crate::faults;
use crate::score::SCHEDULES;

/// Stands for the address of a buffer, until its place among the parameters is known.
const PLACEHOLDER: u64 = 0x7a7a_7a7a_7a7a_0000;

/// The cards that the faults are run on. It has every instruction that our kernels use.
const ARCHITECTURE: &str = "sm_90a";

/// A kernel and its launch, as for `gpulab inspect`.
#[derive(Parser)]
#[command(no_binary_name = true)]
struct Line {
    kernel: String,
    #[command(flatten)]
    launch: LaunchArgs,
    #[arg(long, value_name = "NAME=SPEC")]
    symbol: Vec<String>,
    /// A buffer to pass as a texture, in place of the last argument
    #[arg(long)]
    texture: Option<Spec>,
    /// A matrix of bf16 to pass as a tensor map. These come before the other arguments
    #[arg(long, value_name = "COLUMNS,TILE_ROWS,SPEC")]
    map: Vec<String>,
    /// Ignored, so that the comparison's launches can be read too
    #[arg(long)]
    tolerance: Option<f64>,
}

/// The cases of each `source PATH [LAUNCHES]` section of a list. Paths start at `root`.
pub fn plant(root: &Path, list: &Path) -> Result<Vec<Case>> {
    let target = Target::from(ARCHITECTURE.parse::<Architecture>()?);
    let mut cases = Vec::new();
    for section in fs::read_to_string(list)?.split("\nsource ").skip(1) {
        let (heading, lines) = section.split_once('\n').unwrap_or((section, ""));
        let (source, lines) = match heading.split_once(' ') {
            Some((source, file)) => (source, fs::read_to_string(root.join(file))?),
            None => (heading, lines.to_owned()),
        };
        eprintln!("Compiling {source}");
        let ptx = Source::find(&root.join(source).canonicalize()?)?.to_ptx(&target)?;
        let first = cases.len();
        for line in lines
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let words = line.split_whitespace().map(|word| word.trim_matches('\''));
            let case = case(source, &ptx, Line::try_parse_from(words)?);
            cases.push(case.with_context(|| format!("in {source}: {line}"))?);
        }
        for kernel in emulator::Program::parse(&ptx)?.kernels() {
            if !cases[first..].iter().any(|case| case.kernel == kernel.name) {
                eprintln!(
                    "warning: `{}` has no launch, and so gets no faults",
                    kernel.name
                );
            }
        }
    }
    Ok(cases)
}

fn case(source: &str, ptx: &str, line: Line) -> Result<Case> {
    let mut launch = launch::Launch::from(line.launch);
    let blank_map: Spec = format!("{{{}}}", ["u64:0"; 16].join(",")).parse()?;
    launch.specs.splice(..0, vec![blank_map; line.map.len()]);
    let mut checked = Checked::new(Signature::find(ptx, &line.kernel)?, launch)?;
    for symbol in &line.symbol {
        let (name, spec) = symbol.split_once('=').context("a symbol is NAME=SPEC")?;
        checked.set_symbol(name, spec.parse()?)?;
    }
    let (inputs, signature, shape) = (checked.inputs()?, checked.signature(), checked.launch());
    let placeholders = Vec::from_iter((PLACEHOLDER..).take(inputs.buffers().count()));
    let parameters = signature.pack(&inputs.arguments, &placeholders);
    let mut buffers = Vec::new();
    for (input, address) in inputs.buffers().zip(placeholders) {
        let at = parameters
            .windows(8)
            .position(|bytes| bytes == address.to_le_bytes());
        buffers.push(Buffer {
            at: at.context("a buffer is not among the parameters")?,
            bytes: input.bytes.clone(),
            is_uploaded: true,
            is_texture: false,
            map: None,
        });
    }
    if let Some(texture) = line.texture {
        buffers.push(Buffer {
            at: parameters.len() - 8,
            bytes: texture.make(0)?.bytes().to_vec(),
            is_uploaded: true,
            is_texture: true,
            map: None,
        });
    }
    for (number, map) in line.map.iter().enumerate() {
        let [columns, tile_rows, spec] = map.splitn(3, ',').collect::<Vec<_>>()[..] else {
            bail!("a map is COLUMNS,TILE_ROWS,SPEC");
        };
        buffers.push(Buffer {
            at: 128 * number,
            bytes: spec.parse::<Spec>()?.make(number as u64)?.bytes().to_vec(),
            is_uploaded: true,
            is_texture: false,
            map: Some((columns.parse()?, tile_rows.parse()?)),
        });
    }
    let symbols = checked.symbols().iter().zip(&inputs.symbols);
    let mut case = Case {
        name: format!("{source}: {}", line.kernel),
        kernel: signature.symbol.clone(),
        ptx: alone(ptx, &signature.symbol)?,
        grid: shape.grid,
        block: shape.block,
        shared: shape.shared,
        parameters,
        offsets: Vec::from_iter(signature.parameters.iter().map(|one| one.offset)),
        buffers,
        symbols: symbols
            .map(|(symbol, data)| (symbol.ptx_name.clone(), data.bytes().to_vec()))
            .collect(),
        mutants: Vec::new(),
    };

    let report = case.run(&case.ptx, None)?.report;
    ensure!(
        report.findings.is_empty(),
        "it has a bug already: {}",
        report.findings[0]
    );
    // A buffer that the kernel fills without reading it, in any order, is an output.
    for index in 0..case.buffers.len() {
        case.buffers[index].is_uploaded = false;
        for seed in [None].into_iter().chain((1..=SCHEDULES).map(Some)) {
            let run = case.run(&case.ptx, seed)?;
            if run.has_holes || !run.report.findings.is_empty() {
                case.buffers[index].is_uploaded = true;
                break;
            }
        }
    }
    let mut mutants = faults::plant(&case.ptx, &report)?;
    for mutant in &mut mutants {
        for seed in [None, Some(1)] {
            let findings = case.run(&mutant.apply(&case.ptx), seed)?.report.findings;
            mutant.hangs |= findings.iter().any(|finding| {
                finding.kind == FindingKind::Runaway
                    || matches!(
                        finding.cause,
                        FindingCause::Deadlock | FindingCause::BadMbarrier { .. }
                    )
            });
        }
    }
    case.mutants = mutants;
    Ok(case)
}

/// The module without its other kernels, which a card would compile again for each fault.
fn alone(ptx: &str, kernel: &str) -> Result<String> {
    let functions = ptx::parse(ptx)?.functions;
    let others = functions
        .iter()
        .filter(|function| function.is_kernel && function.name != kernel);
    let starts = Vec::from_iter(others.map(|function| function.position.line));
    let (mut kept, mut is_other) = (String::new(), false);
    for (text, line) in ptx.split_inclusive('\n').zip(1..) {
        is_other |= starts.contains(&line);
        if !is_other && !text.starts_with("//") || text.contains(&format!("\"name\":\"{kernel}\""))
        {
            kept += text;
        }
        is_other &= text.trim_end() != "}";
    }
    Ok(kept)
}
