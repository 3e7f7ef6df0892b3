//! A block is at most 2 MiB of pages with the same advice. Nothing that the driver decides for one
//! block reaches into the next.

use std::ops::Range;

use crate::{Advice, Cause, PAGE_BYTES, Processor, Processors, Transfer, prefetcher};

#[derive(Clone, Copy, Default)]
pub(crate) struct Page {
    /// Who holds a copy. There are several only under read-mostly advice, and then none may write.
    pub resident: Processors,
    /// Who reaches it with no fault.
    pub mapped: Processors,
    pub last_prefetch: Option<Processor>,
}

impl Page {
    pub fn permits(self, processor: Processor, write: bool) -> bool {
        self.mapped.contains(processor) && !(write && self.resident.is_several())
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Policy {
    pub read_mostly: bool,
    pub preferred: Option<Processor>,
    pub accessed_by: Processors,
}

impl Policy {
    pub fn after(mut self, advice: Advice) -> Self {
        match advice {
            Advice::ReadMostly(on) => self.read_mostly = on,
            Advice::PreferredLocation(place) => self.preferred = place,
            Advice::AccessedBy(processor, true) => {
                self.accessed_by = self.accessed_by.with(processor);
            }
            Advice::AccessedBy(processor, false) => {
                self.accessed_by = self.accessed_by.without(processor);
            }
        }
        self
    }

    /// Where a page goes when `faulter` faults on it. The first rule that matches wins.
    fn destination(self, page: Page, faulter: Processor) -> Processor {
        let mappable = |place: &Processor| faulter.can_map(*place);
        if self.read_mostly || self.preferred == Some(faulter) {
            return faulter;
        }
        let in_place = page.resident.iter().find(mappable);
        in_place
            .filter(|_| self.accessed_by.contains(faulter))
            .or(self.preferred.filter(mappable))
            .unwrap_or(faulter)
    }

    /// Keeps the mappings that accessed-by advice promises, unless other advice overrides it.
    fn keep_mapped(self, page: &mut Page) {
        if self.read_mostly || self.accessed_by.is_empty() {
            return;
        }
        for processor in self.accessed_by.iter() {
            let reachable = page.resident.iter().any(|place| processor.can_map(place));
            if reachable && self.preferred != Some(processor) {
                page.mapped = page.mapped.with(processor);
            }
        }
    }
}

pub(crate) struct Block {
    pub start: u64,
    pub pages: Vec<Page>,
    pub policy: Policy,
    /// When the driver last worked on it. The oldest block is evicted first.
    pub last_used: u64,
    /// The pages moved in the present step, one entry each.
    pub moved: Vec<Transfer>,
}

impl Block {
    pub fn range(&self) -> Range<u64> {
        self.start..self.start + self.pages.len() as u64 * PAGE_BYTES
    }

    pub fn index(&self, address: u64) -> usize {
        ((address - self.start) / PAGE_BYTES) as usize
    }

    /// The pages that hold any part of `range`.
    pub fn indices(&self, range: &Range<u64>) -> Range<usize> {
        let own = self.range();
        self.index(range.start.max(own.start))..self.index(range.end.min(own.end) - 1) + 1
    }

    /// Cuts the block in two, and returns the part from `address` on.
    pub fn split(&mut self, address: u64) -> Self {
        Self {
            start: address,
            pages: self.pages.split_off(self.index(address)),
            moved: Vec::new(),
            ..*self
        }
    }

    /// Serves one batch of faults. `faulted` is in rising order.
    pub fn serve(&mut self, faulter: Processor, write: bool, faulted: &[usize]) {
        let policy = self.policy;
        let first = policy.destination(self.pages[faulted[0]], faulter);
        let goes_there = |&page: &usize| policy.destination(self.pages[page], faulter) == first;
        let untouched = self.pages.iter().all(|page| page.resident.is_empty());
        let chosen = if !faulted.iter().all(goes_there) {
            vec![false; self.pages.len()]
        } else if untouched && policy.preferred == Some(faulter) {
            vec![true; self.pages.len()]
        } else {
            let there = self.pages.iter().map(|page| page.resident.contains(first));
            prefetcher::choose(self.start, there.collect(), faulted)
        };

        for (index, chosen) in chosen.into_iter().enumerate() {
            if faulted.binary_search(&index).is_ok() {
                let to = policy.destination(self.pages[index], faulter);
                self.place(index, to, policy.read_mostly && !write, Cause::Fault);
            } else if chosen {
                self.place(index, first, policy.read_mostly, Cause::Neighbour);
            } else {
                continue;
            }
            self.map(index, faulter);
        }
    }

    /// Makes a page resident at `to`: as one more copy, or as the only one.
    pub fn place(&mut self, index: usize, to: Processor, duplicate: bool, cause: Cause) {
        let page = &mut self.pages[index];
        if !page.resident.contains(to)
            && let Some(from) = page.resident.iter().next()
        {
            self.moved.push(Transfer {
                address: self.start + index as u64 * PAGE_BYTES,
                bytes: PAGE_BYTES,
                from,
                to,
                cause,
            });
        }
        let resident = if duplicate {
            page.resident.with(to)
        } else {
            Processors::only(to)
        };
        if resident != page.resident {
            page.mapped = page.mapped.shared_with(page.resident).shared_with(resident);
            page.resident = resident;
        }
        self.policy.keep_mapped(page);
    }

    pub fn map(&mut self, index: usize, processor: Processor) {
        self.pages[index].mapped = self.pages[index].mapped.with(processor);
    }

    /// Changes the advice. No bytes move, but spare copies and mappings from afar may go.
    pub fn set_policy(&mut self, policy: Policy) {
        self.policy = policy;
        for page in &mut self.pages {
            if !policy.read_mostly && page.resident.is_several() {
                let preferred = policy.preferred.filter(|&p| page.resident.contains(p));
                let kept = preferred.or(page.resident.iter().next());
                page.resident = kept.map_or(Processors::NONE, Processors::only);
            }
            page.mapped = page.mapped.shared_with(page.resident);
            policy.keep_mapped(page);
        }
    }

    /// Takes every page off `gpu`. A page with a copy elsewhere needs no transfer.
    pub fn evict(&mut self, gpu: Processor) {
        for index in 0..self.pages.len() {
            let page = &mut self.pages[index];
            if page.resident == Processors::only(gpu) {
                self.place(index, Processor::Cpu, false, Cause::Eviction);
            } else if page.resident.contains(gpu) {
                page.resident = page.resident.without(gpu);
                page.mapped = page.mapped.without(gpu);
            }
        }
    }

    pub fn bytes_on(&self, processor: Processor) -> u64 {
        let there = |page: &&Page| page.resident.contains(processor);
        self.pages.iter().filter(there).count() as u64 * PAGE_BYTES
    }
}
