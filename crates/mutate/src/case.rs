//! One kernel with its launch and its faults, as plain data that `sanitize.py` reads too.

use anyhow::Result;
use emulator::{
    Hooks, Launch, Memory, Module, Program, Report, Seeded, TensorAxis, TensorMap, TexelFormat,
    Texture,
};
use serde::{Deserialize, Serialize};

use crate::faults::Mutant;

/// These launches are small, so an endless one can be stopped early.
const INSTRUCTION_BUDGET: u64 = 20_000_000;

#[derive(Serialize, Deserialize)]
pub struct Case {
    /// The source and the kernel, such as `gpu: vector_add`.
    pub name: String,
    pub kernel: String,
    /// Its module, without the other kernels.
    pub ptx: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared: u32,
    /// Packed, but for the addresses.
    pub parameters: Vec<u8>,
    /// Where each of those starts.
    pub offsets: Vec<usize>,
    pub buffers: Vec<Buffer>,
    pub symbols: Vec<(String, Vec<u8>)>,
    pub mutants: Vec<Mutant>,
}

#[derive(Serialize, Deserialize)]
pub struct Buffer {
    /// Where among the parameters its address goes.
    pub at: usize,
    pub bytes: Vec<u8>,
    /// False for an output, which starts unwritten.
    pub is_uploaded: bool,
    /// Whether it is passed as a texture of `i32`.
    pub is_texture: bool,
    /// If it is passed as a swizzled tensor map of `bf16`: its columns, and the rows in a tile.
    pub map: Option<(u64, u32)>,
}

impl Buffer {
    /// Puts its address or its texture among the parameters, or a tensor map of that address.
    pub fn pass(&self, address: u64, parameters: &mut [u8]) {
        let Some((columns, tile_rows)) = self.map else {
            return parameters[self.at..][..8].copy_from_slice(&address.to_le_bytes());
        };
        let rows = self.bytes.len() as u64 / 2 / columns;
        let axes = [(columns, 0, 64), (rows, 2 * columns, tile_rows)];
        let map = TensorMap {
            address,
            element_bytes: 2,
            axes: Vec::from(axes.map(|(length, stride, box_length)| TensorAxis {
                length,
                stride,
                box_length,
            })),
            swizzle_bytes: 128,
            fills_with_nan: false,
        };
        parameters[self.at..][..128].copy_from_slice(&map.to_bytes());
    }
}

pub struct Run {
    pub report: Report,
    /// The buffers, and then the module's variables.
    pub contents: Vec<Vec<u8>>,
    /// Whether some of a buffer is still unwritten.
    pub has_holes: bool,
}

impl Case {
    /// Runs `ptx`, which is the case's or a mutant's, in order or under a seeded schedule.
    pub fn run(&self, ptx: &str, seed: Option<u64>) -> Result<Run> {
        let mut memory = Memory::new();
        let module = Module::load(&Program::parse(ptx)?, &mut memory, 0)?;
        let mut launch = Launch::new(&self.kernel, self.grid, self.block, self.parameters.clone());
        launch.dynamic_shared_bytes = self.shared;
        launch.options.instruction_budget = INSTRUCTION_BUDGET;
        let mut ranges = Vec::new();
        for buffer in &self.buffers {
            let bytes = buffer.bytes.len() as u64;
            let address = memory.allocate(0, bytes)?;
            if buffer.is_uploaded {
                memory.write(address, &buffer.bytes)?;
            }
            let texture = Texture {
                address,
                bytes,
                format: TexelFormat::I32,
                channels: 1,
                normalized: false,
            };
            let passed = if buffer.is_texture {
                memory.create_texture(texture)?
            } else {
                address
            };
            buffer.pass(passed, &mut launch.parameters);
            ranges.push((address, bytes));
        }
        for (name, bytes) in &self.symbols {
            memory.write(
                module.symbol(name).map_or(0, |symbol| symbol.address),
                bytes,
            )?;
        }
        let variables = module.program().variables().iter();
        let variables = variables.filter_map(|variable| module.symbol(&variable.name));
        ranges.extend(variables.map(|symbol| (symbol.address, symbol.bytes)));

        let mut schedule = seed.map(Seeded::new);
        let mut hooks = Hooks::default();
        hooks.schedule = schedule.as_mut().map(|schedule| schedule as _);
        let report = module.launch_with(&mut memory, &launch, hooks)?;
        let (mut contents, mut has_holes) = (Vec::new(), false);
        for (address, bytes) in ranges {
            memory.read(address, contents.push_mut(vec![0; bytes as usize]))?;
            has_holes |= memory.first_uninitialized(address, bytes)?.is_some();
        }
        Ok(Run {
            report,
            contents,
            has_holes,
        })
    }
}
