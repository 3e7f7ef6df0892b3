//! The sums of a tensor core. PTX leaves their order and their rounding open.
//!
//! These are an H100's, bit for bit. Products are exact. Up to 16 of them and the sum so far
//! are lined up with the largest, cut off 25 bits below its leading one, and added at once. The result is
//! cut off to an f32, or rounded to the nearest f16. Only f64 is a chain of ordinary `fma`s.

use super::float::with_double_nan;
use super::fragment::{Element, Fragment};
use super::rounding::{Rounding, power_of_two};

const KEPT_BITS: i32 = 25;

/// `D = A * B + C`.
pub struct Product {
    pub a: Fragment,
    pub b: Fragment,
    pub c: Fragment,
    pub d: Fragment,
    /// Whether a sum of integers stops at the ends of its range, and does not wrap.
    pub saturates: bool,
    /// How many products of floats are added at once.
    pub at_once: usize,
}

/// A float, and the power of two that its exponent stands for. That of zero is 0.
fn split(element: Element, bits: u64) -> (f64, f64) {
    let format = element.format();
    let value = format.decode(match element {
        Element::Tf32 => bits >> 13,
        _ => bits,
    });
    let power = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
    let least = power_of_two(1 - format.bias());
    (value, if value == 0.0 { 0.0 } else { power.max(least) })
}

fn integer(element: Element, bits: u64) -> i64 {
    match element {
        Element::Signed(width) => (bits as i64) << (64 - width) >> (64 - width),
        _ => bits as i64,
    }
}

impl Product {
    /// Takes the bits of each matrix's elements, line by line, and turns those of C into those of D.
    pub fn apply(&self, a: &[u64], b: &[u64], sums: &mut [u64]) {
        let (k, n) = (self.a.length, self.d.length);
        let floats = |element, all: &[u64]| match self.d.element {
            Element::F16 | Element::F32 => all.iter().map(|&bits| split(element, bits)).collect(),
            _ => Vec::new(),
        };
        let (left, right) = (floats(self.a.element, a), floats(self.b.element, b));
        for (index, sum) in sums.iter_mut().enumerate() {
            let (row, column) = (index / n * k, index % n * k);
            let pairs = a[row..][..k].iter().zip(&b[column..][..k]);
            *sum = match self.d.element {
                Element::F64 => pairs.fold(*sum, |sum, (&a, &b)| {
                    let [x, y, z] = [a, b, sum].map(f64::from_bits);
                    with_double_nan(x.mul_add(y, z), [b, sum, a])
                }),
                Element::Signed(_) => {
                    let exact = pairs.fold(integer(self.c.element, *sum), |sum, (&a, &b)| {
                        sum + integer(self.a.element, a) * integer(self.b.element, b)
                    });
                    let clamped = exact.clamp(i32::MIN.into(), i32::MAX.into());
                    u64::from(if self.saturates { clamped } else { exact } as u32)
                }
                _ => (0..k).step_by(self.at_once).fold(*sum, |sum, at| {
                    let (row, column) = (&left[row + at..], &right[column + at..]);
                    self.add_floats(&row[..self.at_once], &column[..self.at_once], sum)
                }),
            };
        }
    }

    fn add_floats(&self, row: &[(f64, f64)], column: &[(f64, f64)], before: u64) -> u64 {
        let (before, power) = split(self.c.element, before);
        let pairs = || row.iter().zip(column);
        let (mut sum, largest) = pairs().fold((before, power), |(sum, largest), (a, b)| {
            let power = a.1 * b.1;
            (
                sum + a.0 * b.0,
                if power > largest { power } else { largest },
            )
        });
        if largest != 0.0 && sum.is_finite() {
            let scale = power_of_two(KEPT_BITS) / largest;
            let products: i64 = pairs().map(|(a, b)| (a.0 * b.0 * scale) as i64).sum();
            sum = (products + (before * scale) as i64) as f64 / scale;
        }
        let is_cut_off = self.d.element == Element::F32 && sum.abs() < power_of_two(128);
        let rounding = match is_cut_off {
            true => Rounding::Zero,
            false => Rounding::Nearest,
        };
        let format = self.d.element.format();
        let bits = format.encode(sum, rounding);
        // A sum is never minus zero.
        if format.magnitude(bits) == 0 { 0 } else { bits }
    }
}
