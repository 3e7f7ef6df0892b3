//! Finds races: two threads touch the same bytes, one writes, and nothing orders them.
//!
//! Each piece of memory remembers up to three earlier accesses, in 8 bytes each. A page's pieces
//! are as large as its narrowest access, and its second and third planes of memories appear only
//! when needed. Pages of bytes and half-words get fewer planes once an allowance is spent, which
//! keeps the whole under ten times the memory that it shadows.

use super::Order;
use crate::code::Strength;
use crate::lanes::{Row, first};

const PAGE_BITS: u32 = 12;
const MOST_PLANES: usize = 3;
const WRITES: u64 = 4;
const STRENGTH: u64 = 3;
const SITE_SHIFT: u32 = 3;

/// An access, unpacked.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub block: u64,
    pub time: u64,
    pub thread: u32,
    pub site: u32,
}

/// How an access is packed into 64 bits: block, time, thread, site, whether it writes, strength.
/// Zero means none, since time starts at 1.
#[derive(Clone, Copy)]
pub struct Layout {
    thread_shift: u32,
    time_shift: u32,
    block_shift: u32,
}

impl Layout {
    pub fn new(blocks: u64, threads: u32, sites: usize) -> Self {
        let bits = |count: u64| count.next_power_of_two().ilog2();
        let thread_shift = SITE_SHIFT + bits(sites as u64);
        Self {
            thread_shift,
            time_shift: thread_shift + bits(threads.into()),
            block_shift: 64 - bits(blocks).max(1),
        }
    }

    /// Whether a block's time still fits.
    pub fn holds(&self, time: u64) -> bool {
        time >> (self.block_shift - self.time_shift) == 0
    }

    fn unpack(&self, cell: u64) -> Stamp {
        let field = |from: u32, to: u32| (cell & ((1 << to) - 1)) >> from;
        Stamp {
            block: cell >> self.block_shift,
            time: field(self.time_shift, self.block_shift),
            thread: field(self.thread_shift, self.time_shift) as u32,
            site: field(SITE_SHIFT, self.thread_shift) as u32,
        }
    }
}

/// One warp's access, with what is needed to judge it.
pub struct Touch<'a> {
    pub layout: Layout,
    pub order: &'a Order,
    pub warp: usize,
    pub site: u32,
    pub writes: bool,
    pub strength: Strength,
    pub bytes: u32,
    /// Whether no other block can see this memory, so that a barrier wipes its past.
    pub is_private: bool,
}

/// A lane's access, and an earlier one that it races with.
pub struct Conflict {
    pub lane: usize,
    pub earlier: Stamp,
}

/// The past accesses to one allocation.
#[derive(Default)]
pub struct Shadow {
    pages: Vec<Page>,
    page_bytes: usize,
    /// How many pages have been touched.
    pub touched: usize,
}

#[derive(Clone, Default)]
struct Page {
    /// The planes, one after another.
    cells: Vec<u64>,
    /// The logarithm of a piece's size.
    shift: u32,
    planes: usize,
}

impl Shadow {
    pub fn new(bytes: u64) -> Self {
        let pages = vec![Page::default(); bytes.div_ceil(1 << PAGE_BITS) as usize];
        Self {
            pages,
            page_bytes: bytes.next_multiple_of(32).min(1 << PAGE_BITS) as usize,
            touched: 0,
        }
    }

    /// Records an access at `offsets`, which are aligned and within the allocation.
    pub fn touch(
        &mut self,
        touch: &Touch,
        offsets: &Row,
        mut mask: u32,
        allowance: &mut usize,
        conflicts: &mut Vec<Conflict>,
    ) {
        let judge = Judge::new(touch);
        let width = touch.bytes.ilog2();
        while mask != 0 {
            let number = offsets[first(mask)] >> PAGE_BITS;
            let page = &mut self.pages[number as usize];
            if page.planes == 0 {
                *page = Page {
                    cells: vec![0; self.page_bytes >> width],
                    shift: width,
                    planes: 1,
                };
                self.touched += 1;
            } else if page.shift > width {
                page.refine(width, self.page_bytes, allowance);
            }
            let (shift, stride, pieces) = (
                page.shift,
                self.page_bytes >> page.shift,
                1 << (width - page.shift),
            );

            while mask != 0 && offsets[first(mask)] >> PAGE_BITS == number {
                let lane = first(mask);
                mask &= mask - 1;
                let start = (offsets[lane] as usize % (1 << PAGE_BITS)) >> shift;
                let me = judge.lane_zero + ((lane as u64) << touch.layout.thread_shift);
                for piece in start..start + pieces {
                    let cell = &mut page.cells[piece];
                    if page.planes == 1
                        && (*cell < judge.floor
                            || judge.is_plainly_before(*cell, me) && covers(me, *cell))
                    {
                        *cell = me;
                    } else if !judge.settle(page, piece, stride, me, lane, conflicts) {
                        page.squeeze_in(piece, stride, me, allowance);
                    }
                }
            }
        }
    }
}

impl Page {
    /// The planes that take at most eight times the page's size.
    fn free_planes(&self) -> usize {
        1 << self.shift
    }

    fn refine(&mut self, shift: u32, page_bytes: usize, allowance: &mut usize) {
        let steps = self.shift - shift;
        self.shift = shift;
        let stride = page_bytes >> shift;
        match allowance.checked_sub(8 * stride * self.planes.saturating_sub(self.free_planes())) {
            Some(left) => *allowance = left,
            None => self.planes = self.free_planes(),
        }
        self.cells = (0..stride * self.planes)
            .map(|index| self.cells[index >> steps])
            .collect();
    }

    /// Remembers an access for which no plane has room: in a new plane, or in place of the latest.
    #[cold]
    fn add_plane(&mut self, stride: usize, allowance: &mut usize) {
        let price = if self.planes < self.free_planes() {
            0
        } else {
            8 * stride
        };
        if let Some(left) = allowance.checked_sub(price) {
            *allowance = left;
            self.planes += 1;
            self.cells.reserve_exact(stride);
            self.cells.resize(stride * self.planes, 0);
        }
    }

    #[inline]
    fn squeeze_in(&mut self, piece: usize, stride: usize, me: u64, allowance: &mut usize) {
        if self.planes < MOST_PLANES {
            self.add_plane(stride, allowance);
        }
        let last = &mut self.cells[(self.planes - 1) * stride + piece];
        if *last & WRITES <= me & WRITES {
            *last = me;
        }
    }
}

/// Whether whatever would race with `old` also races with `new`, if `old` is ordered before it.
#[inline]
fn covers(new: u64, old: u64) -> bool {
    new & WRITES >= old & WRITES && new & STRENGTH <= old & STRENGTH
}

/// A [`Touch`], with the numbers that make the usual cases one comparison each.
struct Judge<'a> {
    touch: &'a Touch<'a>,
    lane_zero: u64,
    /// The bits that name a thread.
    identity: u64,
    /// This block's cells from before its last barrier start here, and are this many.
    block_start: u64,
    before_barrier: u64,
    /// Cells below this mean nothing.
    floor: u64,
}

impl<'a> Judge<'a> {
    #[inline]
    fn new(touch: &'a Touch) -> Self {
        let Layout {
            thread_shift,
            time_shift,
            block_shift,
        } = touch.layout;
        let block_start = touch.order.block << block_shift;
        let before_barrier = touch.order.barrier << time_shift;
        let kind = if touch.writes { WRITES } else { 0 } | touch.strength as u64;
        let place = (32 * touch.warp as u64) << thread_shift | u64::from(touch.site) << SITE_SHIFT;
        Self {
            touch,
            lane_zero: block_start | touch.order.now << time_shift | place | kind,
            identity: u64::MAX << block_shift | ((1 << time_shift) - (1 << thread_shift)),
            block_start,
            before_barrier,
            floor: if touch.is_private {
                block_start + before_barrier
            } else {
                1
            },
        }
    }

    #[inline]
    fn is_plainly_before(&self, old: u64, me: u64) -> bool {
        (old ^ me) & self.identity == 0 || old.wrapping_sub(self.block_start) < self.before_barrier
    }

    /// Whether both are meant for use by other threads, and one is atomic in a scope with both.
    #[inline]
    fn are_atomic(&self, old: u64, me: u64) -> bool {
        let (a, b) = (old & STRENGTH, me & STRENGTH);
        let block = Strength::Block as u64;
        let in_scope =
            (a != block && b != block) || (old ^ me) >> self.touch.layout.block_shift == 0;
        a.min(b) > Strength::Plain as u64 && a.max(b) >= block && in_scope
    }

    /// Holds an access against a piece's past, and forgets what it supersedes. Returns whether
    /// the access has found a place there, or needs none.
    #[inline]
    fn settle(
        &self,
        page: &mut Page,
        piece: usize,
        stride: usize,
        me: u64,
        lane: usize,
        conflicts: &mut Vec<Conflict>,
    ) -> bool {
        let mut is_kept = false;
        for plane in 0..page.planes {
            let cell = &mut page.cells[plane * stride + piece];
            let old = *cell;
            let is_superseded = if old < self.floor {
                true
            } else if self.is_plainly_before(old, me) {
                // A thread's own write already stands for its reads until the next tick.
                is_kept |= (old ^ me) >> self.touch.layout.thread_shift == 0
                    && !covers(me, old)
                    && covers(old, me);
                covers(me, old)
            } else if (old | me) & WRITES == 0 {
                false
            } else if self.are_atomic(old, me) {
                // The two are ordered by the values that they saw.
                true
            } else {
                self.report_unless_before(old, lane, conflicts);
                covers(me, old)
            };
            if is_superseded {
                *cell = if is_kept { 0 } else { me };
                is_kept = true;
            }
        }
        is_kept
    }

    #[inline(never)]
    fn report_unless_before(&self, old: u64, lane: usize, conflicts: &mut Vec<Conflict>) {
        let earlier = self.touch.layout.unpack(old);
        let is_known = conflicts
            .last()
            .is_some_and(|last| last.lane == lane && last.earlier.site == earlier.site);
        if !is_known && !self.touch.order.is_before(&earlier, self.touch.warp, lane) {
            conflicts.push(Conflict { lane, earlier });
        }
    }
}
