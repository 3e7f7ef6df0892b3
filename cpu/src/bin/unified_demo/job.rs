//! The three jobs, in one shape: some input arrays, one output, and the right answer.

use std::ops::Range;

use cpu::data::{self, Random};
use cpu::{Add, Input, Lookup, Output, Queue, Result};
use gpu::lookup::Table;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    Add,
    Sum,
    Lookup,
}

impl Task {
    pub const ALL: [Self; 3] = [Self::Add, Self::Sum, Self::Lookup];
}

pub struct Job {
    pub task: Task,
    pub inputs: Vec<Vec<i32>>,
    pub expected: Vec<i32>,
}

impl Job {
    pub fn new(task: Task, len: usize, table: &Table, random: &mut Random) -> Self {
        let arrays = if task == Task::Add { 2 } else { 1 };
        let inputs: Vec<Vec<i32>> = (0..arrays).map(|_| random.integers(len)).collect();
        let expected = match task {
            Task::Add => data::add(&inputs[0], &inputs[1]),
            Task::Sum => vec![data::sum(&inputs[0])],
            Task::Lookup => data::lookup(table, bytemuck::cast_slice(&inputs[0])),
        };
        Self {
            task,
            inputs,
            expected,
        }
    }

    /// Queues the tuned kernel. It is the same call for every kind of memory.
    pub fn launch<'a>(
        &self,
        queue: &Queue<'a>,
        inputs: &[Input<'a, i32>],
        output: Output<'a, i32>,
    ) -> Result<()> {
        match self.task {
            Task::Add => queue.add(Add::Tuned, inputs[0], inputs[1], output),
            Task::Sum => queue.sum(inputs[0], output),
            Task::Lookup => queue.lookup(Lookup::Tuned, inputs[0].cast(), output),
        }
    }

    /// The bytes that the job must read and write.
    pub fn bytes(&self) -> usize {
        let arrays = self.inputs.iter().chain([&self.expected]);
        arrays.map(|array| size_of_val(array.as_slice())).sum()
    }

    /// The right output when the job is done in these chunks, and each chunk's place in it.
    pub fn in_chunks(&self, chunks: &[Range<usize>]) -> (Vec<i32>, Vec<Range<usize>>) {
        if self.task != Task::Sum {
            return (self.expected.clone(), chunks.to_vec());
        }
        let sums = chunks
            .iter()
            .map(|chunk| data::sum(&self.inputs[0][chunk.clone()]));
        (
            sums.collect(),
            (0..chunks.len()).map(|n| n..n + 1).collect(),
        )
    }
}
