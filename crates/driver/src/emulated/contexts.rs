//! Contexts, and the errors that stick to them.
//!
//! On a card all threads share one primary context. Here each thread gets its own, so that one test's
//! synchronisation or failed kernel cannot reach another test. As soon as a thread uses something that
//! another made, their two contexts become one, so a program sees no difference.

use std::collections::BTreeSet;

use super::machine::{AccountId, Id, Machine, with};
use super::queue;
use crate::status::{Failure, Outcome, failure};

/// The defaults of `CUlimit`'s values: stack, printf buffer, malloc heap, and four without effect.
const LIMITS: [usize; 7] = [1024, 1 << 20, 8 << 20, 2, 2048, 64, 0];
const HEAP_LIMIT: usize = 2;

pub(crate) struct Context {
    pub device: u32,
    /// The thread that made it, whose settings it follows.
    pub(super) account: AccountId,
    primary: bool,
    /// The retains of this context alone; for one that is not primary, 1 until it is destroyed.
    references: u32,
    /// The context that this one has become part of.
    joined: Option<Id>,
    /// A failed kernel's error, which every later call returns.
    pub(super) sticky: Option<Failure>,
    /// The devices whose memory its kernels may reach.
    pub(super) peers: BTreeSet<u32>,
    pub flags: u32,
    pub cache_config: u32,
    pub shared_config: u32,
    limits: [usize; 7],
}

impl Context {
    pub fn limit(&mut self, limit: u32) -> Outcome<&mut usize> {
        let value = self.limits.get_mut(limit as usize);
        value.ok_or_else(|| failure!(CUDA_ERROR_UNSUPPORTED_LIMIT, "there is no limit {limit}"))
    }

    pub(super) fn heap_bytes(&self) -> u64 {
        self.limits[HEAP_LIMIT] as u64
    }
}

impl Machine {
    fn add_context(&mut self, device: u32, primary: bool) -> Id {
        let context = Context {
            device,
            account: self.caller(),
            primary,
            references: u32::from(!primary),
            joined: None,
            sticky: None,
            peers: BTreeSet::new(),
            flags: 0,
            cache_config: 0,
            shared_config: 1,
            limits: LIMITS,
        };
        let id = self.new_id();
        self.contexts.insert(id, context);
        id
    }

    pub(super) fn context_mut(&mut self, id: Id) -> &mut Context {
        self.contexts.get_mut(&id).expect("contexts stay for good")
    }

    /// The context that a handle stands for now.
    fn resolve(&self, mut id: Id) -> Outcome<Id> {
        loop {
            let context = self.contexts.get(&id);
            let unknown = || failure!(CUDA_ERROR_INVALID_CONTEXT, "{id:#x} is not a context");
            match context.ok_or_else(unknown)?.joined {
                Some(next) => id = next,
                None => return Ok(id),
            }
        }
    }

    pub fn current_handle(&mut self) -> Id {
        self.own_account().contexts.last().copied().unwrap_or(0)
    }

    /// The calling thread's current context, if it can take calls.
    pub(super) fn current(&mut self) -> Outcome<Id> {
        let handle = self.current_handle();
        if handle == 0 {
            return Err(failure!(
                CUDA_ERROR_INVALID_CONTEXT,
                "this thread has no current context: call cust::quick_init(), or \
                 CurrentContext::set_current on a new thread"
            ));
        }
        let id = self.resolve(handle)?;
        self.usable(id)?;
        Ok(id)
    }

    pub(super) fn usable(&self, id: Id) -> Outcome {
        let context = &self.contexts[&id];
        let shared = context.primary && self.retained[context.device as usize] > 0;
        if context.references == 0 && !shared {
            return Err(failure!(
                CUDA_ERROR_CONTEXT_IS_DESTROYED,
                "the context has been dropped. Keep it in a variable for as long as it is used: \
                 `let _context = ...`, since `let _ = ...` drops it at once"
            ));
        }
        context.sticky.clone().map_or(Ok(()), Err)
    }

    pub fn current_context(&mut self) -> Outcome<&mut Context> {
        let id = self.current()?;
        Ok(self.context_mut(id))
    }

    /// Notes that the calling thread uses something of `owner`'s. Returns the context that has it now.
    pub(super) fn share(&mut self, owner: Id) -> Id {
        let owner = self.resolve(owner).unwrap_or(owner);
        let handle = self.current_handle();
        if let Ok(own) = self.resolve(handle) {
            let (a, b) = (&self.contexts[&own], &self.contexts[&owner]);
            if own != owner && a.primary && b.primary && a.device == b.device {
                self.join(own, owner);
            }
        }
        owner
    }

    fn join(&mut self, from: Id, into: Id) {
        let old = self.context_mut(from);
        old.joined = Some(into);
        let (references, sticky, peers) = (old.references, old.sticky.take(), old.peers.clone());
        let context = self.context_mut(into);
        context.references += references;
        context.sticky = context.sticky.take().or(sticky);
        context.peers.extend(peers);

        let owners = (self.streams.values_mut().map(|stream| &mut stream.context))
            .chain(self.events.values_mut().map(|event| &mut event.context))
            .chain(self.modules.values_mut().map(|module| &mut module.context))
            .chain(self.allocations.values_mut().map(|one| &mut one.context))
            .chain(self.queue.values_mut().map(|one| &mut one.stream.context));
        for owner in owners.filter(|owner| **owner == from) {
            *owner = into;
        }
    }

    /// The calling thread's primary context on a device: the current one, if that is such a context.
    pub(super) fn primary(&mut self, device: u32) -> Outcome<Id> {
        let handle = self.current_handle();
        let fits = |id: &Id| self.contexts[id].primary && self.contexts[id].device == device;
        let current = self.resolve(handle).ok().filter(fits);
        let known = current.or(self.own_account().primaries.get(&device).copied());
        let id = known.unwrap_or_else(|| self.add_context(device, true));
        self.own_account().primaries.insert(device, id);
        self.resolve(id)
    }

    pub fn retain_primary(&mut self, device: i32) -> Outcome<Id> {
        let device = self.device(device)?;
        let id = self.primary(device)?;
        self.context_mut(id).references += 1;
        self.retained[device as usize] += 1;
        Ok(id)
    }

    pub fn set_primary_flags(&mut self, device: i32, flags: u32) -> Outcome {
        let device = self.device(device)?;
        let id = self.primary(device)?;
        self.context_mut(id).flags = flags;
        Ok(())
    }

    pub fn create_context(&mut self, flags: u32, device: i32) -> Outcome<Id> {
        let device = self.device(device)?;
        let id = self.add_context(device, false);
        self.context_mut(id).flags = flags;
        self.push_context(id).map(|()| id)
    }

    pub fn push_context(&mut self, handle: Id) -> Outcome {
        self.resolve(handle)?;
        self.own_account().contexts.push(handle);
        Ok(())
    }

    pub fn pop_context(&mut self) -> Outcome<Id> {
        let popped = self.own_account().contexts.pop();
        popped.ok_or_else(|| failure!(CUDA_ERROR_INVALID_CONTEXT, "there is no context to pop"))
    }

    pub fn set_current(&mut self, handle: Id) -> Outcome {
        if handle != 0 {
            self.resolve(handle)?;
        }
        let stack = &mut self.own_account().contexts;
        stack.pop();
        stack.extend((handle != 0).then_some(handle));
        Ok(())
    }

    /// Frees everything that a context owns, and forgets its error.
    fn clear(&mut self, id: Id) {
        self.discard_work(id);
        let modules = self.modules.iter().filter(|(_, one)| one.context == id);
        for module in modules.map(|(&module, _)| module).collect::<Vec<_>>() {
            self.remove_module(module);
        }
        let owned = self.allocations.iter().filter(|(_, one)| one.context == id);
        for address in owned.map(|(&address, _)| address).collect::<Vec<_>>() {
            self.remove_allocation(address);
        }
        self.streams.retain(|_, stream| stream.context != id);
        self.events.retain(|_, event| event.context != id);
        self.context_mut(id).sticky = None;
        self.context_mut(id).peers.clear();
    }

    fn release(&mut self, id: Id) {
        let context = self.context_mut(id);
        context.references = context.references.saturating_sub(1);
        if context.references == 0 {
            context.sticky = None;
            context.peers.clear();
        }
        let device = context.device;
        let retained = &mut self.retained[device as usize];
        *retained = retained.saturating_sub(1);
        // Until then, a thread that holds the device may yet be handed one of this context's buffers.
        if *retained == 0 {
            let owners = (self.allocations.values().map(|one| one.context))
                .chain(self.modules.values().map(|module| module.context))
                .chain(self.streams.values().map(|stream| stream.context))
                .chain(self.events.values().map(|event| event.context));
            for id in owners.chain([id]).collect::<BTreeSet<_>>() {
                if self.contexts[&id].primary && self.contexts[&id].device == device {
                    self.context_mut(id).references = 0;
                    self.clear(id);
                }
            }
        }
    }

    pub fn set_peer_access(&mut self, peer: Id, enable: bool) -> Outcome {
        let peer = self.contexts[&self.resolve(peer)?].device;
        let context = self.current_context()?;
        if peer == context.device {
            Err(failure!(
                CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
                "a peer must be on another device"
            ))
        } else if enable && !context.peers.insert(peer) {
            let words = failure!(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is on");
            Err(words.unannounced())
        } else if !enable && !context.peers.remove(&peer) {
            let words = failure!(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "peer access is off");
            Err(words.unannounced())
        } else {
            Ok(())
        }
    }
}

/// The calling thread's primary context. The thread that drops a context may have fewer GPUs in its
/// settings than the one that made it, so any ordinal that exists anywhere will do.
fn primary_to_end(machine: &mut Machine, device: i32) -> Outcome<Id> {
    let ordinal = u32::try_from(device).ok().filter(|&n| n < pages::MAX_GPUS);
    let ordinal = ordinal.map_or_else(|| machine.device(device), Ok)?;
    machine.primary(ordinal)
}

/// Runs a context's queued work before its end, so that what the work finds is still reported.
fn wind_down(id: Id) {
    let _ = queue::finish_context(id);
}

pub(crate) fn release_primary(device: i32) -> Outcome {
    let (id, last) = with(|machine| {
        let id = primary_to_end(machine, device)?;
        Outcome::Ok((id, machine.contexts[&id].references <= 1))
    })?;
    if last {
        wind_down(id);
    }
    with(|machine| machine.resolve(id).map(|id| machine.release(id)))
}

pub(crate) fn reset_primary(device: i32) -> Outcome {
    let id = with(|machine| primary_to_end(machine, device))?;
    wind_down(id);
    with(|machine| machine.clear(id));
    Ok(())
}

pub(crate) fn destroy(handle: Id) -> Outcome {
    if with(|machine| {
        machine
            .resolve(handle)
            .map(|id| machine.contexts[&id].primary)
    })? {
        return Err(failure!(
            CUDA_ERROR_INVALID_CONTEXT,
            "a primary context is released, not destroyed"
        ));
    }
    wind_down(handle);
    with(|machine| {
        machine.clear(handle);
        machine.context_mut(handle).references = 0;
        let stack = &mut machine.own_account().contexts;
        stack.pop_if(|current| *current == handle);
    });
    Ok(())
}
