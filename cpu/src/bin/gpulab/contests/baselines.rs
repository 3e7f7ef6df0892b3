//! `baselines/`, built with the user's nvcc for their card.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use compare::Toolkit;

macro_rules! text {
    ($folder:literal, $name:literal) => {
        include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../baselines/",
            $folder,
            $name
        ))
    };
}

macro_rules! sources {
    ($folder:literal: $($name:literal),*) => { [$(($name, text!($folder, $name))),*] };
}

const SOURCES: [(&str, &str); 13] = sources!("":
    "add.cu", "cub.cu", "element.cuh", "four.cuh", "histogram.cu", "lookup.cu", "matmul.cu", "mma.cu", "scan.cu",
    "softmax.cu", "sum.cu", "transpose.cu", "twins.cu"
);

pub const PLAIN_RUST: [(&str, &str); 8] = sources!("plain/":
    "kernels.rs", "atomics.rs", "integers.rs", "maths.rs", "products.rs", "searches.rs", "sequences.rs", "stencils.rs"
);
pub const PLAIN_CUDA: [(&str, &str); 8] = sources!("plain/":
    "twins.cu", "atomics.cuh", "integers.cuh", "maths.cuh", "products.cuh", "searches.cuh", "sequences.cuh", "stencils.cuh"
);
pub const PLAIN_LAUNCHES: &str = text!("plain/", "launches.txt");
pub const PLAIN_SMALL: &str = text!("plain/", "small.txt");

pub fn twins_ptx(toolkit: &Toolkit) -> Result<String> {
    let built = toolkit.build(&SOURCES, "twins.cu", "twins.ptx", &["-ptx"])?;
    Ok(fs::read_to_string(built)?)
}

pub fn twins_cubin(toolkit: &Toolkit) -> Result<Vec<u8>> {
    let built = toolkit.build(&SOURCES, "twins.cu", "twins.cubin", &["-cubin"])?;
    Ok(fs::read(built)?)
}

pub fn cub_library(toolkit: &Toolkit) -> Result<PathBuf> {
    let flags = ["-shared", "-Xcompiler=-fPIC"];
    toolkit.build(&SOURCES, "cub.cu", "libcub.so", &flags)
}
