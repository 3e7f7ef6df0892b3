//! The maths that calls `__nv_*`. The host has none of it, so tests bring their own answers.

use cuda_std::{gpu_only, kernel, thread};

pub const FUNCTIONS: usize = 22;

macro_rules! all_functions {
    ($name:ident, $float:ty, $inverse_erf:ident) => {
        #[gpu_only]
        fn $name(x: $float) -> [$float; FUNCTIONS] {
            use cuda_std::{FloatExt, GpuFloat};
            [
                x.sin(),
                x.cos(),
                x.tan(),
                x.exp(),
                x.ln(),
                x.log2(),
                x.log10(),
                x.sqrt(),
                x.cbrt(),
                x.powf(1.7),
                x.powi(-3),
                x.atan2(0.3),
                x.tanh(),
                x.floor(),
                x.round(),
                x.sin_cos().1,
                x.error_function(),
                x.sinpi(),
                x.cospi(),
                x.scaled_complementary_error_function(),
                (x / 64.0).inv_norm_cdf().norm_cdf(),
                // SAFETY: it only computes.
                unsafe { cuda_std::intrinsics::$inverse_erf(x / 64.0) }.error_function(),
            ]
        }
    };
}

all_functions!(singles, f32, erfinvf);
all_functions!(doubles, f64, erfinv);

#[kernel]
pub unsafe fn maths(inputs: &[f32], narrow: *mut [f32; FUNCTIONS], wide: *mut [f64; FUNCTIONS]) {
    let i = thread::index_1d() as usize;
    *narrow.add(i) = singles(inputs[i]);
    *wide.add(i) = doubles(f64::from(inputs[i]));
}
