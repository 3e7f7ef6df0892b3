//! Puts each static in the memory that its attribute names, and checks that they all fit.

use super::all_users;
use crate::Error;
use crate::llvm::{Module, Value};

/// cuda_std's name for the shared memory whose size is given at the launch.
pub const DYNAMIC_SHARED: &str = "_Zcuda_std_dyn_shared";
const MANAGED_SECTION: &str = ".managed";

const GLOBAL: u32 = 1;
const SHARED: u32 = 3;
const CONSTANT: u32 = 4;
const LOCAL: u32 = 5;

const CONSTANT_BYTES: u64 = 64 << 10;
const STATIC_SHARED_BYTES: u64 = 48 << 10;

pub fn place(module: &Module) -> Result<(), Error> {
    for global in module.statics() {
        let section = global.section();
        let space = match section.strip_prefix(".space").map(str::parse) {
            Some(Ok(space)) => space,
            _ if global.name() == DYNAMIC_SHARED => SHARED,
            _ if section == MANAGED_SECTION || (global.is_defined() && is_exported(global)) => {
                GLOBAL
            }
            _ => continue,
        };
        match space {
            LOCAL => return Err(Error::LocalStatic(global.source_name())),
            SHARED if global.has_initial_value() => {
                return Err(Error::InitialisedShared(global.source_name()));
            }
            _ => {}
        }
        let moved = global.move_to_space(space);
        if space != SHARED && is_exported(moved) {
            moved.let_host_write();
        }
        if section == MANAGED_SECTION {
            module.annotate(moved, "managed");
        }
    }
    Ok(())
}

fn is_exported(global: Value) -> bool {
    !global.is_local() && !global.name().starts_with("llvm.")
}

/// Checks the limits, once the optimiser has dropped what is never used.
pub fn finish(module: &Module) -> Result<(), Error> {
    let in_space = |space: u32| -> Vec<Value> {
        let all = module.statics().into_iter();
        all.filter(|global| global.address_space() == space)
            .collect()
    };
    let constants = in_space(CONSTANT);
    if total_bytes(&constants) > CONSTANT_BYTES {
        return Err(Error::TooMuchConstant {
            bytes: total_bytes(&constants),
            statics: describe(&constants),
        });
    }
    let shared: Vec<_> = in_space(SHARED)
        .into_iter()
        .map(|one| (one, all_users(one)))
        .collect();
    for kernel in module
        .functions()
        .into_iter()
        .filter(|function| function.is_kernel())
    {
        let used = shared.iter().filter(|(_, users)| users.contains(&kernel));
        let used: Vec<Value> = used.map(|&(global, _)| global).collect();
        if total_bytes(&used) > STATIC_SHARED_BYTES {
            return Err(Error::TooMuchShared {
                kernel: kernel.name(),
                bytes: total_bytes(&used),
                statics: describe(&used),
            });
        }
    }
    Ok(())
}

fn total_bytes(statics: &[Value]) -> u64 {
    statics.iter().fold(0, |end, global| {
        end.next_multiple_of(global.alignment().max(1).into()) + global.size()
    })
}

fn describe(statics: &[Value]) -> String {
    let each = statics
        .iter()
        .map(|one| format!("`{}` ({} bytes)", one.source_name(), one.size()));
    each.collect::<Vec<String>>().join(", ")
}
