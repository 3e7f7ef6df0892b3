//! Ordinary Rust that must compute the same on the host and on a device.
//!
//! Each kernel here takes one thread for each element of its input.

#![no_std]
#![allow(improper_ctypes_definitions, clippy::missing_safety_doc)]

extern crate alloc;

pub mod device;
pub mod language;
pub mod maths;
pub mod roundings;
