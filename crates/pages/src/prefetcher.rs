//! The driver's guess at what will be touched next.
//!
//! It marks the pages that are at the destination already, and the 64 KiB around each fault. Over the
//! block lies a binary tree. Each fault takes its largest ancestor that is more than 51% marked.

use std::ops::Range;

use crate::{BIG_PAGE_BYTES, PAGE_BYTES};

const THRESHOLD_PERCENT: usize = 51;
const BIG_PAGE: usize = (BIG_PAGE_BYTES / PAGE_BYTES) as usize;

/// Chooses, for each page of the block at `start`, whether it goes along with the `faulted` ones.
pub(crate) fn choose(start: u64, mut marked: Vec<bool>, faulted: &[usize]) -> Vec<bool> {
    let pages = marked.len();
    // The tree is aligned to big pages, and clipped where the block is not.
    let skew = (start % BIG_PAGE_BYTES / PAGE_BYTES) as usize;
    let node = |page: usize, width: usize| -> Range<usize> {
        let first = (page + skew) / width * width;
        first.saturating_sub(skew)..(first + width - skew).min(pages)
    };
    for &page in faulted {
        marked[node(page, BIG_PAGE)].fill(true);
    }

    let mut chosen = vec![false; pages];
    let root = (pages + skew).next_power_of_two().max(BIG_PAGE);
    for &page in faulted {
        let widths = (BIG_PAGE.ilog2()..=root.ilog2()).rev().map(|n| 1 << n);
        let dense = widths.map(|width| node(page, width)).find(|node| {
            let count = marked[node.clone()].iter().filter(|&&mark| mark).count();
            count * 100 > node.len() * THRESHOLD_PERCENT
        });
        chosen[dense.expect("the big page is wholly marked")].fill(true);
    }
    chosen
}
