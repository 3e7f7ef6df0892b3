//! Allocations of every kind, in one address space, so that a pointer alone says where it lives.

use std::ops::Range;

use cust_raw::CUresult;
use emulator::{External, Memory, MemoryError};
use pages::PAGE_BYTES;

use super::arena;
use super::machine::{AccountId, Id, Machine, with};
use super::managed::Managed;
use super::queue::{self, Work};
use super::watch::HostPage;
use crate::status::{Failure, Outcome, failure};

pub(super) enum Storage {
    Device,
    /// A module's variable in device memory, which its module frees.
    Variable,
    Pinned,
    Registered,
    Managed(Managed),
}

pub(super) struct Allocation {
    pub address: u64,
    pub bytes: u64,
    pub storage: Storage,
    pub context: Id,
    pub device: u32,
    /// The account that it counts against.
    pub account: AccountId,
    /// Its pages in the arena's view. Only pinned and managed memory have any.
    pub pages: Vec<HostPage>,
    /// Those given for pinned or registered memory.
    flags: u32,
    serial: Id,
}

impl Allocation {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address + self.bytes
    }

    pub fn is_on_device(&self) -> bool {
        matches!(self.storage, Storage::Device | Storage::Variable)
    }

    fn is_page_locked(&self) -> bool {
        matches!(self.storage, Storage::Pinned | Storage::Registered)
    }

    pub fn describe(&self) -> String {
        let what = match self.storage {
            Storage::Device => "device buffer",
            Storage::Variable => "module variable",
            Storage::Pinned => "pinned buffer",
            Storage::Registered => "registered range",
            Storage::Managed(_) => "managed buffer",
        };
        format!("a {what} of {} bytes", self.bytes)
    }
}

impl From<MemoryError> for Failure {
    fn from(error: MemoryError) -> Self {
        let code = match error {
            MemoryError::OutOfMemory { .. } => CUresult::CUDA_ERROR_OUT_OF_MEMORY,
            _ => CUresult::CUDA_ERROR_INVALID_VALUE,
        };
        Self::new(code, error.to_string())
    }
}

pub(super) fn nonzero(bytes: usize) -> Outcome<u64> {
    match bytes {
        0 => Err(failure!(CUDA_ERROR_INVALID_VALUE, "the size is 0 bytes")),
        _ => Ok(bytes as u64),
    }
}

impl Machine {
    /// The allocation that holds `address`.
    pub(super) fn allocation(&self, address: u64) -> Option<&Allocation> {
        let (_, allocation) = self.allocations.range(..=address).next_back()?;
        allocation.range().contains(&address).then_some(allocation)
    }

    /// The allocation that holds all of a range.
    pub(super) fn holder(&self, address: u64, bytes: u64) -> Outcome<&Allocation> {
        let Some(allocation) = self.allocation(address) else {
            if Memory::is_device_address(address) {
                // The emulator remembers what was freed, and has better words.
                self.memory.read(address, &mut [0])?;
            }
            return Err(failure!(
                CUDA_ERROR_INVALID_VALUE,
                "{address:#x} is in no device, pinned, registered or managed allocation"
            ));
        };
        let offset = address - allocation.address;
        if bytes > allocation.bytes - offset {
            return Err(failure!(
                CUDA_ERROR_INVALID_VALUE,
                "{bytes} bytes from byte {offset} run past the end of {}",
                allocation.describe()
            ));
        }
        Ok(allocation)
    }

    /// Notes that the calling thread uses whatever is at `address`.
    pub(super) fn share_memory(&mut self, address: u64) {
        if let Some(owner) = self.allocation(address).map(|one| one.context) {
            self.share(owner);
        }
    }

    pub(super) fn add_allocation(&mut self, context: Id, range: Range<u64>, storage: Storage) {
        let (address, bytes) = (range.start, range.end - range.start);
        let viewed = matches!(storage, Storage::Pinned | Storage::Managed(_));
        let pages = if viewed {
            bytes.div_ceil(PAGE_BYTES)
        } else {
            0
        };
        let allocation = Allocation {
            address,
            bytes,
            storage,
            context,
            device: self.contexts[&context].device,
            account: self.contexts[&context].account,
            pages: vec![HostPage::CLOSED; pages as usize],
            flags: 0,
            serial: self.new_id(),
        };
        if allocation.is_on_device() {
            self.accounts[allocation.account].used_bytes[allocation.device as usize] += bytes;
        }
        self.allocations.insert(address, allocation);
        self.protect(range);
    }

    pub(super) fn remove_allocation(&mut self, address: u64) {
        let Some(allocation) = self.allocations.remove(&address) else {
            return;
        };
        let account = &mut self.accounts[allocation.account];
        if allocation.is_on_device() {
            account.used_bytes[allocation.device as usize] -= allocation.bytes;
        }
        if let Storage::Managed(managed) = &allocation.storage {
            account.managed.remove(managed);
        }
        let _ = match allocation.storage {
            Storage::Device => self.memory.free(address),
            Storage::Variable => Ok(()),
            _ => self.memory.detach(address),
        };
        if !allocation.pages.is_empty()
            && let Ok(arena) = arena::get()
        {
            arena.free(address);
            self.early.forget(allocation.range());
        }
    }

    /// Refuses `bytes` more of a context's device memory if they would not fit.
    pub(super) fn check_room(&self, context: Id, bytes: u64) -> Outcome {
        let context = &self.contexts[&context];
        let free = self.accounts[context.account].free_bytes(context.device);
        if bytes > free {
            return Err(failure!(
                CUDA_ERROR_OUT_OF_MEMORY,
                "cannot allocate {bytes} bytes: the emulated device has {free} free. \
                 GPULAB_EMULATED_MEMORY sets its size"
            ));
        }
        // The emulator would abort if the host refused.
        Vec::<u8>::new()
            .try_reserve_exact(bytes as usize)
            .map_err(|_| {
                failure!(
                    CUDA_ERROR_OUT_OF_MEMORY,
                    "the host has no room for {bytes} bytes"
                )
            })
    }

    pub fn allocate(&mut self, bytes: usize) -> Outcome<u64> {
        let (context, bytes) = (self.current()?, nonzero(bytes)?);
        self.check_room(context, bytes)?;
        let address = self
            .memory
            .allocate(self.contexts[&context].device, bytes)?;
        self.add_allocation(context, address..address + bytes, Storage::Device);
        Ok(address)
    }

    /// The free and the total bytes of the current device.
    pub fn memory_info(&mut self) -> Outcome<(usize, usize)> {
        let context = self.current_context()?;
        let (device, account) = (context.device, context.account);
        let account = &self.accounts[account];
        let managed = account.managed.model.bytes_on(device);
        let free = account.free_bytes(device).saturating_sub(managed);
        Ok((free as usize, account.settings.memory_bytes as usize))
    }

    /// Takes memory from the arena and lets kernels reach it.
    pub(super) fn allocate_in_arena(&mut self, bytes: u64) -> Outcome<Range<u64>> {
        let arena = arena::get()?;
        let address = arena.allocate(bytes)?;
        let range = External {
            address,
            backing: arena.backing(address),
            bytes,
            tag: address,
        };
        // SAFETY: the arena is never unmapped, and the range is detached before it is given back.
        unsafe { self.memory.attach(range) }.inspect_err(|_| arena.free(address))?;
        Ok(address..address + bytes)
    }

    fn add_page_locked(&mut self, context: Id, range: Range<u64>, storage: Storage, flags: u32) {
        /// With unified addressing all page-locked memory is mapped, whether asked for or not.
        const DEVICE_MAP: u32 = 2;
        self.add_allocation(context, range.clone(), storage);
        (self.allocations.entry(range.start)).and_modify(|one| one.flags = flags | DEVICE_MAP);
    }

    pub fn allocate_pinned(&mut self, bytes: usize, flags: u32) -> Outcome<u64> {
        let context = self.current()?;
        if bytes == 0 {
            return Ok(0);
        }
        let range = self.allocate_in_arena(bytes as u64)?;
        self.add_page_locked(context, range.clone(), Storage::Pinned, flags);
        Ok(range.start)
    }

    /// # Safety
    /// The range stays valid until it is unregistered or its context ends.
    pub unsafe fn register(&mut self, start: *mut u8, bytes: usize, flags: u32) -> Outcome {
        let (context, address, bytes) = (self.current()?, start as u64, nonzero(bytes)?);
        if start.is_null() || Memory::is_device_address(address) || arena::holds(address) {
            return Err(failure!(
                CUDA_ERROR_INVALID_VALUE,
                "only plain host memory can be registered"
            ));
        }
        let range = External {
            address,
            backing: start,
            bytes,
            tag: address,
        };
        // SAFETY: the caller's promise.
        unsafe { self.memory.attach(range) }.map_err(|_| {
            failure!(
                CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
                "the range at {address:#x} overlaps one that is registered already"
            )
        })?;
        self.add_page_locked(
            context,
            address..address + bytes,
            Storage::Registered,
            flags,
        );
        Ok(())
    }

    /// The flags of the pinned or registered memory at `address`.
    pub fn host_flags(&self, address: u64) -> Outcome<u32> {
        let allocation = self.allocation(address).filter(|one| one.is_page_locked());
        allocation.map(|one| one.flags).ok_or_else(|| {
            failure!(
                CUDA_ERROR_INVALID_VALUE,
                "{address:#x} is neither pinned nor registered, so a kernel cannot reach it"
            )
        })
    }

    pub fn address_range(&self, address: u64) -> Outcome<(u64, usize)> {
        let allocation = self.holder(address, 0).map_err(|failure| Failure {
            code: CUresult::CUDA_ERROR_NOT_FOUND,
            ..failure.unannounced()
        })?;
        Ok((allocation.address, allocation.bytes as usize))
    }

    /// The bytes of a `CUpointer_attribute`'s value. For plain host memory there is none.
    pub fn pointer_attribute(&self, attribute: u32, address: u64) -> Outcome<Vec<u8>> {
        // Asking is how a program finds out that memory is plain, so the answer is no news.
        let allocation = self.holder(address, 0).map_err(Failure::unannounced)?;
        let narrow = |value: u32| Ok(value.to_ne_bytes().to_vec());
        let wide = |value: u64| Ok(value.to_ne_bytes().to_vec());
        let (host, device) = (1, 2);
        match attribute {
            1 => wide(allocation.context as u64),
            2 if allocation.is_page_locked() => narrow(host),
            2 => narrow(device),
            3 => wide(address),
            4 if !allocation.is_on_device() => wide(address),
            7 => wide(allocation.serial as u64),
            8 => narrow(matches!(allocation.storage, Storage::Managed(_)).into()),
            9 => narrow(allocation.device),
            11 => wide(allocation.address),
            12 => wide(allocation.bytes),
            13 => narrow(1),
            _ => Err(failure!(
                CUDA_ERROR_INVALID_VALUE,
                "{} has no pointer attribute {attribute}",
                allocation.describe()
            )
            .unannounced()),
        }
    }

    /// As [`pointer_attribute`](Self::pointer_attribute), with a blank value where there is none.
    pub fn pointer_attribute_or_blank(&self, attribute: u32, address: u64) -> Outcome<Vec<u8>> {
        self.pointer_attribute(attribute, address)
            .or_else(|failure| match attribute {
                2 | 8 | 13 => Ok(vec![0; 4]),
                9 => Ok((-2_i32).to_ne_bytes().to_vec()),
                1 | 3 | 4 | 7 | 11 | 12 => Ok(vec![0; 8]),
                _ => Err(failure),
            })
    }
}

/// The call that ends an allocation.
#[derive(Clone, Copy)]
pub(crate) enum Release {
    Free,
    FreeHost,
    Unregister,
}

impl Machine {
    /// The context of the allocation at `address`, if `release` is the call that ends it.
    fn releasable(&mut self, address: u64, release: Release) -> Outcome<Id> {
        let allocation = self.allocations.get(&address);
        let allocation = allocation.filter(|one| match (&one.storage, release) {
            (Storage::Managed(managed), Release::Free) => !managed.is_static,
            (Storage::Device, Release::Free)
            | (Storage::Pinned, Release::FreeHost)
            | (Storage::Registered, Release::Unregister) => true,
            _ => false,
        });
        let Some(context) = allocation.map(|one| one.context) else {
            let code = match release {
                Release::Unregister => CUresult::CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
                _ => CUresult::CUDA_ERROR_INVALID_VALUE,
            };
            // Buffers that are dropped after their context come here, and cust ignores the answer.
            let words = format!("{address:#x} is not the start of a live allocation of that kind");
            return Err(Failure::new(code, words).unannounced());
        };
        Ok(self.share(context))
    }
}

/// Ends an allocation. As on a card, this first waits for the device.
pub(crate) fn release(address: u64, release: Release) -> Outcome {
    if address == 0 && !matches!(release, Release::Unregister) {
        return Ok(());
    }
    let context = with(|machine| machine.releasable(address, release))?;
    let finished = queue::finish_users(context, address);
    with(|machine| machine.remove_allocation(address));
    finished
}

pub(crate) fn free_in_order(address: u64, stream: Id) -> Outcome {
    if address == 0 {
        return Ok(());
    }
    with(|machine| machine.releasable(address, Release::Free))?;
    queue::submit(stream, &[], |machine, stream| {
        machine.enqueue(stream, Work::Free(address), Vec::new());
        Ok(())
    })
}
