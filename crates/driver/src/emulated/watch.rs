//! Notices a host that touches pinned or managed memory while queued work may still use it.
//!
//! Such pages are protected until the work has run. The first load and the first store on each are
//! remembered, and become a finding only if the work then really touches the same byte, and one of the
//! two writes. So a host may go on using other buffers, and other parts of the same one.

use std::collections::BTreeMap;
use std::ops::Range;

use pages::{PAGE_BYTES, Permission, Processor};

use super::activity::{Finding, HostFinding};
use super::arena;
use super::faults::Fault;
use super::machine::{AccountId, Id, Machine};
use super::memory::{Allocation, Storage};

/// Memory that a queued operation may touch, within one allocation.
#[derive(Clone)]
pub(super) struct Watch {
    pub range: Range<u64>,
    pub may_write: bool,
}

/// One page of the program's view.
#[derive(Clone, Copy)]
pub(super) struct HostPage {
    /// The queued operations that may touch it, and those of them that may write it.
    watchers: u32,
    writers: u32,
    /// What the host has been let do in spite of them.
    opened: Permission,
    /// Its protection now.
    protection: Permission,
}

impl HostPage {
    pub const CLOSED: Self = Self {
        watchers: 0,
        writers: 0,
        opened: Permission::None,
        protection: Permission::None,
    };

    /// What the host can do without being noted.
    fn unwatched(self) -> Permission {
        let harmless = match (self.watchers, self.writers) {
            (0, _) => Permission::Write,
            (_, 0) => Permission::Read,
            _ => Permission::None,
        };
        harmless.max(self.opened)
    }
}

/// The host's accesses to watched pages, by address and whether they wrote. With each is the last id
/// given out at the time: operations up to that one, if they are still queued, were queued then.
#[derive(Default)]
pub(super) struct EarlyAccesses(BTreeMap<(u64, bool), Id>);

/// A host access that an operation has turned out to conflict with.
#[derive(Clone, Copy)]
pub(super) struct Conflict {
    address: u64,
    host_wrote: bool,
    device_wrote: bool,
}

impl EarlyAccesses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first host access that `operation` conflicts with by touching `range`.
    pub fn conflict(&self, operation: Id, range: Range<u64>, write: bool) -> Option<Conflict> {
        let mut within = self.0.range((range.start, false)..(range.end, false));
        let (&(address, host_wrote), _) =
            within.find(|&(&(_, wrote), &last)| operation <= last && (wrote || write))?;
        Some(Conflict {
            address,
            host_wrote,
            device_wrote: write,
        })
    }

    pub fn forget(&mut self, range: Range<u64>) {
        let keys = (range.start, false)..(range.end, false);
        self.0.extract_if(keys, |_, _| true).for_each(drop);
    }
}

impl Allocation {
    /// The indices of the view's pages that hold any part of `range`.
    fn pages_in(&self, range: &Range<u64>) -> Range<usize> {
        let index = |offset: u64| (offset as usize).min(self.pages.len());
        let first = range.start.saturating_sub(self.address) / PAGE_BYTES;
        index(first)..index(range.end.saturating_sub(self.address).div_ceil(PAGE_BYTES))
    }

    fn page_address(&self, index: usize) -> u64 {
        self.address + index as u64 * PAGE_BYTES
    }
}

impl Machine {
    /// The allocation whose pages in the view include `address`.
    fn viewed(&mut self, address: u64) -> Option<&mut Allocation> {
        let (_, allocation) = self.allocations.range_mut(..=address).next_back()?;
        (address < allocation.page_address(allocation.pages.len())).then_some(allocation)
    }

    pub(super) fn start_watch(&mut self, watch: &Watch) {
        if let Some(allocation) = self.viewed(watch.range.start) {
            let indices = allocation.pages_in(&watch.range);
            for page in &mut allocation.pages[indices] {
                page.watchers += 1;
                page.writers += u32::from(watch.may_write);
                page.opened = Permission::None;
            }
            self.protect(watch.range.clone());
        }
    }

    pub(super) fn end_watch(&mut self, watch: &Watch) {
        let Some(allocation) = self.viewed(watch.range.start) else {
            return;
        };
        let mut unwatched = Vec::new();
        for index in allocation.pages_in(&watch.range) {
            let page = &mut allocation.pages[index];
            page.watchers = page.watchers.saturating_sub(1);
            page.writers = page.writers.saturating_sub(watch.may_write.into());
            if page.watchers == 0 {
                unwatched.push(allocation.page_address(index));
            }
        }
        if !self.early.is_empty() {
            for page in unwatched {
                self.early.forget(page..page + PAGE_BYTES);
            }
        }
        self.protect(watch.range.clone());
    }

    /// Closes again what was opened for a host function, whose turn in the stream has ended.
    pub(super) fn close_opened_pages(&mut self, context: Id) {
        let mut ranges = Vec::new();
        for allocation in self.allocations.values_mut() {
            if allocation.context == context && !allocation.pages.is_empty() {
                (allocation.pages.iter_mut()).for_each(|page| page.opened = Permission::None);
                ranges.push(allocation.range());
            }
        }
        ranges.into_iter().for_each(|range| self.protect(range));
    }

    /// Brings the view's protection up to date, for a range within one allocation.
    pub(super) fn protect(&mut self, range: Range<u64>) {
        let allocation = self.allocations.range_mut(..=range.start).next_back();
        let Some((_, allocation)) = allocation.filter(|(_, one)| !one.pages.is_empty()) else {
            return;
        };
        let Ok(arena) = arena::get() else { return };
        let model = &self.accounts[allocation.account].managed.model;
        let mut changes: Vec<(Range<u64>, Permission)> = Vec::new();
        for index in allocation.pages_in(&range) {
            let address = allocation.page_address(index);
            let mut wanted = allocation.pages[index].unwatched();
            if let Some(modelled) = allocation.modelled(address) {
                wanted = wanted.min(model.permission(Processor::Cpu, modelled));
            }
            if std::mem::replace(&mut allocation.pages[index].protection, wanted) == wanted {
                continue;
            }
            match changes.last_mut() {
                Some((run, same)) if run.end == address && *same == wanted => run.end += PAGE_BYTES,
                _ => changes.push((address..address + PAGE_BYTES, wanted)),
            }
        }
        let mut results = changes.into_iter().map(|(run, to)| arena.protect(run, to));
        if results.any(|result| result.is_err()) {
            // Linux is out of mappings. Opening the whole buffer merges its own into one.
            let whole = allocation.address..allocation.page_address(allocation.pages.len());
            let _ = arena.protect(whole, Permission::Write);
            (allocation.pages.iter_mut()).for_each(|page| page.protection = Permission::Write);
            let notice =
                "a buffer's pages are too scattered to watch: some CPU faults go uncounted";
            let notice = super::machine::Message::Notice(notice.to_owned());
            self.accounts[allocation.account].unsaid.push(notice);
        }
    }

    /// Serves a fault of the host. Returns false if no allocation is there.
    pub(super) fn host_fault(&mut self, fault: Fault) -> bool {
        let Fault { address, .. } = fault;
        let in_turn = self.is_in_host_function(fault.thread);
        let Some(allocation) = self.viewed(address) else {
            return false;
        };
        let index = allocation.pages_in(&(address..address + 1)).start;
        let (owner, modelled) = (allocation.account, allocation.modelled(address));
        let mut forbidden = false;
        if let Storage::Managed(managed) = &mut allocation.storage
            && !in_turn
        {
            forbidden = managed.note_host_access();
        }
        let page = &mut allocation.pages[index];
        // With no word from the processor, a store shows by faulting on a page that can be read.
        let write = fault.write.unwrap_or(page.protection == Permission::Read);
        let needed = if write {
            Permission::Write
        } else {
            Permission::Read
        };
        if page.unwatched() < needed {
            page.opened = needed;
            if !in_turn {
                self.early.0.insert((address, write), self.last_id);
                self.hasten_watchers(address);
            }
        }
        if forbidden {
            let remedy = "while the GPU had it. Without concurrent managed access, any such touch \
                          between a launch and the next synchronisation is a segmentation fault";
            self.report_host_access(owner, address, write, remedy);
            // This thread may not print: the faulting one could be in the middle of a line.
            self.accounts[owner].unsaid.append(&mut self.outbox);
        }
        if let Some(modelled) = modelled {
            let model = &mut self.accounts[owner].managed.model;
            model.access(Processor::Cpu, write, &[modelled]);
            self.settle(owner, owner);
        }
        self.protect(address..address + 1);
        true
    }

    /// Reports a conflict with an operation, which `what` names.
    pub(super) fn report_conflict(&mut self, account: AccountId, conflict: Conflict, what: &str) {
        let verb = if conflict.device_wrote {
            "written"
        } else {
            "read"
        };
        let rest = format!(
            "before {what} had {verb} it. Launches and asynchronous copies return at once: \
             synchronise the stream, or an event, first"
        );
        self.report_host_access(account, conflict.address, conflict.host_wrote, &rest);
    }

    fn report_host_access(&mut self, account: AccountId, address: u64, wrote: bool, rest: &str) {
        let place = self.viewed(address).map_or_else(String::new, |allocation| {
            let offset = address - allocation.address;
            format!("byte {offset} of {} ", allocation.describe())
        });
        let verb = if wrote { "wrote" } else { "read" };
        let finding = HostFinding {
            address,
            wrote,
            message: format!("the host {verb} {place}{rest}"),
        };
        self.report(account, Finding::Host(finding));
    }
}
