//! Bulk copies between global and shared memory: of a run of bytes, or of a box in a tensor.
//!
//! One thread starts the whole copy, so all its pieces are that thread's in the race check. A multicast
//! load reads them once, and sends them to the same place in each block that it names.

use explain::{ClusterFault, CopyFault, Usage};

use super::copies::{Delivery, Piece, plain, runs};
use super::mbarrier::Promise;
use super::warp::Running;
use crate::code::Value;
use crate::lanes::lanes;
use crate::memory::write_element;
use crate::tensor_code::{Async, Queue};
use crate::tensor_map::{TensorMap, swizzled};
use crate::{Access, FindingCause, Space, address};

impl Running<'_, '_> {
    fn refuse_copy<T>(&mut self, fault: CopyFault, lane: usize) -> Option<T> {
        self.report_cause(FindingCause::BadCopy(fault), lane);
        None
    }

    /// The map at a generic address, if a box of it can start at `corner`.
    fn tensor_map(&mut self, generic: u64, corner: &[i32], lane: usize) -> Option<TensorMap> {
        let space = address::space_of(generic);
        if matches!(space, Space::Local | Space::Shared) {
            return self.refuse_copy(CopyFault::MisplacedMap, lane);
        }
        let address = generic - address::window(space);
        self.is_aligned(plain(space, Access::Read, 64), lane, address)
            .then_some(())?;
        let extent = self.reach(plain(space, Access::Read, 128), lane, address)?;
        let offset = (address - extent.origin) as usize;
        let bytes =
            std::array::from_fn(|skip| self.element(extent.holder, lane, offset + skip, 1) as u8);
        let Some(map) = TensorMap::from_bytes(&bytes) else {
            return self.refuse_copy(CopyFault::NoMap, lane);
        };
        let (given, axes, byte) = (
            corner.len(),
            map.axes.len(),
            i64::from(corner[0]) * i64::from(map.element_bytes),
        );
        if given != axes {
            self.refuse_copy(CopyFault::Axes { given, axes }, lane)
        } else if byte % 16 != 0 {
            self.refuse_copy(CopyFault::Corner { byte }, lane)
        } else {
            Some(map)
        }
    }

    /// Returns `None` for a copy that cannot start, which has been reported.
    pub fn bulk_copy(
        &mut self,
        op: &Async,
        is_load: bool,
        is_tensor: bool,
        ranks: Option<Value>,
        lane: usize,
    ) -> Option<()> {
        let [shared, global] = [0, 1].map(|side| self.addresses(&op.addresses[side])[lane]);
        let corner = Vec::from_iter(op.inputs.iter().map(|&input| self.word(input, lane) as i32));
        let (near, far) = match is_load {
            true => (Access::Write, Access::Read),
            false => (Access::Read, Access::Write),
        };
        let map = match is_tensor {
            true => Some(self.tensor_map(global, &corner, lane)?),
            false => None,
        };
        let bytes = map
            .as_ref()
            .map_or(corner[0] as u32, |map| map.box_bytes().min(1 << 31) as u32);
        if !bytes.is_multiple_of(16) {
            return self.refuse_copy(CopyFault::BulkSize(bytes), lane);
        }
        let alignment = if is_tensor { 128 } else { 16 };
        let is_aligned = self.is_aligned(plain(Space::Shared, near, alignment), lane, shared)
            && (is_tensor || self.is_aligned(plain(Space::Global, far, 16), lane, global));
        is_aligned.then_some(())?;
        self.reach(plain(Space::Shared, near, bytes), lane, shared)?;

        // Each 16 bytes: their shared address, their global one, and how many lie inside the tensor.
        let swizzle_bytes = map.as_ref().map_or(0, |map| map.swizzle_bytes);
        let places = (0..u64::from(bytes)).step_by(16).map(|offset| {
            let (distant, inside) = match &map {
                Some(map) => map.locate(&corner, offset),
                None => (global.wrapping_add(offset), 16),
            };
            (swizzled(shared + offset, swizzle_bytes, 0), distant, inside)
        });
        if !is_load {
            let reads =
                places.filter_map(|(from, to, inside)| self.store_piece(lane, from, to, inside));
            let reads = reads.collect();
            self.enqueue(Queue::BulkStores, 1 << lane, Vec::new(), reads);
            return Some(());
        }
        let pieces = places
            .map(|(to, from, inside)| (to, self.load_piece(lane, from, inside, map.as_ref())));
        let pieces = Vec::from_iter(pieces);
        let barrier = self.addresses(&op.addresses[2])[lane];
        for rank in lanes(self.receivers(ranks, shared, barrier, lane)) {
            self.send_pieces(lane, &pieces, barrier, rank as u32);
        }
        Some(())
    }

    /// A bit for each rank that a load to a shared address fills. It has a mask of `ranks` if it is a multicast.
    fn receivers(&mut self, ranks: Option<Value>, to: u64, barrier: u64, lane: usize) -> u32 {
        let clusters = self.grid.clusters;
        let (rank, blocks) = (clusters.rank(address::tag(to)), clusters.blocks);
        if clusters
            .owner(barrier)
            .is_some_and(|owner| owner != rank && owner < blocks)
        {
            self.report_cluster(ClusterFault::DistantMbarrier, 1 << lane);
        }
        let named = ranks.map_or(1 << rank, |ranks| self.word(ranks, lane) & 0xffff);
        if named >> blocks != 0 {
            self.report_cluster(ClusterFault::NoSuchRank { blocks }, 1 << lane);
        }
        named & ((1 << blocks) - 1)
    }

    /// Reads the `inside` bytes at a global address, and fills the rest of 16 as the map says.
    fn load_piece(
        &mut self,
        lane: usize,
        from: u64,
        inside: u32,
        map: Option<&TensorMap>,
    ) -> Piece {
        let mut piece = self
            .read_piece(Space::Global, lane, from, inside)
            .unwrap_or_default();
        if map.is_some_and(|map| map.fills_with_nan) {
            // Repeated, these 16 bits are a NaN in every float type.
            for at in (inside as usize..16).step_by(2) {
                write_element(&mut piece.bytes, at, 2, 0x7ff7);
            }
        }
        piece
    }

    /// Sends pieces to their places in one block, where they report to that block's own mbarrier.
    fn send_pieces(&mut self, lane: usize, pieces: &[(u64, Piece)], barrier: u64, rank: u32) {
        let clusters = self.grid.clusters;
        let mut deliveries = Vec::with_capacity(pieces.len());
        for &(address, piece) in pieces {
            let address = clusters.map(address, rank);
            if self.start_filling(lane, address, 16) {
                deliveries.push(Delivery {
                    lane,
                    address,
                    length: 16,
                    piece,
                });
            }
        }
        // An address in no block is left as it is, to be reported.
        let barrier = match clusters.owner(barrier) {
            Some(owner) if owner < clusters.blocks => clusters.map(barrier, rank),
            _ => barrier,
        };
        if let Some(barrier) = self.find_mbarrier(barrier, 1 << lane, false) {
            let promise = Promise::Bytes {
                bytes: 16 * pieces.len() as u32,
                deliveries,
                sender: self.origin(lane),
                receiver: rank,
            };
            self.promise(barrier, 1 << lane, promise);
        }
    }

    /// Stores `length` of the 16 bytes at a shared address. Returns that address if they are being read.
    fn store_piece(&mut self, lane: usize, from: u64, to: u64, length: u32) -> Option<u64> {
        (length > 0).then_some(())?;
        let extent = self.reach(plain(Space::Global, Access::Write, length), lane, to)?;
        let piece = self.read_piece(Space::Shared, lane, from, length)?;
        self.start_reading(lane, from);
        for (skip, size) in runs(length) {
            self.check_lane(
                plain(Space::Global, Access::Write, size),
                extent,
                lane,
                to + skip as u64,
            );
        }
        // Fewer holes may be padding. They stay unwritten in the copy.
        if let Some(undefined) = piece
            .undefined
            .filter(|_| piece.holes.count_ones() == length)
        {
            self.report_undefined(undefined, Usage::GlobalStore);
        }
        self.write_piece(extent.holder, (to - extent.origin) as usize, length, &piece);
        Some(from)
    }
}
