//! Causes and remedies. Each is read from the addresses that a warp really used, and claims no
//! pattern that they do not show.

use emulator::{FindingKind, Request};

const BANKS: u64 = 32;
const WORD_BYTES: u64 = 4;
const SECTOR_BYTES: u64 = 32;

/// What usually mends a bug of this kind.
pub fn remedy(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::OutOfBounds => {
            "compare the index with the length first: a grid usually has more threads than elements"
        }
        FindingKind::Misaligned => {
            "start the access at a multiple of its size, or move the odd elements one at a time"
        }
        FindingKind::Race => {
            "give each thread its own element, or use an atomic; within a block, a barrier between \
             the two accesses orders them"
        }
        FindingKind::Uninitialized => {
            "write the memory first: shared memory and new buffers do not start as zeros"
        }
        FindingKind::Barrier => {
            "move the barrier out of the branch, so that every thread of the block reaches it"
        }
        FindingKind::Shuffle => "read only from lanes that are in the mask and run the shuffle",
        FindingKind::Trap => {
            "look for an index past the end, a division by zero, an `unwrap` or a failed assertion"
        }
        FindingKind::Runaway => {
            "check that the loop ends for every thread, and waits for nothing that never comes"
        }
    }
}

pub(crate) fn divergence(split: u64, branches: u64) -> (String, String) {
    (
        format!(
            "divergent branch: the warp split {split} times in {branches}, and ran each side in turn"
        ),
        "give the work to neighbouring threads, so that whole warps take the same side".into(),
    )
}

/// The addresses of one request, and what it cost.
pub(crate) struct Pattern {
    addresses: Vec<u64>,
    bytes_per_lane: u64,
    cost: u32,
    ideal: u32,
}

impl Pattern {
    pub fn of(request: &Request) -> Self {
        Self {
            addresses: request.addresses.iter().flatten().copied().collect(),
            bytes_per_lane: request.bytes_per_lane.into(),
            cost: request.cost,
            ideal: request.ideal,
        }
    }

    /// The distance in bytes between neighbouring active lanes, if three quarters of them agree.
    /// That allows for the jump from one row of a 2-D block to the next.
    fn stride(&self) -> Option<u64> {
        let pairs = self.addresses.windows(2);
        let mut steps: Vec<u64> = pairs.map(|pair| pair[0].abs_diff(pair[1])).collect();
        steps.sort_unstable();
        let usual = *steps.get(steps.len() / 2)?;
        let agreeing = steps.iter().filter(|&&step| step == usual).count();
        (usual > 0 && agreeing * 4 >= steps.len() * 3).then_some(usual)
    }

    pub fn bank_conflict(&self) -> (String, String) {
        let conflict = format!(
            "{}-way bank conflict",
            self.cost.div_ceil(self.ideal.max(1))
        );
        let element_words = self.bytes_per_lane.div_ceil(WORD_BYTES);
        let is_even = |stride: &u64| stride.is_multiple_of(2 * element_words * WORD_BYTES);
        if let Some(stride) = self.stride().filter(is_even) {
            let words = stride / WORD_BYTES;
            let padded = (stride + element_words * WORD_BYTES) / self.bytes_per_lane;
            let remedy = if words >= BANKS / 2 {
                format!(
                    "pad the row to {padded}, or have neighbouring lanes use neighbouring elements"
                )
            } else {
                format!(
                    "have neighbouring lanes use neighbouring elements, or pad the row to {padded}"
                )
            };
            return (
                format!("{conflict}: the lanes are {words} words apart"),
                remedy,
            );
        }
        if self
            .addresses
            .iter()
            .all(|&address| address == self.addresses[0])
        {
            return (
                format!("{conflict}: every lane updates the same word, so they take turns"),
                "combine the values within the warp first, and let one lane update the word".into(),
            );
        }
        (
            format!("{conflict}: several lanes fall in the same bank"),
            "lay the data out so that the word index modulo 32 differs from lane to lane".into(),
        )
    }

    pub fn uncoalesced(&self) -> (String, String) {
        let cost = format!(
            "{} sectors a request where {} would do",
            self.cost, self.ideal
        );
        let first = self.addresses.iter().min().copied().unwrap_or_default();
        let offset = first % SECTOR_BYTES;
        match self.stride() {
            Some(stride) if stride > self.bytes_per_lane => (
                format!("uncoalesced access, {cost}: the lanes are {stride} bytes apart"),
                "have neighbouring lanes use neighbouring elements; for a column, go through a \
                 tile in shared memory"
                    .into(),
            ),
            Some(_) if offset != 0 => (
                format!("offset access, {cost}: the warp starts {offset} bytes into a sector"),
                "start each warp, and each row, at a multiple of 32 bytes".into(),
            ),
            _ => (
                format!("scattered access, {cost}: the lanes share few sectors"),
                "group the indices so that a warp's are close, or keep a small table in shared \
                 memory"
                    .into(),
            ),
        }
    }

    pub fn constant_replay(&self) -> (String, String) {
        (
            format!(
                "{} constant requests for one load: the cache serves one address at a time",
                self.cost
            ),
            "have the whole warp read the same entry, or move the table to shared or global memory"
                .into(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    fn pattern(bytes: u64, cost: u32, ideal: u32, address: impl Fn(u64) -> u64) -> Pattern {
        Pattern {
            addresses: (0..32).map(address).collect(),
            bytes_per_lane: bytes,
            cost,
            ideal,
        }
    }

    #[test]
    fn padding_is_counted_in_elements() {
        for (bytes, cost, ideal, stride, cause, remedy) in [
            (
                4,
                32,
                1,
                128,
                "32-way bank conflict: the lanes are 32 words apart",
                "to 33",
            ),
            (
                8,
                32,
                2,
                256,
                "16-way bank conflict: the lanes are 64 words apart",
                "to 33",
            ),
            (
                2,
                32,
                1,
                128,
                "32-way bank conflict: the lanes are 32 words apart",
                "to 66",
            ),
            (
                4,
                2,
                1,
                8,
                "2-way bank conflict: the lanes are 2 words apart",
                "to 3",
            ),
        ] {
            let advice = pattern(bytes, cost, ideal, |lane| lane * stride).bank_conflict();
            assert_eq!(advice.0, cause);
            assert!(advice.1.contains(remedy), "{}", advice.1);
        }
    }

    #[test]
    fn irregular_addresses_get_no_stride() {
        let squares = pattern(4, 8, 1, |lane| lane * lane * 4);
        assert!(squares.bank_conflict().0.contains("several lanes"));
        assert!(squares.uncoalesced().0.starts_with("scattered"));
    }

    #[test]
    fn a_stride_and_an_offset_are_told_apart() {
        let strided = pattern(4, 32, 4, |lane| lane * 256).uncoalesced();
        assert!(strided.0.ends_with("256 bytes apart"));
        let shifted = pattern(4, 5, 4, |lane| 4 + lane * 4).uncoalesced();
        assert!(shifted.0.ends_with("4 bytes into a sector"));
    }
}
