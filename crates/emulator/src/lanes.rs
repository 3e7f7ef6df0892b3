//! A warp is 32 lanes. A register holds a value for each, and a mask has a bit for each.

/// One register across a warp. Bits above the register's width are junk, and readers drop them.
pub type Row = [u64; 32];

/// The lanes of a mask, in order.
#[inline]
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask))?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The lowest lane of a mask that is not empty.
#[inline]
pub fn first(mask: u32) -> usize {
    mask.trailing_zeros() as usize % 32
}

#[inline]
pub fn has(mask: u32, lane: usize) -> bool {
    mask >> lane & 1 != 0
}

/// The lanes whose value passes a test.
#[inline]
pub fn lanes_where(row: &Row, test: impl Fn(u64) -> bool) -> u32 {
    // Written without branches, so that it is vectorised.
    (0..32).fold(0, |mask, lane| {
        mask | u64::from(test(row[lane])).wrapping_neg() & 1 << lane
    }) as u32
}

/// The lanes in which a predicate is true.
#[inline]
pub fn truth(row: &Row) -> u32 {
    lanes_where(row, |value| value & 1 != 0)
}

/// Whether a whole warp touches consecutive elements. Most accesses do, and they take short cuts.
#[inline]
pub fn is_dense(addresses: &Row, mask: u32, bytes: u32) -> bool {
    let step = u64::from(bytes);
    mask == u32::MAX
        && addresses[0] < addresses[31]
        && (0..31).fold(0, |odd, lane| {
            odd | addresses[lane + 1].wrapping_sub(addresses[lane]) ^ step
        }) == 0
}
