//! The shape of a function: which blocks always run before which, and where its loops are.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Block, Function, Instruction, Module, Opcode, Value};

pub struct Flow<'m> {
    /// The blocks that can run. Each comes before those that it leads to, back edges apart.
    pub order: Vec<Block<'m>>,
    position: HashMap<Block<'m>, usize>,
    /// By position: the nearest block that every way to this one passes.
    dominator: Vec<usize>,
    /// A loop comes before those inside it.
    pub loops: Vec<Loop<'m>>,
}

pub struct Loop<'m> {
    /// Where each round starts.
    pub header: Block<'m>,
    /// The blocks that go back to the header.
    pub latches: Vec<Block<'m>>,
    /// In [`Flow::order`].
    pub blocks: Vec<Block<'m>>,
    members: HashSet<Block<'m>>,
}

impl<'m> Flow<'m> {
    pub fn of(function: Function<'m>) -> Self {
        let order = reverse_postorder(function);
        let position: HashMap<Block, usize> = order.iter().copied().zip(0..).collect();
        let reachable = |blocks: Vec<Block<'m>>| -> Vec<usize> {
            blocks
                .iter()
                .filter_map(|one| position.get(one).copied())
                .collect()
        };
        let predecessors: Vec<Vec<usize>> = order
            .iter()
            .map(|block| reachable(block.predecessors()))
            .collect();
        let dominator = dominators(&predecessors);
        let mut flow = Self {
            order,
            position,
            dominator,
            loops: Vec::new(),
        };
        let headers = 0..flow.order.len();
        flow.loops = headers
            .filter_map(|header| flow.loop_at(header, &predecessors))
            .collect();
        flow
    }

    fn loop_at(&self, header: usize, predecessors: &[Vec<usize>]) -> Option<Loop<'m>> {
        let mut latches = predecessors[header].clone();
        latches.retain(|&latch| self.chain(latch).find(|&one| one <= header) == Some(header));
        latches.first()?;
        let (mut inside, mut pending) = (HashSet::from([header]), latches.clone());
        while let Some(block) = pending.pop() {
            if inside.insert(block) {
                pending.extend(&predecessors[block]);
            }
        }
        let mut inside: Vec<usize> = inside.into_iter().collect();
        inside.sort_unstable();
        let blocks: Vec<Block> = inside.into_iter().map(|one| self.order[one]).collect();
        Some(Loop {
            header: self.order[header],
            latches: latches.into_iter().map(|one| self.order[one]).collect(),
            members: blocks.iter().copied().collect(),
            blocks,
        })
    }

    fn chain(&self, start: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), |&one| (one > 0).then(|| self.dominator[one]))
    }

    /// `block`, and then each block that every way to it passes, back to the entry.
    pub fn dominators(&self, block: Block<'m>) -> impl Iterator<Item = Block<'m>> {
        let start = self.position.get(&block).copied();
        start
            .into_iter()
            .flat_map(|start| self.chain(start))
            .map(|one| self.order[one])
    }

    pub fn innermost_loop(&self, block: Block<'m>) -> Option<&Loop<'m>> {
        self.loops.iter().rfind(|one| one.contains(block))
    }

    /// `start`, and the blocks that it leads to without going back to the start of a loop.
    pub fn onwards_from(&self, start: Block<'m>) -> HashSet<Block<'m>> {
        let mut reached = HashSet::from([start]);
        for block in self.order.iter().skip_while(|&&one| one != start) {
            if reached.contains(block) {
                let is_later = |next: &Block<'m>| self.position[next] > self.position[block];
                reached.extend(block.successors().into_iter().filter(is_later));
            }
        }
        reached
    }

    /// The loops that have none inside.
    pub fn innermost_loops(&self) -> impl Iterator<Item = &Loop<'m>> {
        let is_innermost =
            |of: &&Loop<'m>| of.blocks.iter().all(|&one| self.is_directly_in(of, one));
        self.loops.iter().filter(is_innermost)
    }

    /// Whether `block` is in the loop `of`, and in none of those inside it.
    pub fn is_directly_in(&self, of: &Loop<'m>, block: Block<'m>) -> bool {
        self.innermost_loop(block).map(|one| one.header) == Some(of.header)
    }
}

impl<'m> Loop<'m> {
    pub fn contains(&self, block: Block<'m>) -> bool {
        self.members.contains(&block)
    }

    /// Whether `value` is there before the loop starts, and so is the same in every round.
    pub fn is_fixed(&self, value: Value<'m>) -> bool {
        value
            .as_instruction()
            .is_none_or(|one| !self.contains(one.block()))
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'m>> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    /// Whether the code after the loop takes its values from phis only. Each can then get one from a copy too.
    pub fn is_closed(&self) -> bool {
        let is_inside = |user: Value<'m>| match user.as_instruction() {
            Some(phi) if phi.opcode() == Opcode::Phi && !self.contains(phi.block()) => phi
                .incoming()
                .iter()
                .all(|&(value, from)| self.is_fixed(value) || self.contains(from)),
            Some(user) => self.contains(user.block()),
            None => false,
        };
        self.instructions()
            .all(|one| one.users().into_iter().all(is_inside))
    }

    /// The one block before the loop, if that leads nowhere else.
    pub fn preheader(&self) -> Option<Block<'m>> {
        let mut outside = self.header.predecessors();
        outside.retain(|&block| !self.contains(block));
        only(&outside).filter(|block| block.successors().len() == 1)
    }

    /// The blocks outside that it leads to, each once.
    pub fn exits(&self) -> Vec<Block<'m>> {
        let (next, mut seen) = (
            self.blocks.iter().flat_map(|one| one.successors()),
            HashSet::new(),
        );
        next.filter(|&one| !self.contains(one) && seen.insert(one))
            .collect()
    }

    pub fn latch(&self) -> Option<Block<'m>> {
        only(&self.latches)
    }
}

pub fn only<T: Copy>(items: &[T]) -> Option<T> {
    (items.len() == 1).then(|| items[0])
}

fn reverse_postorder(function: Function) -> Vec<Block> {
    let (mut order, mut seen) = (Vec::new(), HashSet::new());
    let mut path: Vec<(Block, Vec<Block>)> = Vec::new();
    let mut next = function.blocks().first().copied();
    loop {
        if let Some(block) = next.filter(|&block| seen.insert(block)) {
            path.push((block, block.successors()));
        }
        let Some((block, unvisited)) = path.last_mut() else {
            order.reverse();
            return order;
        };
        next = unvisited.pop();
        if next.is_none() {
            order.push(*block);
            path.pop();
        }
    }
}

/// Cooper, Harvey and Kennedy's method: a block's dominator is where those of its predecessors meet.
fn dominators(predecessors: &[Vec<usize>]) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut dominator: Vec<usize> = (0..predecessors.len())
        .map(|one| if one == 0 { 0 } else { UNKNOWN })
        .collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in 1..predecessors.len() {
            let known = predecessors[block]
                .iter()
                .copied()
                .filter(|&one| dominator[one] != UNKNOWN);
            let meeting = known.reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (a.min(b), dominator[a.max(b)]);
                }
                a
            });
            let meeting = meeting.expect("one predecessor comes earlier");
            changed |= std::mem::replace(&mut dominator[block], meeting) != meeting;
        }
    }
    dominator
}

/// Offers each innermost loop to `change` once. That says whether it has changed the function's shape.
pub fn change_innermost_loops<'m>(
    module: &'m Module,
    mut change: impl FnMut(&Flow<'m>, &Loop<'m>) -> Option<()>,
) {
    for function in module.functions() {
        let mut done = HashSet::new();
        loop {
            let flow = Flow::of(function);
            let mut waiting = flow.innermost_loops().filter(|one| done.insert(one.header));
            if waiting.find_map(|of| change(&flow, of)).is_none() {
                break;
            }
        }
    }
}
