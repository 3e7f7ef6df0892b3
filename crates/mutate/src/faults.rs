//! The faults, each a change to one instruction that the launch runs.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use emulator::Report;
use ptx::{Instruction, Operand, Statement, Type};
use serde::{Deserialize, Serialize};

/// An unrolled loop has dozens of loads that are all alike, so each kernel gets a seeded sample.
const MOST_OF_A_KIND: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    Barrier,
    Fence,
    Ordering,
    Index,
    Store,
}

impl Fault {
    pub fn name(self) -> &'static str {
        match self {
            Self::Barrier => "Drop a barrier",
            Self::Fence => "Drop a fence",
            Self::Ordering => "Weaken an ordering, a scope or an atomic",
            Self::Index => "Shift an index by one",
            Self::Store => "Skip a store",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Mutant {
    pub fault: Fault,
    /// The line of the PTX, from 1, on which `new` takes the place of `old`.
    pub line: u32,
    pub old: String,
    pub new: String,
    /// The line of the source, such as `sum.rs:31`.
    pub source: String,
    /// Whether it never ends, and so is kept away from a card.
    pub hangs: bool,
}

impl Mutant {
    pub fn apply(&self, ptx: &str) -> String {
        let change = |(text, line): (&str, u32)| match line == self.line {
            true => text.replacen(&self.old, &self.new, 1),
            false => text.to_owned(),
        };
        ptx.split_inclusive('\n').zip(1..).map(change).collect()
    }
}

/// The faults of a module, among the instructions that ran in `report`.
pub fn plant(ptx: &str, report: &Report) -> Result<Vec<Mutant>> {
    let ran: HashMap<_, _> = (report.instructions.iter())
        .map(|one| (one.ptx_line, one))
        .collect();
    let module = ptx::parse(ptx)?;
    let mut kinds: BTreeMap<Fault, Vec<Mutant>> = BTreeMap::new();
    for statement in module
        .functions
        .iter()
        .flat_map(|function| function.body.iter().flatten())
    {
        if let Statement::Instruction(instruction) = statement
            && let Some(run) = ran.get(&instruction.position.line)
            && !(is_global_load(instruction) && run.counts.global_load_requests == 0)
        {
            let source = run.source.as_ref().map(|at| {
                format!(
                    "{}:{}",
                    at.file.rsplit('/').next().unwrap_or_default(),
                    at.line
                )
            });
            for (fault, new) in changes(instruction) {
                kinds.entry(fault).or_default().push(Mutant {
                    fault,
                    line: instruction.position.line,
                    old: format!("{};", instruction.text),
                    new,
                    source: source.clone().unwrap_or_default(),
                    hangs: false,
                });
            }
        }
    }
    for mutants in kinds.values_mut() {
        fastrand::Rng::with_seed(0).shuffle(mutants);
        mutants.truncate(MOST_OF_A_KIND);
        mutants.sort_by_key(|mutant| mutant.line);
    }
    Ok(kinds.into_values().flatten().collect())
}

/// One whose predicate never holds is reached, and yet reads nothing.
fn is_global_load(instruction: &Instruction) -> bool {
    instruction.opcode == "ld" && instruction.modifiers.contains(&"global")
}

/// Each fault that an instruction can have, with the text that takes its place.
fn changes(instruction: &Instruction) -> Vec<(Fault, String)> {
    let has = |names: &str| {
        names
            .split(' ')
            .find(|name| instruction.modifiers.contains(name))
            .map(str::to_owned)
    };
    let with = |old: &str, new: &str| format!("{};", instruction.text.replacen(old, new, 1));
    let mut changes = Vec::new();
    match instruction.opcode {
        "bar" | "barrier" if has("sync").is_some() => return vec![(Fault::Barrier, String::new())],
        "cp" | "wgmma" | "barrier" if has("wait wait_group wait_all").is_some() => {
            return vec![(Fault::Barrier, String::new())];
        }
        "mbarrier"
            if let (Some(_), [Operand::Name(is_over), ..]) =
                (has("try_wait"), &instruction.operands[..]) =>
        {
            return vec![(Fault::Barrier, format!("setp.eq.u32 {is_over}, 0, 0;"))];
        }
        "wgmma" if has("fence").is_some() => return vec![(Fault::Fence, String::new())],
        "stmatrix" => return vec![(Fault::Store, String::new())],
        "fence" | "membar" => changes.push((Fault::Fence, String::new())),
        "ld" | "st" | "atom" | "red" if has("param local").is_none() => {
            changes.extend(shifted(instruction).map(|text| (Fault::Index, text)));
            changes.extend((instruction.opcode == "st").then(|| (Fault::Store, String::new())));
            changes.extend(in_two_steps(instruction).map(|text| (Fault::Ordering, text)));
            if let Some(ordering) = has("acquire release acq_rel") {
                changes.push((Fault::Ordering, with(&ordering, "relaxed")));
            }
        }
        _ => return changes,
    }
    if let Some(scope) = has("gpu sys gl") {
        if has("shared").is_none() {
            changes.push((Fault::Ordering, with(&format!(".{scope}"), ".cta")));
        }
        if matches!(instruction.opcode, "ld" | "st") && has("relaxed").is_some() {
            changes.push((Fault::Ordering, with(&format!(".relaxed.{scope}"), "")));
        }
    }
    changes
}

fn element(instruction: &Instruction) -> Option<Type> {
    instruction
        .modifiers
        .iter()
        .find_map(|name| Type::from_name(name))
}

/// The access, one element further on.
fn shifted(instruction: &Instruction) -> Option<String> {
    let vector = instruction
        .modifiers
        .iter()
        .find_map(|name| name.strip_prefix('v')?.parse().ok());
    let step = i64::from(element(instruction)?.bytes() * vector.unwrap_or(1));
    let (base, offset) = instruction
        .operands
        .iter()
        .find_map(|operand| match operand {
            Operand::Address(parts) => match parts[..] {
                [Operand::Name(base)] => Some((base, 0)),
                [Operand::Offset(base, offset)] => Some((base, offset)),
                _ => None,
            },
            _ => None,
        })?;
    let (before, rest) = instruction.text.split_once('[')?;
    let (_, after) = rest.split_once(']')?;
    Some(format!("{before}[{base}+{}]{after};", offset + step))
}

/// An atomic addition as a load and a store.
fn in_two_steps(instruction: &Instruction) -> Option<String> {
    let has = |name: &&str| instruction.modifiers.contains(name);
    let (Operand::Name(old), "atom", true, None) = (
        instruction.operands.first()?,
        instruction.opcode,
        has(&"add"),
        &instruction.guard,
    ) else {
        return None;
    };
    let space = [".global", ".shared"]
        .into_iter()
        .find(|space| has(&&space[1..]))
        .unwrap_or_default();
    let ty = element(instruction)?.name();
    let (address, operand) = instruction.text.split_once('[')?.1.split_once("],")?;
    Some(format!(
        "{{ .reg .{ty} sum; ld{space}.{ty} {old}, [{address}]; add.{ty} sum, {old},{operand}; st{space}.{ty} [{address}], sum; }}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(instruction: &str) -> Vec<String> {
        let text = format!(".version 7.4 .target sm_75 .entry k() {{ {instruction} }}");
        let module = ptx::parse(&text).unwrap();
        let Some([Statement::Instruction(instruction)]) = module.functions[0].body.as_deref()
        else {
            panic!("{instruction}")
        };
        changes(instruction)
            .into_iter()
            .map(|(_, text)| text)
            .collect()
    }

    #[test]
    fn each_instruction_gets_its_faults() {
        assert_eq!(changed("bar.sync 0;"), [""]);
        assert_eq!(changed("cp.async.wait_group 1;"), [""]);
        assert_eq!(
            changed("mbarrier.try_wait.parity.b64 p, [d], 0;"),
            ["setp.eq.u32 p, 0, 0;"]
        );
        assert_eq!(changed("fence.sc.sys;"), ["", "fence.sc.cta;"]);
        assert_eq!(
            changed("@p ld.global.v2.f32 {a, b}, [d+-4];"),
            ["@p ld.global.v2.f32 {a, b}, [d+4];"]
        );
        assert_eq!(
            changed("st.release.gpu.u8 [d], r;"),
            [
                "st.release.gpu.u8 [d+1], r;",
                "",
                "st.relaxed.gpu.u8 [d], r;",
                "st.release.cta.u8 [d], r;"
            ]
        );
        assert_eq!(
            changed("atom.shared.add.u32 r, [d], 1;")[1],
            "{ .reg .u32 sum; ld.shared.u32 r, [d]; add.u32 sum, r, 1; st.shared.u32 [d], sum; }"
        );
        assert!(
            changed("ld.param.u32 r, [x];").is_empty() && changed("add.u32 r, r, 1;").is_empty()
        );
    }
}
