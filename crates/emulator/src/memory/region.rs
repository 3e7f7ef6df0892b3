//! A region is a live range of addresses: a buffer, a variable, a heap block or host memory.

/// Host memory that kernels may reach: pinned, mapped or managed.
#[derive(Clone, Copy, Debug)]
pub struct External {
    /// The address that kernels use.
    pub address: u64,
    /// Where the emulator reads and writes the bytes. It may differ from `address`.
    pub backing: *mut u8,
    /// The length.
    pub bytes: u64,
    /// Any value. The launch's observer gets it with each access.
    pub tag: u64,
}

/// A live range of addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// Its first address.
    pub address: u64,
    /// Its length.
    pub bytes: u64,
    /// Where it came from.
    pub kind: RegionKind,
    /// The device that owns it. External ranges have none, and every device reaches them.
    pub device: Option<u32>,
    /// What messages call it, if it has a name.
    pub name: Option<String>,
}

/// Where a [`Region`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegionKind {
    /// [`Memory::allocate`](crate::Memory::allocate).
    Buffer,
    /// A module's global or constant variable.
    Variable,
    /// A kernel's `malloc`.
    Heap,
    /// [`Memory::attach`](crate::Memory::attach).
    External {
        /// The tag that it was attached with.
        tag: u64,
    },
}

impl Region {
    pub(super) fn end(&self) -> u64 {
        self.address + self.bytes
    }

    #[inline]
    pub(crate) fn holds(&self, address: u64, bytes: u64) -> bool {
        let offset = address.wrapping_sub(self.address);
        offset <= self.bytes && bytes <= self.bytes - offset
    }

    /// A phrase such as "a 64-byte buffer".
    pub(crate) fn describe(&self) -> String {
        match (&self.name, self.kind) {
            (Some(name), _) => format!("`{name}` ({} bytes)", self.bytes),
            (None, RegionKind::Heap) => format!("a block of {} bytes from malloc", self.bytes),
            (None, _) => format!("a buffer of {} bytes", self.bytes),
        }
    }
}

/// Says where an access lies that misses `len` bytes called `what`. `offset` is from their start.
pub(crate) fn describe_miss(offset: i64, len: u64, what: &str) -> String {
    match offset.saturating_sub_unsigned(len) {
        _ if offset < 0 => format!("starts {} bytes before {what}", offset.unsigned_abs()),
        ..0 => format!("starts at byte {offset} of {what} and runs past its end"),
        0 => format!("starts just past the end of {what}"),
        past => format!("starts {past} bytes past the end of {what}"),
    }
}
