//! Records findings. One bug shows in thousands of threads, so each place is reported once, with a count.

use rustc_hash::FxHashMap;

use super::access::Shape;
use super::sites::Place;
use super::warp::Running;
use super::{Machine, Stop, position};
use crate::check::{Cause, Conflict, Undefined};
use crate::code::Value;
use crate::lanes::{first, lanes};
use crate::{Access, Finding, FindingKind, OtherAccess, Space, address, limits};

#[derive(Default)]
pub struct Findings {
    pub list: Vec<Finding>,
    index: FxHashMap<Key, usize>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    kind: FindingKind,
    /// One place twice, or the two places of a race in either order.
    places: [Place; 2],
}

impl Finding {
    pub(super) fn set_address(&mut self, space: Space, address: u64) {
        self.space = Some(space);
        self.address = Some(if matches!(space, Space::Shared | Space::Constant) {
            address::untagged(address)
        } else {
            address
        });
    }
}

impl Machine<'_> {
    /// Counts a finding. `describe` fills in its particulars, the first time that it shows.
    pub fn report(
        &mut self,
        kind: FindingKind,
        site: u32,
        block: [u32; 3],
        thread: u32,
        describe: impl FnOnce(&mut Finding, &Machine),
    ) {
        self.report_pair(kind, [site; 2], block, thread, describe);
    }

    fn report_pair(
        &mut self,
        kind: FindingKind,
        sites: [u32; 2],
        block: [u32; 3],
        thread: u32,
        describe: impl FnOnce(&mut Finding, &Machine),
    ) {
        self.spent += 4;
        let mut places = sites.map(|site| self.sites.place(site));
        places.sort_unstable();
        let key = Key { kind, places };
        if let Some(&index) = self.findings.index.get(&key) {
            self.findings.list[index].count += 1;
            return;
        }
        let mut finding = self.new_finding(kind, sites[0], block, thread);
        // However many there are, the first that fails the launch is kept.
        if self.findings.list.len() >= limits::FINDINGS
            && (!finding.fatal || self.findings.list.iter().any(|other| other.fatal))
        {
            return self.note("There were more than 100 findings; the rest were dropped.");
        }
        describe(&mut finding, self);
        self.findings.index.insert(key, self.findings.list.len());
        self.findings.list.push(finding);
    }

    fn new_finding(&self, kind: FindingKind, site: u32, block: [u32; 3], thread: u32) -> Finding {
        Finding {
            kind,
            kernel: self.launch.kernel.clone(),
            block,
            thread: position(thread.into(), self.launch.block),
            space: None,
            address: None,
            message: String::new(),
            source: self.sites.source(site),
            ptx_line: self.sites.ptx_line(site),
            other: None,
            count: 1,
            fatal: matches!(
                kind,
                FindingKind::OutOfBounds
                    | FindingKind::Misaligned
                    | FindingKind::Trap
                    | FindingKind::Runaway
            ),
        }
    }

    /// Ends the launch, with a finding that is always kept.
    pub fn stop(
        &mut self,
        kind: FindingKind,
        site: u32,
        block: [u32; 3],
        thread: u32,
        message: String,
    ) -> Stop {
        let finding = Finding {
            message,
            fatal: true,
            ..self.new_finding(kind, site, block, thread)
        };
        self.findings.list.push(finding);
        Stop
    }
}

impl Running<'_, '_> {
    /// Reports the lanes of a mask, at the op in hand.
    pub fn report(
        &mut self,
        kind: FindingKind,
        mask: u32,
        describe: impl Fn(&mut Finding, &Machine),
    ) {
        for lane in lanes(mask) {
            self.machine.report(
                kind,
                self.frame.site(),
                self.block.position,
                self.thread(lane),
                &describe,
            );
        }
    }

    pub fn stop(&mut self, kind: FindingKind, mask: u32, message: String) -> Stop {
        self.stop_at(kind, self.frame.site(), mask, message)
    }

    pub fn stop_at(&mut self, kind: FindingKind, site: u32, mask: u32, message: String) -> Stop {
        self.machine.stop(
            kind,
            site,
            self.block.position,
            self.thread(first(mask)),
            message,
        )
    }

    /// Reports the lanes in which a value is undefined. `usage` ends the sentence "the value ...".
    #[inline]
    pub fn require_defined(&mut self, value: Value, mask: u32, usage: &str) {
        let row = self.frame.row_of(value);
        for lane in lanes(self.warp.taint.mask(row) & mask) {
            if let Some(undefined) = self.warp.taint.get(row, lane) {
                self.report_undefined(undefined, usage);
            }
        }
    }

    /// The finding goes where the value came from, since that is where the bug is.
    #[cold]
    pub fn report_undefined(&mut self, undefined: Undefined, usage: &str) {
        let Undefined {
            cause,
            site,
            thread,
            ..
        } = undefined;
        let kind = if matches!(cause, Cause::Unwritten { .. }) {
            FindingKind::Uninitialized
        } else {
            FindingKind::Shuffle
        };
        let used_at = self.frame.site();
        self.machine.report(
            kind,
            site,
            self.block.position,
            thread.into(),
            |finding, machine| {
                let origin = match cause {
                    Cause::Unwritten { space, address } => {
                        finding.set_address(space, address);
                        format!(
                            "this reads {}, which nothing has written",
                            machine.describe_address(space, address)
                        )
                    }
                    Cause::Shuffled {
                        from_lane,
                        is_named: true,
                    } => format!(
                        "this shuffle reads lane {from_lane}, which has exited or does not exist"
                    ),
                    Cause::Shuffled { from_lane, .. } => {
                        format!("this shuffle reads lane {from_lane}, which is outside its mask")
                    }
                };
                finding.message = format!(
                    "{origin}, and the value {usage} at {}",
                    machine.sites.describe(used_at)
                );
            },
        );
    }

    #[cold]
    pub fn report_race(&mut self, shape: Shape, address: u64, conflict: &Conflict) {
        let Conflict { lane, earlier } = *conflict;
        let (block, thread) = (self.block.position, self.thread(lane));
        let is_same_block = earlier.block == self.block.order.block;
        let describe = |finding: &mut Finding, machine: &Machine| {
            let other = OtherAccess {
                access: machine.sites.access(earlier.site),
                block: position(earlier.block, machine.launch.grid),
                thread: position(earlier.thread.into(), machine.launch.block),
                source: machine.sites.source(earlier.site),
                ptx_line: machine.sites.ptx_line(earlier.site),
            };
            let who = if is_same_block {
                format!("thread {:?}", other.thread)
            } else {
                format!("thread {:?} of block {:?}", other.thread, other.block)
            };
            let cure = match (is_same_block, earlier.thread / 32 == thread / 32) {
                _ if (shape.access, other.access) == (Access::Write, Access::Write)
                    && earlier.site == self.frame.site() =>
                {
                    "give each thread its own place, or use an atomic"
                }
                (true, true) => "even lanes of one warp need a warp or block barrier between them",
                (true, false) => "put a block barrier between them",
                (false, _) => {
                    "blocks are ordered only by a fence followed by an atomic, or by separate launches"
                }
            };
            let what = machine.describe_address(shape.space, address);
            finding.message = format!(
                "this {} of {what} races with the {} by {who}; {cure}",
                shape.access, other.access
            );
            finding.set_address(shape.space, address);
            finding.other = Some(other);
        };
        self.machine.report_pair(
            FindingKind::Race,
            [self.frame.site(), earlier.site],
            block,
            thread,
            describe,
        );
    }
}

impl Machine<'_> {
    /// A phrase such as "byte 8 of a buffer of 64 bytes".
    fn describe_address(&self, space: Space, address: u64) -> String {
        let tag = address::tag(address);
        match (space, self.memory.region(address)) {
            (Space::Shared, _) => {
                let offset =
                    address::untagged(address).saturating_sub(self.shared_spans[tag].start.into());
                match &self.code.shared_variables[tag] {
                    variable if variable.bytes.is_none() => {
                        format!("byte {offset} of dynamic shared memory")
                    }
                    variable => format!(
                        "byte {offset} of the shared variable `{:#}`",
                        rustc_demangle::demangle(&variable.name)
                    ),
                }
            }
            (_, Some(region)) => {
                format!("byte {} of {}", address - region.address, region.describe())
            }
            (_, None) => "memory".to_owned(),
        }
    }
}
