//! Float arithmetic: IEEE 754 in every rounding mode, with the GPU's NaNs.
//!
//! An approximate instruction gives the correctly rounded value, which is within its documented
//! error but need not be the card's very bits.

use ptx::Type::{self, *};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use super::rounding::{
    DOUBLE, DOUBLE_NAN, DOUBLE_QUIET, Format, Mode, Rounding, SINGLE, power_of_two, sum_to_odd,
};
use super::{Formula, Modifiers, by_halves};

#[derive(Clone, Copy, PartialEq)]
enum Basic {
    Add,
    Subtract,
    Multiply,
    MultiplyAdd,
    Divide,
    Reciprocal,
    Root,
}

pub fn formula(
    opcode: &str,
    ty: Type,
    modifiers: &mut Modifiers,
    operands: usize,
) -> Option<Formula> {
    let format = Format::of(ty)?;
    let mode = Mode::take(format, modifiers);
    let is_approximate = modifiers.has("approx");
    let basic = match opcode {
        "add" => Basic::Add,
        "sub" => Basic::Subtract,
        "mul" => Basic::Multiply,
        "fma" | "mad" => Basic::MultiplyAdd,
        "div" if is_approximate => {
            // It multiplies by a reciprocal, which is flushed to zero for the largest divisors.
            return Some(each(ty, 2, move |[a, b, ..]| match mode.input(b) {
                b if b.abs() > power_of_two(126) => mode.output(mode.input(a) * 0f64.copysign(b)),
                b => mode.output(mode.input(a) / b),
            }));
        }
        "div" => {
            modifiers.has("full");
            Basic::Divide
        }
        "rcp" if !is_approximate => Basic::Reciprocal,
        "sqrt" => Basic::Root,
        _ if is_approximate => return approximation(opcode, ty, mode),
        _ => return inspection(opcode, ty, mode, modifiers, operands),
    };
    let inputs = match basic {
        Basic::Reciprocal | Basic::Root => 1,
        Basic::MultiplyAdd => 3,
        _ => 2,
    };
    let is_usual = mode.rounding == Rounding::Nearest && !mode.saturates && !mode.flushes;
    Some(match ty {
        F32 if is_usual => usual_single(basic, &[ty; 3][..inputs]),
        F64 if is_usual && basic == Basic::Divide => {
            let quotient =
                |a, b, _| with_double_nan(f64::from_bits(a) / f64::from_bits(b), [a, b, 0]);
            Formula {
                cost: 4,
                ..Formula::vector(ty, &[ty; 2], quotient)
            }
        }
        F64 if is_usual => usual_double(basic, &[ty; 3][..inputs]),
        F64 => Formula {
            cost: 150,
            ..each(ty, inputs, move |[a, b, c, _]| {
                directed_double(basic, mode.rounding, a, b, c)
            })
        },
        _ => each(ty, inputs, move |[a, b, c, _]| {
            let (a, b) = (mode.input(a), mode.input(b));
            // Products are exact in f64. Quotients and roots never come falsely close to a tie.
            mode.output(match basic {
                Basic::Add => sum_to_odd(a, b, mode.rounding),
                Basic::Subtract => sum_to_odd(a, -b, mode.rounding),
                Basic::Multiply => a * b,
                Basic::MultiplyAdd => sum_to_odd(a * b, mode.input(c), mode.rounding),
                Basic::Divide => a / b,
                Basic::Reciprocal => 1.0 / a,
                Basic::Root => a.sqrt(),
            })
        }),
    })
}

/// A formula on one value, or on both halves of a packed pair.
fn each(ty: Type, inputs: usize, f: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Formula {
    let is_pair = matches!(ty, F16x2 | Bf16x2);
    let f: Box<dyn Fn([u64; 4]) -> u64 + Send + Sync> = Box::new(f);
    let formula = Formula::scalar(ty, &[ty; 3][..inputs], move |inputs| {
        if is_pair {
            by_halves(inputs, &f)
        } else {
            f(inputs)
        }
    });
    Formula {
        cost: formula.cost << u32::from(is_pair),
        ..formula
    }
}

/// Applies `make` to the host's own arithmetic for a basic operation.
macro_rules! with_host_arithmetic {
    ($basic:expr, $make:ident, $inputs:expr) => {
        match $basic {
            Basic::Add => $make($inputs, |a, b, _| a + b),
            Basic::Subtract => $make($inputs, |a, b, _| a - b),
            Basic::Multiply => $make($inputs, |a, b, _| a * b),
            Basic::MultiplyAdd => $make($inputs, |a, b, c| a.mul_add(b, c)),
            Basic::Divide => $make($inputs, |a, b, _| a / b),
            Basic::Reciprocal => $make($inputs, |a, _, _| 1.0 / a),
            Basic::Root => $make($inputs, |a, _, _| a.sqrt()),
        }
    };
}

fn usual_single(basic: Basic, inputs: &[Type]) -> Formula {
    fn make(inputs: &[Type], f: impl Fn(f32, f32, f32) -> f32 + Send + Sync + 'static) -> Formula {
        Formula::vector(F32, inputs, move |a, b, c| {
            let result = f(
                f32::from_bits(a as u32),
                f32::from_bits(b as u32),
                f32::from_bits(c as u32),
            );
            if result.is_nan() {
                SINGLE.nan()
            } else {
                result.to_bits().into()
            }
        })
    }
    with_host_arithmetic!(basic, make, inputs)
}

fn usual_double(basic: Basic, inputs: &[Type]) -> Formula {
    fn make(inputs: &[Type], f: impl Fn(f64, f64, f64) -> f64 + Send + Sync + 'static) -> Formula {
        Formula::vector(F64, inputs, move |a, b, c| {
            with_double_nan(
                f(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c)),
                [b, c, a],
            )
        })
    }
    with_host_arithmetic!(basic, make, inputs)
}

/// The first f64 NaN among the inputs comes through, made quiet. Their order is the hardware's.
#[inline]
pub fn with_double_nan(result: f64, [a, b, c]: [u64; 3]) -> u64 {
    let or = |input: u64, otherwise: u64| {
        if f64::from_bits(input).is_nan() {
            input | DOUBLE_QUIET
        } else {
            otherwise
        }
    };
    if result.is_nan() {
        or(a, or(b, or(c, DOUBLE_NAN)))
    } else {
        result.to_bits()
    }
}

fn directed_double(basic: Basic, rounding: Rounding, a: u64, b: u64, c: u64) -> u64 {
    let [x, y, z, one] = [a, b, c, 1f64.to_bits()].map(|bits| Double::from_bits(bits.into()));
    let round = rounding.for_apfloat();
    let result = match basic {
        Basic::Add => x.add_r(y, round),
        Basic::Subtract => x.sub_r(y, round),
        Basic::Multiply => x.mul_r(y, round),
        Basic::MultiplyAdd => x.mul_add_r(y, z, round),
        Basic::Divide => x.div_r(y, round),
        Basic::Reciprocal => one.div_r(x, round),
        Basic::Root => {
            return with_double_nan(directed_root(f64::from_bits(a), rounding), [a, 0, 0]);
        }
    };
    let inputs = if basic == Basic::Divide {
        [a, b, 0]
    } else {
        [b, c, a]
    };
    with_double_nan(f64::from_bits(result.value.to_bits() as u64), inputs)
}

fn directed_root(value: f64, rounding: Rounding) -> f64 {
    // Small values are scaled up, so that the residue does not underflow.
    let scale = if value < 1.0 { power_of_two(200) } else { 1.0 };
    let scaled = value * scale * scale;
    let root = scaled.sqrt();
    let excess = root.mul_add(root, -scaled);
    let root = match rounding {
        Rounding::Up if excess < 0.0 => root.next_up(),
        Rounding::Down | Rounding::Zero if excess > 0.0 => root.next_down(),
        _ => root,
    };
    root / scale
}

fn approximation(opcode: &str, ty: Type, mode: Mode) -> Option<Formula> {
    let f: fn(f64) -> f64 = match opcode {
        "rcp" => f64::recip,
        "rsqrt" => |a| a.sqrt().recip(),
        "sin" => f64::sin,
        "cos" => f64::cos,
        "lg2" => f64::log2,
        "ex2" => f64::exp2,
        "tanh" => f64::tanh,
        _ => return None,
    };
    Some(match ty {
        // These read and write only the upper half of an f64.
        F64 if mode.flushes => each(ty, 1, move |[a, ..]| match f(mode.input(a >> 32 << 32)) {
            result if result.is_nan() => DOUBLE.nan() >> 32 << 32,
            result => mode.output(result) >> 32 << 32,
        }),
        F64 => each(ty, 1, move |[a, ..]| {
            with_double_nan(f(mode.input(a)), [a, 0, 0])
        }),
        _ => each(ty, 1, move |[a, ..]| mode.output(f(mode.input(a)))),
    })
}

/// The instructions that pick or test values, and never round.
fn inspection(
    opcode: &str,
    ty: Type,
    mode: Mode,
    modifiers: &mut Modifiers,
    operands: usize,
) -> Option<Formula> {
    let Mode {
        format, flushes, ..
    } = mode;
    let sign = format.sign();
    Some(match opcode {
        "abs" | "neg" => {
            let (kept, flipped) = if opcode == "abs" {
                (!sign, 0)
            } else {
                (!0, sign)
            };
            let f = move |a: u64| match format.is_nan(a) {
                true if format == DOUBLE => a | DOUBLE_QUIET,
                true => format.nan(),
                false => format.flush(a, flushes) & kept ^ flipped,
            };
            if matches!(ty, F32 | F64) {
                Formula::vector(ty, &[ty], move |a, _, _| f(a))
            } else {
                each(ty, 1, move |[a, ..]| f(a))
            }
        }
        "copysign" if matches!(ty, F32 | F64) => {
            Formula::vector(ty, &[ty; 2], move |a, b, _| a & sign | b & !sign)
        }
        "min" | "max" => {
            let extreme = Extreme {
                mode,
                is_max: opcode == "max",
                keeps_nan: modifiers.has("NaN"),
            };
            if modifiers.has("xorsign") && modifiers.has("abs") {
                each(ty, 2, move |[a, b, ..]| {
                    match extreme.of(a & !sign, b & !sign) {
                        nan if format.is_nan(nan) => nan,
                        magnitude => magnitude | (a ^ b) & sign,
                    }
                })
            } else if operands == 4 {
                each(ty, 3, move |[a, b, c, _]| extreme.of(extreme.of(a, b), c))
            } else if matches!(ty, F32 | F64) {
                Formula::vector(ty, &[ty; 2], move |a, b, _| extreme.of(a, b))
            } else {
                each(ty, 2, move |[a, b, ..]| extreme.of(a, b))
            }
        }
        "testp" => {
            let infinity = format.infinity();
            let least_normal = infinity & infinity.wrapping_neg();
            let (magnitudes, takes_zero) =
                match modifiers.one_of("finite infinite number notanumber normal subnormal")? {
                    "finite" => (0..infinity, true),
                    "infinite" => (infinity..infinity + 1, false),
                    "number" => (0..infinity + 1, true),
                    "notanumber" => (infinity + 1..sign, false),
                    "normal" => (least_normal..infinity, true),
                    _ => (1..least_normal, false),
                };
            Formula::scalar(Pred, &[ty], move |[a, ..]| match format.magnitude(a) {
                0 => takes_zero.into(),
                magnitude => magnitudes.contains(&magnitude).into(),
            })
        }
        _ => return None,
    })
}

/// `min` or `max`. Minus zero is below plus zero, and a NaN loses to a number unless `keeps_nan`.
#[derive(Clone, Copy)]
pub struct Extreme {
    pub mode: Mode,
    pub is_max: bool,
    pub keeps_nan: bool,
}

impl Extreme {
    #[inline]
    pub fn of(&self, a: u64, b: u64) -> u64 {
        let Mode {
            format, flushes, ..
        } = self.mode;
        let (a, b) = (format.flush(a, flushes), format.flush(b, flushes));
        let key = |bits: u64| format.magnitude(bits) as i64 ^ -i64::from(bits & format.sign() != 0);
        let (a_is_nan, b_is_nan) = (format.is_nan(a), format.is_nan(b));
        if a_is_nan & b_is_nan | self.keeps_nan & (a_is_nan | b_is_nan) {
            if format == DOUBLE {
                b | DOUBLE_QUIET
            } else {
                format.nan()
            }
        } else if b_is_nan | !a_is_nan & ((key(a) > key(b)) == self.is_max) {
            a
        } else {
            b
        }
    }
}
