//! `--html`: where each buffer's pages are after each step of a job, and what moved.
//!
//! Looking between steps runs the queued work early. So the page comes from a run of its own, and
//! outside that run [`watch`] and [`step`] do nothing.

use std::cell::RefCell;
use std::fs;
use std::path::Path;

use cpu::{Error, Gpu, Input, Result};
use cust::memory::{DeviceBuffer, LockedBuffer, UnifiedBuffer};
use driver::Choice;
use driver::emulated::{self, Cause, PAGE_BYTES, Page, Processor, Traffic, Transfer};
use serde::Serialize;

use crate::job::{Job, Task};
use crate::memory::Memory;

thread_local! {
    static RECORDING: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

/// One job over one kind of memory, step by step.
#[derive(Serialize)]
pub struct Timeline {
    job: Task,
    memory: Memory,
    skipped: Option<String>,
    steps: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    title: &'static str,
    traffic: Traffic,
    buffers: Vec<Picture>,
}

/// One of the job's arrays, on both sides.
#[derive(Serialize)]
struct Picture {
    name: &'static str,
    bytes: u64,
    host: Option<Side>,
    gpu: Option<Side>,
    moves: Vec<Move>,
}

#[derive(Serialize)]
struct Side {
    kind: &'static str,
    ranges: Vec<[u64; 2]>,
}

#[derive(Serialize)]
struct Move {
    range: [u64; 2],
    to_gpu: bool,
    cause: Cause,
}

#[derive(Default)]
struct Recording {
    /// Each array's name, and the allocations that hold it.
    arrays: Vec<(&'static str, Vec<Allocation>)>,
    steps: Vec<Step>,
}

pub struct Allocation {
    kind: &'static str,
    address: u64,
    bytes: u64,
    /// Where its pages were at the last step, if it is managed.
    pages: Vec<Page>,
}

/// A buffer that the page can draw.
pub trait Watched {
    fn allocation(&self) -> Allocation;
}

macro_rules! watched {
    ($($buffer:ident $kind:literal $address:expr;)*) => {$(
        impl Watched for $buffer<i32> {
            fn allocation(&self) -> Allocation {
                let address: fn(&Self) -> u64 = $address;
                let bytes = (self.len() * size_of::<i32>()) as u64;
                Allocation { kind: $kind, address: address(self), bytes, pages: Vec::new() }
            }
        }
    )*};
}

watched! {
    Vec "pageable" |buffer| buffer.as_ptr() as u64;
    LockedBuffer "pinned" |buffer| Input::from(buffer).address();
    DeviceBuffer "device" |buffer| Input::from(buffer).address();
    UnifiedBuffer "managed" |buffer| Input::from(buffer).address();
}

/// The device for a run with `--html`, given what `--device` asks for.
pub fn device(asked: Option<Choice>) -> Result<Choice> {
    if asked == Some(Choice::Gpu) {
        return Err(Error::BadInput(
            "--html needs the emulated device, because a real driver does not tell where pages \
             are; leave out `--device gpu`"
                .into(),
        ));
    }
    Ok(Choice::Emulated)
}

pub fn write_page(file: &Path, elements: usize, runs: &[Timeline]) -> Result<()> {
    let page = html::migration(&serde_json::json!({"elements": elements, "runs": runs}));
    fs::write(file, page)
        .map_err(|cause| Error::BadInput(format!("cannot write {}: {cause}", file.display())))
}

/// Runs a job on the emulated device, and looks at its buffers between the steps.
pub fn record(gpu: &Gpu, job: &Job, memory: Memory) -> Result<Timeline> {
    RECORDING.set(Some(Recording::default()));
    let run = memory.run(gpu, job);
    let steps = RECORDING.take().unwrap_or_default().steps;
    let skipped = run?.outcome.reason.filter(|_| steps.is_empty());
    Ok(Timeline {
        job: job.task,
        memory,
        skipped,
        steps,
    })
}

/// Puts a job's buffers on the page. A job that copies has two sets, one on each side.
pub fn watch<B: Watched>(inputs: &[B], output: &B) {
    RECORDING.with_borrow_mut(|recording| {
        let Some(Recording { arrays, .. }) = recording else {
            return;
        };
        let names: &[_] = if inputs.len() == 1 {
            &["input"]
        } else {
            &["input a", "input b"]
        };
        let buffers = names.iter().zip(inputs).chain([(&"output", output)]);
        for (index, (name, buffer)) in buffers.enumerate() {
            if index == arrays.len() {
                arrays.push((name, Vec::new()));
            }
            arrays[index].1.push(buffer.allocation());
        }
    });
}

/// Ends a step. One without a title is named for what it moved, and left out if that is nothing.
pub fn step(title: Option<&'static str>) {
    RECORDING.with_borrow_mut(|recording| {
        let Some(Recording { arrays, steps }) = recording else {
            return;
        };
        let activity = emulated::take_activity();
        let Some(title) = title.or_else(|| activity.transfers.last().map(describe)) else {
            return;
        };
        let pictures = arrays
            .iter_mut()
            .map(|(name, held)| picture(name, held, &activity.transfers));
        steps.push(Step {
            title,
            traffic: activity.traffic,
            buffers: pictures.collect(),
        });
    });
}

fn describe(transfer: &Transfer) -> &'static str {
    match (transfer.cause, transfer.to) {
        (Cause::Copy, _) => "The program copies",
        (Cause::Prefetch, Processor::Cpu) => "Prefetch to the host",
        (Cause::Prefetch, _) => "Prefetch to the GPU",
        _ => "The driver moves pages",
    }
}

fn picture(name: &'static str, allocations: &mut [Allocation], transfers: &[Transfer]) -> Picture {
    let bytes = allocations[0].bytes;
    let mut picture = Picture {
        name,
        bytes,
        host: None,
        gpu: None,
        moves: Vec::new(),
    };
    for allocation in allocations {
        let (kind, address) = (allocation.kind, allocation.address);
        if let Some(pages) = emulated::residency(address, bytes as usize) {
            for (to_gpu, side) in [(false, &mut picture.host), (true, &mut picture.gpu)] {
                let holds = |page: &Page| {
                    if to_gpu {
                        !page.gpus.is_empty()
                    } else {
                        page.host
                    }
                };
                let held = runs(pages.iter().map(|page| holds(page).then_some(())), bytes);
                *side = Some(Side {
                    kind,
                    ranges: held.map(|(range, ())| range).collect(),
                });

                let causes = page_causes(allocation, pages.len(), transfers);
                let changes = allocation.pages.iter().zip(&pages).zip(causes);
                let arrivals =
                    changes.map(|((old, new), cause)| (holds(new) && !holds(old)).then_some(cause));
                picture
                    .moves
                    .extend(runs(arrivals, bytes).map(|(range, cause)| Move {
                        range,
                        to_gpu,
                        cause,
                    }));
            }
            allocation.pages = pages;
        } else {
            let to_gpu = kind == "device";
            let side = if to_gpu {
                &mut picture.gpu
            } else {
                &mut picture.host
            };
            *side = Some(Side {
                kind,
                ranges: vec![[0, bytes]],
            });
            for Transfer {
                address: to,
                bytes: length,
                cause,
                ..
            } in transfers
            {
                if let Some(first) = to.checked_sub(address).filter(|&first| first < bytes) {
                    picture.moves.push(Move {
                        range: [first, first + length],
                        to_gpu,
                        cause: *cause,
                    });
                }
            }
        }
    }
    picture
}

/// For each page of a managed allocation, the cause of the last transfer that covered it.
fn page_causes(allocation: &Allocation, pages: usize, transfers: &[Transfer]) -> Vec<Cause> {
    let mut causes = vec![Cause::Neighbour; pages];
    let page_of = |address: u64| {
        let page = address
            .div_ceil(PAGE_BYTES)
            .saturating_sub(allocation.address / PAGE_BYTES);
        pages.min(page as usize)
    };
    for transfer in transfers {
        let first = page_of(transfer.address / PAGE_BYTES * PAGE_BYTES);
        causes[first..page_of(transfer.address + transfer.bytes)].fill(transfer.cause);
    }
    causes
}

/// Joins neighbouring pages that have the same value into ranges of bytes.
fn runs<T: Copy + PartialEq>(
    pages: impl Iterator<Item = Option<T>>,
    bytes: u64,
) -> impl Iterator<Item = ([u64; 2], T)> {
    let mut runs: Vec<([u64; 2], T)> = Vec::new();
    for (value, first) in pages.zip((0..bytes).step_by(PAGE_BYTES as usize)) {
        let end = bytes.min(first + PAGE_BYTES);
        match (value, runs.last_mut()) {
            (Some(value), Some((range, last))) if range[1] == first && *last == value => {
                range[1] = end
            }
            (Some(value), _) => runs.push(([first, end], value)),
            (None, _) => {}
        }
    }
    runs.into_iter()
}
