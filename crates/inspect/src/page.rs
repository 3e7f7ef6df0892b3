//! What the kernel page draws. Every instruction that ran belongs to one line of one listing: the
//! user's file where that can be read, and the PTX where it cannot.

use std::collections::BTreeMap;

use emulator::SourceLocation;
use explain::{CostKind, Sources, remedy};
use serde_json::{Value, json};

use crate::Inspection;
use crate::text::totals;

impl Inspection {
    /// One HTML page that needs no network and no other file.
    pub fn to_html(&self, sources: Sources) -> String {
        let report = &self.report;
        let mut texts = BTreeMap::new();
        for line in &report.lines {
            texts
                .entry(line.file.as_str())
                .or_insert_with(|| Sources::read(&line.file));
        }
        let mut listings: Vec<(&str, Vec<&str>)> = texts
            .iter()
            .filter_map(|(&file, text)| Some((file, text.as_ref()?.lines().collect())))
            .collect();
        let ptx_listing = listings.len();
        let place = |source: &Option<SourceLocation>, ptx_line: u32| {
            let users = source.as_ref().and_then(|source| {
                let holds = |(file, lines): &(&str, Vec<&str>)| {
                    *file == source.file && (1..=lines.len()).contains(&(source.line as usize))
                };
                Some((listings.iter().position(holds)?, source.line))
            });
            users.unwrap_or((ptx_listing, ptx_line))
        };

        let instructions = report.instructions.iter().map(|instruction| {
            let counts = &instruction.counts;
            let kinds = [
                CostKind::BankConflict,
                CostKind::Uncoalesced,
                CostKind::ConstantReplay,
            ];
            let costs = kinds.map(|kind| (kind.unit(), kind.spent_and_ideal(counts)));
            let others = [counts.global_atomic_sectors, counts.texture_sectors];
            let others = others.map(|sectors| ("sectors", (sectors, sectors)));
            let costs: Vec<_> = costs
                .into_iter()
                .chain(others)
                .filter(|(_, (spent, _))| *spent > 0)
                .collect();
            json!({
                "place": place(&instruction.source, instruction.ptx_line),
                "ptx_line": instruction.ptx_line,
                "text": instruction.text,
                "warps": counts.warp_instructions,
                "threads": counts.thread_instructions,
                "divergent": counts.divergent_branches,
                "costs": costs,
                "request": instruction.worst_request,
            })
        });
        let findings = report.findings.iter().map(|finding| {
            let other = finding.other.as_ref();
            json!({
                "place": place(&finding.source, finding.ptx_line),
                "other_place": other.map(|other| place(&other.source, other.ptx_line)),
                "finding": finding,
                "remedy": remedy(finding.kind),
            })
        });
        let costs = self.costs.iter().map(|cost| {
            json!({"place": place(&cost.place.source, cost.place.ptx_line), "cause": cost.cause, "remedy": cost.remedy})
        });
        let buffers = self.data().map(|data| {
            json!({"name": data.name, "address": data.address, "bytes": data.contents.bytes.len()})
        });
        let mut data = json!({
            "signature": self.signature.to_string(),
            "shape": self.shape(),
            "completed": report.completed,
            "output": report.output,
            "notes": report.notes,
            "totals": totals(&report.totals),
            "instructions": Value::from_iter(instructions),
            "findings": Value::from_iter(findings),
            "costs": Value::from_iter(costs),
            "buffers": Value::from_iter(buffers),
        });

        listings.push((sources.ptx_name, sources.ptx.lines().collect()));
        let listings = listings
            .iter()
            .map(|(file, lines)| json!({"name": Sources::short_name(file), "lines": lines}));
        data["listings"] = listings.collect();
        html::kernel(&self.signature.name, &data)
    }
}
