//! A 1-D texture object is a typed, read-only view of linear memory. A fetch outside it gives zero.

/// The type of one channel of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TexelFormat {
    /// An unsigned byte.
    U8,
    /// An unsigned 16-bit integer.
    U16,
    /// An unsigned 32-bit integer.
    U32,
    /// A signed byte.
    I8,
    /// A signed 16-bit integer.
    I16,
    /// A signed 32-bit integer.
    I32,
    /// A half-precision float, fetched as an `f32`.
    F16,
    /// A single-precision float.
    F32,
}

impl TexelFormat {
    /// The size of one channel.
    pub fn bytes(self) -> u32 {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
        }
    }
}

/// A 1-D texture over linear memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texture {
    /// The address of the first texel, a multiple of the texel's size.
    pub address: u64,
    /// The size of all the texels together.
    pub bytes: u64,
    /// The type of each channel.
    pub format: TexelFormat,
    /// Channels in a texel: 1, 2 or 4.
    pub channels: u32,
    /// Whether 8- and 16-bit integers are fetched as floats from 0 (or -1) to 1.
    pub normalized: bool,
}

impl Texture {
    pub(crate) fn texel_bytes(&self) -> u32 {
        self.format.bytes() * self.channels
    }
}
