//! What `atom` and `red` make of the value in memory.

use ptx::Type::{self, *};

use super::float::{Extreme, with_double_nan};
use super::rounding::{Format, Mode};
use super::{Width, by_halves};
use crate::Space;

/// The new value, from the old one, the operand, what `cas` expects, and the memory's kind.
pub type Combine = Box<dyn Fn(u64, u64, u64, Space) -> u64 + Send + Sync>;

pub fn combine(operation: &str, ty: Type) -> Option<Combine> {
    if let Some(format) = Format::of(ty) {
        return on_floats(operation, ty, format);
    }
    let w = Width::of(Some(ty).filter(|ty| (16..=64).contains(&ty.bits()))?);
    Some(match operation {
        "add" => Box::new(|old, b, _, _| old.wrapping_add(b)),
        "and" => Box::new(|old, b, _, _| old & b),
        "or" => Box::new(|old, b, _, _| old | b),
        "xor" => Box::new(|old, b, _, _| old ^ b),
        "exch" => Box::new(|_, b, _, _| b),
        "cas" => Box::new(move |old, b, expected, _| {
            if w.key(old) == w.key(expected) {
                b
            } else {
                old
            }
        }),
        "min" => Box::new(move |old, b, _, _| w.min(old, b)),
        "max" => Box::new(move |old, b, _, _| w.max(old, b)),
        "inc" => Box::new(move |old, b, _, _| if old >= b & w.mask { 0 } else { old + 1 }),
        "dec" => Box::new(move |old, b, _, _| {
            if old == 0 || old > b & w.mask {
                b
            } else {
                old - 1
            }
        }),
        _ => return None,
    })
}

fn on_floats(operation: &str, ty: Type, format: Format) -> Option<Combine> {
    let extreme = match operation {
        "add" => None,
        "min" | "max" => Some(Extreme {
            mode: Mode::plain(format),
            is_max: operation == "max",
            keeps_nan: false,
        }),
        _ => return None,
    };
    Some(Box::new(move |old, b, _, space| {
        // The adder in L2 flushes f32 subnormals. Shared memory adds in the ordinary way.
        let mode = Mode {
            flushes: ty == F32 && space == Space::Global,
            ..Mode::plain(format)
        };
        let one = |[old, b, ..]: [u64; 4]| match extreme {
            Some(extreme) => extreme.of(old, b),
            // It also leaves a signalling f64 NaN as it is.
            None if ty == F64 && space == Space::Global && format.is_nan(b) => b,
            None if ty == F64 && space == Space::Global && format.is_nan(old) => old,
            None if ty == F64 => with_double_nan(mode.input(old) + mode.input(b), [old, b, 0]),
            None => mode.output(mode.input(old) + mode.input(b)),
        };
        if matches!(ty, F16x2 | Bf16x2) {
            by_halves([old, b, 0, 0], one)
        } else {
            one([old, b, 0, 0])
        }
    }))
}
