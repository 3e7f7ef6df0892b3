//! Generics, closures, iterators, enums, trait objects, u128, glam, the heap and a dependency.

use alloc::vec::Vec;

use cuda_std::{kernel, thread};
use glam::{Mat3, Quat, Vec2, Vec3, Vec4};

enum Shape {
    Point,
    Square(u32),
    Box { sides: [u16; 3] },
}

trait Scramble {
    fn scramble(&self, x: u64) -> u64;
}

impl Scramble for u32 {
    fn scramble(&self, x: u64) -> u64 {
        x.rotate_left(*self % 64)
    }
}

impl Scramble for Shape {
    fn scramble(&self, x: u64) -> u64 {
        match self {
            Self::Point => !x,
            Self::Square(side) => x ^ u64::from(*side).pow(2),
            Self::Box { sides } => {
                x / (1 + sides.iter().map(|&side| u64::from(side)).product::<u64>())
            }
        }
    }
}

fn twice<T>(value: T, step: impl Fn(T) -> T) -> T {
    step(step(value))
}

#[inline(never)]
fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 {
        a
    } else {
        greatest_common_divisor(b, a % b)
    }
}

pub const ANSWERS: usize = 13;

pub fn answers(x: u64) -> [u64; ANSWERS] {
    let (low, high) = (x as u32, (x >> 32) as u32);
    let shape = match x % 3 {
        0 => Shape::Point,
        1 => Shape::Square(low),
        _ => Shape::Box {
            sides: [low as u16, high as u16, 7],
        },
    };
    let either: &dyn Scramble = core::hint::black_box(if x & 8 == 0 { &shape } else { &low });
    let wide = u128::from(x) * u128::from(!x) + 12345;
    let mut sorted = x.to_le_bytes();
    sorted.sort_unstable();
    let heap: Vec<u64> = (0..x % 7).map(|n| x >> n).collect();
    let text = alloc::format!("{low:#x} {:?}", Some(high));
    let hash = |text: &str| {
        text.bytes()
            .fold(0, |hash: u64, byte| hash.wrapping_mul(31) ^ u64::from(byte))
    };
    [
        twice(x, |x| x.wrapping_mul(u64::from(high) | 1)),
        (0..low % 20)
            .filter(|n| n % 3 != 0)
            .zip(1..)
            .map(|(n, m)| u64::from(n * m))
            .sum(),
        either.scramble(x),
        (wide / (u128::from(low) + 1)) as u64 ^ (wide % 1_000_000_000_000_000_000_007) as u64,
        (wide as f64).to_bits() ^ ((x as f64 * 1e9) as i128 >> 20) as u64,
        u64::from((-(wide as i128 / 3) as f32).to_bits())
            ^ ((x as f32 * 1e20) as u128 >> 64) as u64,
        u64::from_le_bytes(sorted),
        greatest_common_divisor(u64::from(low), u64::from(high)),
        heap.iter().fold(0, |all, one| all ^ one),
        hash(itoa::Buffer::new().format(x)),
        hash(&text),
        u64::from((low as f32 * 1e6 % 7.3).to_bits()) ^ (x as f64 % 0.1).to_bits(),
        u64::from(sorted[..(x % 8) as usize] == x.to_be_bytes()[..(x % 8) as usize]),
    ]
}

/// An alias hides the slice from the macro, and it must still be two parameters.
type Inputs<'a> = &'a [u64];

#[kernel]
pub unsafe fn language(inputs: Inputs, out: *mut [u64; ANSWERS]) {
    let i = thread::index_1d() as usize;
    if let Some(&x) = inputs.get(i) {
        *out.add(i) = answers(x);
    }
}

#[derive(Debug, Clone, Copy)]
#[repr(C)]
pub struct Mixed {
    pub scale: f32,
    pub two: Vec2,
    pub three: Vec3,
    pub four: Vec4,
}

pub fn geometry(before: u8, mixed: Mixed, after: f32) -> [f32; 12] {
    let turned =
        Quat::from_axis_angle(mixed.three.normalize(), mixed.scale) * mixed.four.truncate();
    let undone = Mat3::from_rotation_z(mixed.two.x).inverse() * mixed.three;
    let sizes = [size_of::<Mixed>(), core::mem::offset_of!(Mixed, three)].map(|size| size as f32);
    [
        f32::from(before),
        after,
        sizes[0],
        sizes[1],
        mixed.two.y,
        mixed.four.w,
        turned.x,
        turned.y,
        turned.z,
        undone.x,
        undone.y,
        undone.length(),
    ]
}

#[cuda_std::kernel]
pub unsafe fn by_value(before: u8, mixed: Mixed, after: f32, out: *mut [f32; 12]) {
    *out = geometry(before, mixed, after);
}
