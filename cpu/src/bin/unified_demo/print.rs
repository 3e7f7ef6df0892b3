//! The report as one screen of text.

use clap::ValueEnum;
use cpu::text::columns;
use cpu::{Lookup, Sum};
use driver::Kind;

use crate::memory::Memory;
use crate::report::{Cost, Keys, Outcome, Report, Status};

pub fn screen(report: &Report) -> String {
    let (name, elements) = (&report.device.name, report.elements);
    let mut parts = vec![match report.device.kind {
        Kind::Gpu => format!("{name}: {elements} elements of i32, one run each."),
        Kind::Emulated => format!(
            "{name}: {elements} elements of i32. This device is emulated, so these are counts, not times.\n\
             Up and down are KiB (transfers). GPU faults are a model: on a card they depend on timing."
        ),
    }];
    parts.extend([
        memory_table(report),
        sum_table(report),
        lookup_table(report),
    ]);
    parts.push(verdict(report));
    parts.join("\n\n")
}

fn memory_table(report: &Report) -> String {
    let header: &[&str] = match report.device.kind {
        Kind::Gpu => &["end to end ms", "kernel ms", "GB/s"],
        Kind::Emulated => &["up", "down", "mapped KiB", "CPU faults", "GPU faults"],
    };
    let mut rows = vec![row(
        &["memory", "job"],
        header.iter().map(|&title| title.into()),
        "",
    )];
    for &memory in Memory::value_variants() {
        let runs = report.runs.iter().filter(|run| run.memory == memory);
        let name = memory.to_possible_value().unwrap_or_default();
        let mut first = true;
        for run in runs.filter(|run| run.outcome.status != Status::Skipped) {
            let cells = match &run.outcome.cost {
                Some(Cost::Timed {
                    total_microseconds,
                    kernel_microseconds,
                    gigabytes_per_second,
                }) => vec![
                    format!("{:.2}", total_microseconds / 1e3),
                    format!("{:.3}", kernel_microseconds / 1e3),
                    format!("{gigabytes_per_second:.1}"),
                ],
                Some(Cost::Counted { traffic, .. }) => vec![
                    format!(
                        "{} ({})",
                        kibibytes(traffic.bytes_to_device),
                        traffic.transfers_to_device
                    ),
                    format!(
                        "{} ({})",
                        kibibytes(traffic.bytes_to_host),
                        traffic.transfers_to_host
                    ),
                    kibibytes(traffic.zero_copy_bytes_read + traffic.zero_copy_bytes_written),
                    traffic.cpu_faults.to_string(),
                    traffic.gpu_faults.to_string(),
                ],
                None => Vec::new(),
            };
            let (name, lesson) = if first {
                (name.get_name(), memory_lesson(memory))
            } else {
                ("", "")
            };
            let job = format!("{:?}", run.job).to_lowercase();
            rows.push(row(&[name, &job], cells, note(&[&run.outcome], lesson)));
            first = false;
        }
        if first && report.runs.iter().any(|run| run.memory == memory) {
            rows.push(row(
                &[name.get_name(), ""],
                header.iter().map(|_| "-".into()),
                "skipped",
            ));
        }
    }
    columns(rows, 2..2 + header.len())
}

fn sum_table(report: &Report) -> String {
    let header: &[&str] = match report.device.kind {
        Kind::Gpu => &["µs", "GB/s"],
        Kind::Emulated => &["warp instructions", "bank conflicts"],
    };
    let mut rows = vec![row(
        &["sum ladder"],
        header.iter().map(|&title| title.into()),
        "",
    )];
    for run in &report.sum_ladder {
        let cells = match &run.outcome.cost {
            Some(Cost::Timed {
                kernel_microseconds,
                gigabytes_per_second,
                ..
            }) => {
                vec![
                    format!("{kernel_microseconds:.1}"),
                    format!("{gigabytes_per_second:.0}"),
                ]
            }
            Some(Cost::Counted { counts, .. }) => {
                vec![
                    counts.warp_instructions.to_string(),
                    counts.bank_conflicts.to_string(),
                ]
            }
            None => Vec::new(),
        };
        rows.push(row(
            &[run.kernel],
            cells,
            note(&[&run.outcome], sum_lesson(run.step)),
        ));
    }
    columns(rows, 1..3)
}

fn lookup_table(report: &Report) -> String {
    let title = match report.device.kind {
        Kind::Gpu => "lookup, µs",
        Kind::Emulated => "constant requests",
    };
    let mut rows = vec![row(
        &[title],
        ["uniform keys".into(), "random keys".into()],
        "",
    )];
    for lookup in Lookup::ALL {
        let outcomes: Vec<&Outcome> = [Keys::Uniform, Keys::Random]
            .iter()
            .filter_map(|&keys| {
                report
                    .lookups
                    .iter()
                    .find(|run| (run.lookup, run.keys) == (lookup, keys))
            })
            .map(|run| &run.outcome)
            .collect();
        let cells = outcomes.iter().map(|outcome| match &outcome.cost {
            Some(Cost::Timed {
                kernel_microseconds,
                ..
            }) => format!("{kernel_microseconds:.1}"),
            Some(Cost::Counted { counts, .. }) => counts.constant_requests.to_string(),
            None => String::new(),
        });
        rows.push(row(
            &[lookup.kernel()],
            cells,
            note(&outcomes, lookup_lesson(lookup)),
        ));
    }
    columns(rows, 1..3)
}

fn verdict(report: &Report) -> String {
    let mut lines: Vec<String> = Vec::new();
    for outcome in report.outcomes() {
        let line = outcome
            .reason
            .as_ref()
            .map(|reason| format!("{:?}: {reason}", outcome.status));
        lines.extend(line.filter(|line| !lines.contains(line)));
    }
    if !report.has_wrong_result() {
        let checked = report
            .outcomes()
            .filter(|outcome| outcome.status == Status::Ok)
            .count();
        lines.push(format!("All {checked} results match the CPU's."));
    }
    lines.join("\n")
}

fn memory_lesson(memory: Memory) -> &'static str {
    match memory {
        Memory::Pageable => "the driver copies twice, and blocks",
        Memory::Pinned => "the copy engine reads it directly",
        Memory::Overlapped => "downloads hide behind uploads",
        Memory::ZeroCopy => "no copy: the kernel uses the link",
        Memory::Managed => "pages move when they are touched",
        Memory::Prefetched => "moved ahead, so nothing faults",
        Memory::Advised => "the host keeps read-mostly pages too",
    }
}

fn sum_lesson(step: Sum) -> &'static str {
    match step {
        Sum::Divergent => "every warp works, with most lanes idle",
        Sum::Strided => "whole warps rest, but lanes collide in the banks",
        Sum::Sequential => "neighbouring lanes use different banks",
        Sum::Shuffle => "warps add in registers",
        Sum::Tuned => "one launch, with many bytes in flight",
    }
}

fn lookup_lesson(lookup: Lookup) -> &'static str {
    match lookup {
        Lookup::Constant => "constant memory serves one address at a time",
        Lookup::ConstantWide => "four keys a thread: fast only while a warp shares them",
        Lookup::Shared => "each block copies the table first",
        Lookup::ReadOnly => "the cache serves many addresses at once",
        Lookup::Texture => "the same cache, by a longer road",
        Lookup::Tuned => "the cache and 16-byte accesses: fast for any keys",
    }
}

fn note<'a>(outcomes: &[&Outcome], lesson: &'a str) -> &'a str {
    let is_wrong = outcomes
        .iter()
        .any(|outcome| outcome.status == Status::Wrong);
    if is_wrong { "WRONG" } else { lesson }
}

fn row(names: &[&str], cells: impl IntoIterator<Item = String>, note: &str) -> Vec<String> {
    let names = names.iter().map(|&name| name.to_owned());
    names.chain(cells).chain([note.to_owned()]).collect()
}

fn kibibytes(bytes: u64) -> String {
    bytes.div_ceil(1024).to_string()
}
