//! Ordinary kernels, written as a user would write them: `gpulab compare --filter plain-rust`.
//!
//! They measure the compiler, so none may be tuned to suit it. `twins.cu` has the same in CUDA C++,
//! and `launches.txt` says how each is launched.
#![no_std]

mod atomics;
mod integers;
mod maths;
mod products;
mod searches;
mod sequences;
mod stencils;
