//! Managed memory: the driver's calls, on top of the model in `pages`.
//!
//! As on a card, small allocations share a 2 MiB block and so move together. They are neighbours only
//! in the model's addresses. In the program's they are far apart, so that an overrun is caught.

use std::collections::BTreeMap;
use std::ops::Range;

use pages::{Advice, BLOCK_BYTES, Model, PAGE_BYTES, Processor, Transfer};

use super::Page;
use super::machine::{AccountId, Id, Machine};
use super::memory::{Allocation, Storage, nonzero};
use super::queue::{self, Work};
use super::streams::{DEFAULT_STREAM, Stream};
use crate::guard;
use crate::status::{Outcome, failure};

/// The largest allocation that shares a block.
const SMALL_BYTES: u64 = BLOCK_BYTES / 2;
const CPU: i32 = -1;
const NO_DEVICE: i32 = -2;

/// Whose launches take an allocation from the host, where there is no concurrent access.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Attachment {
    Global,
    Host,
    Stream(Id),
}

pub(super) struct Managed {
    /// Its place in the model.
    modelled: Range<u64>,
    /// Whether it is a module's variable, which its module frees.
    pub is_static: bool,
    attachment: Attachment,
    /// Whether a launch has taken it from the host, where there is no concurrent access.
    taken: bool,
    /// Whether the host has touched it since then.
    trespassed: bool,
}

impl Managed {
    /// Returns true for the host's first access while the GPU has the allocation.
    pub fn note_host_access(&mut self) -> bool {
        self.taken && !std::mem::replace(&mut self.trespassed, true)
    }
}

impl Allocation {
    /// The model's address for one of this allocation's, if it is managed.
    pub(super) fn modelled(&self, address: u64) -> Option<u64> {
        match &self.storage {
            Storage::Managed(managed) => Some(managed.modelled.start + (address - self.address)),
            _ => None,
        }
    }
}

/// One account's model, and where its allocations lie in it.
pub(super) struct ManagedSpace {
    pub model: Model,
    /// The length and the program's address of each allocation, by its address in the model.
    placed: BTreeMap<u64, (u64, u64)>,
    /// What is left of the block that small allocations go into.
    shared: Range<u64>,
    end: u64,
}

impl ManagedSpace {
    pub fn new(concurrent: bool) -> Self {
        Self {
            model: Model::new(concurrent),
            placed: BTreeMap::new(),
            shared: 0..0,
            end: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.placed.is_empty()
    }

    fn add(&mut self, range: &Range<u64>) -> Range<u64> {
        let bytes = (range.end - range.start).next_multiple_of(PAGE_BYTES);
        let start = if bytes > SMALL_BYTES {
            self.extend(bytes).start
        } else {
            if self.shared.end - self.shared.start < bytes {
                self.shared = self.extend(BLOCK_BYTES);
            }
            self.shared.start += bytes;
            self.shared.start - bytes
        };
        self.placed.insert(start, (bytes, range.start));
        start..start + bytes
    }

    fn extend(&mut self, bytes: u64) -> Range<u64> {
        let range = self.end..self.end + bytes;
        self.end = range.end.next_multiple_of(BLOCK_BYTES);
        self.model.add(range.clone());
        range
    }

    /// Removes an allocation, and its blocks if nothing else is in them.
    pub fn remove(&mut self, managed: &Managed) {
        let Range { start, end } = managed.modelled;
        self.placed.remove(&start);
        let blocks = start / BLOCK_BYTES * BLOCK_BYTES..end.next_multiple_of(BLOCK_BYTES);
        if self.placed.range(blocks.clone()).next().is_none() {
            if self.shared.end == blocks.end {
                self.shared = 0..0;
            }
            self.model.remove(blocks);
        }
    }

    /// The program's addresses for the allocated parts of a range of the model.
    fn viewed(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let before = self.placed.range(..=range.start).next_back();
        let first = before.map_or(range.start, |(&start, _)| start);
        let parts = self.placed.range(first..range.end);
        let parts = parts.map(move |(&start, &(bytes, address))| {
            let view = |modelled: u64| address + (modelled.clamp(start, start + bytes) - start);
            view(range.start)..view(range.end)
        });
        parts.filter(|part| !part.is_empty())
    }
}

impl Machine {
    pub fn allocate_managed(&mut self, bytes: usize, flags: u32) -> Outcome<u64> {
        guard::permit("a managed allocation")?;
        let attachment = match flags {
            1 => Attachment::Global,
            2 => Attachment::Host,
            _ => {
                return Err(failure!(
                    CUDA_ERROR_INVALID_VALUE,
                    "the flags must be CU_MEM_ATTACH_GLOBAL or CU_MEM_ATTACH_HOST"
                ));
            }
        };
        let context = self.current()?;
        self.add_managed(context, nonzero(bytes)?, attachment, false)
    }

    pub(super) fn add_managed(
        &mut self,
        context: Id,
        bytes: u64,
        attachment: Attachment,
        is_static: bool,
    ) -> Outcome<u64> {
        let owner = self.contexts[&context].account;
        if !self.is_concurrent(owner) {
            let placed = self.accounts[owner].managed.placed.values();
            let held: u64 = placed.map(|&(bytes, _)| bytes).sum();
            self.check_room(context, held.saturating_add(bytes))?;
        }
        let range = self.allocate_in_arena(bytes)?;
        let managed = Managed {
            modelled: self.accounts[owner].managed.add(&range),
            is_static,
            attachment,
            taken: false,
            trespassed: false,
        };
        self.add_allocation(context, range.clone(), Storage::Managed(managed));
        Ok(range.start)
    }

    pub(super) fn is_concurrent(&self, account: AccountId) -> bool {
        self.accounts[account].settings.concurrent_managed_access
    }

    /// The account whose model has a managed range, and the range's place in that model.
    pub(super) fn in_model(&self, address: u64, bytes: u64) -> Outcome<(AccountId, Range<u64>)> {
        let allocation = self.holder(address, nonzero(bytes as usize)?)?;
        let start = allocation.modelled(address).ok_or_else(|| {
            let what = allocation.describe();
            failure!(CUDA_ERROR_INVALID_VALUE, "{what} is not managed memory")
        })?;
        Ok((allocation.account, start..start + bytes))
    }

    /// Gives an account's model the room that device allocations leave.
    pub(super) fn model(&mut self, owner: AccountId) -> &mut Model {
        let account = &mut self.accounts[owner];
        for gpu in 0..account.settings.gpus {
            let room = account.free_bytes(gpu);
            account.managed.model.set_capacity(gpu, room);
        }
        &mut account.managed.model
    }

    /// Books what has happened in `owner`'s model to `payer`, and updates the host's protections.
    pub(super) fn settle(&mut self, owner: AccountId, payer: AccountId) {
        let mut events = self.accounts[owner].managed.model.take_events();
        for transfer in events.transfers {
            let range = transfer.address..transfer.address + transfer.bytes;
            let first = self.accounts[owner].managed.viewed(range).next();
            self.accounts[payer].activity.add_transfer(Transfer {
                address: first.map_or(0, |part| part.start),
                ..transfer
            });
        }
        let traffic = &mut self.accounts[payer].activity.traffic;
        traffic.cpu_faults += events.cpu_faults;
        traffic.gpu_faults += events.gpu_faults;

        events
            .remapped
            .sort_by_key(|block| (block.start, block.end));
        events.remapped.dedup();
        for block in events.remapped {
            let parts: Vec<_> = self.accounts[owner].managed.viewed(block).collect();
            parts.into_iter().for_each(|part| self.protect(part));
        }
    }

    /// The processor that an ordinal names in advice or a prefetch. A GPU needs concurrent access.
    fn processor(&self, owner: AccountId, ordinal: i32) -> Outcome<Processor> {
        if ordinal == CPU {
            return Ok(Processor::Cpu);
        }
        self.require_concurrent(owner)?;
        let gpus = self.accounts[owner].settings.gpus;
        let gpu = u32::try_from(ordinal).ok().filter(|&gpu| gpu < gpus);
        let unknown = || failure!(CUDA_ERROR_INVALID_DEVICE, "there is no device {ordinal}");
        gpu.map(Processor::Gpu).ok_or_else(unknown)
    }

    fn require_concurrent(&self, owner: AccountId) -> Outcome {
        if self.is_concurrent(owner) {
            return Ok(());
        }
        Err(failure!(
            CUDA_ERROR_INVALID_DEVICE,
            "prefetches, and advice that names a GPU, need concurrent managed access, which this \
             device lacks"
        ))
    }

    pub fn advise(&mut self, address: u64, bytes: usize, advice: u32, device: i32) -> Outcome {
        guard::permit("memory advice")?;
        self.share_memory(address);
        self.current()?;
        let (owner, range) = self.in_model(address, bytes as u64)?;
        let advice = match advice {
            1 | 2 => Advice::ReadMostly(advice == 1),
            3 => Advice::PreferredLocation(Some(self.processor(owner, device)?)),
            4 => Advice::PreferredLocation(None),
            5 | 6 => Advice::AccessedBy(self.processor(owner, device)?, advice == 5),
            _ => {
                return Err(failure!(
                    CUDA_ERROR_INVALID_VALUE,
                    "there is no advice {advice}"
                ));
            }
        };
        self.model(owner).advise(range, advice);
        self.settle(owner, owner);
        Ok(())
    }

    /// The `size` bytes of a `CUmem_range_attribute`'s value.
    pub fn range_attribute(
        &self,
        size: usize,
        attribute: u32,
        address: u64,
        bytes: usize,
    ) -> Outcome<Vec<u8>> {
        let (owner, range) = self.in_model(address, bytes as u64)?;
        let requests = self.accounts[owner].managed.model.requests(range);
        let ordinal = |processor| match processor {
            Processor::Cpu => CPU,
            Processor::Gpu(gpu) => gpu as i32,
        };
        let mut values = match (attribute, size) {
            (1, 4) => vec![requests.read_mostly.into()],
            (2, 4) => Vec::from_iter(requests.preferred_location.map(ordinal)),
            (3, 4..) if size.is_multiple_of(4) => {
                requests.accessed_by.iter().map(ordinal).collect()
            }
            (4, 4) => Vec::from_iter(requests.last_prefetch.map(ordinal)),
            _ => {
                return Err(failure!(
                    CUDA_ERROR_INVALID_VALUE,
                    "there is no range attribute {attribute} of {size} bytes"
                ));
            }
        };
        values.resize(size / 4, NO_DEVICE);
        Ok(values.into_iter().flat_map(i32::to_ne_bytes).collect())
    }

    pub(super) fn residency(&self, address: u64, bytes: u64) -> Option<Vec<Page>> {
        let (owner, range) = self.in_model(address, bytes).ok()?;
        let pages = (range.start / PAGE_BYTES..range.end.div_ceil(PAGE_BYTES)).map(|page| {
            let holders = self.accounts[owner]
                .managed
                .model
                .residency(page * PAGE_BYTES);
            let holds = |&gpu: &u32| holders.contains(Processor::Gpu(gpu));
            Page {
                host: holders.contains(Processor::Cpu),
                gpus: (0..pages::MAX_GPUS).filter(holds).collect(),
            }
        });
        Some(pages.collect())
    }

    pub(super) fn run_prefetch(
        &mut self,
        payer: AccountId,
        range: Range<u64>,
        to: Processor,
    ) -> Outcome {
        // A range that has been freed since needs no prefetch.
        if let Ok((owner, range)) = self.in_model(range.start, range.end - range.start) {
            self.model(owner).prefetch(range, to);
            self.settle(owner, payer);
        }
        Ok(())
    }

    pub(super) fn run_attach(&mut self, address: u64, attachment: Attachment) -> Outcome {
        let allocation = self.allocations.get_mut(&address);
        if let Some(Storage::Managed(managed)) = allocation.map(|one| &mut one.storage) {
            managed.attachment = attachment;
        }
        Ok(())
    }

    /// Without concurrent access, a launch takes all managed memory that its stream might use.
    pub(super) fn hand_over(&mut self, stream: Stream) {
        let (owner, payer) = (self.contexts[&stream.context].account, self.caller());
        if self.is_concurrent(owner) {
            return;
        }
        let gpu = Processor::Gpu(self.contexts[&stream.context].device);
        for allocation in self.allocations.values_mut() {
            if let Storage::Managed(managed) = &mut allocation.storage
                && allocation.account == owner
                && managed.attachment.includes(stream.id)
            {
                managed.taken = true;
                let model = &mut self.accounts[owner].managed.model;
                model.hand_over(managed.modelled.clone(), gpu);
            }
        }
        self.settle(owner, payer);
    }

    /// A synchronising call gives back what no queued launch still holds.
    pub(super) fn hand_back(&mut self, context: Id) {
        let owner = self.contexts[&context].account;
        if self.is_concurrent(owner) {
            return;
        }
        let launches = self.queued(|operation| {
            matches!(operation.work, Work::Launch(_))
                && self.contexts[&operation.stream.context].account == owner
        });
        for allocation in self.allocations.values_mut() {
            if let Storage::Managed(managed) = &mut allocation.storage
                && allocation.account == owner
                && managed.taken
                && !(launches.iter())
                    .any(|id| managed.attachment.includes(self.queue[id].stream.id))
            {
                (managed.taken, managed.trespassed) = (false, false);
                let model = &mut self.accounts[owner].managed.model;
                model.hand_over(managed.modelled.clone(), Processor::Cpu);
            }
        }
        let payer = self.caller();
        self.settle(owner, payer);
    }
}

impl Attachment {
    fn includes(self, stream: Id) -> bool {
        self == Self::Global || self == Self::Stream(stream)
    }
}

pub(crate) fn prefetch(address: u64, bytes: usize, device: i32, stream: Id) -> Outcome {
    guard::permit("a prefetch")?;
    queue::submit(stream, &[address], |machine, stream| {
        let (owner, range) = machine.in_model(address, bytes as u64)?;
        machine.require_concurrent(owner)?;
        let to = machine.processor(owner, device)?;
        machine.model(owner).request_prefetch(range, to);
        let work = Work::Prefetch(address..address + bytes as u64, to);
        machine.enqueue(stream, work, Vec::new());
        Ok(())
    })
}

pub(crate) fn attach(stream: Id, address: u64, bytes: usize, flags: u32) -> Outcome {
    guard::permit("attaching memory to a stream")?;
    queue::submit(stream, &[address], |machine, stream| {
        machine.in_model(address, 1)?;
        let whole = machine.allocations.get(&address);
        let is_whole = whole.is_some_and(|one| bytes == 0 || bytes as u64 == one.bytes);
        let attachment = match flags {
            1 if is_whole => Attachment::Global,
            2 if is_whole => Attachment::Host,
            4 if is_whole && stream.id != DEFAULT_STREAM => Attachment::Stream(stream.id),
            _ => {
                return Err(failure!(
                    CUDA_ERROR_INVALID_VALUE,
                    "only a whole allocation can be attached: globally, to the host, or to one \
                     stream that is not the default"
                ));
            }
        };
        machine.enqueue(stream, Work::Attach(address, attachment), Vec::new());
        Ok(())
    })
}
