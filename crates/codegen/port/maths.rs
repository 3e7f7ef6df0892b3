//! Added to `cuda_std`: libdevice's functions for machines with no toolkit. The linker sends a call
//! of `__nv_sinf` to `__portable_sinf` where neither an instruction nor libdevice provides it.

use core::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI, SQRT_2};

macro_rules! define {
    ($($name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        paste::paste! {$(
            #[no_mangle]
            unsafe extern "C" fn [<__portable_ $name>]($($argument: $type),*) $(-> $result)? $body
        )*}
    };
}

/// Functions that `libm` has under the same name, in both widths.
macro_rules! from_libm {
    ($($name:ident($($argument:ident),*))*) => {
        paste::paste! {
            define! {$(
                $name($($argument: f64),*) -> f64 { libm::$name($($argument),*) }
                [<$name f>]($($argument: f32),*) -> f32 { libm::[<$name f>]($($argument),*) }
            )*}
        }
    };
}

/// Functions written below in `f64`, whose `f32` form rounds that result.
macro_rules! from_f64 {
    ($($name:ident)*) => {
        paste::paste! {
            define! {$(
                $name(x: f64) -> f64 { $name(x) }
                [<$name f>](x: f32) -> f32 { $name(f64::from(x)) as f32 }
            )*}
        }
    };
}

/// Functions with integer or pointer arguments, in one width. `$f` is that width's suffix.
macro_rules! with_other_types {
    ($float:ident $(, $f:ident)?) => {
        paste::paste! {
            define! {
                [<ilogb $($f)?>](x: $float) -> i32 { libm::[<ilogb $($f)?>](x) }
                [<jn $($f)?>](n: i32, x: $float) -> $float { libm::[<jn $($f)?>](n, x) }
                [<yn $($f)?>](n: i32, x: $float) -> $float { libm::[<yn $($f)?>](n, x) }
                [<ldexp $($f)?>](x: $float, n: i32) -> $float { libm::[<ldexp $($f)?>](x, n) }
                [<scalbn $($f)?>](x: $float, n: i32) -> $float { libm::[<scalbn $($f)?>](x, n) }
                [<powi $($f)?>](x: $float, n: i32) -> $float { powi(x as f64, n) as $float }
                [<llrint $($f)?>](x: $float) -> i64 { libm::[<rint $($f)?>](x) as i64 }
                [<llround $($f)?>](x: $float) -> i64 { libm::[<round $($f)?>](x) as i64 }
                [<nan $($f)?>](_tag: *mut i8) -> $float { $float::NAN }
                [<frexp $($f)?>](x: $float, exponent: *mut i32) -> $float {
                    first_and_store(libm::[<frexp $($f)?>](x), exponent)
                }
                [<modf $($f)?>](x: $float, whole: *mut $float) -> $float {
                    first_and_store(libm::[<modf $($f)?>](x), whole)
                }
                [<remquo $($f)?>](x: $float, y: $float, quotient: *mut i32) -> $float {
                    first_and_store(libm::[<remquo $($f)?>](x, y), quotient)
                }
                [<sincos $($f)?>](x: $float, sine: *mut $float, cosine: *mut $float) {
                    *sine = first_and_store(libm::[<sincos $($f)?>](x), cosine)
                }
                [<sincospi $($f)?>](x: $float, sine: *mut $float, cosine: *mut $float) {
                    *sine = sinpi(x as f64) as $float;
                    *cosine = cospi(x as f64) as $float
                }
            }
        }
    };
}

from_libm! {
    acos(x) acosh(x) asin(x) asinh(x) atan(x) atan2(y, x) atanh(x) cbrt(x) cos(x) cosh(x) erf(x)
    erfc(x) exp(x) exp10(x) exp2(x) expm1(x) fdim(x, y) fmod(x, y) hypot(x, y) j0(x) j1(x)
    lgamma(x) log(x) log10(x) log1p(x) log2(x) nextafter(x, y) pow(x, y) remainder(x, y) sin(x)
    sinh(x) tan(x) tanh(x) tgamma(x) y0(x) y1(x)
}
from_f64!(cospi erfcinv erfcx erfinv logb normcdf normcdfinv rcbrt rsqrt sinpi);
with_other_types!(f64);
with_other_types!(f32, f);

define! {
    fast_cosf(x: f32) -> f32 { libm::cosf(x) }
    fast_exp10f(x: f32) -> f32 { libm::exp10f(x) }
    fast_expf(x: f32) -> f32 { libm::expf(x) }
    fast_log10f(x: f32) -> f32 { libm::log10f(x) }
    fast_logf(x: f32) -> f32 { libm::logf(x) }
    fast_log2f(x: f32) -> f32 { libm::log2f(x) }
    fast_powf(x: f32, y: f32) -> f32 { libm::powf(x, y) }
    fast_sinf(x: f32) -> f32 { libm::sinf(x) }
    fast_tanf(x: f32) -> f32 { libm::tanf(x) }
    fast_sincosf(x: f32, sine: *mut f32, cosine: *mut f32) { __portable_sincosf(x, sine, cosine) }
    frsqrt_rn(x: f32) -> f32 { __portable_rsqrtf(x) }

    abs(x: i32) -> i32 { x.wrapping_abs() }
    llabs(x: i64) -> i64 { x.wrapping_abs() }
    min(x: i32, y: i32) -> i32 { x.min(y) }
    max(x: i32, y: i32) -> i32 { x.max(y) }
    umin(x: u32, y: u32) -> u32 { x.min(y) }
    umax(x: u32, y: u32) -> u32 { x.max(y) }
    llmin(x: i64, y: i64) -> i64 { x.min(y) }
    llmax(x: i64, y: i64) -> i64 { x.max(y) }
    ullmin(x: u64, y: u64) -> u64 { x.min(y) }
    ullmax(x: u64, y: u64) -> u64 { x.max(y) }
    brev(x: u32) -> u32 { x.reverse_bits() }
    brevll(x: u64) -> u64 { x.reverse_bits() }
    clz(x: u32) -> u32 { x.leading_zeros() }
    clzll(x: u64) -> u32 { x.leading_zeros() }
    popc(x: u32) -> u32 { x.count_ones() }
    popcll(x: u64) -> u32 { x.count_ones() }
    ffs(x: u32) -> u32 { if x == 0 { 0 } else { x.trailing_zeros() + 1 } }
    ffsll(x: u64) -> u32 { if x == 0 { 0 } else { x.trailing_zeros() + 1 } }
    hadd(x: i32, y: i32) -> i32 { ((x as i64 + y as i64) >> 1) as i32 }
    rhadd(x: i32, y: i32) -> i32 { ((x as i64 + y as i64 + 1) >> 1) as i32 }
    uhadd(x: u32, y: u32) -> u32 { ((x as u64 + y as u64) >> 1) as u32 }
    urhadd(x: u32, y: u32) -> u32 { ((x as u64 + y as u64 + 1) >> 1) as u32 }

    finitef(x: f32) -> i32 { x.is_finite() as i32 }
    isfinited(x: f64) -> i32 { x.is_finite() as i32 }
    isinff(x: f32) -> i32 { x.is_infinite() as i32 }
    isinfd(x: f64) -> i32 { x.is_infinite() as i32 }
    isnanf(x: f32) -> i32 { x.is_nan() as i32 }
    isnand(x: f64) -> i32 { x.is_nan() as i32 }
    signbitf(x: f32) -> i32 { x.is_sign_negative() as i32 }
    signbitd(x: f64) -> i32 { x.is_sign_negative() as i32 }
    float_as_int(x: f32) -> u32 { x.to_bits() }
    int_as_float(x: u32) -> f32 { f32::from_bits(x) }
    double_as_longlong(x: f64) -> u64 { x.to_bits() }
    longlong_as_double(x: u64) -> f64 { f64::from_bits(x) }
    double2hiint(x: f64) -> u32 { (x.to_bits() >> 32) as u32 }
    double2loint(x: f64) -> u32 { x.to_bits() as u32 }
    hiloint2double(high: u32, low: u32) -> f64 { f64::from_bits((high as u64) << 32 | low as u64) }
}

unsafe fn first_and_store<A, B>((first, second): (A, B), place: *mut B) -> A {
    *place = second;
    first
}

fn powi(mut base: f64, exponent: i32) -> f64 {
    let (mut power, mut remaining) = (1.0, exponent.unsigned_abs());
    while remaining > 0 {
        if remaining % 2 == 1 {
            power *= base;
        }
        base *= base;
        remaining /= 2;
    }
    if exponent < 0 {
        1.0 / power
    } else {
        power
    }
}

fn rsqrt(x: f64) -> f64 {
    1.0 / libm::sqrt(x)
}

fn rcbrt(x: f64) -> f64 {
    1.0 / libm::cbrt(x)
}

fn logb(x: f64) -> f64 {
    if x == 0.0 {
        f64::NEG_INFINITY
    } else if x.is_finite() {
        f64::from(libm::ilogb(x))
    } else {
        x * x
    }
}

/// The argument is reduced exactly before it meets pi, so whole turns cost no accuracy.
fn sinpi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0);
    libm::sin(PI * turn.abs().min(1.0 - turn.abs())).copysign(turn)
}

fn cospi(x: f64) -> f64 {
    libm::sin(PI * (0.5 - libm::remainder(x, 2.0).abs()))
}

fn normcdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x * FRAC_1_SQRT_2)
}

fn normcdfinv(probability: f64) -> f64 {
    -SQRT_2 * erfcinv(2.0 * probability)
}

/// Past 8 the two factors lose accuracy and then leave the range, so a continued fraction takes over.
fn erfcx(x: f64) -> f64 {
    if x < 8.0 {
        return libm::exp(x * x) * libm::erfc(x);
    }
    let fraction = (1..=24)
        .rev()
        .fold(x, |below, k| x + 0.5 * f64::from(k) / below);
    0.5 * FRAC_2_SQRT_PI / fraction
}

const NEWTON_STEPS: u32 = 8;

fn erfinv(y: f64) -> f64 {
    if !(y.abs() <= 0.5) {
        return erfcinv_tail(1.0 - y.abs()).copysign(y);
    }
    (0..NEWTON_STEPS).fold(y, |x, _| {
        x - (libm::erf(x) - y) * libm::exp(x * x) / FRAC_2_SQRT_PI
    })
}

fn erfcinv(y: f64) -> f64 {
    if y > 1.5 {
        -erfcinv_tail(2.0 - y)
    } else if y >= 0.5 {
        erfinv(1.0 - y)
    } else {
        erfcinv_tail(y)
    }
}

/// In the tail, Newton's method runs on the logarithm, which is nearly a parabola there.
fn erfcinv_tail(y: f64) -> f64 {
    if y == 0.0 {
        return f64::INFINITY;
    }
    let target = libm::log(y);
    (0..NEWTON_STEPS).fold(libm::sqrt(-target), |x, _| {
        let scaled = erfcx(x);
        x + (libm::log(scaled) - x * x - target) * scaled / FRAC_2_SQRT_PI
    })
}
