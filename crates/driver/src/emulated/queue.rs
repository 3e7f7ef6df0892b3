//! Work is really deferred: it runs when the host waits for it, and then only what that wait needs.
//!
//! A stream runs in order. The legacy default stream also waits for, and holds up, every blocking
//! stream of its context. A host that waits in some other way, on a channel that a host function feeds
//! or on a flag in mapped memory, is served by a timer.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::sync::{Condvar, Once, PoisonError};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use super::copies::Transport;
use super::faults::thread_id;
use super::launches::QueuedLaunch;
use super::machine::{self, AccountId, Id, MACHINE, Machine, lock, with};
use super::managed::Attachment;
use super::memory::Storage;
use super::streams::Stream;
use super::watch::Watch;
use crate::status::{Outcome, failure};

/// A card's queue is finite too: past this many operations of one context, the oldest runs.
const DEPTH: usize = 1024;
const HOST_FUNCTION_DELAY: Duration = Duration::from_millis(100);
/// How long the host may poll memory before the work that it waits for is run.
const POLLING_DELAY: Duration = Duration::from_secs(1);

/// Signalled when a host function ends, and when an operation gets a time.
static CHANGED: Condvar = Condvar::new();

pub(super) enum Work {
    /// An event, or a wait for one.
    Marker,
    Launch(Box<QueuedLaunch>),
    Transport(Transport),
    Prefetch(std::ops::Range<u64>, pages::Processor),
    Attach(u64, Attachment),
    Free(u64),
    HostFunction(unsafe extern "C" fn(*mut c_void), usize),
    /// A host function that this thread is running.
    Running(libc::pid_t),
}

pub(super) struct Operation {
    pub stream: Stream,
    pub account: AccountId,
    pub work: Work,
    /// The operations that must finish first.
    pub after: Vec<Id>,
    watches: Vec<Watch>,
    /// When the timer runs it, if nothing has before.
    due: Option<Instant>,
    /// Whether a query has found it unfinished. The next one runs it, so that polling ends.
    pub polled: bool,
}

impl Machine {
    /// The queued operations that new work on `stream` would have to wait for.
    pub(super) fn predecessors(&self, stream: Stream) -> Vec<Id> {
        let mut seen = BTreeSet::new();
        let latest = self.queue.iter().rev().filter(|(_, operation)| {
            stream.waits_for(operation.stream) && seen.insert(operation.stream.id)
        });
        latest.map(|(&id, _)| id).collect()
    }

    pub(super) fn enqueue(&mut self, stream: Stream, work: Work, watches: Vec<Watch>) -> Id {
        watches.iter().for_each(|watch| self.start_watch(watch));
        // Nothing tells when the host polls registered memory, whose pages cannot be protected.
        let is_registered = |watch: &Watch| {
            let allocation = self.allocation(watch.range.start);
            watch.may_write && allocation.is_some_and(|a| matches!(a.storage, Storage::Registered))
        };
        let delay = match work {
            Work::HostFunction(..) => Some(HOST_FUNCTION_DELAY),
            _ => watches.iter().any(is_registered).then_some(POLLING_DELAY),
        };
        let operation = Operation {
            stream,
            account: self.caller(),
            work,
            after: self.predecessors(stream),
            watches,
            due: None,
            polled: false,
        };
        let id = self.new_id();
        self.queue.insert(id, operation);
        self.count_busy_streams();
        if let Some(delay) = delay {
            self.schedule(id, delay);
        }
        static AT_EXIT: Once = Once::new();
        // SAFETY: the function takes no arguments and never unwinds.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(report_at_exit) });
        id
    }

    fn count_busy_streams(&mut self) {
        let caller = self.caller();
        let busy = self.queue.values().filter(|operation| {
            operation.account == caller
                && matches!(operation.work, Work::Launch(_) | Work::Transport(_))
        });
        let busy: BTreeSet<Id> = busy.map(|operation| operation.stream.id).collect();
        let most = &mut self.accounts[caller].activity.most_busy_streams;
        *most = (*most).max(busy.len() as u64);
    }

    /// Has the timer run an operation after `delay`.
    fn schedule(&mut self, id: Id, delay: Duration) {
        static TIMER: Once = Once::new();
        TIMER.call_once(|| drop(thread::spawn(run_timer)));
        if let Some(operation) = self.queue.get_mut(&id).filter(|one| one.due.is_none()) {
            operation.due = Some(Instant::now() + delay);
            CHANGED.notify_all();
        }
    }

    /// The host has touched `address`, and may be polling it.
    pub(super) fn hasten_watchers(&mut self, address: u64) {
        let writes = |watch: &Watch| watch.may_write && watch.range.contains(&address);
        let mut latest_first = self.queue.iter().rev();
        if let Some((&id, _)) = latest_first.find(|(_, one)| one.watches.iter().any(writes)) {
            self.schedule(id, POLLING_DELAY);
        }
    }

    pub(super) fn is_in_host_function(&self, thread: libc::pid_t) -> bool {
        let runs = |one: &Operation| matches!(one.work, Work::Running(runner) if runner == thread);
        self.queue.values().any(runs)
    }

    /// A host function that waited for the device would wait for itself.
    fn refuse_host_function(&self) -> Outcome {
        if self.is_in_host_function(thread_id()) {
            return Err(failure!(
                CUDA_ERROR_NOT_PERMITTED,
                "a stream's callback must not call CUDA"
            ));
        }
        Ok(())
    }

    pub(super) fn queued(&self, wanted: impl Fn(&Operation) -> bool) -> Vec<Id> {
        let matching = self.queue.iter().filter(|(_, operation)| wanted(operation));
        matching.map(|(&id, _)| id).collect()
    }

    /// `targets` and all that they wait for, in an order in which they can run.
    fn closure(&self, mut targets: Vec<Id>) -> BTreeSet<Id> {
        let mut needed = BTreeSet::new();
        while let Some(id) = targets.pop() {
            if let Some(operation) = self.queue.get(&id)
                && needed.insert(id)
            {
                targets.extend(&operation.after);
            }
        }
        needed
    }

    pub(super) fn discard_work(&mut self, context: Id) {
        for id in self.queued(|operation| operation.stream.context == context) {
            self.retire(id);
        }
    }

    fn retire(&mut self, id: Id) -> Option<Operation> {
        let operation = self.queue.remove(&id)?;
        (operation.watches.iter()).for_each(|watch| self.end_watch(watch));
        if let Work::Running(_) = operation.work {
            self.close_opened_pages(operation.stream.context);
            CHANGED.notify_all();
        }
        Some(operation)
    }

    /// Runs an operation whose turn has come, or says what has to happen outside the lock.
    fn step(&mut self, id: Id) -> Step {
        let Some(operation) = self.queue.get_mut(&id) else {
            return Step::Done;
        };
        let (context, account) = (operation.stream.context, operation.account);
        let work = match operation.work {
            Work::Running(_) => return Step::Wait,
            _ if self.contexts[&context].sticky.is_some() => Work::Marker,
            Work::HostFunction(function, data) => {
                operation.work = Work::Running(thread_id());
                return Step::Call(function, data);
            }
            _ => std::mem::replace(&mut operation.work, Work::Marker),
        };
        let outcome = match work {
            Work::Launch(launch) => self.run_launch(id, context, account, *launch),
            Work::Transport(transport) => self.run_transport(id, context, account, transport),
            Work::Prefetch(range, to) => self.run_prefetch(account, range, to),
            Work::Attach(address, attachment) => self.run_attach(address, attachment),
            Work::Free(address) => {
                self.remove_allocation(address);
                Ok(())
            }
            Work::Marker | Work::HostFunction(..) | Work::Running(_) => Ok(()),
        };
        if let Err(failure) = outcome {
            if failure.announce {
                (self.outbox).push(machine::Message::Notice(failure.words.clone()));
            }
            self.context_mut(context).sticky = Some(failure.unannounced());
        }
        self.retire(id);
        Step::Done
    }
}

enum Step {
    Done,
    /// Another thread is running this host function.
    Wait,
    Call(unsafe extern "C" fn(*mut c_void), usize),
}

/// Runs `targets` and all that they wait for.
fn run(targets: Vec<Id>) -> Outcome {
    if targets.is_empty() {
        return Ok(());
    }
    let needed = with(|machine| {
        machine.refuse_host_function()?;
        Outcome::Ok(machine.closure(targets))
    })?;
    for id in needed {
        match with(|machine| machine.step(id)) {
            Step::Done => {}
            Step::Wait => drop(CHANGED.wait_while(lock(), |m| m.queue.contains_key(&id))),
            Step::Call(function, data) => {
                // SAFETY: the program gave this function with this data, to be called once.
                unsafe { function(ptr::with_exposed_provenance_mut(data)) };
                with(|machine| machine.retire(id));
            }
        }
    }
    Ok(())
}

/// Waits for `targets`, as a synchronising call does, and returns the context's error if it has one.
pub(super) fn finish(context: Id, targets: Vec<Id>) -> Outcome {
    run(targets)?;
    with(|machine| {
        machine.hand_back(context);
        (machine.contexts[&context].sticky.clone()).map_or(Ok(()), Err)
    })
}

pub(super) fn finish_context(context: Id) -> Outcome {
    let all = with(|machine| machine.queued(|one| one.stream.context == context));
    finish(context, all)
}

/// Waits for a context, and for any other's work that is known to use the allocation at `address`.
pub(super) fn finish_users(context: Id, address: u64) -> Outcome {
    let users = with(|machine| {
        let range = machine.allocation(address).map(|one| one.range());
        let within = |address: u64| range.as_ref().is_some_and(|one| one.contains(&address));
        machine.queued(|operation| {
            operation.stream.context == context
                || operation.watches.iter().any(|one| within(one.range.start))
        })
    });
    finish(context, users)
}

pub(crate) fn finish_current_context() -> Outcome {
    finish_context(with(Machine::current)?)
}

pub(super) fn finish_own_work() -> Outcome {
    let (own, contexts) = with(|machine| {
        let account = machine.caller();
        let own = machine.queued(|operation| operation.account == account);
        let contexts = own.iter().map(|id| machine.queue[id].stream.context);
        let contexts: BTreeSet<_> = contexts.collect();
        (own, contexts)
    });
    run(own)?;
    with(|machine| contexts.iter().for_each(|&id| machine.hand_back(id)));
    Ok(())
}

/// Has `enqueue` add work that uses `addresses` to a stream, and returns without waiting for it.
pub(super) fn submit(
    stream: Id,
    addresses: &[u64],
    enqueue: impl FnOnce(&mut Machine, Stream) -> Outcome,
) -> Outcome {
    let overflow = with(|machine| {
        machine.refuse_host_function()?;
        addresses.iter().for_each(|&one| machine.share_memory(one));
        let stream = machine.stream(stream)?;
        enqueue(machine, stream)?;
        let mut queued = machine.queued(|one| one.stream.context == stream.context);
        queued.truncate(queued.len().saturating_sub(DEPTH));
        Outcome::Ok(queued)
    })?;
    run(overflow)
}

fn run_timer() {
    let mut machine = lock();
    loop {
        let timed = machine
            .queue
            .iter_mut()
            .filter(|(_, one)| one.due.is_some());
        let wait = match timed.min_by_key(|(_, operation)| operation.due) {
            Some((&id, operation)) => {
                let wait = operation.due.map(|due| due - Instant::now());
                if wait.is_some_and(|wait| wait.is_zero()) {
                    operation.due = None;
                    // On a thread of its own, as a host function may block.
                    thread::spawn(move || run(vec![id]));
                }
                wait
            }
            None => None,
        };
        let waited = CHANGED.wait_timeout(machine, wait.unwrap_or(Duration::MAX));
        machine = waited.unwrap_or_else(PoisonError::into_inner).0;
    }
}

/// A program that reads stale results often exits at once. It should still hear why they were stale.
extern "C" fn report_at_exit() {
    let _ = std::panic::catch_unwind(|| {
        let Ok(mut machine) = MACHINE.try_lock() else {
            return;
        };
        while let Some(&id) = machine.queue.keys().next()
            && !machine.early.is_empty()
            && matches!(machine.step(id), Step::Done)
        {}
        let mut messages = std::mem::take(&mut machine.outbox);
        messages.extend((machine.accounts.iter_mut()).flat_map(|one| one.unsaid.drain(..)));
        drop(machine);
        machine::print(messages);
    });
}
