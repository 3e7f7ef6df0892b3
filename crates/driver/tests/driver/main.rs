//! The driver as a cust program meets it.

mod child;
mod conformance;
#[path = "../../card/digest.rs"]
mod digest;
mod graphs;
mod lab;
mod managed;
mod memory;
mod mock_driver;
mod process;
mod races;
mod resources;
mod schedules;
mod streams;
mod tensor;
mod textures;
mod threads;
mod unwritten;
