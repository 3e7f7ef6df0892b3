//! The bookkeeping behind findings: who last touched each word, what orders two accesses, and
//! which values are undefined.

mod clock;
mod judge;
mod order;
mod shadow;
mod taint;

pub use judge::{Conflict, Layout, Touch};
pub use order::{Arrival, Order, Releases};
pub use shadow::Shadow;
pub use taint::{Cause, Taint, Undefined};
