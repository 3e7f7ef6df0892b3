//! What the emulated GPU says of itself: the limits of compute capability 9.0, on a very small chip.
//!
//! It has no clocks and no bus, so those attributes are 0.

use emulator::limits;

use super::machine::Machine;
use crate::status::{Outcome, failure};

pub(crate) const NAME: &str = "gpulab emulated GPU";
pub(super) const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
pub(super) const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;
/// The part of a multiprocessor's shared memory that the system keeps for each block.
pub(super) const RESERVED_SHARED_BYTES: u32 = 1024;
pub(super) const SHARED_BYTES_PER_MULTIPROCESSOR: u32 =
    limits::SHARED_BYTES + RESERVED_SHARED_BYTES;
pub(super) const TEXTURE_ALIGNMENT: u32 = 512;
/// The priorities of streams, least and greatest. They have no effect.
pub(crate) const PRIORITIES: (i32, i32) = (0, -5);

pub(super) fn multiprocessors() -> u32 {
    emulator::Options::default().multiprocessors
}

macro_rules! attributes {
    ($attribute:expr, $($($name:ident)|+ => $value:expr,)*) => {
        match $attribute {
            $($(which if which == cust_raw::CUdevice_attribute::$name as u32 => $value,)+)*
            _ => 0,
        }
    };
}

impl Machine {
    pub fn device_count(&mut self) -> i32 {
        self.own_account().settings.gpus as i32
    }

    /// Checks a device's ordinal.
    pub fn device(&mut self, ordinal: i32) -> Outcome<u32> {
        let count = self.device_count();
        if (0..count).contains(&ordinal) {
            return Ok(ordinal as u32);
        }
        Err(failure!(
            CUDA_ERROR_INVALID_DEVICE,
            "there is no device {ordinal}: GPULAB_EMULATED_GPUS is {count}"
        ))
    }

    pub fn total_memory(&mut self, device: i32) -> Outcome<usize> {
        self.device(device)?;
        Ok(self.own_account().settings.memory_bytes as usize)
    }

    pub fn can_access_peer(&mut self, device: i32, peer: i32) -> Outcome<i32> {
        Ok((self.device(device)? != self.device(peer)?).into())
    }

    pub fn device_attribute(&mut self, attribute: u32, device: i32) -> Outcome<i32> {
        /// Past the last attribute of CUDA 13.0.
        const END: u32 = 148;
        let device = self.device(device)?;
        if !(1..END).contains(&attribute) {
            return Err(failure!(
                CUDA_ERROR_INVALID_VALUE,
                "there is no device attribute {attribute}"
            ));
        }
        let concurrent = self.own_account().settings.concurrent_managed_access;
        let value: u32 = attributes! { attribute,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => 9,
            CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => multiprocessors(),
            CU_DEVICE_ATTRIBUTE_WARP_SIZE => 32,
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK => limits::THREADS_PER_BLOCK,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X => limits::BLOCK[0],
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y => limits::BLOCK[1],
            CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z => limits::BLOCK[2],
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X => limits::GRID[0],
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y => limits::GRID[1],
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z => limits::GRID[2],
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => THREADS_PER_MULTIPROCESSOR,
            CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR => BLOCKS_PER_MULTIPROCESSOR,
            CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK
            | CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR => 1 << 16,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK => limits::STATIC_SHARED_BYTES,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => limits::SHARED_BYTES,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
                => SHARED_BYTES_PER_MULTIPROCESSOR,
            CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK => RESERVED_SHARED_BYTES,
            CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY => limits::CONSTANT_BYTES as u32,
            CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE => 1 << 20,
            CU_DEVICE_ATTRIBUTE_MAX_PITCH => i32::MAX as u32,
            CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT => TEXTURE_ALIGNMENT,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH => 1 << 28,
            CU_DEVICE_ATTRIBUTE_PCI_BUS_ID => device,
            CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT => 2,
            CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS => concurrent.into(),
            CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY
            | CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING
            | CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY
            | CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED
            | CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM
            | CU_DEVICE_ATTRIBUTE_GPU_OVERLAP
            | CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS
            | CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED
            | CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED => 1,
        };
        Ok(value as i32)
    }
}
