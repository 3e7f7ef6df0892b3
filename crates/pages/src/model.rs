//! All managed ranges, and what a program can do to them. Ranges are rounded outwards to pages, and
//! addresses outside every range are ignored.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use crate::block::{Block, Page, Policy};
use crate::{BLOCK_BYTES, Cause, Events, MAX_GPUS, PAGE_BYTES, Processor, Processors};

/// The six kinds of advice: three settings, each of which can be set and unset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    /// Reads and prefetches make copies, and a write leaves only the writer's.
    ReadMostly(bool),
    /// Faults send pages here if the faulter can map them here. Nothing moves now.
    PreferredLocation(Option<Processor>),
    /// The processor keeps a mapping wherever it can, and so need not fault.
    AccessedBy(Processor, bool),
}

/// What a processor can do to a page with no fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    /// Nothing.
    None,
    /// Read it.
    Read,
    /// Read and write it.
    Write,
}

/// What has been asked for every page of a range. It says nothing of where the pages are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Requests {
    /// Whether all the pages are read-mostly.
    pub read_mostly: bool,
    /// The preferred location, if they share one.
    pub preferred_location: Option<Processor>,
    /// The processors with accessed-by advice for all of them.
    pub accessed_by: Processors,
    /// The target of the last prefetch asked for, if they share one.
    pub last_prefetch: Option<Processor>,
}

#[derive(Clone, Copy)]
struct Room {
    capacity: u64,
    used: u64,
}

/// Where each managed page is, and what advice it has.
pub struct Model {
    concurrent: bool,
    blocks: BTreeMap<u64, Block>,
    rooms: [Room; MAX_GPUS as usize],
    steps: u64,
    events: Events,
}

impl Model {
    /// An empty model, of GPUs with unlimited memory.
    ///
    /// Without `concurrent` access, pages start on the host and are never duplicated: the
    /// caller moves them with [`hand_over`](Self::hand_over).
    pub fn new(concurrent: bool) -> Self {
        let room = Room {
            capacity: u64::MAX,
            used: 0,
        };
        Self {
            concurrent,
            blocks: BTreeMap::new(),
            rooms: [room; MAX_GPUS as usize],
            steps: 0,
            events: Events::default(),
        }
    }

    /// Limits the managed bytes on a GPU. Pages that arrive past the limit evict the oldest blocks.
    pub fn set_capacity(&mut self, gpu: u32, bytes: u64) {
        self.rooms[gpu as usize].capacity = bytes;
    }

    /// The managed bytes that are on a GPU.
    pub fn bytes_on(&self, gpu: u32) -> u64 {
        self.rooms[gpu as usize].used
    }

    /// Adds a range that overlaps no other.
    pub fn add(&mut self, range: Range<u64>) {
        let Range { mut start, end } = whole_pages(&range);
        while start < end {
            let next = (start + 1).next_multiple_of(BLOCK_BYTES).min(end);
            let block = Block {
                start,
                pages: vec![Page::default(); ((next - start) / PAGE_BYTES) as usize],
                policy: Policy::default(),
                last_used: 0,
                moved: Vec::new(),
            };
            self.blocks.insert(start, block);
            start = next;
        }
        if !self.concurrent {
            self.hand_over(range, Processor::Cpu);
        }
    }

    /// Removes a range that was added.
    pub fn remove(&mut self, range: Range<u64>) {
        for start in self.starts(&range) {
            self.step(start, |block| block.pages.fill(Page::default()));
            self.blocks.remove(&start);
        }
    }

    /// One processor touches these addresses at once. Those that fault are served as one batch.
    pub fn access(&mut self, processor: Processor, write: bool, addresses: &[u64]) {
        let mut faults = Vec::new();
        let mut previous = None;
        for page in addresses.iter().map(|a| a / PAGE_BYTES * PAGE_BYTES) {
            if previous.replace(page) != Some(page)
                && let Some(block) = self.block_at(page)
                && !block.pages[block.index(page)].permits(processor, write)
            {
                faults.push((block.start, block.index(page)));
            }
        }
        faults.sort_unstable();
        faults.dedup();
        match processor {
            Processor::Cpu => self.events.cpu_faults += faults.len() as u64,
            Processor::Gpu(_) => self.events.gpu_faults += faults.len() as u64,
        }
        for batch in faults.chunk_by(|a, b| a.0 == b.0) {
            let pages: Vec<usize> = batch.iter().map(|&(_, page)| page).collect();
            self.step(batch[0].0, |block| block.serve(processor, write, &pages));
            self.make_room(batch[0].0);
        }
    }

    /// Keeps only the addresses that `processor` reaches from afar, having no copy of their page.
    pub fn retain_remote(&self, processor: Processor, addresses: &mut Vec<u64>) {
        let mut last = (u64::MAX, false);
        addresses.retain(|&address| {
            if last.0 != address / PAGE_BYTES {
                last = (
                    address / PAGE_BYTES,
                    !self.residency(address).contains(processor),
                );
            }
            last.1
        });
    }

    /// Gives advice. Advice on part of a block splits the block.
    pub fn advise(&mut self, range: Range<u64>, advice: Advice) {
        let range = whole_pages(&range);
        for edge in [range.start, range.end] {
            if let Some((_, block)) = self.blocks.range_mut(..edge).next_back()
                && edge < block.range().end
                && block.policy.after(advice) != block.policy
            {
                let tail = block.split(edge);
                self.blocks.insert(edge, tail);
            }
        }
        for start in self.starts(&range) {
            self.step(start, |block| {
                if block.policy.after(advice) != block.policy {
                    block.set_policy(block.policy.after(advice));
                }
            });
        }
    }

    /// Notes that a prefetch has been asked for, which range queries show before it has begun.
    pub fn request_prefetch(&mut self, range: Range<u64>, to: Processor) {
        self.each_page(range, |block, page| {
            block.pages[page].last_prefetch = Some(to);
        });
    }

    /// Carries out a prefetch. It ignores the preferred location, and copies read-mostly pages.
    pub fn prefetch(&mut self, range: Range<u64>, to: Processor) {
        self.each_page(range, |block, page| {
            block.place(page, to, block.policy.read_mostly, Cause::Prefetch);
            block.map(page, to);
        });
    }

    /// Moves a range in bulk, as a device without concurrent access does.
    pub fn hand_over(&mut self, range: Range<u64>, to: Processor) {
        self.each_page(range, |block, page| {
            block.place(page, to, false, Cause::Handover);
            block.map(page, to);
        });
    }

    /// A copy or a memset writes the pages where they are. Untouched ones appear at `writer`.
    pub fn overwrite(&mut self, range: Range<u64>, writer: Processor) {
        self.each_page(range, |block, page| {
            let resident = block.pages[page].resident;
            let elsewhere = resident
                .iter()
                .next()
                .filter(|_| !resident.contains(writer));
            let place = elsewhere.unwrap_or(writer);
            block.place(page, place, false, Cause::Copy);
            block.map(page, place);
        });
    }

    /// Who holds a copy of the page at `address`. An untouched page is nowhere.
    pub fn residency(&self, address: u64) -> Processors {
        self.page(address).resident
    }

    /// What `processor` can do to the page at `address` with no fault.
    pub fn permission(&self, processor: Processor, address: u64) -> Permission {
        let page = self.page(address);
        if page.permits(processor, true) {
            Permission::Write
        } else if page.permits(processor, false) {
            Permission::Read
        } else {
            Permission::None
        }
    }

    /// What has been asked for all of a range.
    pub fn requests(&self, range: Range<u64>) -> Requests {
        let blocks = self.starts(&range).into_iter().map(|at| &self.blocks[&at]);
        let pages = blocks.flat_map(|block| {
            let pages = block.pages[block.indices(&range)].iter();
            pages.map(|page| Requests {
                read_mostly: block.policy.read_mostly,
                preferred_location: block.policy.preferred,
                accessed_by: block.policy.accessed_by,
                last_prefetch: page.last_prefetch,
            })
        });
        let common = |a: Option<Processor>, b| a.filter(|_| a == b);
        let all = pages.reduce(|a, b| Requests {
            read_mostly: a.read_mostly && b.read_mostly,
            preferred_location: common(a.preferred_location, b.preferred_location),
            accessed_by: a.accessed_by.shared_with(b.accessed_by),
            last_prefetch: common(a.last_prefetch, b.last_prefetch),
        });
        all.unwrap_or_default()
    }

    /// Takes what has happened since the last take.
    pub fn take_events(&mut self) -> Events {
        mem::take(&mut self.events)
    }

    fn block_at(&self, address: u64) -> Option<&Block> {
        let (_, block) = self.blocks.range(..=address).next_back()?;
        block.range().contains(&address).then_some(block)
    }

    fn page(&self, address: u64) -> Page {
        let block = self.block_at(address);
        block.map_or_else(Page::default, |block| block.pages[block.index(address)])
    }

    /// The starts of the blocks that hold any part of `range`.
    fn starts(&self, range: &Range<u64>) -> Vec<u64> {
        if range.is_empty() {
            return Vec::new();
        }
        let first = self.block_at(range.start).map_or(range.start, |b| b.start);
        let blocks = self.blocks.range(first..range.end);
        blocks.map(|(&start, _)| start).collect()
    }

    fn each_page(&mut self, range: Range<u64>, change: impl Fn(&mut Block, usize)) {
        for start in self.starts(&range) {
            self.step(start, |block| {
                block.indices(&range).for_each(|page| change(block, page));
            });
            self.make_room(start);
        }
    }

    /// Changes one block, and keeps the books.
    fn step(&mut self, start: u64, change: impl FnOnce(&mut Block)) {
        let block = self.blocks.get_mut(&start).expect("the block exists");
        for (gpu, room) in (0..).zip(&mut self.rooms) {
            room.used -= block.bytes_on(Processor::Gpu(gpu));
        }
        change(block);
        for (gpu, room) in (0..).zip(&mut self.rooms) {
            room.used += block.bytes_on(Processor::Gpu(gpu));
        }
        self.steps += 1;
        block.last_used = self.steps;
        let moved = mem::take(&mut block.moved);
        self.events.record(block.range(), moved);
    }

    /// Evicts from each overfull GPU, sparing the block at `spared`.
    fn make_room(&mut self, spared: u64) {
        for ordinal in 0..MAX_GPUS {
            let (gpu, index) = (Processor::Gpu(ordinal), ordinal as usize);
            while self.rooms[index].used > self.rooms[index].capacity {
                let there = |block: &&Block| block.pages.iter().any(|p| p.resident.contains(gpu));
                let others = self.blocks.values().filter(|block| block.start != spared);
                let Some(oldest) = others.filter(there).min_by_key(|block| block.last_used) else {
                    break;
                };
                self.step(oldest.start, |block| block.evict(gpu));
            }
        }
    }
}

fn whole_pages(range: &Range<u64>) -> Range<u64> {
    range.start / PAGE_BYTES * PAGE_BYTES..range.end.next_multiple_of(PAGE_BYTES)
}
