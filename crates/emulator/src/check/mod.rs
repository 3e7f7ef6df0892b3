//! The bookkeeping behind findings: who last touched each word, what orders two accesses, and
//! which values are undefined.

mod clock;
mod order;
mod shadow;
mod taint;

pub use order::{Arrival, Order, Releases};
pub use shadow::{Conflict, Layout, Shadow, Touch};
pub use taint::{Cause, Taint, Undefined};
