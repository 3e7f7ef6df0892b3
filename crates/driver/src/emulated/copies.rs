//! Copies and memsets. With unified addressing the two pointers say which way a copy goes.
//!
//! The device cannot reach pageable memory. A copy from it is staged at the call, and a copy into it
//! makes the host wait, even where the call's name says `Async`.

use std::ops::Range;
use std::{ptr, slice};

use cust_raw::{CUDA_MEMCPY2D, CUmemorytype};
use emulator::Memory;
use pages::{Cause, PAGE_BYTES, Processor, Transfer};

use super::arena;
use super::machine::{AccountId, Id, Machine, with};
use super::memory::Storage;
use super::queue::{self, Work};
use super::streams::{self, DEFAULT_STREAM};
use super::watch::Watch;
use crate::status::{Outcome, failure};

/// One end of a copy.
#[derive(Clone, Copy)]
pub(crate) enum End {
    /// An address that must be in an allocation.
    Device(u64),
    /// An address that may also be pageable memory.
    Any(u64),
}

/// Where queued bytes come from.
enum Source {
    Allocation(u64),
    Staged(Vec<u8>),
    /// A memset's value, repeated.
    Pattern(Vec<u8>),
}

/// A queued copy or memset.
pub(super) struct Transport {
    from: Source,
    to: u64,
    bytes: u64,
    /// Whether `to` is pageable memory, for which the calling thread is waiting.
    to_pageable: bool,
}

impl End {
    fn address(self) -> u64 {
        let (Self::Device(address) | Self::Any(address)) = self;
        address
    }
}

impl Machine {
    /// Checks one end of a copy, and says whether it is pageable.
    fn is_pageable(&self, end: End, bytes: u64) -> Outcome<bool> {
        let address = end.address();
        let ours = Memory::is_device_address(address)
            || arena::holds(address)
            || self.allocation(address).is_some();
        if matches!(end, End::Any(_)) && address != 0 && !ours {
            return Ok(true);
        }
        self.holder(address, bytes).map(|_| false)
    }

    /// Whose memory holds `address`, for a copy that `gpu` makes.
    fn location(&self, address: u64, gpu: Processor) -> Processor {
        let Some(allocation) = self.allocation(address) else {
            return Processor::Cpu;
        };
        if let Some(modelled) = allocation.modelled(address) {
            let holders = self.accounts[allocation.account]
                .managed
                .model
                .residency(modelled);
            let elsewhere = holders.iter().next().filter(|_| !holders.contains(gpu));
            return elsewhere.unwrap_or(gpu);
        }
        match allocation.is_on_device() {
            true => Processor::Gpu(allocation.device),
            false => Processor::Cpu,
        }
    }

    /// The transfer records of a copy. The pages of a managed end may be in different places.
    fn records(&self, to: u64, from: Option<u64>, bytes: u64, gpu: Processor) -> Vec<Transfer> {
        let mut records: Vec<Transfer> = Vec::new();
        let mut done = 0;
        while done < bytes {
            let (to, from) = (to + done, from.map(|from| from + done));
            let in_one_place = |address: u64| match self.allocation(address).map(|a| &a.storage) {
                Some(Storage::Managed(_)) => PAGE_BYTES - address % PAGE_BYTES,
                _ => u64::MAX,
            };
            let piece = Transfer {
                address: to,
                bytes: (from.into_iter().chain([to]).map(in_one_place))
                    .fold(bytes - done, u64::min),
                from: from.map_or(Processor::Cpu, |from| self.location(from, gpu)),
                to: self.location(to, gpu),
                cause: Cause::Copy,
            };
            done += piece.bytes;
            match records.last_mut() {
                Some(last) if (last.from, last.to) == (piece.from, piece.to) => {
                    last.bytes += piece.bytes;
                }
                _ => records.push(piece),
            }
        }
        records
    }

    pub(super) fn run_transport(
        &mut self,
        id: Id,
        context: Id,
        payer: AccountId,
        transport: Transport,
    ) -> Outcome {
        let Transport { to, bytes, .. } = transport;
        let gpu = Processor::Gpu(self.contexts[&context].device);
        let (from, what) = match transport.from {
            Source::Allocation(from) => (Some(from), "a queued copy"),
            Source::Staged(_) => (None, "a queued copy"),
            Source::Pattern(_) => (None, "a queued memset"),
        };
        let read = from.and_then(|from| self.early.conflict(id, from..from + bytes, false));
        if let Some(conflict) = read.or(self.early.conflict(id, to..to + bytes, true)) {
            self.report_conflict(payer, conflict, what);
        }

        match &transport.from {
            &Source::Allocation(from) if transport.to_pageable => {
                let start = ptr::with_exposed_provenance_mut(to as usize);
                // SAFETY: the program gave this range, and its thread is waiting for this copy.
                let into = unsafe { slice::from_raw_parts_mut(start, bytes as usize) };
                self.memory.read(from, into)?;
            }
            &Source::Allocation(from) => self.memory.copy(to, from, bytes)?,
            Source::Staged(staged) => self.memory.write(to, staged)?,
            Source::Pattern(value) => self.memory.fill(to, value, bytes / value.len() as u64)?,
        }

        if let Ok((owner, range)) = self.in_model(to, bytes) {
            self.model(owner).overwrite(range, gpu);
            self.settle(owner, payer);
        }
        let pageable = transport.to_pageable || matches!(transport.from, Source::Staged(_));
        if !matches!(transport.from, Source::Pattern(_)) {
            for record in self.records(to, from, bytes, gpu) {
                let activity = &mut self.accounts[payer].activity;
                if pageable && record.from != record.to {
                    activity.pageable_bytes += record.bytes;
                }
                activity.add_transfer(record);
            }
        }
        Ok(())
    }
}

fn watch(range: Range<u64>, may_write: bool) -> Watch {
    Watch { range, may_write }
}

/// Copies on `stream`, or with `None` as the calls without `Async` do.
///
/// # Safety
/// An end that is pageable memory is valid for `bytes`.
pub(crate) unsafe fn copy(to: End, from: End, bytes: usize, stream: Option<Id>) -> Outcome {
    let handle = stream.unwrap_or(DEFAULT_STREAM);
    let (length, target, source) = (bytes as u64, to.address(), from.address());
    let (mut must_wait, mut host_only) = (false, false);
    queue::submit(handle, &[target, source], |machine, queue| {
        if bytes == 0 {
            return Ok(());
        }
        let to_pageable = machine.is_pageable(to, length)?;
        let from_pageable = machine.is_pageable(from, length)?;
        let on_device = |address| {
            machine
                .allocation(address)
                .is_some_and(|a| a.is_on_device())
        };
        // Between device buffers, even a plain copy returns at once.
        must_wait = to_pageable || stream.is_none() && !(on_device(target) && on_device(source));
        host_only = to_pageable && from_pageable;
        if host_only {
            return Ok(());
        }
        let mut watches = vec![watch(target..target + length, true)];
        let from = if from_pageable {
            let start = ptr::with_exposed_provenance(source as usize);
            // SAFETY: the caller's promise.
            Source::Staged(unsafe { slice::from_raw_parts(start, bytes) }.to_vec())
        } else {
            watches.push(watch(source..source + length, false));
            Source::Allocation(source)
        };
        let transport = Transport {
            from,
            to: target,
            bytes: length,
            to_pageable,
        };
        machine.enqueue(queue, Work::Transport(transport), watches);
        Ok(())
    })?;
    if must_wait {
        streams::synchronize(handle)?;
    }
    if host_only {
        let source = ptr::with_exposed_provenance::<u8>(source as usize);
        // SAFETY: the caller's promise.
        unsafe { source.copy_to(ptr::with_exposed_provenance_mut(target as usize), bytes) };
    }
    Ok(())
}

/// Copies a rectangle, a row at a time.
///
/// # Safety
/// As for [`copy`], for each row.
pub(crate) unsafe fn copy_rows(shape: CUDA_MEMCPY2D, stream: Option<Id>) -> Outcome {
    let row = |kind, host: u64, device: u64, pitch: usize, x: usize, y: usize| {
        if shape.Height > 1 && pitch < shape.WidthInBytes.saturating_add(x) {
            return Err(failure!(
                CUDA_ERROR_INVALID_VALUE,
                "a row is wider than its pitch"
            ));
        }
        let offset = y.saturating_mul(pitch).saturating_add(x) as u64;
        match kind {
            CUmemorytype::CU_MEMORYTYPE_HOST => Ok(End::Any(host.saturating_add(offset))),
            CUmemorytype::CU_MEMORYTYPE_UNIFIED => Ok(End::Any(device.saturating_add(offset))),
            CUmemorytype::CU_MEMORYTYPE_DEVICE => Ok(End::Device(device.saturating_add(offset))),
            CUmemorytype::CU_MEMORYTYPE_ARRAY => Err(failure!(
                CUDA_ERROR_NOT_SUPPORTED,
                "the emulated device lacks CUDA arrays"
            )),
        }
    };
    for y in 0..shape.Height {
        let s = &shape;
        let (to_host, from_host) = (s.dstHost as u64, s.srcHost as u64);
        let (to_y, from_y) = (s.dstY.saturating_add(y), s.srcY.saturating_add(y));
        let to = row(
            s.dstMemoryType,
            to_host,
            s.dstDevice,
            s.dstPitch,
            s.dstXInBytes,
            to_y,
        )?;
        let from = row(
            s.srcMemoryType,
            from_host,
            s.srcDevice,
            s.srcPitch,
            s.srcXInBytes,
            from_y,
        )?;
        // SAFETY: the caller's promise.
        unsafe { copy(to, from, shape.WidthInBytes, stream)? };
    }
    Ok(())
}

/// Writes `value` `count` times. Without a stream, the host waits only if it can see the memory.
pub(crate) fn fill(to: u64, value: &[u8], count: usize, stream: Option<Id>) -> Outcome {
    let handle = stream.unwrap_or(DEFAULT_STREAM);
    let bytes = count.saturating_mul(value.len()) as u64;
    queue::submit(handle, &[to], |machine, queue| {
        if count == 0 {
            return Ok(());
        }
        machine.holder(to, bytes)?;
        if !to.is_multiple_of(value.len() as u64) {
            return Err(failure!(
                CUDA_ERROR_INVALID_VALUE,
                "{to:#x} is no multiple of the value's {} bytes",
                value.len()
            ));
        }
        let transport = Transport {
            from: Source::Pattern(value.to_vec()),
            to,
            bytes,
            to_pageable: false,
        };
        let watches = vec![watch(to..to + bytes, true)];
        machine.enqueue(queue, Work::Transport(transport), watches);
        Ok(())
    })?;
    let visible = |machine: &mut Machine| machine.allocation(to).is_some_and(|a| !a.is_on_device());
    if stream.is_none() && with(visible) {
        streams::synchronize(handle)?;
    }
    Ok(())
}
