//! `cvt`. An integer result is extended to 64 bits, since its register may be wider than its type.

use ptx::Type::{self, *};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use super::rounding::{
    BRAIN, DOUBLE, DOUBLE_QUIET, Format, Mode, Rounding, SINGLE, TENSOR, to_odd,
};
use super::{Flow, Formula, Modifiers, Width};

pub fn formula(modifiers: &mut Modifiers) -> Option<Formula> {
    let (to, from) = (modifiers.ty()?, modifiers.ty()?);
    let is_integer = |ty| matches!(ty, U8 | U16 | U32 | U64 | S8 | S16 | S32 | S64);
    let is_scalar_float = matches!(from, F16 | Bf16 | F32 | F64);
    match (is_integer(to), is_integer(from)) {
        (true, true) => between_integers(to, from, modifiers),
        (false, true) => integer_to_float(to, from, modifiers),
        (true, false) if is_scalar_float => float_to_integer(to, from, modifiers),
        (false, false) if is_scalar_float => between_floats(to, from, modifiers),
        _ => None,
    }
}

fn between_integers(to: Type, from: Type, modifiers: &mut Modifiers) -> Option<Formula> {
    let (target, source) = (Width::of(to), Width::of(from));
    let saturate = move |value| target.saturate(source.exact(value));
    Some(if !modifiers.has("sat") {
        Formula::vector(to, &[from], move |a, _, _| target.extend(source.extend(a)))
            .with_flow(Flow::Move)
    } else if modifiers.has("pack") {
        let bits = Some(to.bits()).filter(|&bits| bits <= 16)?;
        let inputs: Vec<_> = [from, from].into_iter().chain(modifiers.ty()).collect();
        Formula::scalar(B32, &inputs, move |[a, b, c, _]| {
            (c << bits | saturate(a) & target.mask) << bits | saturate(b) & target.mask
        })
    } else {
        Formula::scalar(to, &[from], move |[a, ..]| saturate(a))
    })
}

fn integer_to_float(to: Type, from: Type, modifiers: &mut Modifiers) -> Option<Formula> {
    let mode = Mode::take(Format::of(to)?, modifiers);
    let source = Width::of(from);
    let is_usual = mode.rounding == Rounding::Nearest && !mode.saturates;
    Some(match (to, from) {
        (F32, S32) if is_usual => {
            Formula::vector(to, &[from], |a, _, _| (a as i32 as f32).to_bits().into())
        }
        (F32, U32) if is_usual => {
            Formula::vector(to, &[from], |a, _, _| (a as u32 as f32).to_bits().into())
        }
        _ => Formula::scalar(to, &[from], move |[a, ..]| {
            let exact = source.exact(a);
            mode.output(if exact.unsigned_abs() >> 53 == 0 {
                exact as i64 as f64
            } else if to == F64 {
                f64::from_bits(
                    Double::from_i128_r(exact, mode.rounding.for_apfloat())
                        .value
                        .to_bits() as u64,
                )
            } else {
                to_odd(exact as f64, Some(exact.cmp(&(exact as f64 as i128))))
            })
        }),
    })
}

/// The result saturates. A NaN gives 0, or only the top bit where either type has 64 bits.
fn float_to_integer(to: Type, from: Type, modifiers: &mut Modifiers) -> Option<Formula> {
    let rounding = Rounding::take(modifiers, "i")?;
    let mode = Mode::take(Format::of(from)?, modifiers);
    let mode = Mode {
        flushes: mode.flushes && from == F32,
        ..mode
    };
    let target = Width::of(to);
    let nan = if from == F64 || to.bits() == 64 {
        target.extend(1 << (to.bits() - 1))
    } else {
        0
    };
    Some(Formula::scalar(
        to,
        &[from],
        move |[a, ..]| match rounding.to_integer(mode.input(a)) {
            value if value.is_nan() => nan,
            value if target.sign == 0 => (value as u64).min(target.mask),
            value => target.saturate((value as i64).into()),
        },
    ))
}

fn between_floats(to: Type, from: Type, modifiers: &mut Modifiers) -> Option<Formula> {
    let whole = Rounding::take(modifiers, "i");
    let mode = Mode::take(if to == Tf32 { TENSOR } else { Format::of(to)? }, modifiers);
    let stays_finite = modifiers.has("satfinite");
    if matches!((to, from), (F32, F32) | (F64, F64))
        && whole.is_none()
        && !mode.flushes
        && !mode.saturates
    {
        return Some(Formula::copy(to));
    }
    // `.ftz` concerns f32 alone, and the card ignores it on the way to f16.
    let source = Mode {
        flushes: mode.flushes && from == F32 && to != F16,
        ..Mode::plain(Format::of(from)?)
    };
    let target = Mode {
        flushes: mode.flushes && to == F32,
        ..mode
    };
    let format = target.format;

    let convert = move |a: u64| {
        let value = source.input(a);
        if value.is_nan() && !target.saturates {
            return match (mode.flushes, from) {
                _ if mode.rounding == Rounding::NearestAway => a >> 13,
                (true, F32) => nan(SINGLE.nan(), SINGLE, format),
                (true, Bf16) => format.nan(),
                _ => nan(a, source.format, format),
            };
        }
        let bits = target.output(whole.map_or(value, |rounding| rounding.to_integer(value)));
        bits - u64::from(stays_finite && format.magnitude(bits) == format.infinity())
    };
    Some(match to {
        F16x2 | Bf16x2 => Formula::scalar(to, &[from; 2], move |[a, b, ..]| {
            convert(a) << 16 | convert(b)
        }),
        Tf32 => Formula::scalar(to, &[from], move |[a, ..]| convert(a) << 13),
        _ => Formula::scalar(to, &[from], move |[a, ..]| convert(a)),
    })
}

/// A NaN keeps its sign and payload on the way to or from f64.
fn nan(bits: u64, from: Format, to: Format) -> u64 {
    match (from, to) {
        (BRAIN, SINGLE) => bits << 16,
        (DOUBLE, _) | (_, DOUBLE) => {
            let (from_bits, to_bits) = (
                from.infinity().trailing_zeros(),
                to.infinity().trailing_zeros(),
            );
            let payload =
                (from.magnitude(bits) - from.infinity()) << (52 - from_bits) | DOUBLE_QUIET;
            let sign = if bits & from.sign() != 0 {
                to.sign()
            } else {
                0
            };
            sign | to.infinity() | payload >> (52 - to_bits)
        }
        _ => to.nan(),
    }
}
