//! All of the emulated device's state, behind one lock. The other modules each add their part of its
//! methods.
//!
//! The fault handler needs the lock too. So code that holds it never touches the program's view of
//! pinned or managed memory, never calls the program, and never prints.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use emulator::Memory;
use pages::MAX_GPUS;

use super::activity::{Activity, Finding};
use super::contexts::Context;
use super::managed::ManagedSpace;
use super::memory::Allocation;
use super::modules::{Function, LoadedModule};
use super::queue::Operation;
use super::settings::{self, Settings};
use super::streams::{Event, Stream};
use super::watch::EarlyAccesses;
use crate::selection::Error;
use crate::status;

/// A handle, or an operation's place in the order of submission. None is used twice.
pub(crate) type Id = usize;
/// An index into [`Machine::accounts`].
pub(super) type AccountId = usize;

/// What belongs to one thread. It outlives the thread, whose buffers and queued work may.
pub(super) struct Account {
    pub settings: Settings,
    pub activity: Activity,
    pub managed: ManagedSpace,
    /// The thread's stack of contexts. The last is current.
    pub contexts: Vec<Id>,
    /// The thread's primary context on each device.
    pub primaries: BTreeMap<u32, Id>,
    /// The device memory in use in the thread's contexts, by device.
    pub used_bytes: [u64; MAX_GPUS as usize],
    /// What the fault handler found, for this thread to print.
    pub unsaid: Vec<Message>,
}

impl Account {
    fn new(settings: Settings) -> Self {
        Self {
            settings,
            activity: Activity::default(),
            managed: ManagedSpace::new(settings.concurrent_managed_access),
            contexts: Vec::new(),
            primaries: BTreeMap::new(),
            used_bytes: [0; _],
            unsaid: Vec::new(),
        }
    }

    pub fn configure(&mut self, settings: Settings) -> Result<(), Error> {
        let concurrent = settings.concurrent_managed_access;
        if concurrent != self.settings.concurrent_managed_access {
            if !self.managed.is_empty() {
                return Err(Error::BadSetting {
                    setting: "concurrent_managed_access",
                    value: concurrent.to_string(),
                    expected: "left as it is while managed memory is allocated",
                });
            }
            self.managed = ManagedSpace::new(concurrent);
        }
        self.settings = settings;
        Ok(())
    }

    pub fn free_bytes(&self, device: u32) -> u64 {
        let used = self.used_bytes[device as usize];
        self.settings.memory_bytes.saturating_sub(used)
    }
}

/// Text that waits for the lock to be released.
pub(super) enum Message {
    /// A kernel's own, for stdout.
    Output(String),
    /// The device's, for stderr.
    Notice(String),
}

#[derive(Default)]
pub(crate) struct Machine {
    pub(super) memory: Memory,
    pub(super) accounts: Vec<Account>,
    pub(super) contexts: BTreeMap<Id, Context>,
    /// How often each device's primary context is retained, by all threads together.
    pub(super) retained: [u32; MAX_GPUS as usize],
    pub(super) streams: BTreeMap<Id, Stream>,
    pub(super) events: BTreeMap<Id, Event>,
    pub(super) modules: BTreeMap<Id, LoadedModule>,
    pub(super) functions: BTreeMap<Id, Function>,
    /// Every live allocation and module variable, by address.
    pub(super) allocations: BTreeMap<u64, Allocation>,
    /// The work that has been submitted and has not finished.
    pub(super) queue: BTreeMap<Id, Operation>,
    pub(super) early: EarlyAccesses,
    pub(super) outbox: Vec<Message>,
    pub(super) last_id: Id,
}

pub(super) static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(|| {
    Mutex::new(Machine {
        // Each account keeps its own limit.
        memory: Memory::with_capacity(u64::MAX),
        // Handles 0, 1 and 2 name default streams.
        last_id: 0xff,
        ..Machine::default()
    })
});

thread_local! {
    static ACCOUNT: Cell<Option<AccountId>> = const { Cell::new(None) };
}

pub(super) fn lock() -> MutexGuard<'static, Machine> {
    MACHINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `action` under the lock, and then prints what it had to say.
pub(crate) fn with<T>(action: impl FnOnce(&mut Machine) -> T) -> T {
    let mut machine = lock();
    let result = action(&mut machine);
    let unsaid = ACCOUNT.get().map(|id| &mut machine.accounts[id].unsaid);
    let mut messages = unsaid.map(mem::take).unwrap_or_default();
    messages.append(&mut machine.outbox);
    drop(machine);
    print(messages);
    result
}

pub(super) fn print(messages: Vec<Message>) {
    for message in messages {
        match message {
            Message::Output(text) => print!("{text}"),
            Message::Notice(text) => status::announce(&format!("gpulab (emulated): {text}")),
        }
    }
}

impl Machine {
    pub(super) fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    /// The calling thread's account, opened on first use.
    pub(super) fn caller(&mut self) -> AccountId {
        ACCOUNT.get().unwrap_or_else(|| {
            // Selecting the device has refused bad settings already.
            let settings = settings::from_environment().unwrap_or_default();
            self.accounts.push(Account::new(settings));
            ACCOUNT.set(Some(self.accounts.len() - 1));
            self.accounts.len() - 1
        })
    }

    pub(super) fn own_account(&mut self) -> &mut Account {
        let id = self.caller();
        &mut self.accounts[id]
    }

    pub(super) fn report(&mut self, account: AccountId, finding: Finding) {
        self.outbox.push(Message::Notice(finding.to_string()));
        self.accounts[account].activity.add_finding(finding);
    }
}
