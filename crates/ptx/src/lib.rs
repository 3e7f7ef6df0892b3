//! Reads PTX text into a syntax tree.

mod error;

pub use error::{Error, Position};
