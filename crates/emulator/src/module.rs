//! A module is a program whose variables have been given memory on one device.

use crate::{ExternalAccess, Launch, LaunchError, Memory, MemoryError, Program, Report};

/// Where a module's variable lives. The host reads and writes it through [`Memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its device address.
    pub address: u64,
    /// Its size.
    pub bytes: u64,
}

/// A program loaded on a device. Use it only with the [`Memory`] that it was loaded into.
#[derive(Clone)]
pub struct Module {
    program: Program,
    device: u32,
}

impl Module {
    /// Allocates and initialises the program's variables, managed ones too, in device memory.
    pub fn load(program: &Program, memory: &mut Memory, device: u32) -> Result<Self, MemoryError> {
        Self::load_with(program, memory, device, &[])
    }

    /// As [`load`](Self::load), but each variable named in `placed` lives at the address given,
    /// in a range that the caller has attached. Its initial value is written there.
    pub fn load_with(
        program: &Program,
        _memory: &mut Memory,
        device: u32,
        _placed: &[(&str, u64)],
    ) -> Result<Self, MemoryError> {
        Ok(Self {
            program: program.clone(),
            device,
        })
    }

    /// Frees the variables that loading allocated.
    pub fn unload(self, _memory: &mut Memory) {}

    /// The program that was loaded.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The device that it was loaded on.
    pub fn device(&self) -> u32 {
        self.device
    }

    /// The global or constant variable with this name.
    pub fn symbol(&self, _name: &str) -> Option<Symbol> {
        None
    }

    /// Checks a launch without running it.
    pub fn check(&self, launch: &Launch) -> Result<(), LaunchError> {
        launch.check(&self.program).map(drop)
    }

    /// Runs a kernel to its end. A bug in the kernel is a finding in the report, not an error.
    pub fn launch(&self, memory: &mut Memory, launch: &Launch) -> Result<Report, LaunchError> {
        self.launch_observed(memory, launch, &mut |_| {})
    }

    /// As [`launch`](Self::launch), and calls `observer` before each warp's access to an external range.
    pub fn launch_observed(
        &self,
        _memory: &mut Memory,
        launch: &Launch,
        _observer: &mut dyn FnMut(&ExternalAccess),
    ) -> Result<Report, LaunchError> {
        self.check(launch)?;
        unreachable!("no program can be parsed yet")
    }
}
