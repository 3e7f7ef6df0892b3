//! A block runs its warps in turn, each as far as it can go, and then opens the barriers.

use rustc_hash::FxHashMap;

use super::barrier::Filling;
use super::warp::{Running, Warp};
use super::{Machine, Stop, position};
use crate::check::{Order, Shadow, Undefined};
use crate::memory::Storage;

/// A lock may pass to each lane of a warp in turn, a round at a time, before another block is tried.
const SPINNING_ROUNDS: u32 = 34;

/// What a block's warps share.
pub struct Block {
    pub position: [u32; 3],
    pub shared: Storage,
    pub shadow: Shadow,
    /// The origins of undefined values that were stored to shared memory, by offset.
    pub undefined: FxHashMap<usize, Undefined>,
    pub order: Order,
    /// The barriers for part of the block that some warps have reached, by number.
    pub arrivals: FxHashMap<u32, Filling>,
}

/// A block that has started.
pub struct Resident {
    pub block: Block,
    pub warps: Vec<Warp>,
}

pub enum Outcome {
    Finished,
    Spinning,
}

impl Resident {
    pub fn new(machine: &mut Machine, number: u64) -> Self {
        let bytes = machine.shared_bytes;
        let block = Block {
            position: position(number, machine.launch.grid),
            shared: Storage::unwritten(bytes as usize),
            // What an earlier block left in a shadow is older than this block, and so ignored.
            shadow: machine
                .spare_shadows
                .pop()
                .unwrap_or_else(|| Shadow::new(bytes.into())),
            undefined: FxHashMap::default(),
            arrivals: FxHashMap::default(),
            order: Order::new(number, machine.blocks, machine.threads),
        };
        let warps = (0..machine.threads.div_ceil(32))
            .map(|index| Warp::new(machine, index as usize))
            .collect();
        Self { block, warps }
    }

    pub fn run(&mut self, machine: &mut Machine) -> Result<Outcome, Stop> {
        let mut spinning_rounds = 0;
        while spinning_rounds < SPINNING_ROUNDS {
            for warp in self.warps.iter_mut().filter(|warp| warp.live != 0) {
                Running::new(machine, &mut self.block, warp).run()?;
            }
            if self.warps.iter().all(|warp| warp.live == 0) {
                return Ok(Outcome::Finished);
            }
            spinning_rounds += u32::from(self.warps.iter().any(|warp| warp.is_polling));
            if !self.open_barriers(machine) && !self.warps.iter().any(Warp::has_yielded) {
                return Err(self.report_deadlock(machine));
            }
        }
        Ok(Outcome::Spinning)
    }
}
