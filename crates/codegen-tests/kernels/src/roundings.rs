//! Floats to whole numbers, where the linker chooses the instructions itself.

use cuda_std::{kernel, thread};

pub fn integers(x: f32, y: f64) -> [u64; 8] {
    [
        x as i32 as u64,
        (x as u32).into(),
        x as i64 as u64,
        x as u64,
        y as i32 as u64,
        (y as u32).into(),
        y as i64 as u64,
        y as u64,
    ]
}

#[kernel]
pub unsafe fn roundings(narrow: *mut f32, wide: *mut f64, out: *mut [u64; 8]) {
    use cuda_std::GpuFloat;
    let i = thread::index_1d() as usize;
    let (x, y) = (*narrow.add(i), *wide.add(i));
    *out.add(i) = integers(x, y);
    *narrow.add(i) = GpuFloat::round(x);
    *wide.add(i) = GpuFloat::round(y);
}
