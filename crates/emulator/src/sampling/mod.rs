//! What a texture unit computes: from a point to some texels, and from those to one value.
//!
//! It works in fixed point. A position is in 256ths of a texel, and the weights of the texels around
//! it are whole numbers that add up to 256. NVIDIA documents little more than that, so the rules here
//! are fitted to an H200's answers, which `docs/textures.md` describes.

mod axis;
mod blend;
mod cube;
mod format;
mod level;

use explain::{Geometry, Layout};

use axis::{Axis, Neighbours};
use blend::Quad;
pub use format::TexelFormat;
use format::{Channels, Reading};

/// Texels in memory: a CUDA array, one level of a mipmapped one, or part of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The address of the first texel.
    pub address: u64,
    /// Where the others lie.
    pub layout: Layout,
}

impl Image {
    /// The address of a texel, by its column, its row and its slice.
    #[inline]
    fn address_of(&self, [x, y, slice]: [u32; 3]) -> u64 {
        let offset = u64::from(x) * u64::from(self.layout.texel_bytes);
        (self.address).wrapping_add(self.layout.row_offset(y, slice) + offset)
    }

    /// What `suq` says of an axis. Layers come after the last axis, and beyond them is 0.
    pub(crate) fn side(&self, axis: usize) -> u32 {
        let Layout { geometry, size, .. } = self.layout;
        match axis.checked_sub(geometry.axes()) {
            None => size[axis],
            Some(0) if geometry.is_layered() || geometry.is_cube() => size[2],
            Some(_) => 0,
        }
    }
}

/// What lies outside a texture, along one axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddressMode {
    /// The texture again. Without normalized coordinates it clamps.
    Wrap,
    /// The last texel.
    #[default]
    Clamp,
    /// The texture again, with every other copy flipped. Without normalized coordinates it clamps.
    Mirror,
    /// The border's colour.
    Border,
}

/// What lies between two texels, or between two levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    /// The nearer.
    #[default]
    Point,
    /// A blend of both.
    Linear,
}

/// How a texture turns a point into a value. These are the choices of `CUDA_TEXTURE_DESC`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampler {
    /// For each axis.
    pub address_modes: [AddressMode; 3],
    /// The bits of the border's channels: of floats, or of integers if the texels are read as those.
    pub border: [u32; 4],
    /// Between texels.
    pub filter: Filter,
    /// Whether the texture spans 0 to 1, and not 0 to its size.
    pub normalized_coordinates: bool,
    /// Whether 8- and 16-bit integers are read as floats from 0 (or -1) to 1.
    pub normalized_texels: bool,
    /// Whether the colours of unsigned bytes that are read so are decoded from sRGB.
    pub is_srgb: bool,
    /// Whether a cube's faces are blended with each other across its edges.
    pub is_seamless: bool,
    /// Whether gradients choose an elongated filter. The emulator lacks that, and reports such a fetch.
    pub is_anisotropic: bool,
    /// Between levels.
    pub level_filter: Filter,
    /// Added to the level that a fetch asks for.
    pub level_bias: f32,
    /// The least and the greatest level to use.
    pub level_range: [f32; 2],
}

/// All that a texture object stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct SampledTexture {
    /// Its image, and for a mipmap the smaller ones after it.
    pub levels: Vec<Image>,
    /// The type of each channel.
    pub format: TexelFormat,
    /// How it is read.
    pub sampler: Sampler,
}

/// How a fetch chooses its level, or that it gathers. `T` is an operand, or its bits.
#[derive(Clone, Copy)]
pub enum Lookup<T> {
    Base,
    Level(T),
    /// How far the point moves from one pixel to the next, across and down.
    Gradients([[T; 3]; 2]),
    /// One channel of each of the four texels that a linear filter would blend.
    Gather(usize),
}

impl<T: Copy> Lookup<T> {
    pub fn inputs(&self) -> &[T] {
        match self {
            Self::Level(level) => std::slice::from_ref(level),
            Self::Gradients(both) => both.as_flattened(),
            Self::Base | Self::Gather(_) => &[],
        }
    }

    #[inline]
    pub fn map<U>(self, change: impl Fn(T) -> U) -> Lookup<U> {
        match self {
            Self::Base => Lookup::Base,
            Self::Level(level) => Lookup::Level(change(level)),
            Self::Gradients(both) => Lookup::Gradients(both.map(|one| one.map(&change))),
            Self::Gather(channel) => Lookup::Gather(channel),
        }
    }
}

/// One lane's fetch.
pub struct Request {
    pub layer: u32,
    /// The bits of its coordinates: integers if it `is_indexed`, and otherwise floats.
    pub at: [u32; 3],
    pub is_indexed: bool,
    pub lookup: Lookup<u32>,
    pub offsets: [i32; 3],
    pub wants_halves: bool,
}

/// Gives the stored channels of the texel at an address. The number tells a fetch's reads apart.
pub trait Reader: FnMut(usize, u64) -> Channels {}
impl<F: FnMut(usize, u64) -> Channels> Reader for F {}

impl SampledTexture {
    pub(crate) fn channels(&self) -> u32 {
        self.levels[0].layout.texel_bytes >> self.format.bytes().ilog2()
    }

    /// What `txq` says of an axis. Unlike `suq`, it takes a row for a picture, and counts whole cubes.
    pub(crate) fn side(&self, axis: usize, level: u32) -> u32 {
        let Some(image) = self.levels.get(level as usize) else {
            return 0;
        };
        match (image.layout.geometry, axis) {
            (Geometry::OneD, 1) => 1,
            (Geometry::Cube, 2) => 0,
            (Geometry::LayeredCube, 2) => image.side(axis) / 6,
            _ => image.side(axis),
        }
    }

    /// The bits of a fetch's four results.
    #[inline]
    pub(crate) fn sample(&self, request: &Request, read: &mut impl Reader) -> Channels {
        let reading = Reading::of(self);
        let values = match request.lookup {
            _ if request.is_indexed => match self.index(request) {
                Some(address) => reading.decode(read(0, address)),
                None => [0; 4],
            },
            Lookup::Gather(channel) => self.gather(request, reading, channel, read),
            _ => self.filter(request, reading, read),
        };
        match request.wants_halves {
            true => values.map(format::to_half),
            false => values,
        }
    }

    /// The texel that integer coordinates name. The sampler has no say: outside there are only zeros,
    /// unless the fetch names a level, which makes it clamp.
    #[inline]
    fn index(&self, request: &Request) -> Option<u64> {
        let (level, clamps) = match request.lookup {
            Lookup::Level(level) => (level, true),
            _ => (0, false),
        };
        let image = self.levels.get(level as usize)?;
        let Layout { geometry, size, .. } = image.layout;
        let mut place = [0; 3];
        for axis in 0..3 {
            let wanted = match axis {
                2 if geometry.is_layered() => request.layer.into(),
                _ => i64::from(request.at[axis] as i32) + axis::offset(request.offsets[axis], 4),
            };
            let nearest = wanted.min(i64::from(size[axis]) - 1).max(0);
            place[axis] =
                (size[axis] > 0 && (clamps || nearest == wanted)).then_some(nearest as u32)?;
        }
        Some(image.address_of(place))
    }

    /// The texels around a point on each axis of one level. On the last axis they are slices.
    fn neighbours(&self, image: &Image, request: &Request, filter: Filter) -> [Neighbours; 3] {
        let Layout { geometry, size, .. } = image.layout;
        let mut at = request.at.map(f32::from_bits).map(f64::from);
        let mut slice = request.layer.min(size[2] - 1);
        if geometry.is_cube() {
            let face;
            (face, [at[0], at[1]]) = cube::project(request.at.map(f32::from_bits));
            slice = 6 * request.layer.min(size[2] / 6 - 1) + face;
        }
        let offset_bits = if matches!(request.lookup, Lookup::Gather(_)) {
            6
        } else {
            4
        };
        std::array::from_fn(|index| match (index, geometry) {
            (1, Geometry::LayeredOneD) => Neighbours::only(0),
            (2, _) if geometry != Geometry::ThreeD => Neighbours::only(slice),
            _ => {
                let axis = Axis {
                    texels: size[index].into(),
                    longest: size[0].max(size[1]),
                    mode: self.address_mode(index, filter),
                    is_normalized: self.is_normalized(),
                };
                axis.around(
                    at[index],
                    axis::offset(request.offsets[index], offset_bits),
                    filter,
                )
            }
        })
    }

    fn is_normalized(&self) -> bool {
        self.sampler.normalized_coordinates || self.levels[0].layout.geometry.is_cube()
    }

    fn is_seamless(&self) -> bool {
        self.sampler.is_seamless && self.levels[0].layout.geometry.is_cube()
    }

    fn address_mode(&self, axis: usize, filter: Filter) -> AddressMode {
        match self.sampler.address_modes[axis] {
            // What is beyond the edge then stands for the next face.
            _ if self.is_seamless() && filter == Filter::Linear => AddressMode::Border,
            _ if self.is_seamless() => AddressMode::Clamp,
            AddressMode::Wrap | AddressMode::Mirror if !self.is_normalized() => AddressMode::Clamp,
            mode => mode,
        }
    }

    /// The address of one of a slice's four texels, which are counted row after row. `None` is the border.
    fn corner(
        &self,
        image: &Image,
        [x, y, z]: &[Neighbours; 3],
        corner: usize,
        depth: usize,
    ) -> Option<u64> {
        let size = image.layout.size.map(i64::from);
        let mut place = [x.texels[corner & 1], y.texels[corner >> 1], z.texels[depth]];
        if self.is_seamless() {
            place = cube::across_edge(place, size[0]);
        }
        let is_inside = (0..3).all(|axis| (0..size[axis]).contains(&place[axis]));
        is_inside.then(|| image.address_of(place.map(|at| at as u32)))
    }

    /// The one of the four that is beyond two edges of a seamless cube's face.
    fn missing_corner(&self, image: &Image, [x, y, _]: &[Neighbours; 3]) -> Option<usize> {
        let face = self
            .is_seamless()
            .then_some(0..i64::from(image.layout.size[0]))?;
        let beyond = |axis: &Neighbours| axis.texels.iter().position(|at| !face.contains(at));
        Some(beyond(x)? + 2 * beyond(y)?)
    }

    fn gather(
        &self,
        request: &Request,
        reading: Reading,
        channel: usize,
        read: &mut impl Reader,
    ) -> Channels {
        let image = &self.levels[0];
        let around = self.neighbours(image, request, Filter::Linear);
        // Anticlockwise, from the lower left. Each passes through the filter alone.
        std::array::from_fn(|tap| {
            let address = self.corner(image, &around, [2, 3, 1, 0][tap], 0);
            let stored = address.map_or_else(|| reading.border(self), |address| read(tap, address));
            reading.blend(&[Quad::only(stored)])[channel]
        })
    }

    fn filter(&self, request: &Request, reading: Reading, read: &mut impl Reader) -> Channels {
        // Two levels, each of two slices.
        let (mut quads, mut count) = ([Quad::default(); 4], 0);
        for (level, weight) in level::choose(self, request)
            .into_iter()
            .filter(|&(_, weight)| weight != 0)
        {
            let image = &self.levels[level];
            let around = self.neighbours(image, request, self.sampler.filter);
            let [across, down, deep] = around.each_ref().map(|axis| axis.fraction);
            let slices = blend::split_depth(weight, deep).into_iter().enumerate();
            for (depth, weight) in slices.filter(|&(_, weight)| weight != 0) {
                let quad = &mut quads[count];
                quad.weights = blend::split_quad(weight, across, down);
                let mut is_read = [true, across != 0, down != 0, across != 0 && down != 0];
                if let Some(missing) = self.missing_corner(image, &around) {
                    quad.share_out(missing);
                    is_read = quad.weights.map(|weight| weight != 0);
                }
                for corner in (0..4).filter(|&corner| is_read[corner]) {
                    quad.texels[corner] = Some(match self.corner(image, &around, corner, depth) {
                        Some(address) => read(4 * count + corner, address),
                        None => reading.border(self),
                    });
                }
                count += 1;
            }
        }
        match (
            self.sampler.filter,
            self.sampler.level_filter,
            quads[0].texels[0],
        ) {
            (Filter::Point, Filter::Point, Some(only)) => reading.decode(only),
            _ => reading.blend(&quads[..count]),
        }
    }
}
