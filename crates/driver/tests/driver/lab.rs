//! A context, the test kernels and a stream.

use cust::error::CudaResult;
use cust::prelude::*;
use driver::emulated::{self, Settings};

pub const PTX: &str = include_str!("kernels.ptx");

pub struct Lab {
    pub module: Module,
    pub stream: Stream,
    pub context: Context,
}

pub fn stream() -> Stream {
    Stream::new(StreamFlags::DEFAULT, None).unwrap()
}

pub fn address<T>(slice: &[T]) -> u64 {
    slice.as_ptr() as u64
}

/// The kinds of this thread's findings since the last take.
pub fn findings() -> Vec<&'static str> {
    let findings = emulated::take_activity().findings;
    findings.iter().map(|finding| finding.kind()).collect()
}

#[track_caller]
pub fn assert_explained(parts: &[&str]) {
    let words = driver::explain_last_error().unwrap();
    assert!(parts.iter().all(|part| words.contains(part)), "{words}");
}

impl Lab {
    /// On the emulated device.
    pub fn new() -> Self {
        Self::with(Settings::default())
    }

    pub fn with(settings: Settings) -> Self {
        emulated::configure(settings).unwrap();
        Self::as_environment_says()
    }

    pub fn as_environment_says() -> Self {
        let context = cust::quick_init().unwrap();
        Self {
            module: Module::from_ptx(PTX, &[]).unwrap(),
            stream: stream(),
            context,
        }
    }

    /// Queues a kernel whose arguments all have 64 bits.
    pub fn launch_on(
        &self,
        stream: &Stream,
        kernel: &str,
        (blocks, threads, shared): (u32, u32, u32),
        arguments: &[u64],
    ) -> CudaResult<()> {
        let kernel = self.module.get_function(kernel)?;
        let pointer = |argument: &u64| std::ptr::from_ref(argument).cast_mut().cast();
        let arguments: Vec<_> = arguments.iter().map(pointer).collect();
        // SAFETY: each test passes what its kernel takes, or means the device to object.
        unsafe { stream.launch(&kernel, blocks, threads, shared, &arguments) }
    }

    pub fn launch(&self, kernel: &str, threads: u32, arguments: &[u64]) {
        (self.launch_on(&self.stream, kernel, (1, threads, 0), arguments)).unwrap();
    }

    /// Queues `y += x`.
    pub fn add(&self, x: u64, y: u64, elements: usize) {
        self.launch("add", 256, &[x, y, elements as u64]);
    }

    pub fn synchronize(&self) {
        self.stream.synchronize().unwrap();
    }
}
