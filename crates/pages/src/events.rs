//! What a profiler would show. A transfer record ends at a gap, where the cause changes and at the end
//! of a block, so a faulted page and its prefetched neighbours are separate records.

use std::ops::Range;

use serde::Serialize;

use crate::Processor;

/// Why bytes moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// The program copied them. The model itself never gives this cause.
    Copy,
    /// A processor touched the page.
    Fault,
    /// The driver's prefetcher took them along with a faulted page.
    Neighbour,
    /// The program asked for a prefetch.
    Prefetch,
    /// A GPU was full.
    Eviction,
    /// A launch or a synchronisation, on a device without concurrent managed access.
    Handover,
}

/// One run of bytes that went from one processor's memory to another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Transfer {
    /// The first address; for a copy, that of the destination.
    pub address: u64,
    /// The length.
    pub bytes: u64,
    /// Where they were.
    pub from: Processor,
    /// Where they went.
    pub to: Processor,
    /// Why.
    pub cause: Cause,
}

/// What has happened since the last [`take_events`](crate::Model::take_events).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Events {
    /// The transfer records, in order.
    pub transfers: Vec<Transfer>,
    /// Pages on which the host faulted.
    pub cpu_faults: u64,
    /// Pages on which a GPU faulted.
    pub gpu_faults: u64,
    /// Ranges in which a [`Permission`](crate::Permission) may have changed.
    pub remapped: Vec<Range<u64>>,
}

impl Events {
    /// Adds the pages that one step moved within one block.
    pub(crate) fn record(&mut self, block: Range<u64>, pages: Vec<Transfer>) {
        let continues = |a: &Transfer, b: &Transfer| {
            a.address + a.bytes == b.address && (a.from, a.to, a.cause) == (b.from, b.to, b.cause)
        };
        let runs = pages.chunk_by(continues).map(|run| Transfer {
            bytes: run.iter().map(|page| page.bytes).sum(),
            ..run[0]
        });
        self.transfers.extend(runs);
        if self.remapped.last() != Some(&block) {
            self.remapped.push(block);
        }
    }
}
