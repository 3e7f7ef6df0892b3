//! An inspection for the terminal: bugs first, then waste, then the totals and the data.

use comfy_table::{CellAlignment, Table, presets};
use emulator::Counts;
use explain::Reporter;
use serde::Serialize;

use crate::{DeviceData, Inspection};

const COSTS_SHOWN: usize = 5;
const VALUES_SHOWN: usize = 8;

/// What one kind of access cost over the whole launch.
#[derive(Serialize)]
pub struct Total {
    name: &'static str,
    requests: u64,
    spent: u64,
    unit: &'static str,
    ideal: Option<u64>,
}

/// The kinds of access that the launch made.
#[rustfmt::skip]
pub fn totals(c: &Counts) -> Vec<Total> {
    let rows = [
        ("global loads", c.global_load_requests, c.global_load_sectors, "sectors", Some(c.global_load_sectors_ideal)),
        ("global stores", c.global_store_requests, c.global_store_sectors, "sectors", Some(c.global_store_sectors_ideal)),
        ("global atomics", c.global_atomic_requests, c.global_atomic_sectors, "sectors", None),
        ("shared loads", c.shared_load_requests, c.shared_load_wavefronts, "wavefronts", Some(c.shared_load_wavefronts_ideal)),
        ("shared stores", c.shared_store_requests, c.shared_store_wavefronts, "wavefronts", Some(c.shared_store_wavefronts_ideal)),
        ("shared atomics", c.shared_atomic_requests, c.shared_atomic_wavefronts, "wavefronts", Some(c.shared_atomic_wavefronts_ideal)),
        ("constant loads", c.constant_loads, c.constant_requests, "cache requests", Some(c.constant_loads)),
        ("texture fetches", c.texture_requests, c.texture_sectors, "sectors", None),
        ("branches", c.branches, c.divergent_branches, "divergent", None),
    ];
    let rows = rows.map(|(name, requests, spent, unit, ideal)| Total { name, requests, spent, unit, ideal });
    rows.into_iter().filter(|total| total.requests > 0).collect()
}

impl Inspection {
    /// The whole explanation, with no final line end.
    pub fn to_text(&self, reporter: &Reporter) -> String {
        let report = &self.report;
        let mut parts = vec![format!(
            "{}\n{}, on the emulated device: these are counts, not times",
            self.signature,
            self.shape()
        )];
        if !report.output.is_empty() {
            parts.push(format!("The kernel printed:\n{}", report.output.trim_end()));
        }
        parts.extend(report.findings.iter().map(|found| reporter.finding(found)));
        parts.extend(
            self.costs
                .iter()
                .take(COSTS_SHOWN)
                .map(|cost| reporter.cost(cost)),
        );
        parts.push(totals_table(&report.totals));
        parts.push(self.data().map(preview).collect::<Vec<_>>().join("\n"));
        parts.extend(report.notes.iter().map(|note| format!("note: {note}")));
        parts.push(self.verdict());
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    /// Such as `4 blocks of 32 x 8 threads`.
    pub(crate) fn shape(&self) -> String {
        let extents = |shape: [u32; 3], noun| match shape {
            [x, 1, 1] => counted(x as usize, noun),
            [x, y, 1] => format!("{x} x {y} {noun}s"),
            [x, y, z] => format!("{x} x {y} x {z} {noun}s"),
        };
        format!(
            "{} of {}",
            extents(self.report.grid, "block"),
            extents(self.report.block, "thread")
        )
    }

    fn verdict(&self) -> String {
        let findings = counted(self.report.findings.len(), "finding");
        let mut verdict = format!("{findings}, {}", counted(self.costs.len(), "costly line"));
        if self.costs.len() > COSTS_SHOWN {
            verdict += &format!(" ({COSTS_SHOWN} shown; --html and --json have them all)");
        }
        if !self.report.completed {
            verdict += ". The launch stopped early, so the counts and buffers are partial";
        }
        verdict + "."
    }
}

fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

fn totals_table(counts: &Counts) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .add_row(["", "by warps", "cost", "", "at best"]);
    for Total {
        name,
        requests,
        spent,
        unit,
        ideal,
    } in totals(counts)
    {
        let ideal = ideal.map(|ideal| ideal.to_string()).unwrap_or_default();
        table.add_row([
            name,
            &requests.to_string(),
            &spent.to_string(),
            unit,
            &ideal,
        ]);
    }
    table.add_row(["instructions", &counts.warp_instructions.to_string()]);
    for (position, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, if position == 2 { 1 } else { 3 }));
        if [1, 2, 4].contains(&position) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

fn preview(DeviceData { name, contents, .. }: &DeviceData) -> String {
    let values = contents
        .values()
        .take(VALUES_SHOWN)
        .map(|value| value.to_string());
    let more = (contents.length() > VALUES_SHOWN).then(|| "...".to_owned());
    let values: Vec<_> = values.chain(more).collect();
    format!(
        "{name}: {}[{}] = [{}]",
        contents.element,
        contents.length(),
        values.join(", ")
    )
}
