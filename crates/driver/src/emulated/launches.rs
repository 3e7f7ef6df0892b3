//! A launch is checked and its arguments copied at the call. It runs later, in its stream's turn.
//!
//! While it runs, each warp's access to host memory comes here: managed pages fault, pinned memory is
//! counted as zero-copy traffic, and both are held against what the host touched too early.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::slice;

use cust_raw::CUresult;
use emulator::{Access, ExternalAccess, FindingKind, Kernel, Launch, Module};
use pages::{MAX_GPUS, Processor};

use super::activity::Finding;
use super::machine::{AccountId, Id, Machine, Message, with};
use super::memory::Storage;
use super::queue::{self, Work};
use super::streams::Stream;
use super::watch::Watch;
use crate::status::{Failure, Outcome, failure};

pub(super) struct QueuedLaunch {
    module: Module,
    launch: Launch,
}

/// A launch's shape: its grid, its block and its dynamic shared memory.
pub(crate) type Shape = ([u32; 3], [u32; 3], u32);

/// # Safety
/// `arguments` and `extra` are as `cuLaunchKernel` describes them.
pub(crate) unsafe fn launch(
    function: Id,
    (grid, block, shared): Shape,
    stream: Id,
    arguments: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Outcome {
    let function = with(|machine| {
        let function = machine.function(function)?.clone();
        machine.module(function.module).map(|_| function)
    })?;
    let kernel = &function.kernel;
    // SAFETY: the caller's promise.
    let parameters = unsafe { read_arguments(kernel, arguments, extra)? };
    if shared > function.dynamic_shared_limit {
        return Err(failure!(
            CUDA_ERROR_INVALID_VALUE,
            "`{}` may have {} bytes of dynamic shared memory, not {shared}. Past 48 KiB in all, opt \
             in with cuFuncSetAttribute and MAX_DYNAMIC_SHARED_SIZE_BYTES",
            kernel.name,
            function.dynamic_shared_limit
        ));
    }
    // Any aligned eight bytes may be a pointer, also inside a struct.
    let (words, _) = parameters.as_chunks();
    let pointers: Vec<u64> = words.iter().copied().map(u64::from_ne_bytes).collect();
    let mut launch = Launch::new(&kernel.name, grid, block, parameters);
    launch.dynamic_shared_bytes = shared;

    queue::submit(stream, &pointers, |machine, stream| {
        let loaded = machine.module(function.module)?;
        if loaded.context != stream.context {
            return Err(failure!(
                CUDA_ERROR_INVALID_HANDLE,
                "the kernel and the stream belong to different contexts: load the module once for \
                 each device"
            ));
        }
        let module = loaded.module.clone();
        let reached = [&pointers[..], &loaded.variables].concat();
        launch.options.instruction_budget = machine.own_account().settings.instruction_budget;
        launch.options.heap_bytes = machine.contexts[&stream.context].heap_bytes();
        module.check(&launch).map_err(refusal)?;

        machine.hand_over(stream);
        let watches = machine.watches_for(stream, &reached);
        let work = Work::Launch(Box::new(QueuedLaunch { module, launch }));
        machine.enqueue(stream, work, watches);
        Ok(())
    })
}

fn refusal(error: emulator::LaunchError) -> Failure {
    failure!(CUDA_ERROR_INVALID_VALUE, "the launch was refused: {error}")
}

/// Packs the arguments. The call gives neither their number nor their sizes, so the PTX has to.
unsafe fn read_arguments(
    kernel: &Kernel,
    arguments: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Outcome<Vec<u8>> {
    const BUFFER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    let mut packed = vec![0; kernel.parameter_bytes as usize];
    let missing = || {
        let (name, count) = (&kernel.name, kernel.parameters.len());
        failure!(
            CUDA_ERROR_INVALID_VALUE,
            "`{name}` takes {count} arguments, and some are missing"
        )
    };
    // SAFETY: `arguments` has a pointer to each argument, or else `extra` has pairs of a key and a
    // value, up to a null key, which give a buffer of them all and its size.
    unsafe {
        let (mut buffer, mut size, mut pair) = (std::ptr::null_mut(), 0, extra);
        while !pair.is_null() && !(*pair).is_null() {
            match (*pair).addr() {
                BUFFER => buffer = (*pair.add(1)).cast::<u8>(),
                BUFFER_SIZE => size = *(*pair.add(1)).cast::<usize>(),
                _ => return Err(missing()),
            }
            pair = pair.add(2);
        }
        for (index, parameter) in kernel.parameters.iter().enumerate() {
            let (offset, bytes) = (parameter.offset as usize, parameter.bytes as usize);
            // An empty array of arguments is null, or dangles at its alignment.
            let value = if arguments.addr() > align_of::<usize>() {
                (*arguments.add(index)).cast::<u8>()
            } else if !buffer.is_null() && offset + bytes <= size {
                buffer.add(offset)
            } else {
                return Err(missing());
            };
            if value.is_null() {
                return Err(missing());
            }
            packed[offset..][..bytes].copy_from_slice(slice::from_raw_parts(value, bytes));
        }
    }
    Ok(packed)
}

impl Machine {
    /// The memory that a kernel may touch. Managed data often holds pointers to more of itself, so a
    /// kernel that reaches any may reach all. Without concurrent access, `hand_over` guards it instead.
    fn watches_for(&self, stream: Stream, reached: &[u64]) -> Vec<Watch> {
        let direct = reached
            .iter()
            .filter_map(|&address| self.allocation(address));
        let (managed, mut watched): (Vec<_>, Vec<_>) =
            direct.partition(|allocation| matches!(allocation.storage, Storage::Managed(_)));
        if self.is_concurrent(self.contexts[&stream.context].account) {
            watched.extend(self.allocations.values().filter(|allocation| {
                matches!(allocation.storage, Storage::Managed(_))
                    && managed.iter().any(|one| one.account == allocation.account)
            }));
        }
        let watches = watched.into_iter().map(|allocation| Watch {
            range: allocation.range(),
            may_write: true,
        });
        watches.collect()
    }

    pub(super) fn run_launch(
        &mut self,
        id: Id,
        context: Id,
        payer: AccountId,
        QueuedLaunch { module, launch }: QueuedLaunch,
    ) -> Outcome {
        let context = &self.contexts[&context];
        for peer in 0..MAX_GPUS {
            let allowed = context.peers.contains(&peer);
            self.memory.set_peer_access(context.device, peer, allowed);
        }
        self.model(context.account);

        let (mut owners, mut conflict) = (BTreeSet::new(), None);
        let mut addresses = Vec::with_capacity(32);
        let mut observe = |request: &ExternalAccess| {
            let Some(allocation) = self.allocations.get(&request.tag) else {
                return;
            };
            let (width, write) = (
                u64::from(request.bytes_per_lane),
                request.access != Access::Read,
            );
            if conflict.is_none() && !self.early.is_empty() {
                let mut lanes = request.addresses.iter();
                conflict = lanes.find_map(|&at| self.early.conflict(id, at..at + width, write));
            }
            addresses.clear();
            addresses.extend_from_slice(request.addresses);
            if let Some(base) = allocation.modelled(allocation.address) {
                let gpu = Processor::Gpu(request.device);
                let model = &mut self.accounts[allocation.account].managed.model;
                (addresses.iter_mut()).for_each(|at| *at = *at - allocation.address + base);
                model.access(gpu, write, &addresses);
                model.retain_remote(gpu, &mut addresses);
                owners.insert(allocation.account);
            }
            addresses.sort_unstable();
            addresses.dedup();
            let in_place = addresses.len() as u64 * width;
            let traffic = &mut self.accounts[payer].activity.traffic;
            if request.access != Access::Write {
                traffic.zero_copy_bytes_read += in_place;
            }
            if write {
                traffic.zero_copy_bytes_written += in_place;
            }
        };
        let report = module.launch_observed(&mut self.memory, &launch, &mut observe);
        let report = report.map_err(refusal)?;

        owners.into_iter().for_each(|one| self.settle(one, payer));
        if !report.output.is_empty() {
            self.outbox.push(Message::Output(report.output.clone()));
        }
        (self.outbox).extend(report.notes.iter().cloned().map(Message::Notice));
        for finding in &report.findings {
            self.report(payer, Finding::Kernel(Box::new(finding.clone())));
        }
        if let Some(conflict) = conflict {
            self.report_conflict(payer, conflict, &format!("kernel `{}`", launch.kernel));
        }
        let fatal = report
            .fatal_finding()
            .map(|finding| Failure::new(error_of(finding.kind), finding.to_string()).unannounced());
        self.accounts[payer].activity.add_launch(report);
        fatal.map_or(Ok(()), Err)
    }
}

/// What a card returns for a bug that ends a launch. Where it would hang, a watchdog's error.
fn error_of(kind: FindingKind) -> CUresult {
    match kind {
        FindingKind::OutOfBounds => CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
        FindingKind::Misaligned => CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
        FindingKind::Runaway | FindingKind::Barrier => CUresult::CUDA_ERROR_LAUNCH_TIMEOUT,
        _ => CUresult::CUDA_ERROR_LAUNCH_FAILED,
    }
}
