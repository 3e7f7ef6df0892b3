//! From a coordinate to the two texels around it, along one axis.

use super::{AddressMode, Filter};

pub struct Axis {
    pub texels: i64,
    /// The texels along the image's longest axis.
    pub longest: u32,
    pub mode: AddressMode,
    pub is_normalized: bool,
}

/// Two texels, and how many 256ths of the way from the first to the second a point is. A texel that is
/// outside the image is the border.
pub struct Neighbours {
    pub texels: [i64; 2],
    pub fraction: u32,
}

impl Neighbours {
    pub fn only(texel: u32) -> Self {
        Self {
            texels: [texel.into(); 2],
            fraction: 0,
        }
    }
}

/// An instruction has room for only the low `bits` of an offset.
#[inline]
pub fn offset(given: i32, bits: u32) -> i64 {
    (given << (32 - bits) >> (32 - bits)).into()
}

impl Axis {
    /// The position of a coordinate, in 512ths of a texel and rounded down.
    fn position(&self, coordinate: f64) -> i64 {
        /// Beyond any edge, with any offset.
        const FAR: f64 = (1 << 18) as f64;
        let is_number = coordinate.abs() >= f32::MIN_POSITIVE.into();
        let coordinate = if is_number { coordinate } else { 0.0 };
        if !self.is_normalized {
            return (coordinate.clamp(-FAR, FAR) * 512.0).floor() as i64;
        }
        // The coordinate is cut to fixed point before it is scaled. So 0.2 is in texel 0 of 5, though
        // that `f32` is a little over a fifth.
        let bits = match self.longest {
            ..=8192 => 21,
            8193..=65_536 => 22,
            _ => 23,
        };
        let near = match self.mode {
            AddressMode::Wrap | AddressMode::Mirror if coordinate.is_infinite() => 0.0,
            AddressMode::Wrap | AddressMode::Mirror if coordinate.abs() >= 2.0 => coordinate % 2.0,
            _ => coordinate.clamp(-64.0, 64.0),
        };
        ((near * f64::from(1 << bits)).floor() as i64 * self.texels) >> (bits - 9)
    }

    pub fn around(&self, coordinate: f64, offset: i64, filter: Filter) -> Neighbours {
        let position = self.position(coordinate) + 512 * offset;
        // In 256ths, from the centre of texel 0.
        let mut centred = match filter {
            Filter::Point => position >> 9 << 8,
            Filter::Linear => ((position + 1) >> 1) - 128,
        };
        let texels = [0, 1].map(|step| self.fold((centred >> 8) + step));
        if self.mode == AddressMode::Clamp {
            centred = centred.clamp(0, (self.texels - 1) << 8);
        }
        Neighbours {
            texels,
            fraction: (centred & 255) as u32,
        }
    }

    /// The texel that stands in for one which may be outside.
    fn fold(&self, texel: i64) -> i64 {
        match self.mode {
            _ if (0..self.texels).contains(&texel) => texel,
            AddressMode::Wrap => texel.rem_euclid(self.texels),
            AddressMode::Clamp => texel.clamp(0, self.texels - 1),
            AddressMode::Mirror => {
                let within_pair = texel.rem_euclid(2 * self.texels);
                within_pair.min(2 * self.texels - 1 - within_pair)
            }
            AddressMode::Border => texel,
        }
    }
}
