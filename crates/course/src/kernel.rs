//! A kernel exercise: the checker is the host. It launches through cust, so the same code serves
//! the emulated device for the verdict, and a real one for the time.

use std::ffi::c_void;

use anyhow::anyhow;
use cust::error::CudaResult;
use cust::prelude::*;
use driver::emulated::{self, Finding};
use explain::{Reporter, Sources};

use crate::case::{Case, Passing};
use crate::judge::{OrVerdict, Run};
use crate::verdict::{Answer, Draft};
use crate::workshop::Workshop;
use crate::{Problem, Status, harness};

/// The PTX of an answer, if it has the kernel and the variables that the lesson needs.
pub fn build(workshop: &Workshop, answer: Answer, case: &Case) -> OrVerdict<String> {
    let ptx = match workshop.build_kernels(&answer.lesson.name, answer.text)? {
        Ok(ptx) => ptx,
        Err(messages) => return Ok(Err(answer.does_not_compile(&messages))),
    };
    let Some(mismatch) = mismatch(&ptx, case) else {
        return Ok(Ok(ptx));
    };
    let draft = Draft::new("signature", mismatch)
        .at(answer.line_with(&format!("fn {}", case.function)), "")
        .help("keep the names and the types that the exercise came with");
    Ok(Err(answer.fails(Status::CompileError, draft)))
}

fn mismatch(ptx: &str, case: &Case) -> Option<String> {
    let program = match emulator::Program::parse(ptx) {
        Ok(program) => program,
        Err(error) => return Some(format!("the emulated device cannot run its PTX: {error}")),
    };
    let name = &case.function;
    let Some(kernel) = program.kernel(name) else {
        return Some(format!("there is no `#[kernel]` named `{name}`"));
    };
    let sizes = case.arguments.iter().flat_map(|data| match data.passing {
        Passing::Value => vec![data.bytes.len()],
        Passing::Pointer => vec![8],
        Passing::Slice => vec![8, 8],
    });
    if !sizes.eq(kernel.parameters.iter().map(|one| one.bytes as usize)) {
        let wanted: Vec<_> = case.arguments.iter().map(|it| it.declaration()).collect();
        return Some(format!(
            "the kernel has to be `{name}({})`",
            wanted.join(", ")
        ));
    }
    let lacking = case.symbols.iter().find(|symbol| {
        let mut variables = program.variables().iter();
        !variables.any(|one| one.name == symbol.name && one.bytes == symbol.bytes.len() as u64)
    })?;
    Some(format!(
        "it needs a `#[no_mangle]` static `{}` of {} bytes",
        lacking.name,
        lacking.bytes.len()
    ))
}

/// Runs one case on the emulated device.
pub fn emulate(answer: Answer, ptx: &str, case: &Case) -> OrVerdict<Run> {
    driver::select(Some(driver::Choice::Emulated))?;
    driver::set_quiet(true);
    let _context = cust::quick_init()?;
    emulated::set_instruction_budget(harness::INSTRUCTION_BUDGET);
    let refused = |error| anyhow!(harness::explain(error));
    let loaded = Loaded::new(ptx, case).map_err(refused)?;
    emulated::take_activity();
    loaded.launch().map_err(refused)?;
    let mut activity = emulated::take_activity();

    let sources = Sources {
        ptx_name: "its PTX",
        ptx,
    };
    let reporter = Reporter::new(sources).coloured();
    let findings = activity.findings.iter().map(|finding| match finding {
        Finding::Kernel(bug) => Problem {
            kind: finding.kind().to_owned(),
            message: bug.message.clone(),
            line: bug.source.as_ref().map(|source| source.line),
            rendered: reporter.finding(bug),
        },
        Finding::Host(early) => answer.problem(Draft::new(finding.kind(), &early.message)),
    });
    Ok(Ok(Run {
        findings: findings.collect(),
        outputs: loaded.outputs().ok(),
        counts: harness::counts(&activity),
        report: activity.launches.pop(),
        printed: String::new(),
    }))
}

/// A kernel and one case's data, on the current device.
pub struct Loaded<'a> {
    case: &'a Case,
    module: Module,
    pub stream: Stream,
    /// One for each argument. A scalar's goes unused.
    buffers: Vec<DeviceBuffer<u8>>,
}

impl<'a> Loaded<'a> {
    /// `ptx` is what [`build`] returned for this lesson.
    pub fn new(ptx: &str, case: &'a Case) -> CudaResult<Self> {
        let module = Module::from_ptx(ptx, &[])?;
        for symbol in &case.symbols {
            harness::set_symbol(&module, &symbol.name, &symbol.bytes)?;
        }
        let buffers = case.arguments.iter();
        let buffers = buffers.map(|data| DeviceBuffer::from_slice(&data.bytes));
        Ok(Self {
            case,
            module,
            stream: Stream::new(StreamFlags::DEFAULT, None)?,
            buffers: buffers.collect::<CudaResult<_>>()?,
        })
    }

    pub fn launch(&self) -> CudaResult<()> {
        let mut parameters = Vec::new();
        for (data, buffer) in self.case.arguments.iter().zip(&self.buffers) {
            // A slice's pointer may not be null, as that of an empty `DeviceBuffer` is.
            let address = buffer.as_device_ptr().as_raw().max(256);
            let address = address.to_ne_bytes().to_vec();
            match data.passing {
                Passing::Value => parameters.push(data.bytes.clone()),
                Passing::Pointer => parameters.push(address),
                Passing::Slice => parameters.extend([address, data.len().to_ne_bytes().to_vec()]),
            }
        }
        let pointers = parameters.iter_mut().map(|bytes| bytes.as_mut_ptr().cast());
        let pointers: Vec<*mut c_void> = pointers.collect();
        let function = self.module.get_function(&self.case.function)?;
        let [grid, block] = [self.case.grid, self.case.block].map(<(u32, u32, u32)>::from);
        // SAFETY: `build` checked the signature, and the kernel is given only device memory.
        unsafe { self.stream.launch(&function, grid, block, 0, &pointers) }
    }

    /// Waits for the launches, and copies each output back.
    pub fn outputs(&self) -> CudaResult<Vec<Vec<u8>>> {
        self.stream.synchronize()?;
        let all = self.case.arguments.iter().zip(&self.buffers);
        let outputs = all.filter(|(data, _)| data.expect.is_some());
        outputs.map(|(_, buffer)| buffer.as_host_vec()).collect()
    }
}
