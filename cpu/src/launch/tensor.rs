//! Launches the kernels of [`gpu_tensor`].

use cuda_std::bf16;
use cuda_std::host::Launch;
use cuda_std::tensor::bulk::TensorMap;
use cust::device::DeviceAttribute;
use gpu_tensor::warpgroups::{HEIGHT, LINE, WIDTH};
use gpu_tensor::{pipeline, warpgroups, warps};

use super::product::{Product, Sides};
use crate::{Error, Gpu, Input, Output, Queue, Result, TensorCores};

/// The copy engine takes 32-bit rows and columns.
const LONGEST_SIDE: usize = 1 << 30;

/// A step of the `bf16` matrix ladder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum TensorMatmul {
    /// Warps multiply, with `mma.sync`, `ldmatrix` and `cp.async`.
    Mma,
    /// Warpgroups multiply, with `wgmma` and tensor maps.
    Wgmma,
    /// With producer and consumer warps.
    Pipeline,
    /// With a block for each multiprocessor, which goes from tile to tile.
    Persistent,
    /// With clusters of blocks that share their loads.
    Clusters,
}

impl TensorMatmul {
    /// The ladder, from the bottom.
    pub const ALL: &[Self] = &[
        Self::Mma,
        Self::Wgmma,
        Self::Pipeline,
        Self::Persistent,
        Self::Clusters,
    ];

    /// The steps that `gpu` can run. The last is the best.
    pub fn supported_by(gpu: &Gpu) -> &'static [Self] {
        match gpu.tensor_cores() {
            None => &[],
            Some(TensorCores::Warps) => &[Self::Mma],
            Some(TensorCores::Warpgroups) => Self::ALL,
        }
    }

    /// The kernel's name in the PTX.
    pub fn kernel(self) -> &'static str {
        match self {
            Self::Mma => "matmul_mma",
            Self::Wgmma => "matmul_wgmma",
            Self::Pipeline | Self::Persistent => "matmul_pipeline",
            Self::Clusters => "matmul_clusters",
        }
    }
}

impl<'a> Queue<'a> {
    /// Writes `a * b` to `c`, with the best kernel that the card can run. All three are stored row after
    /// row. The sums are in `f32`, and each is rounded once.
    ///
    /// It needs compute capability 8.0, and sides of at most 2^30. It pads as [`Queue::matmul`] does.
    pub fn matmul_bf16(
        &self,
        a: impl Into<Input<'a, bf16>>,
        b: impl Into<Input<'a, bf16>>,
        c: impl Into<Output<'a, bf16>>,
        sides: Sides,
    ) -> Result<()> {
        let best = TensorMatmul::supported_by(self.gpu).last();
        self.matmul_bf16_by(*best.unwrap_or(&TensorMatmul::Mma), a, b, c, sides)
    }

    /// [`Queue::matmul_bf16`] by any step of the ladder.
    pub fn matmul_bf16_by(
        &self,
        step: TensorMatmul,
        a: impl Into<Input<'a, bf16>>,
        b: impl Into<Input<'a, bf16>>,
        c: impl Into<Output<'a, bf16>>,
        sides: Sides,
    ) -> Result<()> {
        if !TensorMatmul::supported_by(self.gpu).contains(&step) {
            return Err(Error::BadInput(match step {
                TensorMatmul::Mma => {
                    "a bf16 product needs compute capability 8.0; multiply in f32".into()
                }
                _ => format!(
                    "{step:?} needs a Hopper card and a driver for CUDA 12; use `matmul_bf16`"
                ),
            }));
        }
        if sides.rows.max(sides.inner).max(sides.columns) > LONGEST_SIDE {
            return Err(Error::BadInput(format!(
                "a side of {sides:?} is past 2^30; split the product"
            )));
        }
        let Some(product) = Product::start(self, [a.into(), b.into()], c.into(), sides)? else {
            return Ok(());
        };
        let kernels = self.gpu.tensor_kernels(match step {
            TensorMatmul::Mma => TensorCores::Warps,
            _ => TensorCores::Warpgroups,
        })?;
        let multiply = |part: Product<'a, bf16>| {
            let launch = match step {
                TensorMatmul::Mma => by_warps(part),
                TensorMatmul::Wgmma => by_warpgroups(part)?,
                _ => by_pipeline(self.gpu, step, part)?,
            };
            self.launch_from(kernels, &[part.a, part.b], &part.c, launch)
        };
        product.padded(self, |whole| {
            whole.in_bands(HEIGHT.min(warps::TILE), multiply)
        })
    }
}

fn by_warps(Product { a, b, c, sides }: Product<bf16>) -> Launch {
    let (rows, inner, columns) = (sides.rows, sides.inner, sides.columns);
    // SAFETY: the product has been checked and padded, and each tile has a block.
    unsafe {
        warps::matmul_mma(
            a.argument(),
            b.argument(),
            c.argument(),
            rows,
            inner,
            columns,
        )
    }
    .grid((columns.div_ceil(warps::TILE), rows.div_ceil(warps::TILE)))
    .shared_bytes(warps::SHARED_BYTES)
}

fn factor_maps(Product { a, b, sides, .. }: Product<bf16>) -> Result<[TensorMap; 2]> {
    Ok([
        TensorMap::swizzled(a.argument(), sides.inner, HEIGHT)?,
        TensorMap::swizzled(b.argument(), sides.columns, LINE)?,
    ])
}

fn by_warpgroups(product: Product<bf16>) -> Result<Launch> {
    let ([a, b], Product { c, sides, .. }) = (factor_maps(product)?, product);
    let (rows, inner, columns) = (sides.rows, sides.inner, sides.columns);
    // SAFETY: as for `by_warps`.
    let launch = unsafe { warpgroups::matmul_wgmma(a, b, c.argument(), rows, inner, columns) };
    Ok(launch
        .grid((columns.div_ceil(WIDTH), rows.div_ceil(HEIGHT)))
        .shared_bytes(warpgroups::SHARED_BYTES))
}

fn by_pipeline<'a>(
    gpu: &Gpu,
    step: TensorMatmul,
    product: Product<'a, bf16>,
) -> Result<Launch<'a>> {
    let ([a, b], sides) = (factor_maps(product)?, product.sides);
    let c = TensorMap::swizzled((*product.c).argument(), sides.columns, pipeline::WARP_ROWS)?;
    let [rows, inner, columns] = [sides.rows, sides.inner, sides.columns].map(|side| side as u32);
    // SAFETY: the product has been checked and padded, and these kernels take any grid.
    let (launch, cluster) = unsafe {
        match step {
            TensorMatmul::Clusters => (
                pipeline::matmul_clusters(a, b, c, rows, inner, columns),
                pipeline::CLUSTER,
            ),
            _ => (pipeline::matmul_pipeline(a, b, c, rows, inner, columns), 1),
        }
    };
    let tiles = sides.rows.div_ceil(cluster * HEIGHT) * sides.columns.div_ceil(WIDTH);
    let clusters = match step {
        TensorMatmul::Pipeline => tiles,
        _ => {
            // The fewest that need no more turns. A card short of power runs those a little faster.
            let most = (gpu.attribute(DeviceAttribute::MultiprocessorCount)? / cluster).max(1);
            tiles.div_ceil(tiles.div_ceil(most))
        }
    };
    Ok(launch
        .grid(clusters * cluster)
        .shared_bytes(pipeline::SHARED_BYTES))
}
