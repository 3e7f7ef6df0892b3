//! The part of LLVM's C interface that the linker uses, on the library in rustc's sysroot.
//!
//! The published bindings link one LLVM release at build time; this must load whichever the
//! user's rustc has. The linker is a short-lived process, so nothing here is ever freed.

mod api;
mod machine;
mod module;
mod value;

pub use api::load;
pub use machine::Machine;
pub use module::Module;
pub use value::{Linkage, Location, Opcode, Value};
