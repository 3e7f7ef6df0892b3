//! Puts a function's blocks in an order that makes a divided warp reconverge.
//!
//! A warp always runs those of its lanes that are furthest behind. That brings them together
//! wherever their ways join, provided that each block comes after all that lead to it, that each
//! loop is in one piece, and that lanes go round a loop together. Compilers promise none of this.

use crate::code::{Kind, Op};

/// Appends the reachable blocks to `ops`, and turns block numbers in branches into places in `ops`.
/// `text_order` begins with the entry.
pub fn lay_out(mut blocks: Vec<Vec<Op>>, text_order: &[u32], ops: &mut Vec<Op>) {
    let mut rank = vec![0; blocks.len()];
    for (place, &block) in text_order.iter().enumerate() {
        rank[block as usize] = place;
    }
    let successors: Vec<Vec<usize>> = (blocks.iter_mut())
        .map(|block| {
            let mut next: Vec<_> = block
                .iter_mut()
                .flat_map(targets)
                .map(|target| *target as usize)
                .collect();
            next.sort_by_key(|&block| std::cmp::Reverse(rank[block]));
            next
        })
        .collect();
    let search = Search::new(&successors, text_order[0] as usize);
    let items = nest_loops(&successors, &search);

    // The end of the loop headed by block `b` is numbered `count + b`.
    let count = blocks.len();
    let first_op = ops.len();
    let mut places = vec![0; 2 * count];
    for (index, &item) in items.iter().enumerate() {
        places[item] = ops.len() as u32;
        if let Some(header) = item.checked_sub(count) {
            let instruction = ops[ops.len() - 1].instruction;
            ops.push(Op {
                kind: Kind::Repeat(places[header]),
                guard: None,
                instruction,
                is_counted: false,
                cost: 1,
            });
            continue;
        }
        let mut block = std::mem::take(&mut blocks[item]);
        for target in block.iter_mut().flat_map(targets) {
            if search.is_ancestor(*target as usize, item) {
                *target += count as u32;
            }
        }
        let next = items.get(index + 1).map(|&next| next as u32);
        let is_needless = |op: &mut Op| {
            !op.is_counted && matches!(op.kind, Kind::Branch(target, _) if Some(target) == next)
        };
        if block.len() > 1 {
            block.pop_if(is_needless);
        }
        ops.extend(block);
    }
    for target in ops[first_op..].iter_mut().flat_map(targets) {
        *target = places[*target as usize];
    }
}

fn targets(op: &mut Op) -> Vec<&mut u32> {
    match &mut op.kind {
        Kind::Branch(taken, otherwise) => vec![taken, otherwise],
        Kind::Switch(_, targets) => targets.iter_mut().collect(),
        _ => Vec::new(),
    }
}

/// A depth-first search of the blocks.
struct Search {
    post_order: Vec<usize>,
    /// When each block was entered and left.
    spans: Vec<(usize, usize)>,
}

impl Search {
    fn new(successors: &[Vec<usize>], entry: usize) -> Self {
        let mut search = Self {
            post_order: Vec::new(),
            spans: vec![(0, 0); successors.len()],
        };
        let mut stack = vec![(entry, successors[entry].iter())];
        search.spans[entry].0 = 1;
        for time in 2.. {
            let Some((block, rest)) = stack.last_mut() else {
                break;
            };
            if let Some(&next) = rest.find(|&&next| search.spans[next].0 == 0) {
                search.spans[next].0 = time;
                stack.push((next, successors[next].iter()));
            } else {
                search.spans[*block].1 = time;
                search.post_order.push(*block);
                stack.pop();
            }
        }
        search
    }

    /// A block counts as its own ancestor. An edge to an ancestor closes a loop.
    fn is_ancestor(&self, ancestor: usize, block: usize) -> bool {
        let (outer, inner) = (self.spans[ancestor], self.spans[block]);
        outer.0 <= inner.0 && inner.1 <= outer.1
    }
}

/// The blocks in reverse post-order, but with each loop in one piece and followed by its end.
fn nest_loops(successors: &[Vec<usize>], search: &Search) -> Vec<usize> {
    let count = successors.len();
    let mut predecessors = vec![Vec::new(); count];
    for &block in &search.post_order {
        for &next in &successors[block] {
            predecessors[next].push(block);
        }
    }

    // Inner loops come first, and each is folded into its header, as in Havlak's algorithm.
    let mut parent = vec![None; count];
    let mut folded_into: Vec<_> = (0..count).collect();
    let mut is_header = vec![false; count];
    for &header in &search.post_order {
        let is_inside = |block: &usize| search.is_ancestor(header, *block);
        let mut pending: Vec<_> = predecessors[header]
            .iter()
            .copied()
            .filter(is_inside)
            .collect();
        is_header[header] = !pending.is_empty();
        while let Some(mut block) = pending.pop() {
            while folded_into[block] != block {
                folded_into[block] = folded_into[folded_into[block]];
                block = folded_into[block];
            }
            if block != header {
                (parent[block], folded_into[block]) = (Some(header), header);
                pending.extend(predecessors[block].iter().copied().filter(is_inside));
            }
        }
    }

    let mut members = vec![Vec::new(); count];
    let mut pending = Vec::new();
    for &block in &search.post_order {
        parent[block]
            .map_or(&mut pending, |header| &mut members[header])
            .push(block);
    }
    let mut items = Vec::new();
    while let Some(item) = pending.pop() {
        items.push(item);
        if item < count && is_header[item] {
            pending.push(count + item);
            pending.append(&mut members[item]);
        }
    }
    items
}
